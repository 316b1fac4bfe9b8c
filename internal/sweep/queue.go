package sweep

import (
	"context"
	"errors"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/broker"
	"github.com/warren-operator/warren/internal/topology"
)

const (
	// callTimeout ends a connection on which a single call gets no answer.
	callTimeout = 2 * time.Minute
	// slowCount is a little under the time after which a quorum queue's count is given as zero.
	slowCount = 200 * time.Millisecond
)

// Vhost is the way to one vhost of a broker.
type Vhost struct {
	Client *broker.Client
	Info   broker.Info
	Name   string
}

// Queue is the sole right to walk a queue, which need not exist. The lock and
// the messages that a walk holds share a connection, so neither outlasts the other.
type Queue struct {
	vhost  Vhost
	name   string
	intake *broker.Intake
	pinned bool

	// mutex guards control, the channel for declaring and counting.
	mutex   sync.Mutex
	control *amqp.Channel
}

// Lock takes a queue against every other job and process, or fails with the reason QueueBusy. The caller must close it.
func Lock(ctx context.Context, vhost Vhost, name string) (*Queue, error) {
	intake, err := vhost.Client.DialIntake(ctx, vhost.Name, "warren job on "+name)
	if err != nil {
		return nil, err
	}
	q := &Queue{vhost: vhost, name: name, intake: intake}
	if err := q.own(topology.LockName(name)); err != nil {
		q.Close()
		return nil, err
	}
	return q, nil
}

// own declares an exclusive queue, which shows to every process for as long as the connection lasts.
func (q *Queue) own(name string) error {
	err := q.call(func(channel *amqp.Channel) error {
		_, err := channel.QueueDeclare(name, false, false, true, false, amqp.Table{topology.ArgQueueType: topology.Classic})
		if err == nil {
			// A consumer keeps a catch-all policy's expiry off the queue.
			_, err = channel.Consume(name, "", true, false, false, false, nil)
		}
		q.control = nil // A later refusal closes its channel, which must not end that consumer.
		return err
	})
	if hasCode(err, amqp.ResourceLocked) {
		return Fail(v1alpha1.ReasonQueueBusy, "another job is at work on queue %q", q.name)
	}
	return broker.Explain(err)
}

// PinLift keeps every operator from ending a lift of the queue's delivery limit, until UnpinLift or Close.
func (q *Queue) PinLift() error {
	err := q.own(topology.LiftPinName(q.name))
	q.pinned = err == nil
	return err
}

// UnpinLift must not be called before all messages are back in the queue.
func (q *Queue) UnpinLift() error {
	if !q.pinned {
		return nil
	}
	return broker.Explain(q.call(func(channel *amqp.Channel) error {
		_, err := channel.QueueDelete(topology.LiftPinName(q.name), false, false, false)
		q.pinned = err != nil
		return err
	}))
}

// Close gives up the lock.
func (q *Queue) Close() { q.intake.Close() }

// Held reports whether the lock still holds. It asks the broker, since a connection can be dead some time before it reads as closed.
func (q *Queue) Held() bool {
	return q.call(func(channel *amqp.Channel) error { return channel.Qos(0, 0, false) }) == nil
}

// call runs AMQP calls on the control channel, which it opens anew after a refusal.
func (q *Queue) call(use func(*amqp.Channel) error) (err error) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	defer time.AfterFunc(callTimeout, q.intake.Cut).Stop()
	if q.control == nil || q.control.IsClosed() {
		if q.control, err = q.intake.Channel(); err != nil {
			return err
		}
	}
	return use(q.control)
}

func hasCode(err error, code int) bool {
	refusal, ok := errors.AsType[*amqp.Error](err)
	return ok && refusal.Code == code
}

// count reads how many messages are ready and how many consumers there are.
func (q *Queue) count() (amqp.Queue, error) {
	var counted amqp.Queue
	err := q.call(func(channel *amqp.Channel) (err error) {
		counted, err = countOn(channel, q.name)
		return err
	})
	if hasCode(err, amqp.NotFound) {
		return counted, q.notFound()
	}
	return counted, broker.Explain(err)
}

// countOn asks again after a slow zero, which is what a quorum queue under load answers in place of an error.
func countOn(channel *amqp.Channel, queue string) (amqp.Queue, error) {
	for range 100 {
		asked := time.Now()
		counted, err := channel.QueueDeclarePassive(queue, false, false, false, false, nil)
		if err != nil || counted.Messages+counted.Consumers > 0 {
			return counted, err
		}
		took := time.Since(asked)
		if took < slowCount {
			return counted, nil
		}
		// The time may be the network's and not the queue's.
		asked = time.Now()
		if err := channel.Qos(0, 0, false); err != nil || took-time.Since(asked) < slowCount {
			return counted, err
		}
	}
	return amqp.Queue{}, Fail(v1alpha1.ReasonQueueDown, "queue %q does not tell how many messages it has", queue)
}

func (q *Queue) notFound() error {
	return Fail(v1alpha1.ReasonTargetNotFound, "queue %q does not exist in vhost %q", q.name, q.vhost.Name)
}
