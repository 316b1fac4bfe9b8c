package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

var _ = Describe("Drift", func() {
	var s *scenario
	var queue *v1alpha1.ExpiringQueue
	var intact topology

	BeforeEach(func() {
		s = newScenario()
		queue = s.readyQueue("orders", fullSpec())
		intact = must(s.topology())
		Expect(intact.Policies).To(HaveLen(1))
	})

	// A repaired policy may have a new name or priority, so only its effect is compared.
	expectRepair := func(note string) {
		GinkgoHelper()
		Eventually(s.topology, 2*pollInterval+slack).Should(And(
			HaveField("Exchanges", ConsistOf(intact.Exchanges)),
			HaveField("Bindings", ConsistOf(intact.Bindings)),
			HaveField("Queues", HaveLen(len(intact.Queues))),
			HaveField("Policies", ConsistOf(HaveField("Definition", intact.Policies[0].Definition))),
		))
		Eventually(s.policyOf("orders"), slack).Should(HaveField("Definition", intact.Policies[0].Definition))
		Expect(s.arguments("orders")).To(Equal(stack.Table{"x-max-length": 5000}))
		Eventually(eventNotes(queue, v1alpha1.ReasonDriftRepaired)).Should(ContainElement(MatchRegexp("(?is)" + note)))
		await(queue, beInSync())

		By("sending a message down the whole path")
		Expect(s.vhost.Publish("events", "order.paid", stack.Messages(1)...)).To(Succeed())
		s.rejectOne("orders")
		Eventually(s.depth("failed")).Should(Equal(1))
	}

	DescribeTable("is repaired, with an Event that says what differed",
		func(damage func() error, note string) {
			Expect(eventNotes(queue, v1alpha1.ReasonDriftRepaired)()).To(BeEmpty(), "creating a queue is not a repair")
			Expect(damage()).To(Succeed())
			expectRepair(note)
		},
		Entry("for a deleted queue", func() error { return s.vhost.DeleteQueue("orders") }, "queue.*orders"),
		Entry("for a deleted binding", func() error { return s.vhost.Unbind("orders", "events", "order.*") }, "binding.*events"),
		Entry("for a deleted exchange", func() error { return s.vhost.DeleteExchange("events") }, "exchange.*events"),
		Entry("for a deleted dead-letter exchange", func() error { return s.vhost.DeleteExchange("dlx") }, "exchange.*dlx"),
		Entry("for a deleted dead-letter queue", func() error { return s.vhost.DeleteQueue("failed") }, "queue.*failed"),
		Entry("for a deleted policy", func() error { return s.vhost.DeletePolicy(intact.Policies[0].Name) }, "policy"),
		Entry("for a policy with an edited value", func() error {
			policy := must(s.vhost.PolicyOf("orders"))
			policy.Definition["message-ttl"] = 5000
			return s.vhost.PutPolicy(policy)
		}, "message-?ttl"),
		Entry("for a policy with an edited pattern", func() error {
			policy := must(s.vhost.PolicyOf("orders"))
			policy.Pattern = "^something-else$"
			return s.vhost.PutPolicy(policy)
		}, "policy"),
		Entry("for a wiped vhost", func() error {
			Expect(s.vhost.Delete()).To(Succeed())
			return s.vhost.Create(s.user)
		}, "queue.*orders"),
	)

	It("that happened while the operator was down is repaired", func() {
		s.operator.Kill()
		Expect(s.vhost.DeleteQueue("orders")).To(Succeed())
		Expect(s.operator.Start(ctx)).To(Succeed())
		expectRepair("queue.*orders")
	})
})
