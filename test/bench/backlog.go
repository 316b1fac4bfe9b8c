package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/test/stack"
)

// backlog is count numbered, persistent JSON messages of size bytes, of which one in every so many matches.
type backlog struct{ count, size, every int }

func (b backlog) matches(number int) bool { return number%b.every == 0 }

// window is how many messages may be on their way at once.
func (b backlog) window() int { return max(min((64<<20)/b.size, 2000), 1) }

func (b backlog) fill(vhost *stack.Vhost) error {
	bodies := map[bool][]byte{}
	for _, doomed := range []bool{false, true} {
		start := fmt.Sprintf(`{"doomed": %t, "text": "`, doomed)
		bodies[doomed] = []byte(start + strings.Repeat("x", b.size-len(start)-2) + `"}`)
	}
	for first, batch := 0, 10*b.window(); first < b.count; first += batch {
		var messages []amqp.Publishing
		for number := first; number < min(first+batch, b.count); number++ {
			messages = append(messages, amqp.Publishing{
				MessageId: strconv.Itoa(number), DeliveryMode: amqp.Persistent,
				Headers: amqp.Table{"doomed": b.matches(number)}, Body: bodies[b.matches(number)],
			})
		}
		if err := vhost.Publish("", source, messages...); err != nil {
			return err
		}
	}
	return nil
}

// drain consumes and acknowledges a queue. It fails unless that held exactly the wanted messages, in order.
func (b backlog) drain(vhost *stack.Vhost, queue string, wanted func(number int) bool) error {
	var numbers []int
	for number := range b.count {
		if wanted(number) {
			numbers = append(numbers, number)
		}
	}
	if depth, err := vhost.Depth(queue); err != nil {
		return err
	} else if depth != len(numbers) {
		return fmt.Errorf("%s holds %d messages in place of %d", queue, depth, len(numbers))
	}
	consumer, err := vhost.Consume(queue, b.window())
	if err != nil {
		return err
	}
	defer consumer.Close()
	patience := time.NewTimer(time.Minute)
	for i, number := range numbers {
		var delivery amqp.Delivery
		select {
		case delivery = <-consumer.Deliveries:
		case <-patience.C:
		}
		if delivery.MessageId != strconv.Itoa(number) || len(delivery.Body) != b.size {
			return fmt.Errorf("%s has message %q where %d belongs", queue, delivery.MessageId, number)
		}
		if (i+1)%max(b.window()/4, 1) == 0 || i == len(numbers)-1 {
			patience.Reset(time.Minute)
			if err := delivery.Ack(true); err != nil {
				return err
			}
		}
	}
	return nil
}
