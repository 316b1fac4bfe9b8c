package broker

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/errgroup"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/topology"
)

// Concurrency is how many changes a Writer makes at once.
const Concurrency = 8

// Writer applies steps to one vhost. It opens its AMQP connection when a step first needs it.
type Writer struct {
	// Observe is called after each step.
	Observe func(began time.Time, err error)

	client *Client
	vhost  string

	mutex      sync.Mutex
	connection *Connection
	idle       []*amqp.Channel
}

// Writer returns a Writer for a vhost. The caller must close it.
func (c *Client) Writer(vhost string) *Writer {
	return &Writer{client: c, vhost: vhost, Observe: func(time.Time, error) {}}
}

// Close ends the AMQP connection. The Writer may be used again.
func (w *Writer) Close() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.connection != nil {
		w.connection.Close()
		w.connection, w.idle = nil, nil
	}
}

// Apply carries out steps of one action, and returns each one's error. Once
// the broker is out of reach, the steps that are left fail without a try.
func (w *Writer) Apply(ctx context.Context, steps []*topology.Step) []error {
	failures := make([]error, len(steps))
	if !steps[0].Action.OnPolicy() {
		group, groupCtx := errgroup.WithContext(ctx)
		group.SetLimit(Concurrency)
		var mutex sync.Mutex
		var again []int
		for i, step := range steps {
			group.Go(func() error {
				if groupCtx.Err() == nil {
					if failures[i] = w.apply(ctx, step); !endsConnection(failures[i]) {
						failures[i] = Explain(failures[i])
						return nil
					}
				}
				mutex.Lock()
				defer mutex.Unlock()
				again = append(again, i)
				return failures[i]
			})
		}
		_ = group.Wait() // Each failure is in its place.
		// One bad step can close the connection under the others. Alone, each gets its own answer.
		w.applyInTurn(ctx, steps, again, failures)
		return failures
	}
	all := make([]int, len(steps))
	for i := range all {
		all[i] = i
	}
	w.applyInTurn(ctx, steps, all, failures)
	return failures
}

func (w *Writer) applyInTurn(ctx context.Context, steps []*topology.Step, which []int, failures []error) {
	var fatal error
	for _, i := range which {
		if failures[i] = fatal; fatal == nil {
			failures[i] = Explain(w.apply(ctx, steps[i]))
		}
		if failures[i] != nil && ReasonOf(failures[i]) != v1alpha1.ReasonBrokerRefused {
			fatal = failures[i]
		}
	}
}

func endsConnection(err error) bool {
	if refusal, ok := errors.AsType[*amqp.Error](err); ok {
		return !refusal.Recover
	}
	return err != nil && ReasonOf(err) != v1alpha1.ReasonBrokerRefused
}

func (w *Writer) apply(ctx context.Context, step *topology.Step) (err error) {
	defer func(began time.Time) { w.Observe(began, Explain(err)) }(time.Now())
	if step.IfIdle {
		look := func(channel *amqp.Channel) error { return lastLook(channel, step.Binding.Destination.Name, true) }
		if err := w.withChannel(ctx, look); err != nil {
			return err
		}
	}
	switch {
	case step.Action == topology.DeletePolicy:
		return w.remove(ctx, apiPath("policies", w.vhost, step.Policy.Name))
	case step.Action.OnPolicy():
		return w.client.call(ctx, http.MethodPut, apiPath("policies", w.vhost, step.Policy.Name), policyBody(step.Policy), nil)
	case step.Action == topology.Unbind && len(step.Binding.Arguments) > 0:
		// Over AMQP the arguments must have their original types, which JSON does not tell.
		binding, kind := step.Binding, "q"
		if binding.Destination.IsExchange {
			kind = "e"
		}
		return w.remove(ctx, apiPath("bindings", w.vhost, "e", binding.Source, kind, binding.Destination.Name, binding.Handle))
	}
	return w.withChannel(ctx, func(channel *amqp.Channel) error { return applyOverAMQP(channel, step) })
}

func (w *Writer) withChannel(ctx context.Context, use func(*amqp.Channel) error) error {
	connection, channel, err := w.borrow(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, connection.Cut)()
	if channel == nil {
		if channel, err = connection.Channel(); err != nil {
			return err
		}
	}
	defer w.giveBack(channel)
	return use(channel)
}

func (w *Writer) remove(ctx context.Context, path string) error {
	if err := w.client.call(ctx, http.MethodDelete, path, nil, nil); !errors.Is(err, errNotFound) {
		return err
	}
	return nil
}

// borrow returns the connection, and one of its channels if any is idle.
func (w *Writer) borrow(ctx context.Context) (*Connection, *amqp.Channel, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.connection == nil || w.connection.IsClosed() {
		connection, err := w.client.Dial(ctx, w.vhost, "warren")
		if err != nil {
			return nil, nil, err
		}
		w.connection, w.idle = connection, nil
	}
	for len(w.idle) > 0 {
		channel := w.idle[len(w.idle)-1]
		if w.idle = w.idle[:len(w.idle)-1]; !channel.IsClosed() {
			return w.connection, channel, nil
		}
	}
	return w.connection, nil, nil
}

func (w *Writer) giveBack(channel *amqp.Channel) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.idle = append(w.idle, channel)
}

func applyOverAMQP(channel *amqp.Channel, step *topology.Step) error {
	exchange, binding := step.Exchange, step.Binding
	switch step.Action {
	case topology.DeclareExchange:
		return channel.ExchangeDeclare(exchange.Name, exchange.Type, true, false, exchange.Internal, false, AMQPTable(exchange.Arguments))
	case topology.DeleteExchange:
		return channel.ExchangeDelete(exchange.Name, false, false)
	case topology.DeclareQueue:
		return DeclareQueue(channel, step.Queue.Name, step.Queue.Declaration)
	case topology.DeleteQueue:
		_, err := channel.QueueDelete(step.Queue.Name, false, false, false)
		return err
	case topology.DeleteIdleQueue:
		return deleteEmptyQueue(channel, step.Queue.Name, step.Queue.Type, true)
	case topology.ReplaceQueue:
		// No pause in between, in which an application could declare the queue the old way.
		if err := deleteEmptyQueue(channel, step.Queue.Name, step.Replaced, false); err != nil {
			return err
		}
		return DeclareQueue(channel, step.Queue.Name, step.Queue.Declaration)
	case topology.Bind:
		if binding.Destination.IsExchange {
			return channel.ExchangeBind(binding.Destination.Name, binding.RoutingKey, binding.Source, false, AMQPTable(binding.Arguments))
		}
		return channel.QueueBind(binding.Destination.Name, binding.RoutingKey, binding.Source, false, AMQPTable(binding.Arguments))
	default:
		if binding.Destination.IsExchange {
			return channel.ExchangeUnbind(binding.Destination.Name, binding.RoutingKey, binding.Source, false, nil)
		}
		return channel.QueueUnbind(binding.Destination.Name, binding.RoutingKey, binding.Source, nil)
	}
}

// DeclareQueue declares a queue on a channel.
func DeclareQueue(channel *amqp.Channel, name string, declaration topology.Declaration) error {
	arguments := AMQPTable(declaration.Arguments)
	if declaration.Type != "" {
		arguments[topology.ArgQueueType] = declaration.Type
	}
	_, err := channel.QueueDeclare(name, declaration.Durable, declaration.AutoDelete, false, false, arguments)
	return err
}

// lastLook refuses a queue that is not empty. Unlike the statistics, it is current.
func lastLook(channel *amqp.Channel, name string, ifUnused bool) error {
	live, err := channel.QueueDeclarePassive(name, false, false, false, false, nil)
	if err == nil && (live.Messages > 0 || ifUnused && live.Consumers > 0) {
		return fail(v1alpha1.ReasonBrokerRefused, "the queue has messages or consumers")
	}
	return err
}

func deleteEmptyQueue(channel *amqp.Channel, name, queueType string, ifUnused bool) error {
	if err := lastLook(channel, name, ifUnused); err != nil {
		return err
	}
	guarded := queueType == topology.Classic // Quorum queues refuse the two conditions.
	_, err := channel.QueueDelete(name, guarded && ifUnused, guarded, false)
	return err
}
