package e2e_test

import (
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/sweep"
	"github.com/warren-operator/warren/test/stack"
)

var _ = DescribeTableSubtree("A MessageReplayJob", func(queueType v1alpha1.QueueType) {
	var s *scenario
	BeforeEach(func() { s = newScenario() })
	parked := v1alpha1.JobTarget{ParkingQueueOf: "orders"}

	It("sends 10 of 1,000 parked messages to their origin at a set rate, where they can park again", func() {
		s.retriedOrders(queueSpec{Type: queueType, Bindings: topicBindings("events", "order.*")}, waits("10ms"))
		messages := stack.Messages(1000)
		for i := range messages {
			messages[i].Headers = headersOfEveryType()
		}
		Expect(s.vhost.Publish("events", "order.created", messages...)).To(Succeed())
		// The consumer stays until all are parked: a quorum queue's channel can forget its last rejections when it closes.
		consumer := s.consume("orders", 100)
		for range 2000 {
			Expect(must(consumer.Next()).Reject(false)).To(Succeed())
		}
		Eventually(s.depth("orders.parked")).Should(Equal(1000))
		consumer.Close()
		s.declareFilled("audit", queueType, 0)
		Expect(s.vhost.Bind("audit", "events", "#")).To(Succeed())

		began := time.Now()
		Expect(s.replay("ten", replaySpec{JobSpec: jobSpec{Target: parked, Match: everyNth(100)}, RatePerSecond: new(int32(5))})).To(
			And(haveReplayed(10), count("Scanned", 1000)))
		Expect(time.Since(began)).To(BeNumerically(">=", 9*time.Second/5))
		Expect(s.vhost.Depth("orders.parked")).To(Equal(990))
		Expect(s.vhost.Depth("audit")).To(BeZero())

		var fresh []string
		for _, attempt := range s.rejectNext("orders", 20) {
			Expect(attempt.RoutingKey).To(Equal("order.created"))
			if attempt.Headers["x-death"] == nil {
				Expect(published(attempt.Delivery).Headers).To(Equal(headersOfEveryType()))
				fresh = append(fresh, attempt.MessageId)
			}
		}
		Expect(fresh).To(ConsistOf(idsBelow(1000, noMultipleOf(100))))
		Eventually(s.depth("orders.parked")).Should(Equal(1000))
	})

	It("finds the work queue of a retry that was parked on its way back", func() {
		s.declareFilled("orders", queueType, 1)
		policy := s.createRetry("orders", retrySpec{Target: v1alpha1.RetryTarget{QueueName: "orders"}, Intervals: []v1alpha1.Interval{"2s"}})
		await(policy, beInSync())
		s.rejectOne("orders")
		Eventually(s.depth(policy.Status.WaitQueues[0])).Should(Equal(1))
		Expect(s.vhost.DeleteQueue("orders")).To(Succeed())
		Eventually(s.depth("orders.parked")).Should(Equal(1))

		// By name, so that the RetryPolicy tells the job nothing.
		spec := replaySpec{JobSpec: jobSpec{Target: v1alpha1.JobTarget{QueueName: "orders.parked"}, Match: everything}}
		Expect(s.replay("early", spec)).To(And(haveFailed(v1alpha1.ReasonDestinationNotFound), say(`queue "orders" does not exist`)))
		s.declareFilled("orders", queueType, 0)
		Expect(s.replay("late", spec)).To(haveReplayed(1))
		Expect(s.drainIDs("orders")).To(Equal(idsBelow(1)))
	})

	It("moves and copies between queues, and sends to an exchange", func() {
		s.declareFilled("orders", queueType, 5000)
		for _, queue := range []string{"copies", "moved", "bound"} {
			s.declareFilled(queue, queueType, 0)
		}
		Expect(s.vhost.Bind("bound", "amq.direct", "again")).To(Succeed())

		Expect(s.replay("copy", replaySpec{JobSpec: jobSpec{Match: everyNth(2)}, To: toQueue("copies"), Copy: true})).To(haveReplayed(2500))
		Expect(s.replay("route", replaySpec{
			JobSpec: jobSpec{Match: withIDs("7")}, To: &v1alpha1.ReplayDestination{Exchange: "amq.direct", RoutingKey: new(v1alpha1.RoutingKey("again"))},
		})).To(haveReplayed(1))
		Expect(s.replay("move", replaySpec{JobSpec: jobSpec{Match: everything}, To: toQueue("moved")})).To(haveReplayed(4999))

		Expect(s.drainIDs("copies")).To(Equal(idsBelow(5000, noMultipleOf(2))))
		Expect(s.drainIDs("bound")).To(Equal([]string{"7"}))
		Expect(s.drainIDs("moved")).To(Equal(idsBelow(5000, among(7))))
		Expect(s.vhost.Depth("orders")).To(BeZero())
	})

	It("lets no CC header route a copy, and gets another user's message through", func() {
		for _, queue := range []string{"orders", "next", "last", "bystander"} {
			s.declareFilled(queue, queueType, 0)
		}
		Expect(s.vhost.Bind("orders", "amq.fanout", "")).To(Succeed())
		Expect(s.vhost.Bind("last", "amq.direct", "last")).To(Succeed())
		Expect(s.vhost.Bind("bystander", "amq.direct", "bystander")).To(Succeed())
		cc := []any{"bystander"}
		Expect(s.vhost.Publish("amq.fanout", "last", amqp.Publishing{UserId: rabbitMQ.Admin.Name, Headers: amqp.Table{"CC": cc}})).To(Succeed())

		Expect(s.replay("to-queue", replaySpec{JobSpec: jobSpec{Match: everything}, To: toQueue("next"), Copy: true})).To(haveReplayed(1))
		Expect(s.replay("to-exchange", replaySpec{JobSpec: jobSpec{Match: everything}, To: &v1alpha1.ReplayDestination{Exchange: "amq.direct"}})).To(haveReplayed(1))
		Expect(s.vhost.Drain("next")).To(HaveExactElements(HaveField("Headers", HaveKeyWithValue("CC", cc))))
		Expect(s.vhost.Drain("last")).To(HaveExactElements(HaveField("Headers",
			And(HaveKeyWithValue(sweep.HeaderCC, cc), HaveKeyWithValue(sweep.HeaderUserID, rabbitMQ.Admin.Name)))))
		Expect(s.vhost.Depth("bystander")).To(BeZero())
	})

	It("keeps each message whose destination is missing, full or refuses it", func() {
		s.declareFilled("orders", queueType, 100)
		send := func(name string, to *v1alpha1.ReplayDestination) *v1alpha1.MessageReplayJob {
			return s.replay(name, replaySpec{JobSpec: jobSpec{Match: everything}, To: to})
		}
		for name, to := range map[string]*v1alpha1.ReplayDestination{
			"no-origin": nil, "no-queue": toQueue("absent"), "no-exchange": {Exchange: "absent"}, "no-binding": {Exchange: "amq.direct"},
		} {
			Expect(send(name, to)).To(And(haveFailed(v1alpha1.ReasonDestinationNotFound), count("Replayed", 0)), name)
		}
		Expect(s.vhost.WithChannel(func(channel *amqp.Channel) error {
			return channel.ExchangeDeclare("internal", "fanout", true, false, true, false, nil)
		})).To(Succeed())
		Expect(send("forbidden", &v1alpha1.ReplayDestination{Exchange: "internal"})).To(
			And(haveFailed(v1alpha1.ReasonDestinationRefused), say("internal exchange"), count("Replayed", 0)))

		// This queue would confirm every message, and drop its oldest for each.
		s.declareFilled("dropping", queueType, 0)
		Expect(s.vhost.PutPolicy(stack.Policy{Name: "short", Pattern: "^dropping$", Definition: stack.Table{"max-length": 10}})).To(Succeed())
		Expect(s.vhost.Publish("", "dropping", amqp.Publishing{MessageId: "first"})).To(Succeed())
		Expect(send("full", toQueue("dropping"))).To(And(haveFailed(v1alpha1.ReasonDestinationRefused), say("is full"), count("Replayed", 9)))
		Expect(s.drainIDs("dropping")).To(Equal(append([]string{"first"}, idsBelow(9)...)))

		s.declareFilled("refusing", v1alpha1.QueueTypeClassic, 0, stack.Table{"x-max-length": 20, "x-overflow": "reject-publish"})
		Expect(s.vhost.Bind("refusing", "amq.fanout", "")).To(Succeed())
		Expect(send("nacked", &v1alpha1.ReplayDestination{Exchange: "amq.fanout"})).To(And(haveFailed(v1alpha1.ReasonDestinationRefused), count("Replayed", 20)))
		Expect(slices.Concat(s.drainIDs("refusing"), s.drainIDs("orders"))).To(Equal(idsBelow(100)[9:]))
	})

	It("keeps the rest when the destination is deleted midway", func() {
		s.declareFilled("orders", queueType, 1000)
		s.declareFilled("doomed", queueType, 0)
		job := create(s.newReplay("move", replaySpec{JobSpec: jobSpec{Match: everything}, To: toQueue("doomed"), RatePerSecond: new(int32(10))}))
		Eventually(s.depth("doomed")).ShouldNot(BeZero())
		Expect(s.vhost.DeleteQueue("doomed")).To(Succeed())
		Expect(finish(job)).To(Or(haveFailed(v1alpha1.ReasonDestinationNotFound), haveFailed(v1alpha1.ReasonDestinationRefused)))
		Expect(s.vhost.Depth("orders")).To(Equal(1000 - int(job.Status.Replayed)))
	})
}, bothTypes)
