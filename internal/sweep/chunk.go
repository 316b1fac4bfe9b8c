package sweep

import (
	"cmp"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/broker"
)

const (
	consumerTag = "warren"
	// idleCheck is how long a chunk waits for a message before it asks whether any are left.
	idleCheck = 250 * time.Millisecond
)

// chunk is a run of messages that one channel holds. Its consumer is cancelled
// before anything is acknowledged, so it never gets more than it asked for.
type chunk struct {
	channel *amqp.Channel
	closed  chan *amqp.Error
	// taken and acked count messages. Tags run from 1 to taken.
	taken, acked uint64
	// unbroken is the tag up to which all are acknowledged.
	unbroken uint64
	// spent lists the tags to acknowledge next.
	spent []uint64
	// removals is how many of those are matches that count as done only then.
	removals int64
}

func (c *chunk) held() int { return int(c.taken - c.acked) }

// take hands up to count messages to visit. It takes fewer if the queue runs dry.
func (w *walk) take(count int64, visit func(*chunk, *amqp.Delivery)) error {
	channel, err := w.queue.intake.Channel()
	if err != nil {
		return broker.Explain(err)
	}
	c := &chunk{channel: channel, closed: channel.NotifyClose(make(chan *amqp.Error, 1))}
	w.chunks = append(w.chunks, c)
	// In a transaction, acknowledgements reach the queue as one command. A quorum queue's
	// channel holds back single ones under load, and forgets them when it closes.
	if err := cmp.Or(channel.Tx(), channel.Qos(int(count), 0, false)); err != nil {
		return broker.Explain(err)
	}
	deliveries, err := channel.Consume(w.queue.name, consumerTag, false, false, false, false, nil)
	if err != nil {
		return broker.Explain(err)
	}
	defer w.queue.intake.CaughtUp()

	// Deliveries go on until the cancel is answered, so it cannot be waited for here.
	var cancelled chan error
	cancel := func() {
		if cancelled == nil {
			cancelled = make(chan error, 1)
			go func() { cancelled <- channel.Cancel(consumerTag, false) }()
		}
	}
	idle := time.NewTicker(idleCheck)
	defer idle.Stop()
	for takenAtLastTick := uint64(0); ; {
		w.queue.intake.Hungry()
		select {
		case message, open := <-deliveries:
			if !open && cancelled == nil {
				return cmp.Or(c.lost(), w.queue.notFound())
			} else if !open {
				if err = <-cancelled; err == nil {
					broker.ForgetLastMessage(channel)
				}
				return broker.Explain(err)
			}
			w.queue.intake.Busy(len(message.Body))
			c.taken++
			visit(c, &message)
			if c.taken == uint64(count) {
				cancel()
			}
		case <-idle.C:
			if c.taken == takenAtLastTick && cancelled == nil && w.starved(w.dry.Swap(false)) {
				cancel()
			}
			takenAtLastTick = c.taken
		}
	}
}

// starved reports whether to stop waiting for the rest of a chunk. It asks the broker in the
// background, since the answer can be behind many messages that must not pile up meanwhile.
func (w *walk) starved(foundDry bool) bool {
	if foundDry || w.ctx.Err() != nil {
		return true
	}
	if w.asking.CompareAndSwap(false, true) {
		w.background.Go(func() {
			defer w.asking.Store(false)
			counted, err := w.queue.count()
			w.dry.Store(err != nil || counted.Messages == 0 || w.singleConsumer && (w.quorum || counted.Consumers > 1))
		})
	}
	return false
}

// lost says why the broker has taken the chunk's messages back, if it has.
func (c *chunk) lost() error {
	if !c.channel.IsClosed() {
		return nil
	}
	if refusal := <-c.closed; refusal != nil && refusal.Recover {
		return Fail(v1alpha1.ReasonInterrupted, "the broker took back the messages that the job held: %v", broker.Explain(refusal))
	}
	return broker.Explain(amqp.ErrClosed)
}

// acknowledge removes the spent messages from the queue.
func (c *chunk) acknowledge() error {
	slices.Sort(c.spent)
	rest := c.spent
	for len(rest) > 0 && rest[0] == c.unbroken+1 {
		c.unbroken, rest = rest[0], rest[1:]
	}
	var err error
	if len(rest) < len(c.spent) {
		err = c.channel.Ack(c.unbroken, true)
	}
	for _, tag := range rest {
		err = cmp.Or(err, c.channel.Ack(tag, false))
	}
	if err = cmp.Or(err, c.channel.TxCommit()); err != nil {
		return cmp.Or(c.lost(), broker.Explain(err))
	}
	c.acked, c.spent = c.acked+uint64(len(c.spent)), nil
	return nil
}
