package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// statusReport is what status prints as JSON or YAML.
type statusReport struct {
	Queues []*queueReport `json:"queues"`
}

type queueReport struct {
	Namespace string `json:"namespace"`
	// Name and Health are the ExpiringQueue's. They are empty for a queue that only a RetryPolicy names.
	Name     string             `json:"name,omitempty"`
	Health   *health            `json:"health,omitempty"`
	Broker   string             `json:"broker,omitempty"`
	Vhost    string             `json:"vhost,omitempty"`
	Queue    string             `json:"queue"`
	Type     string             `json:"type,omitempty"`
	Policy   string             `json:"policy,omitempty"`
	Settings []v1alpha1.Setting `json:"settings,omitempty"`
	Bindings []v1alpha1.Binding `json:"bindings,omitempty"`
	Retries  []*retryReport     `json:"retryPolicies,omitempty"`

	Migration *v1alpha1.Migration `json:"migration,omitempty"`
}

type retryReport struct {
	Name        string             `json:"name"`
	Health      *health            `json:"health"`
	Guarantee   v1alpha1.Guarantee `json:"guarantee,omitempty"`
	Ladder      []rung             `json:"ladder,omitempty"`
	OnExhausted v1alpha1.Fate      `json:"onExhausted"`
	Draining    []string           `json:"draining,omitempty"`
	Parking     *parkingReport     `json:"parking,omitempty"`

	namespace string
}

// rung is the wait before one retry.
type rung struct {
	Wait  string `json:"wait"`
	Queue string `json:"queue,omitempty"`
}

// parkingReport has either Messages or, in Unknown, why not.
type parkingReport struct {
	Queue    string `json:"queue"`
	Messages *int64 `json:"messages,omitempty"`
	Unknown  string `json:"unknown,omitempty"`
}

type health struct {
	// State is Ready, Expired, Pending, Waiting, Stalled or Suspended.
	State    string `json:"state"`
	Reason   string `json:"reason,omitempty"`
	Message  string `json:"message,omitempty"`
	NextStep string `json:"nextStep,omitempty"`
}

const stateReady = "Ready"

func (r *queueReport) answersTo(name string) bool {
	return r.Name == name && name != "" || r.Queue == name || slices.ContainsFunc(r.Retries, func(retry *retryReport) bool { return retry.Name == name })
}

// reportQueues puts each RetryPolicy under its ExpiringQueue, or else under a report of its own.
func reportQueues(queues []v1alpha1.ExpiringQueue, policies []v1alpha1.RetryPolicy) []*queueReport {
	type queueIn struct {
		namespace string
		place
	}
	reports := []*queueReport{}
	byName, byPlace := map[client.ObjectKey]*queueReport{}, map[queueIn]*queueReport{}
	for i := range queues {
		queue := &queues[i]
		at := placeOfQueue(queue)
		report := &queueReport{
			Namespace: queue.Namespace, Name: queue.Name, Health: healthOf("expiringqueue", queue, queue.CommonStatus(), at.broker),
			Broker: at.broker.String(), Vhost: at.vhost, Queue: at.queue,
			Policy: queue.Status.Policy, Settings: queue.Status.Settings, Bindings: queue.Spec.Bindings, Migration: queue.Status.Migration,
		}
		if declared := queue.Status.Declared; declared != nil {
			report.Type = declared.Type
		}
		reports = append(reports, report)
		byName[client.ObjectKeyFromObject(queue)], byPlace[queueIn{queue.Namespace, at}] = report, report
	}
	for i := range policies {
		policy := &policies[i]
		target, status := policy.Spec.Target, policy.Status
		at := place{
			brokerKey(policy.Namespace, *cmp.Or(status.BrokerRef, target.BrokerRef, &v1alpha1.BrokerReference{})),
			cmp.Or(status.Vhost, string(target.Vhost)), cmp.Or(status.QueueName, string(target.QueueName), target.ExpiringQueue),
		}
		report := cmp.Or(byName[client.ObjectKey{Namespace: policy.Namespace, Name: target.ExpiringQueue}], byPlace[queueIn{policy.Namespace, at}])
		if report == nil {
			report = &queueReport{Namespace: policy.Namespace, Broker: at.broker.String(), Vhost: at.vhost, Queue: at.queue}
			reports = append(reports, report)
		}
		report.Retries = append(report.Retries, reportRetry(policy, at.broker))
	}
	return reports
}

func reportRetry(policy *v1alpha1.RetryPolicy, broker client.ObjectKey) *retryReport {
	status := &policy.Status
	report := &retryReport{
		Name: policy.Name, namespace: policy.Namespace, Health: healthOf("retrypolicy", policy, policy.CommonStatus(), broker),
		Guarantee: status.Guarantee, OnExhausted: cmp.Or(policy.Spec.OnExhausted, v1alpha1.FatePark), Draining: status.Draining,
	}
	for i, wait := range status.Schedule {
		report.Ladder = append(report.Ladder, rung{Wait: wait})
		if i < len(status.WaitQueues) {
			report.Ladder[i].Queue = status.WaitQueues[i]
		}
	}
	if status.ParkingQueue != "" {
		report.Parking = &parkingReport{Queue: status.ParkingQueue}
	}
	return report
}

func healthOf(kind string, object client.Object, status *v1alpha1.CommonStatus, broker client.ObjectKey) *health {
	ready := readyOf(status)
	h := &health{Reason: ready.Reason, Message: ready.Message}
	stalled := slices.ContainsFunc(status.Conditions, func(c metav1.Condition) bool {
		return c.Type == v1alpha1.ConditionStalled && c.Status == metav1.ConditionTrue
	})
	switch {
	case status.ObservedGeneration != object.GetGeneration() || ready.Status == "":
		// What the status says is of an earlier spec.
		h = &health{State: "Pending", Message: "the operator has not reported on this version of the object", NextStep: stepPending}
	case ready.Reason == v1alpha1.ReasonExpired:
		h.State = "Expired"
	case ready.Status == metav1.ConditionTrue:
		h.State = stateReady
	case ready.Reason == v1alpha1.ReasonSuspended:
		h.State = "Suspended"
	case stalled:
		h.State, h.NextStep = "Stalled", stepStalled
	default:
		h.State, h.NextStep = "Waiting", stepWaiting
	}
	h.NextStep = strings.NewReplacer(
		"{object}", fmt.Sprintf("-n %s %s %s", object.GetNamespace(), kind, object.GetName()),
		"{broker}", fmt.Sprintf("-n %s brokers.warren.dev %s", shellWord(broker.Namespace), shellWord(broker.Name)),
	).Replace(cmp.Or(nextSteps[h.Reason], h.NextStep))
	return h
}
