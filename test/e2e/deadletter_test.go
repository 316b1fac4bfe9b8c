package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

const pikaDeclaresTasks = `
import sys, pika
channel = pika.BlockingConnection(pika.URLParameters(sys.argv[1])).channel()
declared = channel.queue_declare("tasks", durable=True, arguments={
    "x-message-ttl": 86400000,
    "x-dead-letter-exchange": "dlx",
    "x-dead-letter-routing-key": "failed",
})
print(declared.method.message_count)
`

var _ = Describe("Dead-lettering", func() {
	var s *scenario
	BeforeEach(func() { s = newScenario() })

	died := func(reason string) OmegaMatcher {
		return HaveField("Headers", HaveKeyWithValue("x-first-death-reason", reason))
	}

	Context("in the tasks sample", func() {
		BeforeEach(func() {
			s.applySample("tasks.yaml")
			await(s.newQueue("tasks", queueSpec{}), beReady())
		})

		It("sends rejected and expired messages through dlx to failed_tasks", func() {
			Expect(s.vhost.Fill("tasks", 1)).To(Succeed())
			s.rejectOne("tasks")
			// A message's own expiration stands in for the queue's 24 hours.
			Expect(s.vhost.Publish("", "tasks", amqp.Publishing{Expiration: "100"})).To(Succeed())

			Eventually(s.depth("failed_tasks")).Should(Equal(2))
			Expect(s.vhost.Drain("failed_tasks")).To(And(
				ConsistOf(died("rejected"), died("expired")),
				HaveEach(And(HaveField("Exchange", "dlx"), HaveField("RoutingKey", "failed"))),
			))
			Expect(s.vhost.Exchange("dlx")).To(HaveField("Type", "direct"))
		})

		It("lets a pika client declare the queue with the same three arguments", func() {
			Expect(s.vhost.Fill("tasks", 3)).To(Succeed())
			Expect(stack.Pika.Run(ctx, "-c", pikaDeclaresTasks, s.vhost.URL())).To(Equal("3\n"))
		})
	})

	DescribeTable("catches messages that outlive the queue's TTL",
		func(queueType v1alpha1.QueueType, applyAs v1alpha1.ApplyAs) {
			s.readyQueue("tasks", queueSpec{
				Type: queueType, ApplyAs: applyAs, MessageTTL: "1s", DeadLetter: deadLetterTo("dlx", "failed", "failed"),
			})
			Expect(s.vhost.Fill("tasks", 5)).To(Succeed())

			Eventually(s.depth("failed")).Should(Equal(5))
			Expect(s.vhost.Drain("failed")).To(HaveEach(died("expired")))
		},
		typesAndModes,
	)

	It("makes a fanout exchange named after the queue when given only a queueName", func() {
		s.readyQueue("tasks", queueSpec{DeadLetter: &v1alpha1.DeadLetter{QueueName: "failed"}})
		Expect(s.vhost.Exchange("tasks.dlx")).To(HaveField("Type", "fanout"))

		Expect(s.vhost.Fill("tasks", 1)).To(Succeed())
		s.rejectOne("tasks")
		Eventually(s.depth("failed")).Should(Equal(1))
	})

	It("goes through the default exchange", func() {
		s.readyQueue("tasks", queueSpec{DeadLetter: &v1alpha1.DeadLetter{Exchange: new(v1alpha1.Name("")), QueueName: "failed"}})

		Expect(s.vhost.Fill("tasks", 1)).To(Succeed())
		s.rejectOne("tasks")
		Eventually(s.depth("failed")).Should(Equal(1))
	})

	It("lets another object configure the dead-letter queue afterwards", func() {
		tasks := s.readyQueue("tasks", queueSpec{DeadLetter: deadLetterTo("dlx", "failed", "failed")})
		s.readyQueue("failed", queueSpec{MessageTTL: "7d"})

		Expect(s.vhost.PolicyOf("failed")).To(define("message-ttl", 604_800_000))
		Expect(s.vhost.BindingsOf("failed")).To(ConsistOf(comeFrom("dlx", "failed")))
		Expect(latest(tasks)()).To(beReady())
	})
})
