package e2e_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

var _ = Describe("A broker outage", anyVersion, func() {
	DescribeTable("is reported, slows no other Broker and ends by itself",
		func(fail func(*stack.Proxy)) {
			s, proxy := newProxiedScenario()
			healthy := s.newBroker("healthy", create(s.newSecret("direct", rabbitMQ.Plain)).Name)
			healthy.Spec.DefaultVhost = v1alpha1.Name(s.createVhost(s.namespace + "-healthy").Name)
			await(create(healthy), beReady())
			existing := s.readyQueue("existing", queueSpec{Expires: "1h"})
			Expect(s.vhost.Fill("existing", 10)).To(Succeed())

			fail(proxy)
			// More objects than the operator has reconcile workers, so any that waited on the broker would use them up.
			stuck := []*v1alpha1.ExpiringQueue{existing}
			for i := range 32 {
				stuck = append(stuck, s.createQueue(fmt.Sprint("stuck-", i), queueSpec{}))
			}
			elsewhere := s.createQueue("elsewhere", queueSpec{BrokerRef: v1alpha1.BrokerReference{Name: healthy.Name}})
			Eventually(latest(elsewhere), slack).Should(beReady())

			await(s.broker, beWaiting(v1alpha1.ReasonBrokerUnreachable))
			for _, queue := range stuck {
				await(queue, beWaiting(v1alpha1.ReasonBrokerUnreachable))
			}
			Expect(latest(healthy)()).To(beReady())
			Expect(s.operator.Probe("/healthz")).To(Succeed())
			Expect(s.operator.Probe("/readyz")).To(Succeed())

			Expect(proxy.Restore()).To(Succeed())
			await(s.broker, beReady())
			for _, queue := range stuck {
				await(queue, beInSync())
			}
			Expect(s.vhost.Queues()).To(HaveLen(len(stuck)))
			Expect(s.vhost.Depth("existing")).To(Equal(10))
		},
		Entry("when the broker is stopped", (*stack.Proxy).Cut),
		Entry("when the broker is silent", func(proxy *stack.Proxy) { Expect(proxy.Silence()).To(Succeed()) }),
	)

	It("only delays a deletion", func() {
		s, proxy := newProxiedScenario()
		queue := s.readyQueue("orders", queueSpec{DeletionPolicy: v1alpha1.DeletionDelete})

		proxy.Cut()
		Expect(k8s.Delete(ctx, queue)).To(Succeed())
		Consistently(latest(queue)).Should(HaveField("Finalizers", ContainElement(v1alpha1.Finalizer)))

		Expect(proxy.Restore()).To(Succeed())
		awaitGone(queue)
		Expect(s.vhost.HasQueue("orders")).To(BeFalse())
	})

	It("holds a deletion no longer than the deletion timeout", func() {
		const timeout = 5 * time.Second
		proxy := must(rabbitMQ.NewProxy())
		DeferCleanup(proxy.Close)
		s := newEmptyScenario()
		s.connect(proxy.Endpoint)
		s.startOperator("--deletion-timeout=" + timeout.String())
		queue := s.readyQueue("orders", queueSpec{DeletionPolicy: v1alpha1.DeletionDelete})

		proxy.Cut()
		deleted := time.Now().Truncate(time.Second) // As the API server stores it.
		remove(queue)

		Expect(time.Since(deleted)).To(And(BeNumerically(">=", timeout), BeNumerically("<", timeout+slack)))
		Eventually(eventNotes(queue, v1alpha1.ReasonAbandoned)).Should(ContainElement(ContainSubstring("orders")))
		Expect(s.vhost.HasQueue("orders")).To(BeTrue())
	})
})
