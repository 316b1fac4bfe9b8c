package topology

import (
	"slices"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// indexMarks finds the ladders and buffers on the broker by their marks.
func (p *pass) indexMarks() {
	p.buffered = map[string]bool{}
	p.transitQueues, p.ladderExchanges = map[string][]*Queue{}, map[string][]Exchange{}
	for _, queue := range p.snapshot.Queues {
		if served := queue.Arguments[ArgRetryOf]; served != "" {
			p.transitQueues[served.Text()] = append(p.transitQueues[served.Text()], queue)
		}
		if served := queue.Arguments[ArgBufferOf]; served != "" && queue.Arguments[argScratch] == "" {
			p.buffered[served.Text()] = true
		}
	}
	for _, exchange := range p.snapshot.Exchanges {
		if served := exchange.Arguments[ArgRetryOf]; served != "" {
			p.ladderExchanges[served.Text()] = append(p.ladderExchanges[served.Text()], exchange)
		}
	}
}

// pruneLadder removes what an earlier schedule left, once all of the present one has been read back.
func (p *pass) pruneLadder(r *retryPlan, l *ladder) {
	for _, exchange := range p.ladderExchanges[l.queue] {
		if !slices.ContainsFunc(l.exchanges, func(wanted Exchange) bool { return wanted.Name == exchange.Name }) {
			p.removeExchange(exchange, r.party)
			continue
		}
		for _, binding := range p.bindingsFrom[exchange.Name] {
			if !slices.ContainsFunc(p.wantedBindings[binding.Destination], binding.Equal) {
				p.add(Step{Action: Unbind, Binding: binding}, r.party, "")
			}
		}
	}
	r.record.Draining = nil
	wanted := l.transit()
	for _, queue := range p.transitQueues[l.queue] {
		if !slices.ContainsFunc(wanted, func(w Queue) bool { return w.Name == queue.Name }) {
			r.record.Draining = append(r.record.Draining, queue.Name)
			p.shield(r.party, *queue, nil)
			if len(p.bindingsTo[ToQueue(queue.Name)]) == 0 {
				p.retire(queue, r.party)
			}
		}
	}
	slices.Sort(r.record.Draining)
}

// removeExchange deletes a ladder's exchange once several snapshots have shown
// no queue that needs it. One odd reply must not cut a waiting message's way back.
func (p *pass) removeExchange(exchange Exchange, who *party) {
	if p.now.Sub(p.since("unused "+exchange.Name)) >= goneAfter {
		p.add(Step{Action: DeleteExchange, Exchange: exchange}, who, "")
		return
	}
	p.recheckIn(goneAfter)
	if who != nil {
		who.Pending = true
	}
}

// retire deletes a queue that nothing routes to any more, once it has been seen empty for long enough.
func (p *pass) retire(queue *Queue, who *party) {
	if queue.Degraded {
		return
	}
	since := p.since("retired " + queue.Name)
	if seen := p.activity[queue.Name]; seen != nil && (seen.Messages > 0 || seen.Consumers > 0) {
		p.plan.NeedsStatistics = true // Its messages may wait for hours, so a look at each poll is enough.
		return
	}
	p.watch(queue.Name)
	if min(p.quietFor(queue.Name), p.now.Sub(since)) >= quietWindow {
		p.add(Step{Action: DeleteIdleQueue, Queue: *queue}, who, "")
	}
}

// planRetryDeletion detaches the queue, lets waiting messages come back, and then removes the ladder.
func (p *pass) planRetryDeletion(r *retryPlan) {
	r.Settled = false
	if r.record.ParkingQueue == "" && p.retryPolicyOf(r.Target) == nil {
		r.done("", "") // The object never held the queue.
		return
	}
	s := p.stackOf(r.Target, "")
	if p.retryPolicyOf(r.Target) != nil && !p.mayStopConfirming(s, r.party) {
		p.buildLadder(r, s) // A hole in the ladder may be what keeps the dead letters unconfirmed.
		return
	}
	s.want(retryLayer, wish{who: r.party})
	if p.isAttached(r.Target) {
		r.wait(v1alpha1.ReasonDeleting, "detaching the retries from queue %q", r.Target)
		return
	}
	if r.record.Draining = p.dismantle(r.Target, r.party); len(r.record.Draining) > 0 {
		r.wait(v1alpha1.ReasonDeleting, "queue %q is no longer retried. Its waiting messages come back on time, and then the queues %q go",
			r.Target, r.record.Draining)
		return
	}
	parking := p.snapshot.Queues[r.record.ParkingQueue]
	switch {
	case r.Pending || parking == nil || !r.DeleteParking:
	case parking.Arguments[ArgParkingOf] == "" || p.holders[parking.Name] != nil || len(p.bindingsTo[ToQueue(parking.Name)]) > 0:
		r.done(v1alpha1.ReasonRetained, "parking queue %q stays, because Warren did not create it or something else uses it", parking.Name)
	default:
		p.add(Step{Action: DeleteQueue, Queue: *parking}, r.party, "")
	}
	r.done("", "")
}

// isAttached reports whether the queue's dead letters go to its ladder, or would if it existed.
func (p *pass) isAttached(queue string) bool {
	live := p.snapshot.Queues[queue]
	return p.retryPolicyOf(queue) != nil || live != nil && p.sources(live).InForce(KeyDeadLetterExchange).Value == Text(RetryEntry)
}

// dismantle removes a detached ladder but for its parking queue. It returns the queues that must drain first.
func (p *pass) dismantle(queue string, who *party) (draining []string) {
	for _, transit := range p.transitQueues[queue] {
		draining = append(draining, transit.Name)
		p.retire(transit, who)
	}
	for _, exchange := range p.ladderExchanges[queue] {
		if len(draining) == 0 {
			p.removeExchange(exchange, who)
		}
	}
	slices.Sort(draining)
	return draining
}

// dismantleOrphans finishes the work of RetryPolicies that went before their longest wait was over.
// A ladder that is still attached stays, whether or not an object names it.
func (p *pass) dismantleOrphans() {
	ours := map[string]bool{}
	for served, queues := range p.transitQueues {
		ours[served] = !slices.ContainsFunc(queues, func(q *Queue) bool { return q.Arguments[argOwner] != Text(p.desired.Owner) })
	}
	for served, exchanges := range p.ladderExchanges {
		if _, hasQueues := ours[served]; !hasQueues {
			ours[served] = !slices.ContainsFunc(exchanges, func(e Exchange) bool { return e.Arguments[argOwner] != Text(p.desired.Owner) })
		}
	}
	for i := range p.desired.Retries {
		delete(ours, p.desired.Retries[i].Target)
	}
	for _, served := range sortedKeys(ours) {
		if ours[served] && !p.isAttached(served) && p.rivalOf(served) == nil {
			p.plan.NeedsRouting = true
			p.dismantle(served, nil)
		}
	}
}

// retryWaiting reports whether a retry is seen to wait for the queue, and whether none has for long enough.
func (p *pass) retryWaiting(queue string) (waiting, quiet bool) {
	quiet = true
	for _, transit := range p.transitQueues[queue] {
		seen := p.activity[transit.Name]
		waiting = waiting || seen != nil && seen.Messages > 0
		quiet = quiet && p.quietFor(transit.Name) >= quietWindow
	}
	return waiting, quiet
}
