package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

var _ = Describe("Ownership of a queue", func() {
	var s *scenario
	BeforeEach(func() { s = newScenario() })

	DescribeTable("adopts one that exists, with its type, arguments and messages",
		func(queueType v1alpha1.QueueType) {
			Expect(s.vhost.DeclareQueue("orders", stack.Table{"x-queue-type": queueType, "x-max-length": 500})).To(Succeed())
			Expect(s.vhost.Fill("orders", 100)).To(Succeed())

			queue := s.readyQueue("orders", queueSpec{MessageTTL: "1h"})

			Expect(queue.Status.Created).To(BeFalse())
			Expect(queue).To(And(
				haveSetting("messageTTL", "1h", v1alpha1.SourcePolicy),
				haveSetting("maxLength", "500", v1alpha1.SourceArgument),
			))
			Expect(s.vhost.Depth("orders")).To(Equal(100))

			By("losing it, after which it comes back as it was")
			Expect(s.vhost.DeleteQueue("orders")).To(Succeed())
			Eventually(s.exists("orders")).Should(BeTrue())
			Expect(s.vhost.Queue("orders")).To(HaveField("Type", string(queueType)))
			Expect(s.arguments("orders")).To(Equal(stack.Table{"x-max-length": 500}))
		},
		bothTypes,
	)

	It("refuses a stream", func() {
		Expect(s.vhost.DeclareQueue("log", stack.Table{"x-queue-type": "stream"})).To(Succeed())
		await(s.createQueue("log", queueSpec{MessageTTL: "1h"}), beStalled(v1alpha1.ReasonUnsupportedQueue))
		Expect(s.vhost.Policies()).To(BeEmpty())
	})

	Context("that two objects name", func() {
		var holder, rival *v1alpha1.ExpiringQueue

		BeforeEach(func() {
			holder = s.readyQueue("the-holder", queueSpec{QueueName: "orders", ApplyAs: v1alpha1.ApplyAsPolicy, MessageTTL: "1h"})
			Expect(s.vhost.Fill("orders", 10)).To(Succeed())
			// It sorts first and is likely created in the same second, so only holding can decide.
			rival = s.createQueue("a-rival", queueSpec{QueueName: "orders", MessageTTL: "30m", DeletionPolicy: v1alpha1.DeletionDelete})
			await(rival, beStalled(v1alpha1.ReasonConflict), say("the-holder"))
		})

		It("stays with the holder, and deleting the other touches nothing", func() {
			Expect(s.operator.Restart(ctx)).To(Succeed())
			remove(rival)

			Consistently(s.policyOf("orders")).Should(define("message-ttl", 3_600_000))
			Expect(s.vhost.Depth("orders")).To(Equal(10))
			await(holder, beReady())
		})

		It("passes to the other when the holder goes", func() {
			remove(holder)

			await(rival, beReady())
			Expect(s.vhost.PolicyOf("orders")).To(define("message-ttl", 1_800_000))
			Expect(s.vhost.Depth("orders")).To(Equal(10))
		})
	})

	It("is a conflict, not a race, when another Broker's policy covers it", func() {
		holder := s.readyQueue("orders", queueSpec{ApplyAs: v1alpha1.ApplyAsPolicy, MessageTTL: "1h"})
		before := must(s.topology())

		create(s.newBroker("second", s.secret.Name))
		rival := s.createQueue("rival", queueSpec{
			BrokerRef: v1alpha1.BrokerReference{Name: "second"}, QueueName: "orders", ApplyAs: v1alpha1.ApplyAsPolicy, MessageTTL: "2h",
		})

		await(rival, beStalled(v1alpha1.ReasonConflict))
		Consistently(s.topology).Should(matchTopology(before))
		Expect(latest(holder)()).To(beReady())
	})
})
