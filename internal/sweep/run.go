package sweep

import (
	"context"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/broker"
	"github.com/warren-operator/warren/internal/topology"
)

// stopGrace is how long a walk that was told to stop may stand still before a connection is cut.
const stopGrace = 5 * time.Second

// Run carries out a job that Admit has let through, and gives back all that it
// took and did not remove, also after an error or the end of ctx. The Tally is true in either case.
func (q *Queue) Run(ctx context.Context, job *Job, admission Admission) (Tally, error) {
	counted, err := q.countFor(job, admission)
	if err != nil {
		return Tally{}, err
	}
	ready := int64(counted.Messages)
	unacked, err := q.unacked(ctx, ready)
	if err != nil {
		return Tally{}, err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	w := &walk{
		ctx: ctx, queue: q, job: job, Admission: admission, tally: Tally{Ready: ready, Unacked: unacked},
		consumersAtStart: counted.Consumers,
		courier:          &courier{queue: q, job: job, quorum: admission.quorum, doors: map[topology.Destination]*door{}},
	}
	w.report()
	finished := make(chan struct{})
	w.background.Go(func() { w.guard(stop, finished) })
	if admission.expires > 0 {
		w.background.Go(func() { w.keepAlive(finished) })
	}
	err = w.run()
	w.courier.close()
	close(finished)
	w.background.Wait()
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx) // What else failed follows from that.
	}
	return w.tally, err
}

// unacked gives what others hold. The figure lags, and may still count what the previous job held.
func (q *Queue) unacked(ctx context.Context, ready int64) (int64, error) {
	usage, err := q.vhost.Client.QueueUsage(ctx, q.vhost.Name, q.name, false)
	if err != nil || usage.Unacked == 0 || usage.Ready == ready {
		return usage.Unacked, err
	}
	counted, err := q.count()
	if counted.Consumers == 0 {
		return 0, err
	}
	return usage.Unacked, err
}

func (w *walk) run() error {
	job, count := w.job, w.tally.Ready
	if job.Select.All() {
		if w.tally.Matched = count; w.overLimit() {
			return w.tooMany()
		}
		if w.tally.Matched = 0; job.needsNoWalk() {
			return w.purgeAll()
		}
	} else if job.AbortAbove != nil && count > *job.AbortAbove {
		// Only a walk tells how many match, and no body is kept, so acting takes a second one.
		if err := w.pass(count, true); err != nil || job.DryRun || w.tally.Matched == 0 {
			if job.Limit > 0 && err == nil {
				w.tally.Matched = min(w.tally.Matched, job.Limit)
			}
			return err
		}
		if job.Republish { // What came meanwhile is now among the messages that were counted.
			counted, err := w.queue.count()
			if err != nil {
				return err
			}
			count, w.tally.Ready = int64(counted.Messages), int64(counted.Messages)
		}
	}
	counted := w.tally.Redelivered
	w.tally = Tally{Ready: w.tally.Ready, Unacked: w.tally.Unacked}
	err := w.pass(count, false)
	if !job.Keep {
		counted -= w.tally.Done // Those are no longer there to bear the cost.
	}
	w.tally.Redelivered = max(w.tally.Redelivered, counted)
	return err
}

func (w *walk) overLimit() bool {
	return w.job.AbortAbove != nil && w.tally.Matched > *w.job.AbortAbove
}

func (w *walk) tooMany() error {
	return Fail(v1alpha1.ReasonTooManyMatches, "%d messages match, and abortAbove is %d", w.tally.Matched, *w.job.AbortAbove)
}

func (w *walk) purgeAll() error {
	if w.job.DryRun || w.tally.Ready == 0 {
		w.tally.Scanned, w.tally.Matched = w.tally.Ready, w.tally.Ready
		return nil
	}
	if err := w.commit(); err != nil {
		return err
	}
	return broker.Explain(w.queue.call(func(channel *amqp.Channel) error {
		purged, err := channel.QueuePurge(w.queue.name, false)
		w.tally.Scanned, w.tally.Matched, w.tally.Done = int64(purged), int64(purged), int64(purged)
		return err
	}))
}

func (w *walk) commit() error {
	if w.committed || w.job.Commit == nil {
		return nil
	}
	err := context.Cause(w.ctx)
	if err == nil {
		err = w.job.Commit(w.ctx)
	}
	w.committed = err == nil
	return err
}

// guard stops a walk that makes no progress, and cuts the connections of one that does not stop.
func (w *walk) guard(stop context.CancelCauseFunc, finished <-chan struct{}) {
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	steps, since, stopping := w.steps.Load(), time.Now(), false
	for {
		select {
		case <-finished:
			return
		case <-ticker.C:
		}
		if now := w.steps.Load(); now != steps || stopping != (w.ctx.Err() != nil) {
			steps, since, stopping = now, time.Now(), w.ctx.Err() != nil
		}
		switch still := time.Since(since); {
		case !stopping && w.job.Timeout > 0 && still > w.job.Timeout:
			stop(Fail(v1alpha1.ReasonTimedOut, "the job made no progress for %s", v1alpha1.FormatDuration(w.job.Timeout)))
		case stopping && still > 3*stopGrace:
			w.queue.intake.Cut()
		case stopping && still > stopGrace:
			w.courier.cut() // That may be enough to let the messages go back in order.
		}
	}
}

// keepAlive uses a queue that expires. A classic one would go with its messages held, while no chunk is consuming.
func (w *walk) keepAlive(finished <-chan struct{}) {
	ticker := time.NewTicker(max(w.expires/4, 10*time.Millisecond))
	defer ticker.Stop()
	for {
		select {
		case <-finished:
			return
		case <-ticker.C:
			_, _ = w.queue.count() // The walk meets any failure by itself.
		}
	}
}
