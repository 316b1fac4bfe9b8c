package stack

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// ErrNacked means that the broker refused a message, as a full reject-publish queue does.
var ErrNacked = errors.New("the broker refused a message")

// URL is what an AMQP client dials to reach the vhost as the administrator.
func (v *Vhost) URL() string {
	return v.broker.Plain.ClientURL(v.broker.Admin, v.Name)
}

// Dial opens a connection, which the caller closes.
func (v *Vhost) Dial() (*amqp.Connection, error) {
	return amqp.Dial(v.URL())
}

// WithChannel calls use with a channel on a connection of its own, and then closes both.
func (v *Vhost) WithChannel(use func(*amqp.Channel) error) error {
	connection, err := v.Dial()
	if err != nil {
		return err
	}
	defer connection.Close()
	channel, err := connection.Channel()
	if err != nil {
		return err
	}
	// Closing the channel first makes the broker finish with its acknowledgements.
	defer channel.Close()
	return use(channel)
}

// Messages makes persistent messages whose ID and body are their number, from 0.
func Messages(count int) []amqp.Publishing {
	messages := make([]amqp.Publishing, count)
	for i := range messages {
		number := strconv.Itoa(i)
		messages[i] = amqp.Publishing{MessageId: number, Body: []byte(number), DeliveryMode: amqp.Persistent}
	}
	return messages
}

// Fill publishes numbered messages straight to a queue.
func (v *Vhost) Fill(queue string, count int) error {
	return v.Publish("", queue, Messages(count)...)
}

// Publish publishes messages in order and waits until the broker has confirmed them all.
func (v *Vhost) Publish(exchange, routingKey string, messages ...amqp.Publishing) error {
	return v.WithChannel(func(channel *amqp.Channel) (err error) {
		if err := channel.Confirm(false); err != nil {
			return err
		}
		confirms := make([]*amqp.DeferredConfirmation, len(messages))
		for i, message := range messages {
			if confirms[i], err = channel.PublishWithDeferredConfirm(exchange, routingKey, false, false, message); err != nil {
				return err
			}
		}
		for i, confirm := range confirms {
			if confirm.Wait() {
				continue
			}
			if channel.IsClosed() {
				return fmt.Errorf("publishing to exchange %q: %w", exchange, amqp.ErrClosed)
			}
			return fmt.Errorf("message %d of %d: %w", i+1, len(messages), ErrNacked)
		}
		return nil
	})
}

// Depth is the number of ready messages. Asking does not renew the queue's expiry.
func (v *Vhost) Depth(queue string) (int, error) {
	listed, err := v.Queue(queue)
	if err != nil || listed.Type != "quorum" {
		return listed.Ready, err
	}
	// A quorum queue's listed counts lag, but a passive declare renews only a classic queue.
	var declared amqp.Queue
	err = v.WithChannel(func(channel *amqp.Channel) (err error) {
		declared, err = channel.QueueDeclarePassive(queue, true, false, false, false, nil)
		return err
	})
	return declared.Messages, err
}

// Drain takes and acknowledges the messages that are ready now, and returns them in order.
func (v *Vhost) Drain(queue string) ([]amqp.Delivery, error) {
	var drained []amqp.Delivery
	err := v.WithChannel(func(channel *amqp.Channel) error {
		declared, err := channel.QueueDeclarePassive(queue, true, false, false, false, nil)
		if err != nil || declared.Messages == 0 {
			return err
		}
		const prefetch = 1000
		deliveries, err := consume(channel, queue, prefetch)
		if err != nil {
			return err
		}
		for len(drained) < declared.Messages {
			delivery, err := next(deliveries)
			if err != nil {
				return fmt.Errorf("after %d of %d messages from %s: %w", len(drained), declared.Messages, queue, err)
			}
			drained = append(drained, delivery)
			if len(drained)%(prefetch/4) == 0 || len(drained) == declared.Messages {
				if err := delivery.Ack(true); err != nil {
					return err
				}
			}
		}
		// A quorum queue hears of a closed channel late, and would count the consumer until then.
		return channel.Cancel(consumerTag, false)
	})
	return drained, err
}

// Consumer is a consumer that acknowledges nothing by itself.
type Consumer struct {
	Deliveries <-chan amqp.Delivery
	connection *amqp.Connection
}

// Consume starts a consumer that holds up to prefetch messages until it is closed.
func (v *Vhost) Consume(queue string, prefetch int) (*Consumer, error) {
	connection, err := v.Dial()
	if err != nil {
		return nil, err
	}
	consumer := &Consumer{connection: connection}
	channel, err := connection.Channel()
	if err == nil {
		consumer.Deliveries, err = consume(channel, queue, prefetch)
	}
	if err != nil {
		consumer.Close()
		return nil, err
	}
	return consumer, nil
}

// Next waits for a message.
func (c *Consumer) Next() (amqp.Delivery, error) {
	return next(c.Deliveries)
}

// Close ends the consumer, which gives back what it holds. It may be called twice.
func (c *Consumer) Close() {
	c.connection.Close()
}

// consumerTag need only be unique within a channel.
const consumerTag = "test"

func consume(channel *amqp.Channel, queue string, prefetch int) (<-chan amqp.Delivery, error) {
	if err := channel.Qos(prefetch, 0, false); err != nil {
		return nil, err
	}
	return channel.Consume(queue, consumerTag, false, false, false, false, nil)
}

func next(deliveries <-chan amqp.Delivery) (amqp.Delivery, error) {
	select {
	case delivery, open := <-deliveries:
		if !open {
			return delivery, errors.New("the consumer was cancelled")
		}
		return delivery, nil
	case <-time.After(time.Minute):
		return amqp.Delivery{}, errors.New("no message came within a minute")
	}
}
