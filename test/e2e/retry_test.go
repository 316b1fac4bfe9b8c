package e2e_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

var _ = DescribeTableSubtree("A RetryPolicy", func(queueType v1alpha1.QueueType) {
	var s *scenario
	plain := queueSpec{Type: queueType}
	BeforeEach(func() { s = newScenario() })

	It("delivers a failing message on schedule ten times with the operator stopped, and then parks it", func() {
		_, policy := s.retriedOrders(plain, retrySpec{
			MaxAttempts: new(int32(10)), InitialInterval: "5s", Multiplier: new(3.0), MaxInterval: "5m",
		})
		Expect(policy.Status.Schedule).To(HaveExactElements("5s", "15s", "45s", "2m15s", "5m", "5m", "5m", "5m", "5m"))
		guarantees := map[v1alpha1.QueueType]v1alpha1.Guarantee{"classic": v1alpha1.AtMostOnce, "quorum": v1alpha1.AtLeastOnce}
		Expect(policy.Status.Guarantee).To(Equal(guarantees[queueType]))
		// A classic queue does not have its dead letters on disk when the broker is killed.
		for _, name := range append(policy.Status.WaitQueues, policy.Status.ParkingQueue) {
			Expect(s.vhost.Queue(name)).To(HaveField("Type", "quorum"))
		}

		edit(policy, func() { policy.Spec.InitialInterval, policy.Spec.MaxInterval = "10ms", "600ms" })
		await(policy, beInSync())
		s.operator.Kill()
		Expect(s.vhost.Fill("orders", 1)).To(Succeed())
		attempts := s.rejectNext("orders", 10)

		for i, milliseconds := range []int{10, 30, 90, 270, 600, 600, 600, 600, 600} {
			// The broker counts in whole milliseconds.
			Expect(attempts[i+1].waited).To(BeNumerically(">=", time.Duration(milliseconds-1)*time.Millisecond))
			Expect(attempts[i+1].Headers["x-last-death-queue"]).To(Equal(policy.Status.WaitQueues[i]))
		}
		Eventually(s.depth("orders.parked")).Should(Equal(1))
		Consistently(s.depth("orders"), time.Second).Should(BeZero())
	})

	It("drops, keeps retrying or parks at once, as asked", func() {
		_, policy := s.retriedOrders(plain, retrySpec{Intervals: []v1alpha1.Interval{"10ms", "20ms"}, OnExhausted: v1alpha1.FateDrop})
		// More than a quorum queue has in flight, so that unroutable dead letters would block the rest.
		Expect(s.vhost.Fill("orders", 100)).To(Succeed())
		s.rejectNext("orders", 300)
		Consistently(s.depth("orders"), time.Second).Should(BeZero())
		Expect(s.vhost.Depth("orders.parked")).To(BeZero())

		edit(policy, func() { policy.Spec.OnExhausted = v1alpha1.FateKeepRetrying })
		await(policy, beInSync())
		Expect(s.vhost.Fill("orders", 1)).To(Succeed())
		Expect(s.rejectNext("orders", 30)[29].Headers["x-last-death-queue"]).To(Equal(policy.Status.WaitQueues[1]))
		Eventually(s.depth("orders")).Should(Equal(1))
		Expect(s.vhost.Drain("orders")).To(HaveLen(1))

		edit(policy, func() { policy.Spec = retrySpec{Target: policy.Spec.Target, MaxAttempts: new(int32(1))} })
		await(policy, beInSync(), HaveField("Status.Schedule", BeEmpty()))
		Expect(s.vhost.Fill("orders", 1)).To(Succeed())
		s.rejectOne("orders")
		Eventually(s.depth("orders.parked")).Should(Equal(1))
	})

	It("keeps the routing key, body and properties, and sends a sibling one copy", func() {
		bound := queueSpec{Type: queueType, Bindings: topicBindings("events", "order.*")}
		s.readyQueue("audit", bound)
		s.retriedOrders(bound, waits("10ms", "10ms"))
		sent := amqp.Publishing{
			Body: []byte{0, 255, 10}, MessageId: "m", CorrelationId: "c", ReplyTo: "r", ContentType: "application/x-test", Type: "t", AppId: "a",
			Priority: 3, DeliveryMode: amqp.Persistent, Timestamp: time.Unix(1_700_000_000, 0), Headers: amqp.Table{"tenant": int64(7)},
		}
		Expect(s.vhost.Publish("events", "order.created", sent)).To(Succeed())

		last := s.rejectNext("orders", 3)[2]
		Expect(last.RoutingKey).To(Equal("order.created"))
		Expect(amqp.Publishing{
			Body: last.Body, MessageId: last.MessageId, CorrelationId: last.CorrelationId, ReplyTo: last.ReplyTo, ContentType: last.ContentType,
			Type: last.Type, AppId: last.AppId, Priority: last.Priority, DeliveryMode: last.DeliveryMode, Timestamp: last.Timestamp,
			Headers: amqp.Table{"tenant": last.Headers["tenant"]},
		}).To(Equal(sent))
		Eventually(s.depth("orders.parked")).Should(Equal(1))
		Expect(s.vhost.Depth("audit")).To(Equal(1))
	})

	It("lets a first retry and healthy messages pass a fifth retry", func() {
		_, policy := s.retriedOrders(plain, waits("10ms", "10ms", "10ms", "10ms", "1h"))
		Expect(s.vhost.Publish("", "orders", amqp.Publishing{MessageId: "old"})).To(Succeed())
		s.rejectNext("orders", 5)
		Eventually(s.depth(policy.Status.WaitQueues[4])).Should(Equal(1))

		Expect(s.vhost.Publish("", "orders", amqp.Publishing{MessageId: "new"})).To(Succeed())
		s.rejectOne("orders")
		Expect(s.vhost.Publish("", "orders", amqp.Publishing{MessageId: "healthy"})).To(Succeed())
		Eventually(s.depth("orders")).Should(Equal(2))
		Expect(distinctIDs(must(s.vhost.Drain("orders")))).To(Equal(map[string]bool{"new": true, "healthy": true}))
	})

	It("waits for an application's queue, and keeps its policy and dead-letter target working", func() {
		Expect(s.vhost.DeclareExchange("dlx", "direct")).To(Succeed())
		Expect(s.vhost.DeclareQueue("failed", nil)).To(Succeed())
		Expect(s.vhost.Bind("failed", "dlx", "dead")).To(Succeed())
		Expect(s.vhost.PutPolicy(stack.Policy{Name: "theirs", Pattern: "^orders$", Definition: stack.Table{
			"dead-letter-exchange": "dlx", "dead-letter-routing-key": "dead", "message-ttl": 3_600_000,
		}})).To(Succeed())
		policy := s.createRetry("orders", retrySpec{Target: v1alpha1.RetryTarget{QueueName: "orders"}, Intervals: []v1alpha1.Interval{"10ms"}})
		await(policy, beWaiting(v1alpha1.ReasonTargetNotFound))

		Expect(s.vhost.DeclareQueue("orders", ofType(queueType))).To(Succeed())
		await(policy, beInSync())
		Expect(s.vhost.PolicyOf("orders")).To(define("message-ttl", 3_600_000))
		Expect(s.vhost.Fill("orders", 1)).To(Succeed())
		Expect(s.rejectNext("orders", 2)[1].RoutingKey).To(Equal("orders"))
		Expect(s.vhost.Publish("", "orders", amqp.Publishing{Expiration: "10"})).To(Succeed())
		Eventually(s.depth("failed")).Should(Equal(2))
		Expect(s.vhost.Depth("orders.parked")).To(Equal(1))

		remove(policy)
		Expect(s.vhost.PolicyOf("orders")).To(HaveField("Name", "theirs"))
		Expect(s.vhost.Depth("orders.parked")).To(Equal(1))
	})

	It("joins an ExpiringQueue that came first, whose edits go on working", func() {
		orders := s.readyQueue("orders", queueSpec{
			Type: queueType, ApplyAs: v1alpha1.ApplyAsPolicy, MessageTTL: "1h", DeadLetter: &v1alpha1.DeadLetter{QueueName: "failed"},
		})
		policy := s.createRetry("orders", waits("10ms"))
		await(policy, beInSync())
		edit(orders, func() { orders.Spec.MessageTTL = "2h" })
		await(orders, beInSync(), haveSetting("messageTTL", "2h", v1alpha1.SourcePolicy))

		Expect(s.vhost.Fill("orders", 1)).To(Succeed())
		s.rejectNext("orders", 2)
		Eventually(s.depth("failed")).Should(Equal(1))

		By("keeping the queue's settings when both objects go")
		remove(orders, policy)
		Expect(s.vhost.PolicyOf("orders")).To(And(define("message-ttl", 7_200_000), define("dead-letter-exchange", "orders.dlx")))
	})

	It("drops or parks expired and over-length messages, and never retries them", func() {
		_, policy := s.retriedOrders(queueSpec{Type: queueType, MaxLength: new(int64(2))}, waits("10ms"))
		Expect(policy.Status.Guarantee).To(Equal(v1alpha1.AtMostOnce), "at-least-once would make the full queue refuse publishers")
		shed := func() {
			Expect(s.vhost.Publish("", "orders", amqp.Publishing{Expiration: "10"})).To(Succeed())
			Eventually(s.depth("orders")).Should(BeZero())
			Expect(s.vhost.Fill("orders", 5)).To(Succeed())
			Consistently(s.depth("orders"), time.Second).Should(Equal(2))
			Expect(distinctIDs(must(s.vhost.Drain("orders")))).To(Equal(map[string]bool{"3": true, "4": true}))
		}
		shed()
		Expect(s.vhost.Depth("orders.parked")).To(BeZero())

		edit(policy, func() { policy.Spec.OnExpired = v1alpha1.FatePark })
		await(policy, beInSync())
		shed()
		Expect(s.vhost.Depth("orders.parked")).To(Equal(4))
	})

	It("holds a retry that comes back to a full queue", func() {
		_, policy := s.retriedOrders(queueSpec{Type: queueType, MaxLength: new(int64(1)), Overflow: v1alpha1.OverflowRejectPublish}, waits("3s"))
		Expect(s.vhost.Publish("", "orders", amqp.Publishing{MessageId: "retried"})).To(Succeed())
		s.rejectOne("orders")
		Eventually(func() error { return s.vhost.Fill("orders", 1) }).Should(MatchError(stack.ErrNacked))

		wait := policy.Status.WaitQueues[0]
		Eventually(s.depth(wait)).Should(BeZero())
		// A quorum queue may take one message past its limit. Counts lag by up to five seconds.
		time.Sleep(6 * time.Second)
		if !distinctIDs(must(s.vhost.Drain("orders")))["retried"] {
			Expect(s.holds(wait)()).To(Equal(1))
		}
	})

	It("parks a retry that comes back to a missing queue", func() {
		s.retriedOrders(plain, waits("3s"))
		s.operator.Kill()
		Expect(s.vhost.Fill("orders", 1)).To(Succeed())
		s.rejectOne("orders")
		Eventually(s.depth("orders.retry.1-3s")).Should(Equal(1))
		Expect(s.vhost.DeleteQueue("orders")).To(Succeed())
		Eventually(s.depth("orders.parked")).Should(Equal(1))
	})

	It("keeps a catch-all policy's limits and the broker's delivery limit off its queues", func() {
		Expect(s.vhost.PutPolicy(stack.Policy{Name: "all", Pattern: `^orders\.`, Priority: 5000, Definition: stack.Table{
			"message-ttl": 1, "expires": 1000, "max-length": 1, "dead-letter-routing-key": "elsewhere",
		}})).To(Succeed())
		s.retriedOrders(plain, waits("500ms"))
		Expect(s.vhost.Fill("orders", 3)).To(Succeed())
		Expect(s.rejectNext("orders", 6)).To(HaveEach(HaveField("RoutingKey", "orders")))
		Eventually(s.depth("orders.parked")).Should(Equal(3))

		for range 25 {
			Expect(s.vhost.WithChannel(func(channel *amqp.Channel) error {
				for range 3 {
					takeOne(channel, "orders.parked")
				}
				return nil
			})).To(Succeed())
			Eventually(s.depth("orders.parked")).WithPolling(10 * time.Millisecond).Should(Equal(3))
		}
		Consistently(s.depth("orders.parked"), 2*time.Second).Should(Equal(3))
	})
}, bothTypes)

var _ = Describe("A RetryPolicy", func() {
	var s *scenario
	BeforeEach(func() { s = newScenario() })

	It("parks a message that is over a quorum queue's delivery limit", func() {
		s.retriedOrders(queueSpec{Type: v1alpha1.QueueTypeQuorum, DeliveryLimit: new(int32(1))}, waits("10ms"))
		Expect(s.vhost.Fill("orders", 1)).To(Succeed())
		consumer := s.consume("orders", 1)
		for range 2 {
			Expect(must(consumer.Next()).Reject(true)).To(Succeed())
		}
		Eventually(s.depth("orders.parked")).Should(Equal(1))
		Expect(s.vhost.Drain("orders.parked")).To(ConsistOf(HaveField("Headers", HaveKeyWithValue("x-last-death-reason", "delivery_limit"))))
	})

	It("parks a retry that a full reject-publish-dlx queue turns away", func() {
		s.retriedOrders(queueSpec{MaxLength: new(int64(1)), Overflow: v1alpha1.OverflowRejectPublishDLX}, waits("3s"))
		Expect(s.vhost.Publish("", "orders", amqp.Publishing{MessageId: "retried"})).To(Succeed())
		s.rejectOne("orders")
		Expect(s.vhost.Fill("orders", 1)).To(Succeed())
		Eventually(s.depth("orders.parked")).Should(Equal(1))
		Expect(s.vhost.Drain("orders.parked")).To(ConsistOf(HaveField("MessageId", "retried")))
	})

	It("stalls on a dead-letter argument, until the ExpiringQueue declares the queue anew", func() {
		s.readyQueue("orders", queueSpec{DeadLetter: deadLetterTo("dlx", "failed", "failed")})
		policy := s.createRetry("orders", waits("10ms"))
		await(policy, beStalled(v1alpha1.ReasonReplacementRequired), say("x-dead-letter-exchange"))

		Expect(s.vhost.DeleteQueue("orders")).To(Succeed())
		await(policy, beInSync())
		Expect(s.vhost.Fill("orders", 1)).To(Succeed())
		s.rejectNext("orders", 2)
		Eventually(s.depth("failed")).Should(Equal(1))
	})

	It("stalls on an operator policy that would destroy its messages", func() {
		Expect(s.vhost.PutOperatorPolicy(stack.Policy{Name: "tidy", Pattern: "parked$", Definition: stack.Table{"expires": 60_000}})).To(Succeed())
		s.readyQueue("orders", queueSpec{})
		policy := s.createRetry("orders", retrySpec{})
		await(policy, beStalled(v1alpha1.ReasonOverridden), say(`"tidy"`))
		Expect(s.ladderParts()).To(BeEmpty())

		Expect(s.vhost.DeleteOperatorPolicy("tidy")).To(Succeed())
		await(policy, beInSync(), HaveField("Status.Schedule", HaveExactElements("1s", "2s")))
	})
})
