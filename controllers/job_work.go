package controllers

import (
	"cmp"
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/broker"
	"github.com/warren-operator/warren/internal/match"
	"github.com/warren-operator/warren/internal/sweep"
	"github.com/warren-operator/warren/internal/topology"
)

const (
	defaultJobTimeout = 15 * time.Minute
	// maxWalks ends a job whose walk keeps breaking off, as it does at a message that the client cannot read.
	maxWalks = 5
)

// prepare turns the spec into work for the engine. It touches no broker.
func (r *jobRun) prepare() (*sweep.Job, error) {
	if err := context.Cause(r.work); err != nil {
		return nil, err
	}
	spec := r.obj.JobSpec()
	matcher, err := match.Compile(spec.Match, time.Now())
	if _, invalid := errors.AsType[*match.InvalidExpression](err); invalid {
		return nil, sweep.Fail(v1alpha1.ReasonInvalidExpression, "%v", err)
	} else if err != nil {
		return nil, sweep.Fail(v1alpha1.ReasonInvalidSpec, "%v", err)
	}
	timeout, err := jobDuration("timeout", spec.Timeout, defaultJobTimeout)
	if err != nil {
		return nil, err
	}
	place, err := r.placeJob(r.work, r.obj, r.state.place)
	if err != nil {
		return nil, err
	}
	r.update(func(s *jobState) { s.place = place })
	r.plan, err = r.kind.plan(r.obj, place)
	if toOrigin := r.plan.send != nil && r.plan.destination == ""; err == nil && toOrigin && place.workQueue != "" {
		// Found out now, a work queue that is busy is waited for. Found out at a message, it would end the job.
		err = r.allowJob(r.work, r.obj, place.address, sweep.WriteQueue, place.workQueue)
	}
	return &sweep.Job{
		Select: matcher, SkipErrors: spec.OnError == v1alpha1.OnErrorSkip,
		Limit: *cmp.Or(spec.Limit, new(int64)), AbortAbove: spec.AbortAbove, DryRun: spec.DryRun,
		Send: r.plan.send, Keep: r.plan.keep, Pace: r.pace,
		Republish: spec.Survivors == v1alpha1.SurvivorsRepublish, WhileConsumed: spec.WhileConsumed == v1alpha1.WhileConsumedProceed,
		Timeout:  timeout,
		Allow:    func(use sweep.Use, name string) error { return r.allowJob(r.work, r.obj, place.address, use, name) },
		Progress: r.progress,
	}, err
}

func (r *jobRun) progress(tally sweep.Tally) {
	r.update(func(s *jobState) {
		if s.phase != v1alpha1.JobRunning {
			s.phase, s.started = v1alpha1.JobRunning, time.Now()
			s.verdict = topology.Wait(v1alpha1.ReasonProgressing, "going through queue %q", s.place.queue)
		}
		s.tally = tally
	})
}

// perform does the job, unless a record says that it has begun before. It sets the end or returns an error.
func (r *jobRun) perform(queue *sweep.Queue, job *sweep.Job) error {
	if !job.DryRun {
		record, err := queue.ReadRecord(r.work, r.recordKey())
		if err != nil {
			return err
		} else if record != nil {
			r.endAsRecorded(*record)
			_ = queue.Tidy(r.work) // What it leaves does no harm.
			return nil
		}
	}
	r.update(func(s *jobState) { s.phase, s.started, s.tally = v1alpha1.JobPending, time.Time{}, sweep.Tally{} })

	admission, err := queue.Admit(r.work, job)
	if err := r.limitWaitForConsumers(err, job.Timeout); err != nil {
		return err
	}
	if admission.NeedsLift {
		if err := r.liftLimit(queue, job.Timeout); err != nil {
			return err
		}
	}
	job.Commit = func(ctx context.Context) error { return r.commit(ctx, queue) }
	tally, err := queue.Run(r.work, job, admission)
	if r.state.phase == v1alpha1.JobRunning {
		r.progress(tally)
		if r.walks++; err != nil && r.walks >= maxWalks {
			return sweep.Fail(v1alpha1.ReasonInterrupted, "the walk broke off %d times, at last because %v", r.walks, err)
		}
	}
	if err == nil {
		// Also a job that matched nothing must not run again on later messages.
		r.end, r.mustRecord = ending(r.obj.JobSpec(), r.plan, r.state, nil), !job.DryRun
	}
	return err
}

// limitWaitForConsumers passes on an error of admission, but ends a wait for consumers that has lasted too long.
func (r *jobRun) limitWaitForConsumers(err error, timeout time.Duration) error {
	switch {
	case broker.ReasonOf(err) != v1alpha1.ReasonQueueConsumed:
		r.consumedSince = time.Time{}
	case r.consumedSince.IsZero():
		r.consumedSince = time.Now()
	case time.Since(r.consumedSince) > timeout:
		return sweep.Fail(v1alpha1.ReasonTimedOut, "waited for %s, and %v", v1alpha1.FormatDuration(timeout), err)
	}
	return err
}

func (r *jobRun) endAsRecorded(record sweep.Record) {
	own := record.UID == r.ref.UID
	if record.Ended.IsZero() {
		state := jobState{started: record.Started}
		if own {
			state.tally, r.mustRecord = r.state.tally, true
		}
		record = *ending(r.obj.JobSpec(), r.plan, state, interrupted("the operator stopped or lost its connection"))
	}
	if r.end = &record; !own {
		r.end = alreadyRan(record)
	}
}

// commit records the start of the job. The cache can be behind, so it first reads the object again.
func (r *jobRun) commit(ctx context.Context, queue *sweep.Queue) error {
	current := r.kind.newObject()
	if err := r.uncached.Get(ctx, nameOf(r.ref), current); client.IgnoreNotFound(err) != nil {
		return sweep.Fail(v1alpha1.ReasonProgressing, "cannot read the job again before it acts: %v", err)
	}
	if current.GetUID() != r.obj.GetUID() || current.GetDeletionTimestamp() != nil || current.JobStatus().Phase.Ended() {
		return errJobDeleted
	}
	err := queue.WriteRecord(ctx, r.recordKey(), sweep.Record{UID: r.ref.UID, Started: r.state.started})
	// If the answer was lost, the next attempt finds the record or starts over.
	r.committed, r.mustRecord = err == nil, err == nil
	return err
}
