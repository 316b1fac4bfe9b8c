package controllers

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/topology"
	"github.com/warren-operator/warren/internal/vhost"
)

const scrapeTimeout = 10 * time.Second

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

var (
	objectStatus = describe("warren_object_status", "1 for the state and reason that an object's status shows.",
		"kind", "namespace", "name", "state", "reason")
	brokerUp      = describe("warren_broker_up", "1 while RabbitMQ answers and accepts the credentials.", "namespace", "name")
	queueMessages = describe("warren_queue_messages", "Messages in the queue of an ExpiringQueue.",
		"namespace", "name", "vhost", "queue", "state")
	waitingMessages = describe("warren_retry_waiting_messages", "Messages that wait for a retry.", "namespace", "name", "vhost", "queue")
	parkedMessages  = describe("warren_retry_parked_messages", "Messages in a RetryPolicy's parking queue.", "namespace", "name", "vhost", "queue")
	jobCount        = describe("warren_jobs", "Jobs by state.", "kind", "namespace", "state")
	jobMessages     = describe("warren_job_messages", "Messages that a job has dealt with.", "kind", "namespace", "name", "result")
)

func newDriftCounter() *prometheus.CounterVec {
	return prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "warren_drift_repairs_total", Help: "Changes that put right what differed on the broker.",
	}, []string{"kind", "namespace", "name"})
}

func (c *core) driftRepairsOf(ref topology.Ref) prometheus.Counter {
	return c.driftRepairs.WithLabelValues(ref.Kind, ref.Namespace, ref.Name)
}

// collector makes its series from the cache at each scrape, so those of a deleted object are simply gone.
type collector struct {
	*core
	elected <-chan struct{}
}

func setupMetrics(manager ctrl.Manager, c *core) (err error) {
	if !c.ServesMetrics {
		return nil
	}
	for _, each := range append(c.pool.Collectors(), c.driftRepairs, collector{c, manager.Elected()}) {
		err = errors.Join(err, metrics.Registry.Register(each))
	}
	return err
}

// Describe implements prometheus.Collector.
func (collector) Describe(descriptions chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{objectStatus, brokerUp, queueMessages, waitingMessages, parkedMessages, jobCount, jobMessages} {
		descriptions <- description
	}
}

// Collect implements prometheus.Collector.
func (c collector) Collect(series chan<- prometheus.Metric) {
	select {
	case <-c.elected:
	default:
		return // A standby knows no counts, and would double the rest.
	}
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	s := scrape{core: c.core, series: series, jobs: map[[3]string]int64{}}
	for kind, list := range map[string]client.ObjectList{
		kindBroker: &v1alpha1.BrokerList{}, kindExpiringQueue: &v1alpha1.ExpiringQueueList{}, kindRetryPolicy: &v1alpha1.RetryPolicyList{},
		purgeJobs{}.name(): &v1alpha1.MessagePurgeJobList{}, replayJobs{}.name(): &v1alpha1.MessageReplayJobList{},
	} {
		err := c.List(ctx, list, client.UnsafeDisableDeepCopy)
		if err == nil {
			err = meta.EachListItem(list, func(item runtime.Object) error { s.add(ctx, kind, item.(object)); return nil })
		}
		if err != nil {
			series <- prometheus.NewInvalidMetric(objectStatus, err)
		}
	}
	for labels, count := range s.jobs {
		s.gauge(jobCount, count, labels[:]...)
	}
}

// scrape is one call of Collect.
type scrape struct {
	*core
	series chan<- prometheus.Metric
	jobs   map[[3]string]int64
}

func (s scrape) gauge(description *prometheus.Desc, value int64, labels ...string) {
	s.series <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, float64(value), labels...)
}

func (s scrape) add(ctx context.Context, kind string, obj object) {
	if s.inOtherShard(ctx, obj) {
		return
	}
	namespace, name := obj.GetNamespace(), obj.GetName()
	state, reason := stateOf(obj)
	s.gauge(objectStatus, 1, kind, namespace, name, state, reason)
	switch obj := obj.(type) {
	case *v1alpha1.Broker:
		up := int64(0)
		if s.pool.Link(client.ObjectKeyFromObject(obj)) != nil {
			up = 1
		}
		s.gauge(brokerUp, up, namespace, name)
	case *v1alpha1.ExpiringQueue:
		usage, known := s.pool.Usage(vhost.Key(queueAddress(obj)))[obj.QueueName()]
		if known && obj.Status.Declared != nil {
			s.gauge(queueMessages, usage.Ready, namespace, name, obj.Status.Vhost, obj.QueueName(), "ready")
			s.gauge(queueMessages, usage.Unacked, namespace, name, obj.Status.Vhost, obj.QueueName(), "unacked")
		}
	case *v1alpha1.RetryPolicy:
		s.addRetries(obj)
	case *v1alpha1.MessagePurgeJob:
		s.addJob(kind, obj, &obj.Status.JobStatus, "removed", obj.Status.Removed)
	case *v1alpha1.MessageReplayJob:
		s.addJob(kind, obj, &obj.Status.JobStatus, "replayed", obj.Status.Replayed)
	}
}

func stateOf(obj object) (state, reason string) {
	status, ready := obj.CommonStatus(), readyCondition(obj)
	switch {
	case status.ObservedGeneration != obj.GetGeneration():
		return v1alpha1.ConditionReconciling, v1alpha1.ReasonProgressing
	case ready.Status == metav1.ConditionTrue:
		return v1alpha1.ConditionReady, ready.Reason
	case ready.Reason == v1alpha1.ReasonSuspended:
		return v1alpha1.ReasonSuspended, ready.Reason
	case meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStalled):
		return v1alpha1.ConditionStalled, ready.Reason
	default:
		return v1alpha1.ConditionReconciling, ready.Reason
	}
}

func (s scrape) addRetries(obj *v1alpha1.RetryPolicy) {
	status := &obj.Status
	usage := s.pool.Usage(vhost.Key(ownTarget(obj).address))
	parked, known := usage[status.ParkingQueue]
	if !known {
		return
	}
	var waiting int64
	for _, queue := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(status.WaitQueues, status.Draining)))) {
		waiting += usage[queue].Messages
	}
	s.gauge(waitingMessages, waiting, obj.Namespace, obj.Name, status.Vhost, status.QueueName)
	s.gauge(parkedMessages, parked.Messages, obj.Namespace, obj.Name, status.Vhost, status.QueueName)
}

func (s scrape) addJob(kind string, obj object, status *v1alpha1.JobStatus, result string, done int64) {
	state := v1alpha1.JobRunning
	if status.Phase.Ended() {
		state = status.Phase
	}
	s.jobs[[3]string{kind, obj.GetNamespace(), string(state)}]++
	for result, count := range map[string]int64{"scanned": status.Scanned, "matched": status.Matched, result: done} {
		s.gauge(jobMessages, count, kind, obj.GetNamespace(), obj.GetName(), result)
	}
}
