package sweep

import (
	"context"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// paceStep is how often a paced walk settles what it has sent, and looks at its rate again.
const paceStep = 100 * time.Millisecond

// item is a message that is to be removed, copied or both.
type item struct {
	chunk *chunk
	tag   uint64
	// message is nil if no copy is needed.
	message *amqp.Delivery
	// act is true for a match that the job acts on.
	act bool
	// sent stands for the copy at the destination, and sentBack for the one at the tail of the queue.
	sent, sentBack *receipt
}

// dispatch publishes the copies that the outbox needs, in order. betweenChunks
// says that no consumer is open, so that messages may be acknowledged.
func (w *walk) dispatch(betweenChunks bool) {
	if len(w.outbox) == 0 {
		return
	}
	outbox := w.outbox
	w.outbox = nil
	if w.broken == nil {
		w.abort(w.commit())
	}
	settled := time.Now()
	for _, next := range outbox {
		if w.abort(next.chunk.lost()); w.broken != nil {
			return
		}
		for next.act && w.job.Send != nil && w.sending() && w.job.Pace != nil && !w.job.Pace.Allow() {
			if time.Since(settled) > paceStep {
				// A slow walk must not leave much that a crash would have it send twice.
				w.confirm(len(w.inFlight))
				if settled = time.Now(); betweenChunks {
					w.acknowledge()
				}
			}
			w.advanced()
			_ = Pause(w.ctx, min(paceStep, time.Duration(float64(time.Second)*(1-w.job.Pace.Tokens())/float64(w.job.Pace.Limit()))))
		}
		if next.act && w.job.Send != nil {
			w.send(next)
		}
		if w.job.Republish && (!next.act || w.job.Keep) {
			w.sendBack(next)
		}
		w.inFlight = append(w.inFlight, next)
	}
}

// sending reports whether matches may still go to their destination. Those before a failed expression do.
func (w *walk) sending() bool { return !w.refused && w.ctx.Err() == nil }

func (w *walk) refuse(err error) {
	w.refused = w.refused || err != nil
	w.fail(err)
}

// send publishes a match's copy. If it cannot, the match becomes a survivor.
func (w *walk) send(next *item) {
	if w.sending() {
		var err error
		next.sent, err = w.publish(next.message)
		w.refuse(err)
	}
	next.act = next.sent != nil
	w.cutShort = w.cutShort || !next.act
}

func (w *walk) publish(message *amqp.Delivery) (*receipt, error) {
	parcel, err := w.job.Send.Parcel(message, w.queue.vhost.Client.Username())
	if err != nil {
		return nil, err
	}
	door, err := w.courier.doorTo(w.ctx, parcel.To)
	if err != nil {
		return nil, err
	}
	if !door.hasRoom(len(parcel.Body)) {
		w.confirm(len(w.inFlight))
		if err := w.courier.recount(door); err != nil {
			return nil, err
		}
		if !door.hasRoom(len(parcel.Body)) {
			return nil, Fail(v1alpha1.ReasonDestinationRefused, "%s is full", describe(door.to))
		}
	}
	w.advanced()
	return w.courier.matches.send(door, &parcel)
}

// sendBack publishes a survivor to the tail of its queue.
func (w *walk) sendBack(next *item) {
	var err error
	if w.back == nil {
		// The chunk in hand is finished also after a stop: given back, it would spend a delivery.
		w.back, err = w.courier.doorBack(context.WithoutCancel(w.ctx))
	}
	if err == nil && w.broken == nil {
		parcel := Parcel{RoutingKey: next.message.RoutingKey, Publishing: Copy(next.message, w.queue.vhost.Client.Username())}
		next.sentBack, err = w.courier.survivors.send(w.back, &parcel)
		w.advanced()
	}
	w.abort(err)
}

// confirm waits for the copies of the first count items in flight, and marks as spent each message that may go.
func (w *walk) confirm(count int) {
	for _, next := range w.inFlight[:count] {
		if next.sent != nil {
			err := next.sent.wait()
			w.refuse(err)
			if next.act = err == nil; next.act {
				w.tally.Done++
			} else if w.job.Republish && !w.job.Keep {
				w.sendBack(next)
			}
		}
		goes := next.act && !w.job.Keep
		if next.sentBack != nil {
			err := next.sentBack.wait()
			w.abort(err)
			goes = err == nil
		}
		if goes {
			next.chunk.spent = append(next.chunk.spent, next.tag)
		}
		if goes && next.act && w.job.Send == nil {
			next.chunk.removals++
		}
		if next.message != nil {
			w.weight -= len(next.message.Body)
			next.message = nil
		}
		w.advanced()
	}
	w.inFlight = slices.Delete(w.inFlight, 0, count)
	w.report()
}

// acknowledge removes the spent messages, and closes the channels that hold nothing more.
func (w *walk) acknowledge() {
	w.chunks = slices.DeleteFunc(w.chunks, func(c *chunk) bool {
		err := c.lost()
		if err == nil && len(c.spent) > 0 {
			if err = c.acknowledge(); err == nil {
				w.tally.Done, c.removals = w.tally.Done+c.removals, 0
			}
			w.advanced()
		}
		if err == nil && c.held() == 0 {
			_ = c.channel.Close() // It has nothing to lose.
			return true
		}
		w.abort(err)
		return false
	})
	w.report()
}
