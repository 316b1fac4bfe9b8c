package topology

import "math"

// LiftedDeliveryLimit is a delivery limit that no message reaches. -1 would
// say so too, but RabbitMQ 3 refuses it and RabbitMQ 4 then requeues at the back.
const LiftedDeliveryLimit = math.MaxInt32

// LockName names the exclusive queue by which a walk keeps others off a queue.
func LockName(queue string) string { return ReservedPrefix + "lock." + Digest(queue) }

// LiftPinName names the exclusive queue by which a walk shows that it relies on the queue's lift.
func LiftPinName(queue string) string { return LockName(queue) + ".lift" }

// planLifts gives jobs their lifts, and keeps each that is pinned. The walk behind a
// pin may be another process's, or a move that is still giving its messages back.
func (p *pass) planLifts() {
	for _, name := range p.desired.Lifts {
		p.lift(name)
	}
	for _, policy := range p.own {
		if policy.layer != liftLayer || policy.mask {
			continue
		}
		for _, name := range policy.members {
			if p.snapshot.Queues[LiftPinName(name)] != nil {
				p.lift(name)
			}
		}
	}
}

// lift raises the delivery limit of a queue that is about to be walked. The
// limit returns by itself once no plan asks for this, after a crash too.
func (p *pass) lift(name string) {
	if live := p.snapshot.Queues[name]; live != nil && live.Type == Quorum && p.rivalOf(name) == nil {
		// Whoever walks the queue reads the limit back, so nobody hears this party's verdict.
		p.stackOf(name, "").want(liftLayer, wish{who: &party{}, set: Table{KeyDeliveryLimit: Int(LiftedDeliveryLimit)}})
	}
}
