package controllers

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/sweep"
	"github.com/warren-operator/warren/internal/topology"
)

const (
	// byLift indexes the jobs whose status records a lift, by their queue's address.
	byLift = "lift"
	// restorePatience is how long a job waits to see the limit back. The worker restores it also after that.
	restorePatience = 30 * time.Second
)

func liftAddresses(obj client.Object) []string {
	if job := obj.(jobObject); job.JobStatus().DeliveryLimitLifted {
		return []string{pinnedPlace(job).address.String()}
	}
	return nil
}

// contribute lists the queues whose delivery limit must be out of the way.
func (j *jobs) contribute(ctx context.Context, at location, desired *topology.Desired) (err error) {
	j.mutex.Lock()
	if awaited := j.nextPass[at.Key]; awaited != nil {
		close(awaited)
		delete(j.nextPass, at.Key)
	}
	j.mutex.Unlock()
	desired.Lifts, err = j.lifts(ctx, address(at.Key))
	return err
}

// lifts asks each job's run. For a job that has none yet, as after a restart, the status speaks.
func (j *jobs) lifts(ctx context.Context, at address) ([]string, error) {
	var queues []string
	for _, kind := range jobKinds {
		list := kind.newList()
		if err := j.List(ctx, list, client.MatchingFields{byLift: at.String()}, client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
		_ = meta.EachListItem(list, func(item runtime.Object) error { // It fails only if this function does.
			if obj := item.(jobObject); j.runOf(jobName{kind.name(), client.ObjectKeyFromObject(obj)}) == nil {
				queues = append(queues, obj.JobStatus().QueueName)
			}
			return nil
		})
	}
	j.mutex.Lock()
	defer j.mutex.Unlock()
	for _, run := range j.runs {
		if run.wantsLift && run.state.place.address == at {
			queues = append(queues, run.state.place.queue)
		}
	}
	slices.Sort(queues)
	return slices.Compact(queues), nil
}

// setLift tells the vhost's worker whether the job needs the limit lifted.
func (r *jobRun) setLift(wanted bool) {
	changed := false
	r.update(func(*jobState) { changed, r.wantsLift = r.wantsLift != wanted, wanted })
	if changed {
		r.pool.Poke(r.state.place.key())
	}
}

// liftLimit returns once no message can reach the queue's delivery limit.
func (r *jobRun) liftLimit(queue *sweep.Queue, timeout time.Duration) error {
	place := r.state.place
	ctx, cancel := context.WithTimeoutCause(r.work, timeout, sweep.Fail(v1alpha1.ReasonTimedOut,
		"the delivery limit of queue %q was not lifted within %s: see the operator's log for a refused policy",
		place.queue, v1alpha1.FormatDuration(timeout)))
	defer cancel()

	// The status comes first, so that the next process keeps the limit lifted until the messages are back.
	r.say(v1alpha1.ReasonProgressing, "lifting the delivery limit of queue %q", place.queue)
	r.update(func(s *jobState) { s.lifted = true })
	r.Wake(r.ref)
	err := poll(ctx, func() (bool, error) {
		cached := r.kind.newObject()
		err := r.Get(ctx, nameOf(r.ref), cached, client.UnsafeDisableDeepCopy)
		return cached.JobStatus().DeliveryLimitLifted, client.IgnoreNotFound(err)
	})
	if err != nil {
		return err
	}
	if err := queue.PinLift(); err != nil {
		return err
	}
	r.setLift(true)
	// A pass that is under way may be about to end an earlier job's lift, which must not be taken for this one.
	if err := r.awaitWorker(ctx); err != nil {
		return err
	}
	if err := poll(ctx, func() (bool, error) { return queue.Lifted(ctx) }); err != nil {
		return err
	}
	// A policy shows in the management API before the queue has taken it in,
	// but the request that writes it is answered after that, and so before the next pass.
	return r.awaitWorker(ctx)
}

// awaitWorker waits until the vhost's worker begins a pass.
func (r *jobRun) awaitWorker(ctx context.Context) error {
	key := r.state.place.key()
	r.mutex.Lock()
	if r.nextPass[key] == nil {
		r.nextPass[key] = make(chan struct{})
	}
	begun := r.nextPass[key]
	r.mutex.Unlock()
	r.pool.Poke(key)
	select {
	case <-begun:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// restoreLimit withdraws the lift. All messages must be back in the queue.
func (r *jobRun) restoreLimit(queue *sweep.Queue) error {
	if !r.state.lifted {
		return nil
	}
	if err := queue.UnpinLift(); err != nil {
		return err
	}
	place := r.state.place
	r.setLift(false)
	ctx, cancel := context.WithTimeout(r.life, restorePatience)
	defer cancel()
	err := poll(ctx, func() (bool, error) {
		// A job that was interrupted on this queue restores the limit when it has its turn.
		if others, err := r.lifts(ctx, place.address); err != nil || slices.Contains(others, place.queue) {
			return true, err
		}
		lifted, err := queue.Lifted(ctx)
		return err == nil && !lifted, nil
	})
	if r.life.Err() != nil {
		return err
	}
	if err != nil && r.end != nil {
		r.end.Message += ". The delivery limit has not been seen to return yet"
	}
	r.update(func(s *jobState) { s.lifted = false })
	return nil
}

// poll asks often at first, and soon only once a second.
func poll(ctx context.Context, done func() (bool, error)) error {
	for wait := 10 * time.Millisecond; ; wait = min(wait+wait/2, time.Second) {
		isDone, err := done()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if isDone || err != nil {
			return err
		}
		_ = sweep.Pause(ctx, wait) // The next round sees the end of ctx.
	}
}
