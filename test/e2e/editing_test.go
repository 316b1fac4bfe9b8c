package e2e_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

var _ = Describe("Editing a queue", func() {
	const backlog = 1000

	var s *scenario
	BeforeEach(func() { s = newScenario() })

	DescribeTable("with a backlog shortens a TTL by policy, and stalls on a longer one",
		func(queueType v1alpha1.QueueType) {
			queue := s.readyQueue("orders", queueSpec{Type: queueType, MessageTTL: "1h"})
			Expect(s.vhost.Fill("orders", backlog)).To(Succeed())

			edit(queue, func() { queue.Spec.MessageTTL = "30m" })
			await(queue, beReady(), haveSetting("messageTTL", "30m", v1alpha1.SourcePolicy))
			Expect(s.vhost.PolicyOf("orders")).To(define("message-ttl", 1_800_000))

			edit(queue, func() { queue.Spec.MessageTTL = "2h" })
			await(queue, beStalled(v1alpha1.ReasonReplacementRequired), say("x-message-ttl"))
			Expect(s.arguments("orders")).To(Equal(stack.Table{"x-message-ttl": 3_600_000}))
			Expect(s.vhost.Drain("orders")).To(HaveLen(backlog))

			By("shortening it again, far enough to watch a message go")
			edit(queue, func() { queue.Spec.MessageTTL = "2s" })
			await(queue, beReady())
			s.expectMessageTTL("orders", 2*time.Second)
		},
		bothTypes,
	)

	DescribeTable("with a backlog shortens and lengthens a TTL under applyAs: Policy",
		func(queueType v1alpha1.QueueType) {
			queue := s.readyQueue("orders", queueSpec{Type: queueType, ApplyAs: v1alpha1.ApplyAsPolicy, MessageTTL: "1h"})
			Expect(s.vhost.Fill("orders", backlog)).To(Succeed())

			edit(queue, func() { queue.Spec.MessageTTL = "30m" })
			await(queue, beReady())
			Expect(s.vhost.PolicyOf("orders")).To(define("message-ttl", 1_800_000))

			edit(queue, func() { queue.Spec.MessageTTL = "2h" })
			await(queue, beReady(), haveSetting("messageTTL", "2h", v1alpha1.SourcePolicy))
			Expect(s.vhost.PolicyOf("orders")).To(define("message-ttl", 7_200_000))
			Expect(s.vhost.Depth("orders")).To(Equal(backlog))
			Eventually(s.warrenPolicies).Should(HaveLen(1))
		},
		bothTypes,
	)

	It("adds a setting by policy, and withdraws it when the spec drops it", func() {
		queue := s.readyQueue("orders", queueSpec{})
		edit(queue, func() { queue.Spec.MaxLength = new(int64(5)) })
		await(queue, beReady())
		Expect(s.vhost.Fill("orders", 10)).To(Succeed())
		Expect(s.vhost.Depth("orders")).To(Equal(5))

		edit(queue, func() { queue.Spec.MaxLength = nil })
		await(queue, beReady())
		Expect(s.vhost.PolicyOf("orders")).To(BeZero())
		Eventually(s.vhost.Policies).Should(BeEmpty())
	})

	DescribeTable("stalls and touches nothing when only a new queue would do",
		func(change func(*queueSpec)) {
			queue := s.readyQueue("orders", queueSpec{Type: v1alpha1.QueueTypeClassic, DeadLetter: deadLetterTo("dlx", "failed", "")})
			Expect(s.vhost.Fill("orders", 10)).To(Succeed())
			before, original := must(s.vhost.Queue("orders")), *queue.Spec.DeepCopy()

			edit(queue, func() { change(&queue.Spec) })
			await(queue, beStalled(v1alpha1.ReasonReplacementRequired))
			Expect(s.vhost.Queue("orders")).To(Equal(before))

			edit(queue, func() { queue.Spec = original })
			await(queue, beReady())
		},
		Entry("for another type", func(spec *queueSpec) { spec.Type = v1alpha1.QueueTypeQuorum }),
		Entry("for a priority", func(spec *queueSpec) { spec.MaxPriority = new(int32(5)) }),
		Entry("for another dead-letter exchange", func(spec *queueSpec) { spec.DeadLetter = deadLetterTo("other", "failed", "") }),
	)

	It("holds back a lower length limit under reject-publish until the backlog fits", func() {
		queue := s.readyQueue("orders", queueSpec{MaxLength: new(int64(100)), Overflow: v1alpha1.OverflowRejectPublish})
		Expect(s.vhost.Fill("orders", 50)).To(Succeed())

		edit(queue, func() { queue.Spec.MaxLength = new(int64(10)) })
		await(queue, beWaiting(v1alpha1.ReasonBacklogTooLarge))
		Consistently(s.depth("orders")).Should(Equal(50))

		Expect(s.vhost.Drain("orders")).To(HaveLen(50))
		await(queue, beReady(), haveSetting("maxLength", "10", v1alpha1.SourcePolicy))
		Expect(s.vhost.Fill("orders", 11)).To(MatchError(stack.ErrNacked))
		Expect(s.vhost.Depth("orders")).To(Equal(10))
	})

	It("changes nothing while it is suspended, and catches up afterwards", func() {
		queue := s.readyQueue("orders", fullSpec())
		edit(queue, func() { queue.Spec.Suspend = true })
		await(queue, beSuspended())

		Expect(s.vhost.Unbind("orders", "events", "order.*")).To(Succeed())
		frozen := must(s.topology())
		edit(queue, func() { queue.Spec.MessageTTL = "2h" })
		await(queue, beSuspended())
		Consistently(s.topology).Should(matchTopology(frozen))

		edit(queue, func() { queue.Spec.Suspend = false })
		await(queue, beReady())
		Expect(s.vhost.PolicyOf("orders")).To(define("message-ttl", 7_200_000))
		Expect(s.vhost.BindingsOf("orders")).To(HaveLen(1))
	})
})
