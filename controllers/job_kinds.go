package controllers

import (
	"encoding/json"
	"fmt"
	"slices"

	"golang.org/x/time/rate"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/sweep"
	"github.com/warren-operator/warren/internal/topology"
)

// +kubebuilder:rbac:groups=warren.dev,resources=messagepurgejobs;messagereplayjobs,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=warren.dev,resources=messagepurgejobs/status;messagereplayjobs/status,verbs=update

// jobObject is either kind of job.
type jobObject interface {
	object
	JobSpec() *v1alpha1.JobSpec
	JobStatus() *v1alpha1.JobStatus
}

// jobKind is what is particular to one kind of job. Its methods take objects of that kind alone.
type jobKind interface {
	name() string
	newObject() jobObject
	newList() client.ObjectList
	// plan says what becomes of the matches.
	plan(obj jobObject, place jobPlace) (jobPlan, error)
	// rate is the most matches to send in a second. It alone may change while the job runs.
	rate(obj jobObject) rate.Limit
	// done points to the status field that counts the matches acted on.
	done(obj jobObject) *int64
}

// jobPlan is what becomes of the matches, and the words for it.
type jobPlan struct {
	send *sweep.Route
	keep bool
	// destination tells this job from one of the same name that sends elsewhere. Records on brokers depend on its spelling.
	destination string
	// reason and verb, in the past tense, are for a job that has acted.
	reason, verb string
}

var jobKinds = []jobKind{purgeJobs{}, replayJobs{}}

type purgeJobs struct{}

func (purgeJobs) name() string               { return "MessagePurgeJob" }
func (purgeJobs) newObject() jobObject       { return &v1alpha1.MessagePurgeJob{} }
func (purgeJobs) newList() client.ObjectList { return &v1alpha1.MessagePurgeJobList{} }
func (purgeJobs) rate(jobObject) rate.Limit  { return rate.Inf }
func (purgeJobs) done(obj jobObject) *int64  { return &obj.(*v1alpha1.MessagePurgeJob).Status.Removed }

func (purgeJobs) plan(obj jobObject, place jobPlace) (jobPlan, error) {
	plan := jobPlan{reason: v1alpha1.ReasonPurged, verb: "removed"}
	archive := obj.(*v1alpha1.MessagePurgeJob).Spec.Archive
	if archive == nil {
		return plan, nil
	}
	lifetime, err := jobDuration("archive.messageTTL", archive.MessageTTL, 0)
	plan.send = sweep.Archive(place.queue, string(archive.QueueName), lifetime)
	plan.destination, plan.verb = fmt.Sprintf("queue %q", archive.QueueName), "archived and removed"
	return plan, err
}

type replayJobs struct{}

func (replayJobs) name() string               { return "MessageReplayJob" }
func (replayJobs) newObject() jobObject       { return &v1alpha1.MessageReplayJob{} }
func (replayJobs) newList() client.ObjectList { return &v1alpha1.MessageReplayJobList{} }
func (replayJobs) done(obj jobObject) *int64 {
	return &obj.(*v1alpha1.MessageReplayJob).Status.Replayed
}

func (replayJobs) rate(obj jobObject) rate.Limit {
	if perSecond := obj.(*v1alpha1.MessageReplayJob).Spec.RatePerSecond; perSecond != nil {
		return rate.Limit(*perSecond)
	}
	return rate.Inf
}

func (replayJobs) plan(obj jobObject, place jobPlace) (jobPlan, error) {
	spec := &obj.(*v1alpha1.MessageReplayJob).Spec
	plan := jobPlan{keep: spec.Copy, reason: v1alpha1.ReasonReplayed, verb: "replayed"}
	if spec.Copy {
		plan.verb = "copied"
	}
	switch to := spec.To; {
	case to == nil:
		plan.send = sweep.ReplayToOrigin(place.workQueue)
	case to.QueueName != "":
		plan.send, plan.destination = sweep.Replay(topology.ToQueue(string(to.QueueName)), nil), fmt.Sprintf("queue %q", to.QueueName)
	default:
		plan.send = sweep.Replay(topology.ToExchange(string(to.Exchange)), (*string)(to.RoutingKey))
		if plan.destination = fmt.Sprintf("exchange %q", to.Exchange); to.RoutingKey != nil {
			plan.destination += fmt.Sprintf(" key %q", *to.RoutingKey)
		}
	}
	return plan, nil
}

// recordKey says which jobs are the same. Changing what it gives would have finished jobs run again.
func recordKey(kind jobKind, obj jobObject, place jobPlace) sweep.RecordKey {
	match := obj.JobSpec().Match
	match.MessageIDs = slices.Sorted(slices.Values(match.MessageIDs))
	matchText, _ := json.Marshal(match) // It came as JSON.
	plan, _ := kind.plan(obj, place)    // The destination is known also where the plan cannot work.
	return sweep.RecordKey{
		Namespace: obj.GetNamespace(), Name: obj.GetName(),
		Work: []string{kind.name(), place.queue, string(matchText), plan.destination},
	}
}
