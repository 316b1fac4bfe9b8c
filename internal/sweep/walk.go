package sweep

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/match"
)

const (
	// Chunks start small, as nothing is known of the messages' size and the first may be all that is wanted.
	firstChunk  = 4
	chunkGrowth = 8
	usualChunk  = 1000
	// chunkBytes is what a chunk should weigh, and the most that waits to be sent or confirmed.
	chunkBytes = 8 << 20
	// reportEvery is how many messages may pass unreported within a chunk.
	reportEvery = 50
	// highPriority is where a quorum queue on RabbitMQ 4 starts to let a message overtake.
	highPriority = 5
)

// walk is one run of a job. All but the atomic fields belong to the goroutine that called Run.
type walk struct {
	Admission
	ctx     context.Context
	queue   *Queue
	job     *Job
	courier *courier
	back    *door
	tally   Tally

	consumersAtStart int

	committed bool
	// counting is true in the pass that only counts the matches.
	counting bool
	// failure ends the acting on matches. A walk that republishes still goes on, so that the queue ends in its order.
	failure error
	// refused is true once a destination has failed. No match is sent after that.
	refused bool
	// broken ends the walk.
	broken error
	// cutShort is true once the end of ctx has left a message unseen or a match undone.
	cutShort bool
	// overtaking is true once a message was met that would not go to the tail if republished.
	overtaking bool
	// amongReturned is true if the latest message had been delivered before.
	amongReturned bool

	chunks []*chunk
	// outbox holds what is to be removed or copied, and inFlight what was copied and awaits its confirms.
	outbox, inFlight []*item
	// weight is the size of the bodies in both.
	weight int

	// steps rises with any progress.
	steps       atomic.Int64
	asking, dry atomic.Bool
	background  sync.WaitGroup
}

func (w *walk) advanced() { w.steps.Add(1) }

func (w *walk) report() {
	if w.job.Progress != nil {
		w.job.Progress(w.tally)
	}
}

func (w *walk) fail(err error) { w.failure = cmp.Or(w.failure, err) }

func (w *walk) abort(err error) {
	w.fail(err)
	w.broken = cmp.Or(w.broken, err)
}

// looking reports whether further messages can still be matches.
func (w *walk) looking() bool {
	return w.failure == nil && w.ctx.Err() == nil && (w.counting || w.job.Limit == 0 || w.tally.Matched < w.job.Limit)
}

// pass goes over the first count messages once.
func (w *walk) pass(count int64, counting bool) error {
	w.counting = counting
	size, left := int64(firstChunk), count
	for left > 0 && w.broken == nil && w.ctx.Err() == nil && (w.looking() || w.back != nil && !w.overtaking) {
		asked, taken, bytes := w.chunkSize(size, left), int64(0), int64(0)
		w.abort(w.take(asked, func(c *chunk, message *amqp.Delivery) {
			taken, bytes = taken+1, bytes+int64(len(message.Body))
			w.visit(c, message)
		}))
		earlier := len(w.inFlight)
		w.dispatch(true)
		w.confirm(min(earlier, len(w.inFlight)))
		w.acknowledge()
		if left -= taken; taken < asked && w.exhausted() {
			left = 0
		}
		size = min(size*chunkGrowth, w.fullChunk(), max(chunkBytes*taken/max(bytes, 1), 1))
	}
	w.confirm(len(w.inFlight))
	w.acknowledge()
	if counting && w.overLimit() {
		w.fail(w.tooMany())
	}
	if left > 0 || w.cutShort {
		w.fail(context.Cause(w.ctx))
	}
	w.fail(w.takeReturned(size, left))
	w.fail(w.release())
	w.report()
	return w.failure
}

// takeReturned lets a walk that stops early keep a quorum queue's order. Such a queue puts what comes
// back behind all that came back before, so those messages must be taken too. They lie at its head.
func (w *walk) takeReturned(size, left int64) error {
	if !w.quorum || w.job.Republish || len(w.chunks) == 0 {
		return nil
	}
	for w.amongReturned && w.broken == nil && left > 0 && int64(len(w.chunks)) < w.queue.channels() {
		asked, before := w.holdingSize(size, left), left
		err := w.take(asked, func(_ *chunk, message *amqp.Delivery) {
			left, w.amongReturned = left-1, message.Redelivered
			w.advanced()
		})
		if err != nil || before-left < asked {
			return err
		}
		size = min(size*2, usualChunk)
	}
	return nil
}

func (w *walk) fullChunk() int64 {
	if w.job.Republish || mayHold(w.job, 1) == 0 {
		return maxChunk // Such a chunk is acknowledged in one go.
	}
	return usualChunk
}

// chunkSize gives how many messages to take next.
func (w *walk) chunkSize(preferred, left int64) int64 {
	if w.job.Select.All() && w.job.Limit > 0 && w.looking() {
		left = min(left, w.job.Limit-w.tally.Matched)
	}
	if mayHold(w.job, left) == 0 {
		// The broker takes back what is held for long, so a slow job takes a minute's worth.
		if pace := w.job.Pace; pace != nil && pace.Limit() < maxChunk {
			preferred = min(preferred, max(int64(pace.Limit()*60), 1))
		}
		return min(preferred, left)
	}
	return w.holdingSize(preferred, left)
}

// holdingSize gives the preferred size for a chunk, unless the channels would then run out before the messages.
func (w *walk) holdingSize(preferred, left int64) int64 {
	free := max(w.queue.channels()-int64(len(w.chunks)), 1)
	return min(max(preferred, (left+free-1)/free), maxChunk, left)
}

// exhausted reports whether the messages that the job set out to cover have gone to consumers or have expired.
func (w *walk) exhausted() bool {
	// A quorum queue takes back what was on its way to a cancelled consumer, and needs a moment for that.
	if w.broken != nil || Pause(w.ctx, idleCheck) != nil {
		return false
	}
	counted, err := w.queue.count()
	if err == nil && w.singleConsumer && w.otherConsumers(counted) > 0 {
		err = w.queue.takenByConsumer()
	}
	w.abort(err)
	return err == nil && counted.Messages == 0
}

// visit decides the fate of one message. A survivor that is held leaves no trace here.
func (w *walk) visit(c *chunk, message *amqp.Delivery) {
	w.advanced()
	w.amongReturned = message.Redelivered
	if w.job.Republish && w.quorum && message.Priority >= highPriority && !w.queue.vhost.Info.Before4() {
		w.overtaking = true
		w.fail(Fail(v1alpha1.ReasonUnsupportedQueue,
			"queue %q holds messages of high priority, which would overtake the others if republished", w.queue.name))
	}
	next := item{chunk: c, tag: message.DeliveryTag}
	next.act = w.matches(message) && !w.counting && !w.job.DryRun
	if !next.act && !w.job.Republish {
		return
	}
	if w.job.Republish || w.job.Send != nil {
		next.message = message
		w.weight += len(message.Body)
	}
	w.outbox = append(w.outbox, &next)
	if w.weight > chunkBytes {
		w.dispatch(false)
		w.confirm(len(w.inFlight))
	}
}

func (w *walk) matches(message *amqp.Delivery) bool {
	if !w.looking() {
		w.cutShort = w.cutShort || w.ctx.Err() != nil
		return false
	}
	if w.tally.Scanned++; w.tally.Scanned%reportEvery == 0 {
		w.report()
	}
	matches, err := w.job.Select.Matches(message)
	if err != nil {
		w.tally.Errors++
		if !w.job.SkipErrors {
			w.fail(Fail(v1alpha1.ReasonExpressionFailed, "the expression failed on %s: %v; onError: Skip passes over such messages",
				identify(message, w.tally.Scanned), err))
		}
	}
	if err != nil || !matches {
		return false
	}
	w.tally.Matched++
	if message.MessageId != "" && len(w.tally.SampleIDs) < v1alpha1.MaxSampleIDs {
		w.tally.SampleIDs = append(w.tally.SampleIDs, match.Printable(message.MessageId))
	}
	if !w.counting && w.overLimit() { // Only matches that came after the count can do this.
		w.fail(w.tooMany())
		return false
	}
	return true
}

func identify(message *amqp.Delivery, position int64) string {
	if message.MessageId == "" {
		return fmt.Sprintf("message number %d", position)
	}
	return fmt.Sprintf("message number %d (ID %q)", position, message.MessageId)
}
