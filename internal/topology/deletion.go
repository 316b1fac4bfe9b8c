package topology

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// giveUpAfter ends the wait for a queue that is empty but never quiet, or has no statistics.
const giveUpAfter = time.Minute

// planDeletion does what the deletion policy of a deleted object asks for.
func (p *pass) planDeletion(q *queuePlan) {
	q.Settled = false
	q.memory.deletingSince = cmp.Or(q.memory.deletingSince, p.now)
	removes := q.OnDelete == v1alpha1.DeletionDelete || q.OnDelete == v1alpha1.DeletionDeleteIfEmpty
	switch {
	case q.record.Declared == nil:
		q.done("", "") // The object never held the queue.
	case q.OnDelete == v1alpha1.DeletionRelease:
		p.release(q)
	case !removes:
		p.retain(q, "")
	case q.live == nil:
		q.record.Unbound = nil
		p.release(q)
	case q.live.Down:
		q.wait(v1alpha1.ReasonQueueDown, "queue %q cannot be deleted while its node is down or it lacks a quorum", q.Name)
	case q.OnDelete == v1alpha1.DeletionDelete:
		if user := p.dependent(q); user != "" {
			p.retain(q, user)
		} else {
			p.add(Step{Action: DeleteQueue, Queue: *q.live}, q.party, "")
		}
	default:
		p.deleteIfEmpty(q)
	}
}

// release takes the queue out of Warren's policy. The object goes when that has been read back.
func (p *pass) release(q *queuePlan) {
	p.stackOf(q.Name, "").want(settingsLayer, wish{who: q.party})
	p.retain(q, "")
}

// retain lets the object go and leaves the queue whole. because says why, if the spec asked for more.
func (p *pass) retain(q *queuePlan, because string) {
	p.rebind(q)
	if because == "" {
		q.done("", "")
	} else {
		q.done(v1alpha1.ReasonRetained, "queue %q stays, because %s", q.Name, because)
	}
}

// rebind gives a queue that stays after all its bindings back, and reports whether it has them.
func (p *pass) rebind(q *queuePlan) bool {
	whole := p.snapshot.Exchanges != nil
	for _, binding := range q.record.Unbound {
		if _, exists := p.snapshot.Exchanges[binding.Source]; exists && q.live != nil && p.ensureBinding(q.party, binding) != nil {
			whole = false
		}
	}
	return whole
}

// dependent says which object still needs the queue, if one does.
func (p *pass) dependent(q *queuePlan) string {
	if p.deadLetterUsers == nil {
		p.deadLetterUsers = map[string]Ref{}
		for _, name := range sortedKeys(p.holders) {
			if other := p.holders[name]; other.DeadLetter != nil && (!other.Deleting || other.OnDelete != v1alpha1.DeletionDelete) {
				p.deadLetterUsers[other.DeadLetter.Queue] = other.Claim.Ref
			}
		}
	}
	for _, retry := range p.desired.Retries {
		if retry.Stored.ParkingQueue == q.Name && !retry.Deleting {
			return fmt.Sprintf("%s parks messages in it", retry.Ref)
		}
	}
	if user, used := p.deadLetterUsers[q.Name]; used {
		return fmt.Sprintf("%s dead-letters into it", user)
	}
	return ""
}

// deleteIfEmpty deletes a queue that is seen empty and unused. RabbitMQ's own
// if-empty overlooks unacknowledged messages, and quorum queues refuse it.
func (p *pass) deleteIfEmpty(q *queuePlan) {
	q.see()
	seen, recent := p.watch(q.Name)
	waited := p.now.Sub(q.memory.deletingSince)
	retryWaits, noRetries := p.retryWaiting(q.Name)
	// Figures from before the deletion began may be out of date.
	trusted := recent && (waited >= quietWindow || len(q.record.Unbound) > 0)
	switch {
	case q.memory.keptBecause != "":
	case !q.record.Created:
		q.memory.keptBecause = "Warren did not create it"
	case trusted && seen.Messages > 0:
		q.memory.keptBecause = "it holds messages"
	case trusted && seen.Consumers > 0:
		q.memory.keptBecause = "it has consumers"
	case trusted && retryWaits:
		q.memory.keptBecause = "a retry is waiting to come back to it"
	case trusted && q.live.Degraded:
		q.memory.keptBecause = "one of its members is on a node that is down"
	case waited >= giveUpAfter:
		q.memory.keptBecause = "it was not seen empty and unused for long enough"
	case trusted:
		q.memory.keptBecause = cmp.Or(p.dependent(q), p.deadLettersInto(q))
	}
	if q.memory.keptBecause != "" {
		p.retain(q, q.memory.keptBecause)
		return
	}
	q.wait(v1alpha1.ReasonDeleting, "checking that queue %q is empty and unused", q.Name)
	if trusted && noRetries && p.quietFor(q.Name) >= quietWindow {
		p.unbindAndDelete(q)
	}
}

// deadLettersInto says which live queue's dead letters reach this one, if any do.
func (p *pass) deadLettersInto(q *queuePlan) string {
	for _, binding := range append(slices.Clip(p.bindingsTo[ToQueue(q.Name)]), Binding{RoutingKey: q.Name}) {
		if source := p.deadLetterSource(binding, q.Name); source != "" {
			return fmt.Sprintf("queue %q dead-letters into it", source)
		}
	}
	return ""
}

// unbindAndDelete cuts a quiet queue off from its exchanges, and deletes it if it stays quiet for one more tick.
// It returns the step that deletes, once there is one.
func (p *pass) unbindAndDelete(q *queuePlan) *Step {
	bindings := p.bindingsTo[ToQueue(q.Name)]
	for _, binding := range bindings {
		if !slices.ContainsFunc(q.record.Unbound, binding.Equal) {
			q.record.Unbound = append(slices.Clip(q.record.Unbound), binding)
		}
		// The status must hold the binding first, or a crash could keep the queue and lose the binding.
		if slices.ContainsFunc(q.Stored.Unbound, binding.Equal) {
			p.add(Step{Action: Unbind, Binding: binding, IfIdle: true}, q.party, "")
		}
	}
	if len(bindings) == 0 && (len(q.record.Unbound) == 0 || p.now.Sub(p.since("unbound "+q.Name)) >= statisticsTick) {
		return p.add(Step{Action: DeleteIdleQueue, Queue: *q.live}, q.party, "")
	}
	return nil
}
