package topology

import "math"

// LiftedDeliveryLimit is a delivery limit that no message reaches. -1 would
// say so too, but RabbitMQ 3 refuses it and RabbitMQ 4 then requeues at the back.
const LiftedDeliveryLimit = math.MaxInt32

// planLifts raises the delivery limit of each queue that a job is about to
// walk. The limit returns by itself once no job asks for this, after a crash too.
func (p *pass) planLifts() {
	for _, name := range p.desired.Lifts {
		if live := p.snapshot.Queues[name]; live != nil && live.Type == Quorum && p.rivalOf(name) == nil {
			// The job reads the limit back for itself, so nobody hears this party's verdict.
			p.stackOf(name, "").want(liftLayer, wish{who: &party{}, set: Table{KeyDeliveryLimit: Int(LiftedDeliveryLimit)}})
		}
	}
}
