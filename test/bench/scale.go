package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/sweep"
	"github.com/warren-operator/warren/test/stack"
)

const (
	vhostCount = 10
	// arrivals is how many single queues are timed. The second slowest is the 99th percentile.
	arrivals = 100
	restTime = 40 * time.Second
)

// atScale follows one installation of 10,000 queues from its start to its deletion.
func atScale(ctx context.Context, b *bench) (rows []result, err error) {
	small, err := b.queuesToReady(ctx, "with arguments", sampleQueues(b.size(1000), v1alpha1.ApplyAsArguments), false)
	if err != nil {
		return nil, err
	}
	var alone time.Duration
	err = b.onNewSite(ctx, func(s *site) error {
		_, err := b.withOperator(ctx, s, func(*stack.Operator) (err error) {
			if err = s.awaitReady(ctx, &v1alpha1.BrokerList{}, v1alpha1.DefaultBrokerName); err == nil {
				alone, err = s.arrivalTime(ctx, "alone")
			}
			return err
		})
		return err
	})
	if err != nil {
		return nil, err
	}

	err = b.onNewSite(ctx, func(s *site) (err error) {
		queues, vhosts := sampleQueues(b.size(10_000), v1alpha1.ApplyAsArguments), []*stack.Vhost{s.vhost}
		for i := 1; i < vhostCount; i++ {
			vhost := b.RabbitMQ.Vhost(fmt.Sprint(s.namespace, "-", i))
			if err := vhost.Create(s.user); err != nil {
				return err
			}
			defer func() { err = errors.Join(err, vhost.Delete()) }()
			vhosts = append(vhosts, vhost)
		}
		for i := range queues {
			queues[i].vhost = vhosts[i*vhostCount/len(queues)].Name
		}
		rows, err = b.runAtScale(ctx, s, queues, small.warren, alone)
		return err
	})
	return append([]result{small}, rows...), err
}

func (b *bench) runAtScale(ctx context.Context, s *site, queues []sampleQueue, tenth, alone time.Duration) ([]result, error) {
	count := len(queues)
	start := result{work: fmt.Sprintf("%d queues over %d vhosts (floor: a tenth of them)", count, vhostCount), floor: tenth}
	rest := result{work: fmt.Sprintf("At rest with %d", count)}
	arrival := result{work: fmt.Sprintf("One new queue among %d, p99 (floor: among none)", count), floor: alone}
	restart := result{work: "The same, from the moment that a restarted operator is ready", floor: alone}
	deletion := result{work: "Deleting all those objects, a tenth with their queues"}

	var operator *stack.Operator
	defer func() {
		if operator != nil {
			_ = operator.Close()
		}
	}()
	for _, step := range []func() error{
		func() error { return s.create(ctx, queues) },
		func() (err error) {
			start.warren, err = s.timeToReady(ctx, &v1alpha1.ExpiringQueueList{}, count, func(ctx context.Context) (err error) {
				operator, err = b.StartOperator(ctx, stack.WatchNamespaces(s.namespace))
				return err
			})
			return err
		},
		func() (err error) { _, err = verify(s.vhost, queues[:count/vhostCount]); return err },
		func() (err error) { rest.note, err = atRest(ctx, operator); return err },
		func() (err error) { arrival.warren, err = s.arrivalTime(ctx, "among"); return err },
		func() (err error) { start.peakMemory, err = operator.PeakMemory(); return err },
		func() error { return operator.Restart(ctx) },
		func() (err error) { restart.warren, err = s.arrivalTime(ctx, "restarted"); return err },
		func() (err error) { restart.peakMemory, err = operator.PeakMemory(); return err },
		func() (err error) { deletion.warren, err = s.deleteAll(ctx, queues[:count/vhostCount]); return err },
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return []result{start, rest, arrival, restart, deletion}, nil
}

// arrivalTime is the 99th percentile of the time from creating one queue until it is Ready.
func (s *site) arrivalTime(ctx context.Context, prefix string) (time.Duration, error) {
	times := make([]time.Duration, arrivals)
	for i := range times {
		queue := sampleQueue{objectName: fmt.Sprint(prefix, "-", i), ttl: time.Hour, maxLength: 1000}
		began := time.Now()
		if err := s.k8s.Create(ctx, queue.object(s.namespace)); err != nil {
			return 0, err
		}
		if err := s.awaitReady(ctx, &v1alpha1.ExpiringQueueList{}, queue.objectName); err != nil {
			return 0, err
		}
		times[i] = time.Since(began)
		if err := sweep.Pause(ctx, 50*time.Millisecond); err != nil {
			return 0, err
		}
	}
	slices.Sort(times)
	return times[arrivals*99/100-1], nil
}

// atRest says what the operator does over a few polls.
func atRest(ctx context.Context, operator *stack.Operator) (string, error) {
	type reading struct{ cpu, brokerReads, brokerWrites, apiReads, apiWrites float64 }
	read := func() (r reading, err error) {
		metrics, err := operator.Metrics()
		for name, family := range metrics {
			for _, series := range family.GetMetric() {
				labels := map[string]string{}
				for _, label := range series.GetLabel() {
					labels[label.GetName()] = label.GetValue()
				}
				calls, value := float64(series.GetHistogram().GetSampleCount()), series.GetCounter().GetValue()
				switch {
				case name == "process_cpu_seconds_total":
					r.cpu = value
				case labels["operation"] == "read":
					r.brokerReads += calls
				case labels["operation"] == "write":
					r.brokerWrites += calls
				case name == "rest_client_requests_total" && labels["method"] == "GET":
					r.apiReads += value
				case name == "rest_client_requests_total":
					r.apiWrites += value
				}
			}
		}
		return r, err
	}
	if err := sweep.Pause(ctx, 5*time.Second); err != nil {
		return "", err
	}
	before, err := read()
	err = errors.Join(err, sweep.Pause(ctx, restTime))
	after, afterErr := read()
	return fmt.Sprintf("in %s: %.1f%% of a core; broker: %.0f readings, %.0f writes; API server: %.0f reads, %.0f writes",
		restTime, 100*(after.cpu-before.cpu)/restTime.Seconds(), after.brokerReads-before.brokerReads, after.brokerWrites-before.brokerWrites,
		after.apiReads-before.apiReads, after.apiWrites-before.apiWrites), errors.Join(err, afterErr)
}

// deleteAll times the deletion of every object. The doomed ones take their queues along.
func (s *site) deleteAll(ctx context.Context, doomed []sampleQueue) (time.Duration, error) {
	err := inParallel(doomed, func(q sampleQueue) error {
		object := q.object(s.namespace)
		before := object.DeepCopy()
		object.Spec.DeletionPolicy = v1alpha1.DeletionDelete
		return s.k8s.Patch(ctx, object, client.MergeFrom(before))
	})
	var all v1alpha1.ExpiringQueueList
	if err = errors.Join(err, s.k8s.List(ctx, &all, client.InNamespace(s.namespace))); err != nil {
		return 0, err
	}
	began := time.Now()
	if err := inParallel(all.Items, func(queue v1alpha1.ExpiringQueue) error { return s.k8s.Delete(ctx, &queue) }); err != nil {
		return 0, err
	}
	err = wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		left := metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "ExpiringQueueList"}}
		err := s.k8s.List(ctx, &left, client.InNamespace(s.namespace), client.Limit(1))
		return len(left.Items) == 0, err
	})
	took := time.Since(began)
	if kept, hasErr := s.vhost.HasQueue(doomed[0].name); kept || hasErr != nil {
		err = errors.Join(err, hasErr, fmt.Errorf("%s is still on the broker", doomed[0].name))
	}
	return took, err
}

// trickle lets queues arrive by policy, one a second, and counts the policies that this leaves.
// Half of them expire, and so cannot join a policy that is in use.
func trickle(ctx context.Context, b *bench) ([]result, error) {
	queues := sampleQueues(b.size(600), v1alpha1.ApplyAsPolicy)
	row := result{work: fmt.Sprintf("%d queues by policy, one a second, every other with expires: the slowest", len(queues))}
	err := b.onNewSite(ctx, func(s *site) (err error) {
		row.peakMemory, err = b.withOperator(ctx, s, func(*stack.Operator) error {
			for i, queue := range queues {
				if i%2 == 1 {
					queue.expires = "1d"
				}
				began := time.Now()
				err := errors.Join(s.k8s.Create(ctx, queue.object(s.namespace)), s.awaitReady(ctx, &v1alpha1.ExpiringQueueList{}, queue.objectName))
				row.warren = max(row.warren, time.Since(began))
				if err = errors.Join(err, sweep.Pause(ctx, time.Second-time.Since(began))); err != nil {
					return err
				}
			}
			row.note, err = verify(s.vhost, queues)
			return err
		})
		return err
	})
	return []result{row}, err
}
