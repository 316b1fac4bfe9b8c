package e2e_test

import (
	"errors"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/test/stack"
)

// These read the scenario's vhost. Those that return a function are for Eventually and Consistently.

func (s *scenario) depth(queue string) func() (int, error) {
	return func() (int, error) { return s.vhost.Depth(queue) }
}

func (s *scenario) exists(queue string) func() (bool, error) {
	return func() (bool, error) { return s.vhost.HasQueue(queue) }
}

func (s *scenario) policyOf(queue string) func() (stack.Policy, error) {
	return func() (stack.Policy, error) { return s.vhost.PolicyOf(queue) }
}

func (s *scenario) bindingsOf(queue string) func() ([]stack.Binding, error) {
	return func() ([]stack.Binding, error) { return s.vhost.BindingsOf(queue) }
}

// arguments are a queue's arguments, less the x-queue-type that RabbitMQ 4 adds by itself.
func (s *scenario) arguments(queue string) stack.Table {
	GinkgoHelper()
	arguments := must(s.vhost.Queue(queue)).Arguments
	delete(arguments, "x-queue-type")
	return arguments
}

func (s *scenario) warrenPolicies() ([]stack.Policy, error) {
	policies, err := s.vhost.Policies()
	return slices.DeleteFunc(policies, func(p stack.Policy) bool { return !strings.HasPrefix(p.Name, "warren.") }), err
}

// topology is all that decides how a vhost behaves, with its depths.
type topology struct {
	Queues    []stack.Queue
	Exchanges []stack.Exchange
	Bindings  []stack.Binding
	Policies  []stack.Policy
}

func (s *scenario) topology() (topology, error) {
	queues, queuesErr := s.vhost.Queues()
	exchanges, exchangesErr := s.vhost.Exchanges()
	bindings, bindingsErr := s.vhost.Bindings()
	policies, policiesErr := s.vhost.Policies()
	for i := range queues {
		// A quorum queue's listed counts move late, so Depth replaces them.
		depth, err := s.vhost.Depth(queues[i].Name)
		queues[i].Ready, queues[i].Messages, queues[i].Unacked = depth, 0, 0
		queuesErr = errors.Join(queuesErr, err)
	}
	return topology{queues, exchanges, bindings, policies}, errors.Join(queuesErr, exchangesErr, bindingsErr, policiesErr)
}

// matchTopology ignores the order of the broker's lists.
func matchTopology(want topology) OmegaMatcher {
	return And(
		HaveField("Queues", ConsistOf(want.Queues)),
		HaveField("Exchanges", ConsistOf(want.Exchanges)),
		HaveField("Bindings", ConsistOf(want.Bindings)),
		HaveField("Policies", ConsistOf(want.Policies)),
	)
}

// expectMessageTTL shows that a message in an empty queue lives for ttl, and no longer.
func (s *scenario) expectMessageTTL(queue string, ttl time.Duration) {
	GinkgoHelper()
	published := time.Now()
	Expect(s.vhost.Fill(queue, 1)).To(Succeed())
	Eventually(s.depth(queue), ttl+slack).Should(BeZero())
	Expect(time.Since(published)).To(BeNumerically(">=", ttl))
}

// rejectOne takes the next message of a queue and rejects it for good.
func (s *scenario) rejectOne(queue string) {
	GinkgoHelper()
	Eventually(s.depth(queue)).ShouldNot(BeZero())
	Expect(s.vhost.WithChannel(func(channel *amqp.Channel) error {
		return takeOne(channel, queue).Reject(false)
	})).To(Succeed())
}

// takeOne holds a message unacknowledged without being a consumer.
func takeOne(channel *amqp.Channel, queue string) amqp.Delivery {
	GinkgoHelper()
	delivery, found, err := channel.Get(queue, false)
	Expect(found, err).To(BeTrue(), "%s is empty", queue)
	return delivery
}
