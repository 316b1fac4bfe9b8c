package sweep

import (
	"context"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/broker"
)

const (
	// headerPausedExpiration keeps a message's own expiration while it is in a migration's buffer.
	headerPausedExpiration = "x-warren-paused-expiration"
	// caughtUp is a walk so short that the move has overtaken any publisher.
	caughtUp = 1000
	// maxWalks ends a move that a publisher outruns.
	maxWalks = 10
)

type everyMessage struct{}

func (everyMessage) All() bool                            { return true }
func (everyMessage) Matches(*amqp.Delivery) (bool, error) { return true, nil }

// MoveAll moves a queue's messages to another, in order and with confirms, until it has caught up with the publishers.
func MoveAll(ctx context.Context, vhost Vhost, from, to string, intoBuffer bool) error {
	queue, err := Lock(ctx, vhost, from)
	if err != nil {
		return err
	}
	defer queue.Close()

	job := &Job{Select: everyMessage{}, Send: Move(to), WhileConsumed: true}
	job.Send.address = func(parcel *Parcel) error {
		if paused, isPaused := parcel.Headers[headerPausedExpiration].(string); isPaused && !intoBuffer {
			parcel.Expiration = validExpiration(paused)
			delete(parcel.Headers, headerPausedExpiration)
		} else if intoBuffer && parcel.Expiration != "" {
			parcel.Headers[headerPausedExpiration], parcel.Expiration = parcel.Expiration, ""
		}
		return nil
	}
	admission, err := queue.Admit(ctx, job)
	if err != nil && broker.ReasonOf(err) == v1alpha1.ReasonDeliveryLimitFixed {
		job.Republish = true // No message survives a move, so none is given back on purpose.
		admission, err = queue.Admit(ctx, job)
	}
	if err == nil && admission.NeedsLift {
		err = queue.PinLift()
	}
	for walks := 0; err == nil && walks < maxWalks; walks++ {
		var tally Tally
		if tally, err = queue.Run(ctx, job, admission); err == nil && tally.Ready < caughtUp && tally.Done >= tally.Ready {
			break
		}
	}
	return err
}
