package topology

import (
	"slices"
	"time"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// expireIfIdle deletes a queue that has been seen empty and unused for as long
// as its spec says. It reports whether the queue is on its way out.
func (p *pass) expireIfIdle(q *queuePlan) bool {
	if q.ExpiresWhenIdle > 0 {
		p.plan.NeedsStatistics = true
		// The figures lag, so the queue may have been in use for a tick longer than they show.
		needed := max(q.ExpiresWhenIdle+statisticsTick, quietWindow)
		if p.seenIdleFor(q.Name) >= needed && !q.live.Degraded && p.dependent(q) == "" && p.deadLettersInto(q) == "" {
			p.watch(q.Name)
			q.Settled = false
			q.wait(v1alpha1.ReasonProgressing, "queue %q has been empty and unused for %s, and is about to expire",
				q.Name, v1alpha1.FormatDuration(q.ExpiresWhenIdle))
			if p.quietFor(q.Name) > 0 {
				if step := p.unbindAndDelete(q); step != nil {
					step.then(func() { q.record.ExpiredAt, q.record.Unbound = p.now, nil })
				}
			}
			return true
		}
	}
	if len(q.record.Unbound) > 0 && p.rebind(q) {
		q.record.Unbound = nil
	}
	return false
}

// seenIdleFor is how long the readings have shown the queue, and every wait queue of its retries, empty and unused.
func (p *pass) seenIdleFor(name string) time.Duration {
	idleFor := func(queue *Queue) time.Duration {
		if seen := p.activity[queue.Name]; seen != nil && !seen.quietSince.IsZero() {
			return seen.readAt.Sub(seen.quietSince)
		}
		return 0
	}
	queues := append(slices.Clip(p.transitQueues[name]), p.snapshot.Queues[name])
	shortest := idleFor(queues[0])
	for _, queue := range queues {
		shortest = min(shortest, idleFor(queue))
	}
	return shortest
}
