package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/broker"
	"github.com/warren-operator/warren/internal/topology"
	"github.com/warren-operator/warren/test/stack"
)

func (q sampleQueue) retryPolicy(namespace string) *v1alpha1.RetryPolicy {
	return &v1alpha1.RetryPolicy{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: q.objectName},
		Spec:       v1alpha1.RetryPolicySpec{Target: v1alpha1.RetryTarget{QueueName: v1alpha1.QueueName(q.name)}, MaxAttempts: new(int32(5))},
	}
}

// retryPolicies times the operator first, and then makes directly all that it has made.
func retryPolicies(ctx context.Context, b *bench) ([]result, error) {
	queues := sampleQueues(b.size(200), "")
	row := result{work: fmt.Sprintf("%d RetryPolicies of 5 attempts", len(queues))}
	onQueues := func(use func(*site) error) error {
		return b.onNewSite(ctx, func(s *site) error {
			err := onChannels(s.vhost, queues, func(channel *amqp.Channel, q sampleQueue) error {
				_, err := channel.QueueDeclare(q.name, true, false, false, false, nil)
				return errors.Join(err, s.k8s.Create(ctx, q.retryPolicy(s.namespace)))
			})
			return errors.Join(err, use(s))
		})
	}

	var built *topology.Snapshot
	err := onQueues(func(s *site) (err error) {
		var operator *stack.Operator
		row.warren, err = s.timeToReady(ctx, &v1alpha1.RetryPolicyList{}, len(queues), func(ctx context.Context) (err error) {
			operator, err = b.StartOperator(ctx, stack.WatchNamespaces(s.namespace))
			return err
		})
		if operator != nil {
			defer operator.Close()
		}
		if err == nil {
			row.peakMemory, err = operator.PeakMemory()
		}
		return errors.Join(err, b.withClient(s, func(client *broker.Client) (err error) {
			built, err = client.Snapshot(ctx, s.vhost.Name, broker.Reading{Routing: true})
			return err
		}))
	})
	if err != nil {
		return nil, err
	}
	row.note = fmt.Sprintf("%d queues, %d exchanges, %d bindings, %d policies", len(built.Queues), len(built.Exchanges), len(built.Bindings), len(built.Policies))

	err = onQueues(func(s *site) (err error) {
		row.floor, err = s.timeToReady(ctx, &v1alpha1.RetryPolicyList{}, len(queues), func(ctx context.Context) error {
			return errors.Join(
				b.withClient(s, func(client *broker.Client) error { return rebuild(ctx, client.Writer(s.vhost.Name), built) }),
				inParallel(queues, func(q sampleQueue) error {
					return s.markReady(ctx, q.retryPolicy(s.namespace), func() error { return nil })
				}))
		})
		return err
	})
	return []result{row}, err
}

func (b *bench) withClient(s *site, use func(*broker.Client) error) error {
	credentials := map[string][]byte{}
	for key, value := range b.RabbitMQ.Plain.Secret(s.namespace, "", s.user).StringData {
		credentials[key] = []byte(value)
	}
	endpoint, err := broker.NewEndpoint(credentials, nil)
	if err != nil {
		return err
	}
	client := broker.NewClient(endpoint)
	defer client.Close()
	return use(client)
}

// rebuild makes the ladders of a snapshot with no reading and no planning, in the cheapest order.
func rebuild(ctx context.Context, writer *broker.Writer, built *topology.Snapshot) error {
	defer writer.Close()
	var exchanges, policies, queues, bindings []*topology.Step
	for _, exchange := range built.Exchanges {
		if exchange.Internal && exchange.Name != "amq.rabbitmq.trace" {
			exchanges = append(exchanges, &topology.Step{Action: topology.DeclareExchange, Exchange: exchange})
		}
	}
	for _, policy := range built.Policies {
		policies = append(policies, &topology.Step{Action: topology.PutPolicy, Policy: policy})
	}
	for _, queue := range built.Queues {
		if len(queue.Arguments) > 0 {
			queues = append(queues, &topology.Step{Action: topology.DeclareQueue, Queue: *queue})
		}
	}
	for _, binding := range built.Bindings {
		bindings = append(bindings, &topology.Step{Action: topology.Bind, Binding: binding})
	}
	for _, steps := range [][]*topology.Step{policies, exchanges, queues, bindings} {
		if err := errors.Join(writer.Apply(ctx, steps)...); err != nil {
			return err
		}
	}
	return nil
}

// rejections times a backlog that is rejected, waits, comes back, is rejected again and is parked.
func rejections(ctx context.Context, b *bench) (rows []result, err error) {
	work := backlog{b.size(100_000), 1 << 10, 1}
	for _, queueType := range []string{"classic", "quorum"} {
		row := result{work: fmt.Sprintf("%d x 1 KiB rejected, retried once and parked, %s (floor: a drain)", work.count, queueType)}
		err := b.onNewSite(ctx, func(s *site) error {
			policy := sampleQueue{objectName: source, name: source}.retryPolicy(s.namespace)
			policy.Spec.MaxAttempts, policy.Spec.InitialInterval = new(int32(2)), "100ms"
			err := errors.Join(s.vhost.DeclareQueue(source, stack.Table{"x-queue-type": queueType}), s.k8s.Create(ctx, policy), work.fill(s.vhost))
			if err != nil {
				return err
			}
			// The operator is stopped before the clocks start: it has no part in this.
			_, err = b.withOperator(ctx, s, func(*stack.Operator) error { return s.awaitReady(ctx, &v1alpha1.RetryPolicyList{}, source) })
			began := time.Now()
			err = errors.Join(err, work.drain(s.vhost, source, func(int) bool { return true }))
			row.floor = time.Since(began)
			if err = errors.Join(err, work.fill(s.vhost)); err != nil {
				return err
			}
			began = time.Now()
			err = rejectUntilParked(ctx, s.vhost, work)
			row.warren = time.Since(began)
			row.note = fmt.Sprintf("%.0f rejections a second", float64(2*work.count)/row.warren.Seconds())
			return err
		})
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func rejectUntilParked(ctx context.Context, vhost *stack.Vhost, work backlog) error {
	consumer, err := vhost.Consume(source, work.window())
	if err != nil {
		return err
	}
	defer consumer.Close()
	for range 2 * work.count {
		delivery, err := consumer.Next()
		if err == nil {
			err = delivery.Reject(false)
		}
		if err != nil {
			return err
		}
	}
	return wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(context.Context) (bool, error) {
		parked, err := vhost.Depth(source + ".parked")
		return parked >= work.count, err
	})
}
