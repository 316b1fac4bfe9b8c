package topology

import "math"

// LiftedDeliveryLimit is a delivery limit that no message reaches. -1 would
// say so too, but RabbitMQ 3 refuses it and RabbitMQ 4 then requeues at the back.
const LiftedDeliveryLimit = math.MaxInt32

// lift raises the delivery limit of a queue that is about to be walked. The
// limit returns by itself once no plan asks for this, after a crash too.
func (p *pass) lift(name string) {
	if live := p.snapshot.Queues[name]; live != nil && live.Type == Quorum && p.rivalOf(name) == nil {
		// Whoever walks the queue reads the limit back, so nobody hears this party's verdict.
		p.stackOf(name, "").want(liftLayer, wish{who: &party{}, set: Table{KeyDeliveryLimit: Int(LiftedDeliveryLimit)}})
	}
}
