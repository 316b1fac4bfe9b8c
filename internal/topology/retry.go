package topology

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// RetryClaim is what one RetryPolicy asks for.
type RetryClaim struct {
	Claim
	// Target is the name of the queue.
	Target      string
	Waits       []time.Duration
	OnExhausted v1alpha1.Fate
	OnExpired   v1alpha1.Fate
	// ParkingQueue is empty when Warren is to derive the name.
	ParkingQueue string
	// ParkingSettings holds the parking queue's TTL, by policy key.
	ParkingSettings Table
	DeleteParking   bool
	// Stored is the record in the object's status. It may lag behind the Planner's.
	Stored RetryRecord
}

// RetryRecord is what the status of a RetryPolicy shows and remembers.
type RetryRecord struct {
	// ParkingQueue is set once the object holds its target.
	ParkingQueue string
	// These three are as they were last in force.
	Waits      []time.Duration
	WaitQueues []string
	Guarantee  v1alpha1.Guarantee

	Draining          []string
	AppliedGeneration int64
}

// retryPlan is one RetryPolicy while a pass works on it.
type retryPlan struct {
	*RetryClaim
	*party
	record *RetryRecord
	// ladder is set when the claim is to be in force.
	ladder *ladder
}

// admitRetries settles which RetryPolicy holds each queue, and returns the holders.
func (p *pass) admitRetries() []*retryPlan {
	all := make([]*retryPlan, 0, len(p.desired.Retries))
	for i := range p.desired.Retries {
		claim := &p.desired.Retries[i]
		if p.retries[claim.Ref.UID] == nil {
			p.retries[claim.Ref.UID] = new(claim.Stored)
		}
		record := p.retries[claim.Ref.UID]
		all = append(all, &retryPlan{RetryClaim: claim, party: p.admit(&claim.Claim, record.AppliedGeneration), record: record})
	}
	slices.SortFunc(all, func(a, b *retryPlan) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), compareAge(&a.Claim, &b.Claim))
	})

	p.retriers = make(map[string]*retryPlan, len(all))
	var holders []*retryPlan
	for _, r := range all {
		holder := p.retriers[r.Target]
		switch {
		case r.denied():
			r.conclude(*r.Frozen)
		case holder != nil:
			r.lose("queue %q is retried by %s: delete one of the two objects", r.Target, holder.Outcome.Ref)
		default:
			p.retriers[r.Target] = r
			holders = append(holders, r)
		}
	}
	return holders
}

// rank lets a waiting RetryPolicy take over from one that is being deleted, with no moment without retries.
func (r *retryPlan) rank() int {
	rank := 0
	if r.Deleting {
		rank += 2
	}
	if r.record.ParkingQueue == "" {
		rank++
	}
	return rank
}

func (r *retryPlan) lose(format string, args ...any) {
	*r.record = RetryRecord{}
	r.Retry = &RetryRecord{}
	r.loseConflict(r.Deleting, format, args...)
}

// isRetried reports whether a RetryPolicy wants to be the queue's dead-letter exchange.
func (p *pass) isRetried(queue string) bool {
	r := p.retriers[queue]
	return r != nil && !r.Deleting
}

func (p *pass) planRetry(r *retryPlan) {
	switch rival := p.rivalOf(r.Target); {
	case r.Frozen != nil:
		r.conclude(*r.Frozen)
		p.stackOf(r.Target, "").held = true
	case rival != nil:
		r.lose(rivalMessage, r.Target, rival.Name, rival.owner)
	case r.Deleting:
		p.planRetryDeletion(r)
	default:
		s := p.stackOf(r.Target, "")
		// The policy stays while the queue is away, so that it applies from the moment that the queue is back.
		s.held = true
		if !p.canRetry(r, s) {
			return
		}
		r.ladder = p.buildLadder(r, s)
		// Until all of the ladder has been read back, a rejected message could fall through it.
		if r.ladder != nil && (!r.Pending || p.retryPolicyOf(s.name) != nil) {
			p.attach(s, r.party)
		}
	}
}

// canRetry checks the target.
func (p *pass) canRetry(r *retryPlan, s *stack) bool {
	holder := p.holders[r.Target]
	switch {
	case holder != nil && holder.Deleting && holder.OnDelete == v1alpha1.DeletionDeleteIfEmpty:
		r.wait(v1alpha1.ReasonTargetNotFound, "%s is being deleted", holder.Outcome.Ref)
	case holder != nil && holder.cutOff:
		r.wait(v1alpha1.ReasonProgressing, "queue %q is being replaced or is expiring: see %s", r.Target, holder.Outcome.Ref)
	case s.live == nil && holder != nil && holder.Reason == v1alpha1.ReasonExpired:
		r.conclude(Verdict{Ready, v1alpha1.ReasonExpired, fmt.Sprintf("queue %q expired as asked. Retries resume when it is back", r.Target)})
	case s.live == nil && holder != nil && holder.Pending && holder.State == Ready:
		r.Pending = true
	case s.live == nil:
		r.wait(v1alpha1.ReasonTargetNotFound, "queue %q does not exist", r.Target)
	case !p.isUsable(r.party, s.live):
	case s.arguments[Argument(KeyDeadLetterExchange)] != "":
		r.stall(v1alpha1.ReasonReplacementRequired,
			"queue %q has the argument x-dead-letter-exchange %s, which no policy can override. Have it declared anew without: "+
				"an ExpiringQueue does so with updateStrategy: Migrate, or once its queue is drained and deleted on the broker",
			r.Target, s.arguments[Argument(KeyDeadLetterExchange)])
	default:
		return true
	}
	return false
}

// buildLadder plans what the ladder lacks, and the removal of what it has too much. It returns nil if it must not be built.
func (p *pass) buildLadder(r *retryPlan, s *stack) *ladder {
	l := p.designLadder(r, p.beneathRetry(s))
	if !p.checkLadder(r, l) {
		p.mendLadder(r, l)
		return nil
	}
	r.record.ParkingQueue = l.parking.Name
	p.ensureExchange(r.party, entryExchange)
	for _, exchange := range l.exchanges {
		p.ensureExchange(r.party, exchange)
	}
	for _, queue := range l.transit() {
		p.ensureLadderQueue(r, queue)
		p.shield(r.party, queue, nil)
	}
	p.ensureLadderQueue(r, l.parking)
	p.shield(r.party, l.parking, r.ParkingSettings)
	if l.drops {
		p.ensureLadderQueue(r, sinkQueue)
	}
	if p.awaitsNewRungs(r, l) {
		p.mendLadder(r, l)
		return l
	}
	for _, binding := range l.bindings {
		p.ensureBinding(r.party, binding)
	}
	if !r.Pending {
		p.pruneLadder(r, l)
	}
	return l
}

// awaitsNewRungs keeps the old schedule in force until the wait queues of an edit can be trusted with messages.
func (p *pass) awaitsNewRungs(r *retryPlan, l *ladder) (waits bool) {
	if r.Settled || r.Deleting || p.retryPolicyOf(l.queue) == nil {
		return false
	}
	if !slices.ContainsFunc(l.rungs, func(rung Queue) bool { return len(p.bindingsTo[ToQueue(rung.Name)]) == 0 }) {
		return false
	}
	for _, rung := range l.rungs {
		isNew := rung.Type == Quorum && !slices.Contains(r.record.WaitQueues, rung.Name)
		if isNew && !p.isRooted(r.party, v1alpha1.ReasonProgressing, rung.Name, l.queue) {
			waits = true
		}
	}
	return waits
}

// mendLadder keeps whole the routes of a ladder that is in use and may not be
// built any further. It adds no queue, and no route beside one that exists.
func (p *pass) mendLadder(r *retryPlan, l *ladder) {
	if p.retryPolicyOf(l.queue) == nil {
		return
	}
	for _, exchange := range append(slices.Clip(l.exchanges), entryExchange) {
		p.ensureExchange(r.party, exchange)
	}
	for _, binding := range l.bindings {
		leadsSomewhere := binding.Destination.IsExchange || p.snapshot.Queues[binding.Destination.Name] != nil
		if leadsSomewhere && !slices.ContainsFunc(p.bindingsFrom[binding.Source], func(live Binding) bool {
			return maps.Equal(live.Arguments, binding.Arguments)
		}) {
			p.ensureBinding(r.party, binding)
		}
	}
}

func (p *pass) ensureLadderQueue(r *retryPlan, queue Queue) {
	switch live, holder := p.snapshot.Queues[queue.Name], p.holders[queue.Name]; {
	case live != nil && live.Down:
		r.wait(v1alpha1.ReasonQueueDown, downMessage, queue.Name)
	case live == nil && holder == nil:
		p.add(Step{Action: DeclareQueue, Queue: queue}, r.party, fmt.Sprintf("queue %q was missing", queue.Name))
	}
}

// checkLadder finds what would keep a ladder from holding its messages.
func (p *pass) checkLadder(r *retryPlan, l *ladder) bool {
	parking, holder := p.snapshot.Queues[l.parking.Name], p.holders[l.parking.Name]
	switch other := p.parkers[l.parking.Name]; {
	case parking != nil && !p.isUsable(r.party, parking):
		return false
	case holder != nil && len(r.ParkingSettings) > 0:
		r.stall(v1alpha1.ReasonConflict, "%s configures parking queue %q: set the TTL there and remove parking.messageTTL",
			holder.Outcome.Ref, l.parking.Name)
		return false
	case holder != nil && parking == nil:
		r.wait(v1alpha1.ReasonTargetNotFound, "parking queue %q does not exist: see %s", l.parking.Name, holder.Outcome.Ref)
		return false
	case other != nil && other.ParkingSettings.String() != r.ParkingSettings.String():
		r.stall(v1alpha1.ReasonConflict, "%s parks in queue %q with another parking.messageTTL: make the two agree",
			other.Outcome.Ref, l.parking.Name)
		return false
	}
	p.parkers[l.parking.Name] = r

	for _, queue := range l.transit() {
		p.checkHarm(r.party, queue, Table{KeyMessageTTL: queue.Arguments[Argument(KeyMessageTTL)], KeyOverflow: queue.Arguments[Argument(KeyOverflow)]})
	}
	if parking != nil {
		l.parking.Declaration = parking.Declaration
	}
	wanted := r.ParkingSettings.With(nil)
	if l.parking.Type == Quorum {
		wanted[KeyDeliveryLimit] = Int(LiftedDeliveryLimit)
	}
	p.checkHarm(r.party, l.parking, wanted)
	if ttl := l.parking.Arguments[Argument(KeyMessageTTL)]; wanted[KeyMessageTTL] != "" && lower(ttl, wanted[KeyMessageTTL]) {
		r.stall(v1alpha1.ReasonReplacementRequired, "parking queue %q has the argument x-message-ttl %s, which no policy can raise: park in another queue",
			l.parking.Name, ttl)
	}
	return r.State != Stalled
}

// finishRetry gives the verdict, now that the policies are planned.
func (p *pass) finishRetry(r *retryPlan) {
	l := r.ladder
	if l != nil {
		p.readBack(p.stacks[r.Target], r.party)
		for _, queue := range append(slices.Clip(l.transit()), l.parking) {
			p.readBack(p.stacks[queue.Name], r.party)
		}
	}
	if r.finish("the broker retries the messages that are rejected from queue %q", r.Target) && l != nil {
		r.record.AppliedGeneration, r.record.Waits, r.record.WaitQueues = r.Claim.Ref.Generation, r.Waits, nil
		for _, rung := range l.rungs {
			r.record.WaitQueues = append(r.record.WaitQueues, rung.Name)
		}
		r.record.Guarantee = v1alpha1.AtMostOnce
		if confirmsDeadLetters(p.sources(p.stacks[r.Target].live)) {
			r.record.Guarantee = v1alpha1.AtLeastOnce
		}
	}
	if r.Frozen == nil {
		r.Retry = new(*r.record)
	}
}
