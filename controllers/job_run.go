package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/broker"
	"github.com/warren-operator/warren/internal/sweep"
	"github.com/warren-operator/warren/internal/topology"
)

const (
	firstRetry, slowestRetry = 50 * time.Millisecond, 2 * time.Second
	// settleTime lets the messages of a connection that has just died get back into the queue.
	settleTime = time.Second
	// recordTime is how long the end of a job may take to record. A process that is stopping waits for it.
	recordTime = 10 * time.Second
)

var errJobDeleted = sweep.Fail(v1alpha1.ReasonInterrupted, "the job was deleted")

// passingReasons are those of failures that can end by themselves, so that a job which has not acted yet waits.
var passingReasons = []string{
	v1alpha1.ReasonProgressing, v1alpha1.ReasonBrokerNotFound, v1alpha1.ReasonSecretNotFound, v1alpha1.ReasonInvalidSecret,
	v1alpha1.ReasonUnsupportedVersion, v1alpha1.ReasonBrokerUnreachable, v1alpha1.ReasonAuthenticationFailed,
	v1alpha1.ReasonVhostNotFound, v1alpha1.ReasonTargetNotFound, v1alpha1.ReasonQueueDown,
	v1alpha1.ReasonQueueBusy, v1alpha1.ReasonQueueConsumed,
}

// jobRun takes one job from wherever its status left off to its end.
type jobRun struct {
	*jobs
	kind jobKind
	obj  jobObject
	ref  topology.Ref
	pace *rate.Limiter

	// work ends when the job is deleted, and life, in which it may still clean up, some time later.
	work, life context.Context
	endWork    context.CancelCauseFunc
	endLife    context.CancelFunc
	cancelOnce sync.Once

	// The mutex of jobs guards these. Only the run's goroutine changes them.
	state jobState
	// wantsLift is what the vhost's worker is told. It is true only while state.lifted is in the status.
	wantsLift bool
	over      bool
	cancelled bool

	// lastWrite belongs to the reconciler, and the rest to the run's goroutine.
	lastWrite time.Time
	plan      jobPlan
	// end is set once the outcome is known. It is shown when the broker is in order again.
	end *sweep.Record
	// committed is true from the moment that the job's start may be on record, and mustRecord until its end is.
	committed, mustRecord bool
	// unsettled is true if a connection that held messages may have died just now.
	unsettled     bool
	walks         int
	consumedSince time.Time
}

func newJobRun(j *jobs, kind jobKind, obj jobObject, state jobState) *jobRun {
	r := &jobRun{
		jobs: j, kind: kind, obj: obj, ref: refOf(kind.name(), obj), pace: rate.NewLimiter(rate.Inf, 1),
		state: state, wantsLift: state.lifted, unsettled: state.lifted || !state.started.IsZero(), lastWrite: time.Now(),
	}
	r.life, r.endLife = context.WithCancel(j.ctx)
	r.work, r.endWork = context.WithCancelCause(r.life)
	r.setRate(kind.rate(obj))
	return r
}

func (r *jobRun) setRate(perSecond rate.Limit) {
	if perSecond != r.pace.Limit() {
		// A burst of 20 ms makes up for timers that fire late.
		r.pace.SetBurst(int(min(max(perSecond/50, 1), 1e6)))
		r.pace.SetLimit(perSecond)
	}
}

// cancel stops the work of a job that was deleted at some time.
func (r *jobRun) cancel(deleted time.Time) {
	r.cancelOnce.Do(func() {
		r.endWork(errJobDeleted)
		// One that is overdue already gets a moment to try.
		time.AfterFunc(max(time.Until(deleted.Add(r.DeletionTimeout)), slowestRetry), r.endLife)
	})
}

func (r *jobRun) isDeleted() bool { return errors.Is(context.Cause(r.work), errJobDeleted) }

func (r *jobRun) update(change func(*jobState)) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	change(&r.state)
}

func (r *jobRun) current() (state jobState) {
	r.update(func(s *jobState) { state = *s })
	return state
}

func (r *jobRun) isOver() (over bool) {
	r.update(func(*jobState) { over = r.over })
	return over
}

// wasCancelled reports whether a run that is over has done what deletion asks for.
func (r *jobRun) wasCancelled() (cancelled bool) {
	r.update(func(*jobState) { cancelled = r.cancelled })
	return cancelled
}

func (r *jobRun) say(reason, format string, args ...any) {
	r.update(func(s *jobState) { s.verdict = topology.Wait(reason, format, args...) })
}

func (r *jobRun) run() {
	defer r.endLife()
	err, deleted := r.untilEnded(), r.isDeleted()
	if err == nil && deleted && ownsRecord(r.obj) && r.state.place.queue != "" {
		err = r.retry(r.deleteRecord)
	}
	if r.ctx.Err() != nil {
		return // The next process goes on from the status and the record.
	}
	if err != nil {
		r.events.warn(r.ref, v1alpha1.ReasonAbandoned, fmt.Sprintf("gave up cleaning up after the job on queue %q: %v", r.state.place.queue, err))
	}
	r.setLift(false)
	r.update(func(s *jobState) {
		r.over, r.cancelled, s.lifted = true, deleted, false
		if end := r.end; end != nil {
			s.phase, s.verdict = v1alpha1.JobFailed, topology.Verdict{Reason: end.Reason, Message: end.Message}
			if s.tally, s.started, s.ended = end.Tally, end.Started, end.Ended; end.Complete {
				s.phase = v1alpha1.JobComplete
			}
		}
	})
	r.Wake(r.ref)
}

func (r *jobRun) untilEnded() error {
	if r.state.phase.Ended() {
		return nil
	}
	return r.retry(r.attempt)
}

// retry tries until there is no error. Only a deleted job gives up.
func (r *jobRun) retry(try func() error) error {
	for wait := firstRetry; ; wait = min(2*wait, slowestRetry) {
		err := try()
		if err == nil {
			return nil
		}
		reason := broker.ReasonOf(err)
		hopeless := slices.Contains([]string{
			v1alpha1.ReasonBrokerNotFound, v1alpha1.ReasonSecretNotFound, v1alpha1.ReasonVhostNotFound, v1alpha1.ReasonAccessDenied,
		}, reason)
		r.say(reason, "%v", err)
		if hopeless && r.isDeleted() || sweep.Pause(r.life, wait) != nil {
			return err
		}
	}
}

// attempt works the job out if that is still to do, and leaves the broker in order. After an error it must be called again.
func (r *jobRun) attempt() error {
	var job *sweep.Job
	if r.end == nil {
		var err error
		if job, err = r.prepare(); r.conclude(err) != nil {
			return err
		}
	}
	if r.end != nil && !r.state.lifted && !r.mustRecord {
		return nil
	}

	vhost, err := r.reach(r.life, r.state.place)
	if err != nil {
		return err
	}
	queue, err := sweep.Lock(r.life, vhost, r.state.place.queue)
	if err != nil {
		r.unsettled = r.unsettled || broker.ReasonOf(err) == v1alpha1.ReasonQueueBusy
		// A user without the right to the lock would wait for ever.
		if r.conclude(err) == nil && broker.ReasonOf(err) == v1alpha1.ReasonBrokerRefused {
			return nil
		}
		return err
	}
	defer queue.Close()
	if r.unsettled {
		if err := cmp.Or(sweep.Pause(r.life, settleTime), queue.Tidy(r.life)); err != nil {
			return err
		}
		r.unsettled = false
	}
	if r.end == nil {
		err = r.conclude(r.perform(queue, job))
	}
	unfinished := r.wrapUp(queue)
	r.unsettled = unfinished != nil
	return cmp.Or(unfinished, err)
}

// conclude makes a failure the job's end, unless it may pass: that one it returns.
func (r *jobRun) conclude(failure error) error {
	if failure == nil || r.end != nil {
		return nil
	}
	stopping := r.life.Err() != nil
	passing := slices.Contains(passingReasons, broker.ReasonOf(failure))
	switch {
	case r.committed && stopping:
		failure = interrupted("the operator was stopped")
	case r.committed && (passing || broker.ReasonOf(failure) == v1alpha1.ReasonInterrupted):
		failure = interrupted(failure.Error())
	case r.isDeleted():
		failure = errJobDeleted
	case passing || stopping:
		return failure
	}
	r.end = ending(r.obj.JobSpec(), r.plan, r.state, failure)
	return nil
}

// wrapUp records the end and restores the delivery limit, both under the lock.
func (r *jobRun) wrapUp(queue *sweep.Queue) error {
	if !queue.Held() {
		return sweep.Fail(v1alpha1.ReasonBrokerUnreachable, "the AMQP connection was lost")
	}
	if r.end != nil && r.mustRecord {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.life), recordTime)
		defer cancel()
		record := *r.end
		record.UID = r.ref.UID
		if err := queue.WriteRecord(ctx, r.recordKey(), record); broker.ReasonOf(err) == v1alpha1.ReasonBrokerRefused {
			r.end.Message += fmt.Sprintf(". Its end could not be recorded in the vhost: %v", err)
		} else if err != nil {
			return err
		}
		r.mustRecord = false
	}
	return r.restoreLimit(queue)
}

func (r *jobRun) recordKey() sweep.RecordKey { return recordKey(r.kind, r.obj, r.state.place) }

func (r *jobRun) deleteRecord() error {
	vhost, err := r.reach(r.life, r.state.place)
	if err != nil {
		return err
	}
	return vhost.DeleteRecord(r.life, r.recordKey())
}
