package e2e_test

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

type retrySpec = v1alpha1.RetryPolicySpec

func waits(intervals ...v1alpha1.Interval) retrySpec { return retrySpec{Intervals: intervals} }

// createRetry creates a RetryPolicy, by default for the ExpiringQueue of the same name, and does not wait.
func (s *scenario) createRetry(name string, spec retrySpec) *v1alpha1.RetryPolicy {
	GinkgoHelper()
	if spec.Target.QueueName == "" && spec.Target.ExpiringQueue == "" {
		spec.Target.ExpiringQueue = name
	}
	return create(&v1alpha1.RetryPolicy{ObjectMeta: s.meta(name), Spec: spec})
}

// retriedOrders makes the queue orders with a RetryPolicy, and waits until both are ready.
func (s *scenario) retriedOrders(queue queueSpec, retry retrySpec) (*v1alpha1.ExpiringQueue, *v1alpha1.RetryPolicy) {
	GinkgoHelper()
	policy := s.createRetry("orders", retry)
	orders := s.readyQueue("orders", queue)
	await(policy, beInSync())
	await(orders, beInSync())
	return orders, policy
}

// attempt is one delivery, and how long after the rejection before it that came.
type attempt struct {
	amqp.Delivery
	waited time.Duration
}

// rejectNext rejects the next deliveries of a queue. It leaves later ones in the queue.
func (s *scenario) rejectNext(queue string, count int) []attempt {
	GinkgoHelper()
	attempts := make([]attempt, 0, count)
	Expect(s.vhost.WithChannel(func(channel *amqp.Channel) error {
		deliveries := must(channel.Consume(queue, "", false, false, false, false, nil))
		rejected := time.Now()
		for range count {
			select {
			case delivery := <-deliveries:
				attempts = append(attempts, attempt{delivery, time.Since(rejected)})
				rejected = time.Now()
				Expect(delivery.Reject(false)).To(Succeed())
			case <-time.After(patience):
				Fail("a delivery did not come")
			}
		}
		return nil
	})).To(Succeed())
	return attempts
}

// holds counts all messages of a queue, also those that are on their way out as dead letters.
func (s *scenario) holds(queue string) func() (int, error) {
	return func() (int, error) {
		listed, err := s.vhost.Queue(queue)
		return listed.Messages, err
	}
}

// ladderParts lists the queues and exchanges that retry the queue orders.
func (s *scenario) ladderParts() ([]string, error) {
	queues, err := s.vhost.Queues()
	if err != nil {
		return nil, err
	}
	exchanges, err := s.vhost.Exchanges()
	var names []string
	for _, queue := range queues {
		if strings.HasPrefix(queue.Name, "orders.retry.") {
			names = append(names, queue.Name)
		}
	}
	for _, exchange := range exchanges {
		if strings.HasPrefix(exchange.Name, "warren.retry.orders.") {
			names = append(names, exchange.Name)
		}
	}
	return names, err
}

func distinctIDs(deliveries []amqp.Delivery) map[string]bool {
	ids := map[string]bool{}
	for _, delivery := range deliveries {
		ids[delivery.MessageId] = true
	}
	return ids
}

func ofType(queueType v1alpha1.QueueType) stack.Table {
	return stack.Table{"x-queue-type": string(queueType)}
}

// numbered makes count messages whose IDs start at from.
func numbered(from, count int) []amqp.Publishing { return stack.Messages(from + count)[from:] }
