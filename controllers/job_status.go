package controllers

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/broker"
	"github.com/warren-operator/warren/internal/sweep"
	"github.com/warren-operator/warren/internal/topology"
)

// jobState is all that a job's status tells.
type jobState struct {
	phase   v1alpha1.JobPhase
	verdict topology.Verdict
	place   jobPlace
	tally   sweep.Tally
	lifted  bool

	started, ended time.Time
}

// readJobState is the reverse of write.
func readJobState(kind jobKind, obj jobObject) jobState {
	status, ready := obj.JobStatus(), readyCondition(obj)
	state := jobState{
		phase: cmp.Or(status.Phase, v1alpha1.JobPending), place: pinnedPlace(obj), lifted: status.DeliveryLimitLifted,
		verdict: topology.Wait(cmp.Or(ready.Reason, v1alpha1.ReasonProgressing), "%s", cmp.Or(ready.Message, "starting")),
		tally: sweep.Tally{
			Ready: status.ReadyAtStart, Unacked: status.UnackedAtStart, Scanned: status.Scanned, Matched: status.Matched,
			Errors: status.Errors, Done: *kind.done(obj), Redelivered: status.RedeliveriesSpent, SampleIDs: status.SampleIDs,
		},
	}
	if status.StartTime != nil {
		state.started = status.StartTime.Time
	}
	if status.CompletionTime != nil {
		state.ended = status.CompletionTime.Time
	}
	return state
}

func (s jobState) write(kind jobKind, obj jobObject) {
	switch s.phase {
	case v1alpha1.JobComplete:
		s.verdict.State = topology.Ready
	case v1alpha1.JobFailed:
		s.verdict.State = topology.Stalled
	}
	setVerdict(obj, s.verdict)
	flagCondition(obj, v1alpha1.ConditionComplete, s.phase == v1alpha1.JobComplete, s.verdict)
	flagCondition(obj, v1alpha1.ConditionFailed, s.phase == v1alpha1.JobFailed, s.verdict)

	status, tally, brokerName := obj.JobStatus(), s.tally, s.place.address.Broker
	status.Phase, status.DeliveryLimitLifted = s.phase, s.lifted
	status.BrokerRef = v1alpha1.BrokerReference{Name: brokerName.Name, Namespace: brokerName.Namespace}
	status.Vhost, status.QueueName = s.place.address.Vhost, s.place.queue
	status.StartTime, status.CompletionTime = statusTime(s.started), statusTime(s.ended)
	status.ReadyAtStart, status.UnackedAtStart = tally.Ready, tally.Unacked
	status.Scanned, status.Matched, status.Errors, *kind.done(obj) = tally.Scanned, tally.Matched, tally.Errors, tally.Done
	status.RedeliveriesSpent, status.SampleIDs = tally.Redelivered, slices.Clone(tally.SampleIDs)
	switch {
	case s.phase == v1alpha1.JobComplete:
		status.Progress = "100%"
	case s.started.IsZero():
		status.Progress = ""
	default:
		status.Progress = fmt.Sprintf("%d%%", min(100*tally.Scanned/max(tally.Ready, 1), 99))
	}
}

// statusTime drops what the API server would, so that writing the same time again changes nothing.
func statusTime(at time.Time) *metav1.Time {
	if at.IsZero() {
		return nil
	}
	return &metav1.Time{Time: at.Truncate(time.Second)}
}

// ending words the end of a job. failure is nil if it did all that it was asked to.
func ending(spec *v1alpha1.JobSpec, plan jobPlan, state jobState, failure error) *sweep.Record {
	tally := state.tally
	end := &sweep.Record{Started: state.started, Ended: time.Now(), Complete: failure == nil, Tally: tally}
	switch {
	case failure != nil:
		end.Reason, end.Message = broker.ReasonOf(failure), failure.Error()
		if !state.started.IsZero() && end.Reason != v1alpha1.ReasonInterrupted {
			end.Message += fmt.Sprintf(". The job %s %d, and the others are in the queue", plan.verb, tally.Done)
		}
	case tally.Matched == 0:
		end.Reason, end.Message = v1alpha1.ReasonNothingMatched, fmt.Sprintf("none of %d messages matched", tally.Scanned)
	case spec.DryRun:
		end.Reason, end.Message = v1alpha1.ReasonDryRun, fmt.Sprintf("would have %s %d of %d messages", plan.verb, tally.Matched, tally.Ready)
	default:
		end.Reason, end.Message = plan.reason, fmt.Sprintf("%s %d of %d messages", plan.verb, tally.Done, max(tally.Ready, tally.Scanned))
	}
	if failure == nil && tally.Errors > 0 {
		end.Message += fmt.Sprintf(". The expression failed on %d, which stay", tally.Errors)
	}
	if tally.Unacked > 0 {
		end.Message += fmt.Sprintf(". Consumers held %d more out of the job's sight", tally.Unacked)
	}
	if tally.Redelivered > 0 {
		end.Message += fmt.Sprintf(". %d that stay have spent a redelivery", tally.Redelivered)
	}
	return end
}

// interrupted is the failure of a job that had begun to act, so that its counts may be too low.
func interrupted(cause string) error {
	return sweep.Fail(v1alpha1.ReasonInterrupted, "%s. The job may have done more than its counts say, and its last copies may also "+
		"still be in the queue. Create a job with another name to do the rest", cause)
}

// alreadyRan words the record of an earlier object for a later one.
func alreadyRan(record sweep.Record) *sweep.Record {
	record.Reason, record.Message = v1alpha1.ReasonAlreadyRan,
		fmt.Sprintf("this job ran on %s and did nothing now; a job with another name would. It ended with %s: %s",
			record.Started.UTC().Format(time.RFC3339), record.Reason, record.Message)
	return &record
}
