package sweep

import (
	"cmp"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/internal/broker"
)

// returnPatience is how long a queue's counts may stand still while messages are on their way back.
const returnPatience = 3 * time.Second

// release gives back all that the walk holds, in order, and waits until the queue has it.
// It closes channels: a nack would shuffle a quorum queue, or send the messages to its tail.
func (w *walk) release() error {
	counted, err := w.queue.count()
	others, chunks, held := min(w.consumersAtStart, w.otherConsumers(counted)), w.chunks, 0
	w.chunks = nil
	for _, c := range chunks {
		held += c.held()
	}
	closeChunk := func(c *chunk) {
		err = cmp.Or(err, broker.Explain(c.channel.Close()))
		w.advanced()
	}

	if !w.quorum {
		// A classic queue sorts what comes back, and has least to do if the last comes first.
		for _, c := range slices.Backward(chunks) {
			closeChunk(c)
		}
		w.await(func(now amqp.Queue) bool { return now.Messages >= counted.Messages+held || now.Consumers > 0 })
		return err
	}

	// A quorum queue keeps the order in which messages come back, and a close is answered before they do. But it
	// counts each chunk as a consumer until then, which, unlike its depth, no publisher or expiry can disturb.
	w.tally.Redelivered = int64(held)
	for i := 0; i <= len(chunks); i++ {
		open := len(chunks) - i
		if now, reached := w.await(func(now amqp.Queue) bool { return now.Consumers <= others+open }); !reached {
			others = now.Consumers - open // One has come meanwhile.
		}
		if open > 0 {
			closeChunk(chunks[i])
		}
	}
	return err
}

// otherConsumers takes the walk's own chunks out of a count. None of them may be consuming.
func (w *walk) otherConsumers(counted amqp.Queue) int {
	others := counted.Consumers
	for _, c := range w.chunks {
		if w.quorum && c.held() > 0 {
			others--
		}
	}
	return max(others, 0)
}

// await waits until the queue's counts are as wanted. It gives up when they have not come closer for a while.
func (w *walk) await(wanted func(amqp.Queue) bool) (now amqp.Queue, reached bool) {
	deepest, moved := 0, time.Now()
	for wait := 200 * time.Microsecond; ; wait = min(2*wait, 20*time.Millisecond) {
		now, err := w.queue.count()
		if err != nil || wanted(now) || time.Since(moved) > returnPatience {
			return now, err == nil && wanted(now)
		}
		if !w.quorum && now.Messages > deepest {
			deepest, moved = now.Messages, time.Now()
		}
		w.advanced()
		time.Sleep(wait)
	}
}
