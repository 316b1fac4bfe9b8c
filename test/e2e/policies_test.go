package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

var _ = Describe("Policies", func() {
	var s *scenario
	var hourByPolicy queueSpec
	BeforeEach(func() {
		s = newScenario()
		hourByPolicy = queueSpec{ApplyAs: v1alpha1.ApplyAsPolicy, MessageTTL: "1h"}
	})

	catchAll := func(pattern string, priority, maxLength int) stack.Policy {
		return stack.Policy{
			Name: "catch-all", Pattern: pattern, ApplyTo: "all", Priority: priority, Definition: stack.Table{"max-length": maxLength},
		}
	}

	It("are shared by queues with the same settings, and part when the settings do", func() {
		queues := s.readyTogether(hourByPolicy, "orders", "invoices", "refunds")
		Expect(s.warrenPolicies()).To(HaveLen(1))

		edit(queues[0], func() { queues[0].Spec.MessageTTL = "2h" })
		await(queues[0], beReady())
		Expect(s.vhost.PolicyOf("orders")).To(define("message-ttl", 7_200_000))
		Expect(s.vhost.PolicyOf("invoices")).To(define("message-ttl", 3_600_000))
		Eventually(s.warrenPolicies).Should(HaveLen(2))
	})

	It("differ for a classic and a quorum queue where a key suits only one", func() {
		policy := catchAll(".*", 0, 5)
		policy.Definition["delivery-limit"] = 7
		Expect(s.vhost.PutPolicy(policy)).To(Succeed())
		s.readyQueue("classic", hourByPolicy)
		hourByPolicy.Type = v1alpha1.QueueTypeQuorum
		s.readyQueue("quorum", hourByPolicy)

		// RabbitMQ skips the whole catch-all for a classic queue, so nothing of it is carried there.
		Expect(s.vhost.PolicyOf("classic")).To(HaveField("Definition", stack.Table{"message-ttl": 3_600_000}))
		Expect(s.vhost.PolicyOf("quorum")).To(And(define("message-ttl", 3_600_000), define("delivery-limit", 7)))
	})

	DescribeTable("keep the effect of a catch-all policy and follow its edits",
		func(priority int) {
			Expect(s.vhost.PutPolicy(catchAll(".*", priority, 5))).To(Succeed())
			queue := s.readyQueue("orders", hourByPolicy)
			Expect(s.vhost.PolicyOf("orders")).To(define("message-ttl", 3_600_000))
			Expect(s.vhost.Fill("orders", 10)).To(Succeed())
			Expect(s.vhost.Depth("orders")).To(Equal(5))

			edited := catchAll(".*", priority+1000, 8)
			Expect(s.vhost.PutPolicy(edited)).To(Succeed())
			Eventually(s.policyOf("orders")).Should(And(define("message-ttl", 3_600_000), define("max-length", 8)))
			await(queue, beReady(), haveSetting("maxLength", "8", v1alpha1.SourcePolicy))
			Expect(s.vhost.Policy(edited.Name)).To(Equal(edited))

			Expect(s.vhost.DeletePolicy(edited.Name)).To(Succeed())
			Eventually(s.policyOf("orders")).Should(HaveField("Definition", stack.Table{"message-ttl": 3_600_000}))
		},
		Entry("at a negative priority", -10),
		Entry("at priority 0", 0),
		Entry("at a priority past 32 bits", 1<<32),
	)

	It("take in a catch-all policy that comes later", func() {
		s.readyQueue("orders", hourByPolicy)
		Expect(s.vhost.PutPolicy(catchAll("", 50, 5))).To(Succeed())
		Eventually(s.policyOf("orders")).Should(And(define("message-ttl", 3_600_000), define("max-length", 5)))
	})

	It("read a lookahead pattern as RabbitMQ does", func() {
		Expect(s.vhost.PutPolicy(catchAll(`^(?!amq\.|internal-).*`, 3, 5))).To(Succeed())
		s.readyQueue("orders", hourByPolicy)
		s.readyQueue("internal-audit", hourByPolicy)

		Expect(s.vhost.PolicyOf("orders")).To(HaveField("Definition", stack.Table{"message-ttl": 3_600_000, "max-length": 5}))
		Expect(s.vhost.PolicyOf("internal-audit")).To(HaveField("Definition", stack.Table{"message-ttl": 3_600_000}))
	})

	It("are not written for a queue whose arguments say it all", func() {
		Expect(s.vhost.PutPolicy(catchAll(".*", 0, 5))).To(Succeed())
		queue := s.readyQueue("orders", queueSpec{MessageTTL: "1h"})

		Expect(s.warrenPolicies()).To(BeEmpty())
		Expect(queue.Status.Policy).To(Equal("catch-all"))
	})

	Context("under an operator policy", func() {
		limit := func(definition stack.Table) {
			GinkgoHelper()
			Expect(s.vhost.PutOperatorPolicy(stack.Policy{Name: "limits", Pattern: ".*", ApplyTo: "queues", Definition: definition})).To(Succeed())
		}

		It("list its settings, and are ready if it allows the spec", func() {
			limit(stack.Table{"max-length": 500, "message-ttl": 7_200_000})
			Expect(s.readyQueue("orders", hourByPolicy)).To(And(
				haveSetting("maxLength", "500", v1alpha1.SourceOperatorPolicy),
				haveSetting("messageTTL", "1h", v1alpha1.SourcePolicy),
			))
		})

		It("stall while it lowers a setting", func() {
			queue := s.readyQueue("orders", queueSpec{MessageTTL: "1h"})
			limit(stack.Table{"message-ttl": 60_000})
			await(queue, beStalled(v1alpha1.ReasonOverridden), say("limits"),
				haveSetting("messageTTL", "1m", v1alpha1.SourceOperatorPolicy))

			Expect(s.vhost.DeleteOperatorPolicy("limits")).To(Succeed())
			await(queue, beReady(), haveSetting("messageTTL", "1h", v1alpha1.SourceArgument))
		})
	})
})
