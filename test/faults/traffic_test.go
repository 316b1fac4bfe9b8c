package faults_test

import (
	"context"
	"encoding/json"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/faults/ledger"
	"github.com/warren-operator/warren/test/stack"
)

const (
	publishInterval = 200 * time.Millisecond
	// batchSize is how many messages in a row share the header "batch", by which a purge picks them.
	batchSize = 10
)

// lane is one queue of the workload, with what goes on in it.
type lane struct {
	name      string
	queueType v1alpha1.QueueType
	// consumed lanes have a consumer, and the others build up a backlog.
	consumed bool
	// retried lanes have a RetryPolicy, and a consumer that rejects some messages.
	retried bool
	// purged lanes get purge jobs, and migrated lanes edits that only a new queue can take.
	purged, migrated bool

	// published is the number of the next message.
	published atomic.Int64
}

// background runs loops until they are stopped or the spec ends.
type background struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func newBackground() *background {
	b := &background{}
	b.ctx, b.cancel = context.WithCancel(ctx)
	DeferCleanup(b.stop)
	return b
}

// repeat calls step again and again, with a pause before each call.
func (b *background) repeat(pause time.Duration, step func()) {
	b.running.Go(func() {
		defer GinkgoRecover()
		for b.sleep(pause) {
			step()
		}
	})
}

// sleep reports whether to go on.
func (b *background) sleep(length time.Duration) bool {
	select {
	case <-b.ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

func (b *background) stop() {
	b.cancel()
	b.running.Wait()
}

// traffic is the applications: publishers and consumers that connect again after any failure.
type traffic struct {
	*background
	vhost  *stack.Vhost
	ledger *ledger.Ledger
	// blocks counts the times that the broker has told a publisher to wait.
	blocks atomic.Int64
}

func startTraffic(vhost *stack.Vhost, accounts *ledger.Ledger, lanes []*lane) *traffic {
	t := &traffic{background: newBackground(), vhost: vhost, ledger: accounts}
	for _, l := range lanes {
		t.keepConnected(func(channel *amqp.Channel) { t.publish(channel, l) })
		if l.consumed {
			rejections := map[ledger.ID]int{}
			t.keepConnected(func(channel *amqp.Channel) { t.consume(channel, l, rejections) })
		}
	}
	return t
}

func (t *traffic) keepConnected(use func(*amqp.Channel)) {
	t.repeat(500*time.Millisecond, func() {
		connection, err := t.vhost.Dial()
		if err != nil {
			return
		}
		// A broker under an alarm does not answer a close.
		hangUp := func() { _ = connection.CloseDeadline(time.Now().Add(5 * time.Second)) }
		defer hangUp()
		defer context.AfterFunc(t.ctx, hangUp)()
		blockings := connection.NotifyBlocked(make(chan amqp.Blocking, 1))
		go func() {
			for blocking := range blockings {
				if blocking.Active {
					t.blocks.Add(1)
				}
			}
		}()
		if channel, err := connection.Channel(); err == nil {
			use(channel)
		}
	})
}

// publish does not set mandatory, so a moment without a binding shows as a loss.
func (t *traffic) publish(channel *amqp.Channel, l *lane) {
	if channel.Confirm(false) != nil {
		return
	}
	for t.sleep(publishInterval) {
		id := ledger.ID{Queue: l.name, Number: int(l.published.Add(1) - 1)}
		confirmation, err := channel.PublishWithDeferredConfirm(exchange, l.name, false, false, amqp.Publishing{
			MessageId: id.String(), Body: must(json.Marshal(id)), DeliveryMode: amqp.Persistent,
			Headers: amqp.Table{"batch": strconv.Itoa(id.Number / batchSize)},
		})
		if err != nil {
			return
		}
		if confirmation.Wait() {
			t.ledger.Confirm(id)
		}
	}
}

func (t *traffic) consume(channel *amqp.Channel, l *lane, rejections map[ledger.ID]int) {
	if channel.Qos(10, 0, false) != nil {
		return
	}
	deliveries, err := channel.Consume(l.name, "", false, false, false, false, nil)
	if err != nil {
		return
	}
	// After a failed answer the broker delivers the message again.
	for delivery := range deliveries {
		id := identify(delivery)
		if l.retried && rejections[id] < rejectionsOf(id) {
			if rejections[id]++; l.queueType == v1alpha1.QueueTypeClassic {
				t.ledger.BeginHop(id, time.Now())
			}
			_ = delivery.Reject(false)
		} else {
			t.ledger.Find(id, ledger.Consumed)
			_ = delivery.Ack(false)
		}
	}
}

// rejectionsOf has every third message fail from one to four times. Three failures park it until a replay.
func rejectionsOf(id ledger.ID) int {
	if id.Number%3 != 0 {
		return 0
	}
	return 1 + id.Number/3%4
}

// identify reads a message's ID from its body, and checks it against its properties.
func identify(delivery amqp.Delivery) (id ledger.ID) {
	GinkgoHelper()
	Expect(json.Unmarshal(delivery.Body, &id)).To(Succeed())
	Expect(delivery.MessageId).To(Equal(id.String()))
	return id
}
