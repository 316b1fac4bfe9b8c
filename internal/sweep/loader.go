package sweep

import (
	"cmp"
	"context"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/broker"
	"github.com/warren-operator/warren/internal/topology"
)

// Loader publishes messages that come from outside the broker, in the way that a replay does.
type Loader struct {
	// Confirmed counts the messages that the broker has confirmed as routed.
	Confirmed int64
	// InOrder counts those of them that came before the first that it did not.
	InOrder int64

	route   *Route
	courier *courier
	door    *door
	pending []*receipt
	failure error
	stop    func() bool
}

// NewLoader checks the destination and prepares the way there. The end of ctx cuts it. The caller must close the Loader.
func NewLoader(ctx context.Context, vhost Vhost, to topology.Destination, routingKey *string) (*Loader, error) {
	// Two loads to one queue would share an exchange, which the first to end deletes.
	lock, err := Lock(ctx, vhost, "load to "+describe(to))
	if broker.ReasonOf(err) == v1alpha1.ReasonQueueBusy {
		return nil, Fail(v1alpha1.ReasonQueueBusy, "another load to %s is at work", describe(to))
	} else if err != nil {
		return nil, err
	}
	l := &Loader{route: Replay(to, routingKey)}
	l.courier = &courier{queue: lock, job: &Job{Send: l.route}, doors: map[topology.Destination]*door{}}
	l.stop = context.AfterFunc(ctx, l.courier.cut)
	if l.door, err = l.courier.doorTo(ctx, to); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// Send publishes a message. Its error may be that of an earlier one.
func (l *Loader) Send(message *amqp.Delivery) error {
	parcel, err := l.route.Parcel(message, l.courier.queue.vhost.Client.Username())
	if err == nil && !l.door.hasRoom(len(parcel.Body)) {
		if err = l.Flush(); err == nil {
			err = l.courier.recount(l.door)
		}
		if err == nil && !l.door.hasRoom(len(parcel.Body)) {
			err = Fail(v1alpha1.ReasonDestinationRefused, "%s is full", describe(l.door.to))
		}
	}
	if err != nil {
		return err
	}
	sent, err := l.courier.matches.send(l.door, &parcel)
	if err != nil {
		return err
	}
	if l.pending = append(l.pending, sent); len(l.pending) >= maxChunk {
		l.await(maxChunk / 2)
	}
	return l.failure
}

// Flush waits for the broker's word on all that was sent.
func (l *Loader) Flush() error {
	l.await(len(l.pending))
	return l.failure
}

func (l *Loader) await(count int) {
	for _, sent := range l.pending[:count] {
		err := sent.wait()
		if l.failure = cmp.Or(l.failure, err); l.failure == nil {
			l.InOrder++
		}
		if err == nil {
			l.Confirmed++
		}
	}
	l.pending = l.pending[count:]
}

// Close removes what the Loader declared.
func (l *Loader) Close() {
	l.stop()
	l.courier.close()
	l.courier.queue.Close()
}
