package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	amqp "github.com/rabbitmq/amqp091-go"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

var _ = Describe("Deleting an ExpiringQueue", func() {
	var s *scenario
	BeforeEach(func() { s = newScenario() })

	readyWith := func(name string, policy v1alpha1.DeletionPolicy, queueType v1alpha1.QueueType) *v1alpha1.ExpiringQueue {
		GinkgoHelper()
		spec := fullSpec()
		spec.DeletionPolicy, spec.Type = policy, queueType
		return s.readyQueue(name, spec)
	}

	It("by default loses no message and changes nothing, even when every object goes", func() {
		byPolicy := s.readyQueue("orders", fullSpec())
		byArguments := s.readyQueue("tasks", queueSpec{Type: v1alpha1.QueueTypeQuorum, MessageTTL: "24h", DeliveryLimit: new(int32(5))})
		Expect(s.vhost.Fill("orders", 100)).To(Succeed())
		Expect(s.vhost.Fill("tasks", 100)).To(Succeed())
		before := must(s.topology())

		remove(byPolicy, byArguments)
		Consistently(s.topology).Should(matchTopology(before))
		remove(s.broker, s.secret)
		Consistently(s.topology).Should(matchTopology(before))

		s.rejectOne("orders")
		Eventually(s.depth("failed")).Should(Equal(1))
	})

	It("leaves a retained queue in its shared policy, whatever its neighbours do later", func() {
		queues := s.readyTogether(queueSpec{ApplyAs: v1alpha1.ApplyAsPolicy, MessageTTL: "1h"}, "retained", "neighbour")
		remove(queues[0])
		Expect(s.operator.Restart(ctx)).To(Succeed())

		edit(queues[1], func() { queues[1].Spec.MessageTTL = "2h" })
		await(queues[1], beReady())
		Consistently(s.policyOf("retained")).Should(define("message-ttl", 3_600_000))

		By("deleting the queue, which leaves its policy with none")
		Expect(s.vhost.DeleteQueue("retained")).To(Succeed())
		Eventually(s.warrenPolicies).Should(ConsistOf(define("message-ttl", 7_200_000)))
	})

	It("with Release withdraws the policy and keeps the queue", func() {
		neighbour := readyWith("neighbour", v1alpha1.DeletionRetain, "")
		queue := readyWith("orders", v1alpha1.DeletionRelease, "")
		Expect(s.vhost.Fill("orders", 10)).To(Succeed())

		remove(queue)

		Expect(s.vhost.PolicyOf("orders")).To(BeZero())
		Expect(s.vhost.Depth("orders")).To(Equal(10))
		Expect(s.vhost.BindingsOf("orders")).To(HaveLen(1))
		Expect(s.vhost.PolicyOf(neighbour.Name)).To(define("message-ttl", 3_600_000))
	})

	DescribeTable("with Delete removes the queue, and keeps what others use",
		func(queueType v1alpha1.QueueType) {
			queue := readyWith("orders", v1alpha1.DeletionDelete, queueType)
			Expect(s.vhost.DeclareQueue("sibling", nil)).To(Succeed())
			Expect(s.vhost.Bind("sibling", "events", "#")).To(Succeed())
			Expect(s.vhost.Fill("orders", 10)).To(Succeed())
			Expect(s.vhost.Fill("failed", 3)).To(Succeed())

			remove(queue)

			Expect(s.vhost.HasQueue("orders")).To(BeFalse())
			Eventually(s.warrenPolicies).Should(BeEmpty())
			Expect(s.vhost.BindingsOf("sibling")).To(HaveLen(1))
			Expect(s.vhost.Depth("failed")).To(Equal(3))
		},
		bothTypes,
	)

	// The cases share a spec, since each waits for several statistics intervals.
	DescribeTable("with DeleteIfEmpty removes only an empty, unused queue that Warren created",
		func(queueType v1alpha1.QueueType) {
			Expect(s.vhost.DeclareQueue("adopted", stack.Table{"x-queue-type": queueType, "x-max-length": 5000})).To(Succeed())
			kept := []string{"ready", "unacknowledged", "consumed", "adopted"}
			var queues []client.Object
			for _, name := range append([]string{"empty"}, kept...) {
				queues = append(queues, readyWith(name, v1alpha1.DeletionDeleteIfEmpty, queueType))
			}
			s.consume("consumed", 1)

			Expect(s.vhost.WithChannel(func(channel *amqp.Channel) error {
				// These come just before the deletion, so the statistics still show empty queues.
				Expect(s.vhost.Fill("ready", 1)).To(Succeed())
				Expect(s.vhost.Fill("unacknowledged", 1)).To(Succeed())
				takeOne(channel, "unacknowledged")
				remove(queues...)
				return nil
			})).To(Succeed())

			Expect(s.vhost.HasQueue("empty")).To(BeFalse())
			for _, name := range kept {
				Expect(s.vhost.BindingsOf(name)).To(ConsistOf(comeFrom("events", "order.*")), name)
				Expect(s.vhost.PolicyOf(name)).To(define("message-ttl", 3_600_000), name)
			}
			Expect(s.vhost.Depth("ready")).To(Equal(1))
			Eventually(s.depth("unacknowledged")).Should(Equal(1))
			Eventually(eventNotes(queues[1], v1alpha1.ReasonRetained)).ShouldNot(BeEmpty())
		},
		bothTypes,
	)

	It("touches nothing while it is suspended", func() {
		queue := readyWith("orders", v1alpha1.DeletionDelete, "")
		edit(queue, func() { queue.Spec.Suspend = true })
		await(queue, beSuspended())
		before := must(s.topology())

		remove(queue)
		Consistently(s.topology).Should(matchTopology(before))
	})

	It("is finished by the next operator", func() {
		queue := readyWith("orders", v1alpha1.DeletionDelete, "")
		s.operator.Kill()
		Expect(k8s.Delete(ctx, queue)).To(Succeed())
		Expect(s.operator.Start(ctx)).To(Succeed())

		awaitGone(queue)
		Expect(s.vhost.HasQueue("orders")).To(BeFalse())
	})

	DescribeTable("is not blocked",
		func(deleteFirst func(), waitingFor string) {
			retained := readyWith("retained", v1alpha1.DeletionRetain, "")
			doomed := readyWith("doomed", v1alpha1.DeletionDelete, "")
			Expect(s.vhost.Fill("retained", 10)).To(Succeed())

			deleteFirst()
			await(doomed, beWaiting(waitingFor))
			remove(retained, doomed)

			Expect(s.vhost.Depth("retained")).To(Equal(10))
			Eventually(eventNotes(doomed, v1alpha1.ReasonAbandoned)).Should(ContainElement(ContainSubstring("doomed")))
		},
		Entry("when the Secret went first", func() { remove(s.secret) }, v1alpha1.ReasonSecretNotFound),
		Entry("when the Broker went first", func() { remove(s.broker) }, v1alpha1.ReasonBrokerNotFound),
	)
})
