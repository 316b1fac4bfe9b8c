package e2e_test

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/warren-operator/warren/api/v1alpha1"
)

var _ = DescribeTableSubtree("Changing a RetryPolicy", func(queueType v1alpha1.QueueType) {
	var s *scenario
	plain := queueSpec{Type: queueType}
	BeforeEach(func() { s = newScenario() })

	It("loses none of thousands of waiting messages through edits and deletion, and leaves nothing behind", func() {
		const batch = 500
		_, policy := s.retriedOrders(plain, waits("30s", "1h"))
		// All are delivered before the first comes back, so none is rejected twice however long the edits take.
		Expect(s.vhost.Fill("orders", 4*batch)).To(Succeed())
		consumer := s.consume("orders", 4*batch)
		for _, schedule := range [][]v1alpha1.Interval{{"32s", "1h", "2h"}, {"18s"}, {"19s", "1m"}, nil} {
			for range batch {
				Expect(must(consumer.Next()).Reject(false)).To(Succeed())
			}
			if schedule != nil {
				edit(policy, func() { policy.Spec.Intervals = schedule })
				await(policy, beInSync(), HaveField("Status.Schedule", HaveLen(len(schedule))))
			}
		}
		Eventually(s.depth("orders.retry.1-19s")).Should(BeNumerically(">=", batch))
		consumer.Close()
		Expect(k8s.Delete(ctx, policy)).To(Succeed())

		Eventually(s.depth("orders")).Should(BeNumerically(">=", 4*batch))
		awaitGone(policy)
		Expect(distinctIDs(must(s.vhost.Drain("orders")))).To(HaveLen(4 * batch))
		Expect(s.ladderParts()).To(BeEmpty())
		Expect(s.vhost.Queue("orders")).To(HaveField("Policy", ""))
	})

	It("counts a message from a longer schedule as exhausted, and removes each unused rung once it is empty", func() {
		_, policy := s.retriedOrders(plain, waits("10ms", "10ms", "4s"))
		old := policy.Status.WaitQueues
		Expect(s.vhost.Fill("orders", 1)).To(Succeed())
		s.rejectNext("orders", 3)
		edit(policy, func() { policy.Spec.Intervals = policy.Spec.Intervals[:1] })
		await(policy, beInSync(), HaveField("Status.Draining", ConsistOf(old[1:])))

		await(policy, beInSync(), HaveField("Status.Draining", BeEmpty()))
		Eventually(s.ladderParts).Should(ConsistOf(old[0],
			"warren.retry.orders.router", "warren.retry.orders.first", "warren.retry.orders.park", "warren.retry.orders.back.1"))
		s.rejectOne("orders")
		Eventually(s.depth("orders.parked")).Should(Equal(1))
	})

	It("repairs a deleted rung, exchange, binding and policy", func() {
		_, policy := s.retriedOrders(plain, waits("10ms", "20ms"))
		whole := must(s.topology())
		for what, damage := range map[string]func() error{
			policy.Status.WaitQueues[1]:  func() error { return s.vhost.DeleteQueue(policy.Status.WaitQueues[1]) },
			"warren.retry.orders.router": func() error { return s.vhost.DeleteExchange("warren.retry.orders.router") },
			"warren.retry.orders.back.1": func() error { return s.vhost.Unbind("orders", "warren.retry.orders.back.1", "") },
			"had no policy":              func() error { return s.vhost.DeletePolicy(must(s.vhost.PolicyOf("orders")).Name) },
		} {
			Expect(damage()).To(Succeed())
			Eventually(eventNotes(policy, v1alpha1.ReasonDriftRepaired)).Should(ContainElement(ContainSubstring(what)))
			Eventually(s.topology).Should(matchTopology(whole))
		}
		Expect(s.vhost.Fill("orders", 1)).To(Succeed())
		s.rejectNext("orders", 3)
		Eventually(s.depth("orders.parked")).Should(Equal(1))
	})
}, bothTypes)

var _ = Describe("Changing a RetryPolicy", func() {
	var s *scenario
	BeforeEach(func() { s = newScenario() })

	It("does not detach a quorum queue while its dead letters are unconfirmed", func() {
		_, policy := s.retriedOrders(queueSpec{Type: v1alpha1.QueueTypeQuorum}, waits("10ms"))
		s.operator.Kill()
		Expect(s.vhost.DeleteExchange("warren.retry.orders.router")).To(Succeed())
		Expect(s.vhost.Fill("orders", 5)).To(Succeed())
		s.rejectNext("orders", 5)
		Expect(k8s.Delete(ctx, policy)).To(Succeed())
		Expect(s.operator.Start(ctx)).To(Succeed())

		// The broker tries them again only after three minutes.
		await(policy, say("unconfirmed dead letters"))
		Consistently(s.policyOf("orders"), 14*time.Second).Should(define("dead-letter-strategy", "at-least-once"))
		Expect(s.holds("orders")()).To(Equal(5))
		Expect(s.ladderParts()).To(ContainElement("warren.retry.orders.router"))
	})

	It("finishes the clean-up of a RetryPolicy that went before its waits were over", func() {
		Expect(s.operator.Stop()).To(Succeed())
		s.startOperator("--deletion-timeout=5s")
		_, policy := s.retriedOrders(queueSpec{}, waits("10s"))
		Expect(s.vhost.Fill("orders", 1)).To(Succeed())
		s.rejectOne("orders")
		remove(policy)
		Eventually(eventNotes(policy, v1alpha1.ReasonAbandoned)).Should(ContainElement(ContainSubstring("orders.retry.1-10s")))

		Eventually(s.ladderParts).Should(BeEmpty())
		Expect(s.vhost.Depth("orders")).To(Equal(1))
	})

	It("gives the parking queue its TTL, and deletes it only when asked", func() {
		_, policy := s.retriedOrders(queueSpec{}, retrySpec{
			MaxAttempts: new(int32(1)), Parking: v1alpha1.Parking{QueueName: "lot", MessageTTL: "14d", DeletionPolicy: v1alpha1.DeletionDelete},
		})
		Expect(s.vhost.PolicyOf("lot")).To(define("message-ttl", 14*86_400_000))
		remove(policy)
		Expect(s.vhost.HasQueue("lot")).To(BeFalse())
	})

	It("goes on retrying while suspended and when deleted so, and lets the queue's edits through", func() {
		orders, policy := s.retriedOrders(queueSpec{}, waits("10ms"))
		edit(policy, func() { policy.Spec.Suspend, policy.Spec.Intervals = true, []v1alpha1.Interval{"1h"} })
		await(policy, beSuspended())
		remove(policy)
		edit(orders, func() { orders.Spec.MessageTTL = "1h" })
		await(orders, beInSync(), haveSetting("messageTTL", "1h", v1alpha1.SourcePolicy))

		Expect(s.vhost.Fill("orders", 1)).To(Succeed())
		s.rejectNext("orders", 2)
		Eventually(s.depth("orders.parked")).Should(Equal(1))
	})

	It("keeps a DeleteIfEmpty queue while a retry waits for it", func() {
		orders, _ := s.retriedOrders(queueSpec{DeletionPolicy: v1alpha1.DeletionDeleteIfEmpty}, waits("1h"))
		Expect(s.vhost.Fill("orders", 1)).To(Succeed())
		s.rejectOne("orders")
		remove(orders)
		Eventually(eventNotes(orders, v1alpha1.ReasonRetained)).Should(ContainElement(ContainSubstring("a retry is waiting")))
		Expect(s.vhost.BindingsOf("orders")).To(ConsistOf(comeFrom("warren.retry.orders.back.1", "")))
	})

	It("stalls a second policy for the queue, which takes over when the first goes", func() {
		_, first := s.retriedOrders(queueSpec{}, waits("10ms"))
		second := s.createRetry("second", retrySpec{Target: v1alpha1.RetryTarget{QueueName: "orders"}, Intervals: []v1alpha1.Interval{"20ms"}})
		await(second, beStalled(v1alpha1.ReasonConflict), say("RetryPolicy "+s.namespace+"/orders"))

		remove(first)
		await(second, beInSync(), HaveField("Status.WaitQueues", ConsistOf("orders.retry.1-20ms")))
	})

	It("derives names that are neither too long nor someone else's", func() {
		Expect(s.vhost.DeclareQueue("orders.parked", nil)).To(Succeed())
		Expect(s.vhost.DeclareQueue("orders.retry.1-10ms", nil)).To(Succeed())
		long := strings.Repeat("é", 127)
		names := map[string]bool{"orders.parked": true, "orders.retry.1-10ms": true}
		for object, queue := range map[string]string{"orders": "orders", "long-a": long + "a", "long-b": long + "b"} {
			s.readyQueue(object, queueSpec{QueueName: v1alpha1.QueueName(queue)})
			policy := s.createRetry(object, waits("10ms"))
			await(policy, beInSync())
			names[policy.Status.ParkingQueue], names[policy.Status.WaitQueues[0]] = true, true

			Expect(s.vhost.Fill(queue, 1)).To(Succeed())
			s.rejectNext(queue, 2)
			Eventually(s.depth(policy.Status.ParkingQueue)).Should(Equal(1))
		}
		Expect(names).To(HaveLen(8))
		Expect(s.vhost.Queue("orders.parked")).To(And(HaveField("Policy", ""), HaveField("Messages", 0)))
	})

	It("writes nothing at rest", func() {
		s, proxy := newProxiedScenario()
		s.retriedOrders(queueSpec{Type: v1alpha1.QueueTypeQuorum, MessageTTL: "1h"}, retrySpec{})
		writes := func() []int {
			broker, api := proxy.Requests(), must(s.operator.APIRequests())
			return []int{broker["PUT"], broker["DELETE"], api["PUT"], api["PATCH"], api["POST"]}
		}
		time.Sleep(2 * pollInterval)
		Consistently(writes).Should(Equal(writes()))
	})
})
