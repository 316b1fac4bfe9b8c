package e2e_test

import (
	"slices"
	"strconv"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

// migrationTime is the patience for a whole migration, which waits for the broker's statistics several times.
const migrationTime = 4 * time.Minute

// publishSteadily publishes until the returned function is called, which gives the IDs that the broker confirmed.
func (s *scenario) publishSteadily(exchange, routingKey string) (stop func() []string) {
	done, confirmed := make(chan struct{}), make(chan []string, 1)
	go func() {
		defer GinkgoRecover()
		var ids []string
		defer func() { confirmed <- ids }()
		Expect(s.vhost.WithChannel(func(channel *amqp.Channel) error {
			Expect(channel.Confirm(false)).To(Succeed())
			for i := 0; ; i++ {
				select {
				case <-done:
					return nil
				case <-time.After(5 * time.Millisecond):
				}
				message := amqp.Publishing{MessageId: "live-" + strconv.Itoa(i), DeliveryMode: amqp.Persistent}
				if must(channel.PublishWithDeferredConfirm(exchange, routingKey, false, false, message)).Wait() {
					ids = append(ids, message.MessageId)
				}
			}
		})).To(Succeed())
	}()
	stop = sync.OnceValue(func() []string { close(done); return <-confirmed })
	DeferCleanup(func() { stop() })
	return stop
}

var migrationPhases = []v1alpha1.MigrationPhase{
	v1alpha1.MigrationProving, v1alpha1.MigrationDiverting, v1alpha1.MigrationDraining, v1alpha1.MigrationRefilling, v1alpha1.MigrationFinishing,
}

// haveReached also matches a later phase, since one can pass between two looks.
func haveReached(phase v1alpha1.MigrationPhase) OmegaMatcher {
	later := migrationPhases[slices.Index(migrationPhases, phase):]
	return HaveField("Status.Migration", And(Not(BeNil()), HaveField("Phase", BeElementOf(later))))
}

var _ = Describe("updateStrategy: Migrate", func() {
	var s *scenario
	var orders *v1alpha1.ExpiringQueue
	BeforeEach(func() { s = newScenario() })

	start := func(queueType v1alpha1.QueueType, backlog int) {
		orders = s.readyQueue("orders", queueSpec{
			Type: queueType, MessageTTL: "1h", UpdateStrategy: v1alpha1.UpdateMigrate, Bindings: topicBindings("events", "order.*"),
		})
		Expect(s.vhost.Publish("events", "order.created", stack.Messages(backlog)...)).To(Succeed())
	}
	lengthenTTL := func() { edit(orders, func() { orders.Spec.MessageTTL = "2h" }) }
	awaitPhase := func(phase v1alpha1.MigrationPhase) {
		GinkgoHelper()
		Eventually(latest(orders), migrationTime, 20*time.Millisecond).Should(haveReached(phase))
	}
	awaitEnd := func() {
		GinkgoHelper()
		Eventually(latest(orders), migrationTime).Should(And(beInSync(), HaveField("Status.Migration", BeNil())))
		Expect(s.vhost.Queues()).NotTo(ContainElement(HaveField("Name", ContainSubstring(".migrate."))))
		Expect(s.vhost.Exchanges()).NotTo(ContainElement(HaveField("Name", HavePrefix("warren.migrate."))))
	}
	// expectAll drains the queue, and finds in it the backlog and each confirmed message.
	expectAll := func(backlog int, confirmed []string) {
		GinkgoHelper()
		found := distinctIDs(must(s.vhost.Drain("orders")))
		var lost []string
		for _, message := range stack.Messages(backlog) {
			confirmed = append(confirmed, message.MessageId)
		}
		for _, id := range confirmed {
			if !found[id] {
				lost = append(lost, id)
			}
		}
		Expect(lost).To(BeEmpty())
	}
	expectInOrder := func(backlog int) []amqp.Delivery {
		GinkgoHelper()
		drained := must(s.vhost.Drain("orders"))
		count := len(drained) // A failed HaveLen would print every message.
		Expect(count).To(Equal(backlog))
		for i, delivery := range drained {
			Expect(delivery.MessageId).To(Equal(strconv.Itoa(i)))
		}
		return drained
	}

	It("turns a classic queue of 100,000 into a quorum queue under a live publisher, with others' bindings and its retries", func() {
		const backlog = 100_000
		start(v1alpha1.QueueTypeClassic, backlog)
		Expect(s.vhost.Bind("orders", "amq.direct", "theirs")).To(Succeed())
		retry := s.createRetry("orders", waits("10ms"))
		await(retry, beInSync())
		bindings := must(s.vhost.BindingsOf("orders"))

		stop := s.publishSteadily("events", "order.created")
		edit(orders, func() { orders.Spec.Type = v1alpha1.QueueTypeQuorum })
		awaitEnd()
		expectAll(backlog, stop())
		Expect(s.vhost.Queue("orders")).To(HaveField("Type", "quorum"))
		Expect(s.vhost.BindingsOf("orders")).To(ConsistOf(bindings))

		await(retry, beInSync(), HaveField("Status.Guarantee", v1alpha1.AtLeastOnce))
		Expect(s.vhost.Fill("orders", 1)).To(Succeed())
		s.rejectNext("orders", 2)
		Eventually(s.depth("orders.parked")).Should(Equal(1))
	})

	DescribeTable("keeps the order, doubles nothing, and keeps limits and expiry off its buffers", func(queueType v1alpha1.QueueType) {
		const backlog = 5000
		Expect(s.vhost.PutPolicy(stack.Policy{Name: "all", Pattern: `^orders\.`, Definition: stack.Table{"message-ttl": 1, "max-length": 1}})).To(Succeed())
		start(queueType, backlog-1)
		Expect(s.vhost.Publish("events", "order.last", amqp.Publishing{MessageId: strconv.Itoa(backlog - 1), Expiration: "3000000"})).To(Succeed())
		lengthenTTL()
		awaitEnd()

		Expect(s.arguments("orders")).To(Equal(stack.Table{"x-message-ttl": 7_200_000}))
		drained := expectInOrder(backlog)
		Expect(drained[0].RoutingKey).To(Equal("order.created"))
		Expect(drained[backlog-1]).To(And(HaveField("RoutingKey", "order.last"), HaveField("Expiration", "3000000")))
	}, bothTypes)

	It("waits for a direct publisher, keeps consumers fed meanwhile, and is undone by reverting the edit", func() {
		start(v1alpha1.QueueTypeClassic, 100)
		stop := s.publishSteadily("", "orders")
		lengthenTTL()
		awaitPhase(v1alpha1.MigrationDiverting)
		Eventually(s.bindingsOf("orders")).Should(BeEmpty())
		Expect(s.vhost.Publish("events", "order.created", amqp.Publishing{MessageId: "diverted", Expiration: "100"})).To(Succeed())
		await(orders, beWaiting(v1alpha1.ReasonQueueInUse), say("publishes straight to it"))
		Eventually(s.depth("orders.migrate.backlog")).Should(BeZero())

		edit(orders, func() { orders.Spec.MessageTTL = "1h" })
		awaitEnd()
		Expect(s.arguments("orders")).To(Equal(stack.Table{"x-message-ttl": 3_600_000}))
		Expect(s.vhost.BindingsOf("orders")).To(ConsistOf(comeFrom("events", "order.*")))
		expectAll(100, append(stop(), "diverted"))
	})

	It("waits for a consumer that holds a message, and goes on when it lets go", func() {
		start(v1alpha1.QueueTypeQuorum, 100)
		consumer := s.consume("orders", 1)
		lengthenTTL()
		await(orders, beWaiting(v1alpha1.ReasonQueueInUse), say("a consumer holds"))
		Expect(s.arguments("orders")).To(HaveKeyWithValue("x-message-ttl", 3_600_000))

		consumer.Close()
		awaitEnd()
		expectAll(100, nil)
	})

	It("touches nothing when the broker refuses the new declaration or the backlog would not fit", func() {
		start(v1alpha1.QueueTypeClassic, 100)
		before := must(s.topology())
		edit(orders, func() { orders.Spec.Arguments = rawArguments(stack.Table{"x-queue-version": 99}) })
		await(orders, beWaiting(v1alpha1.ReasonBrokerRefused), say("x-queue-version"))
		Expect(s.topology()).To(matchTopology(before))

		edit(orders, func() {
			orders.Spec.Arguments, orders.Spec.MessageTTL, orders.Spec.MaxLength = nil, "2h", new(int64(99))
		})
		await(orders, beStalled(v1alpha1.ReasonBacklogTooLarge))
		Eventually(s.topology).Should(matchTopology(before))
		expectInOrder(100)
	})

	It("resumes after being killed in each phase, and follows a spec that changes midway", func() {
		const backlog = 20_000
		start(v1alpha1.QueueTypeClassic, backlog)
		stop := s.publishSteadily("events", "order.created")
		// A fresh operator has no statistics yet, which makes it stay in Proving for a moment.
		Expect(s.operator.Stop()).To(Succeed())
		lengthenTTL()
		Expect(s.operator.Start(ctx)).To(Succeed())
		for _, phase := range migrationPhases {
			awaitPhase(phase)
			switch phase {
			case v1alpha1.MigrationDraining:
				Eventually(s.depth("orders.migrate.backlog"), patience, 20*time.Millisecond).ShouldNot(BeZero())
				edit(orders, func() { orders.Spec.MaxPriority = new(int32(5)) })
			case v1alpha1.MigrationRefilling:
				Eventually(s.depth("orders"), patience, 20*time.Millisecond).ShouldNot(BeZero())
			}
			s.operator.Kill()
			Expect(s.operator.Start(ctx)).To(Succeed())
		}
		awaitEnd()
		Expect(s.arguments("orders")).To(Equal(stack.Table{"x-message-ttl": 7_200_000, "x-max-priority": 5}))
		expectAll(backlog, stop())
	})

	It("gives the queue its messages and bindings back, in order, when the object is deleted midway", func() {
		const backlog = 20_000
		start(v1alpha1.QueueTypeClassic, backlog)
		lengthenTTL()
		awaitPhase(v1alpha1.MigrationDraining)
		Eventually(s.depth("orders.migrate.backlog"), patience, 20*time.Millisecond).ShouldNot(BeZero())
		Expect(k8s.Delete(ctx, orders)).To(Succeed())
		Eventually(s.vhost.Queues, migrationTime).Should(HaveLen(1))
		awaitGone(orders)

		Expect(s.vhost.BindingsOf("orders")).To(ConsistOf(comeFrom("events", "order.*")))
		expectInOrder(backlog)
	})

	It("has jobs wait until every message is back in the queue", func() {
		start(v1alpha1.QueueTypeClassic, 100)
		s.declareFilled("extra", v1alpha1.QueueTypeClassic, 1)
		lengthenTTL()
		awaitPhase(v1alpha1.MigrationDraining)
		Eventually(s.depth("orders.migrate.backlog")).Should(Equal(100))

		purge := create(s.newPurge("tens", jobSpec{Match: where("int(body) % 10 == 9")}))
		replay := create(s.newReplay("extra", replaySpec{
			JobSpec: jobSpec{Target: v1alpha1.JobTarget{QueueName: "extra"}, Match: everything}, To: toQueue("orders"),
		}))
		await(purge, beWaiting(v1alpha1.ReasonQueueBusy), say(`is replacing queue "orders"`))
		await(replay, beWaiting(v1alpha1.ReasonQueueBusy), say(`is replacing queue "orders"`))
		awaitEnd()
		Expect(finish(purge)).To(havePurged(10))
		Expect(finish(replay)).To(haveReplayed(1))
		Expect(s.vhost.Depth("orders")).To(Equal(91))
	})

	It("frees a queue of the dead-letter argument that stalls its RetryPolicy", func() {
		orders = s.readyQueue("orders", queueSpec{UpdateStrategy: v1alpha1.UpdateMigrate, DeadLetter: deadLetterTo("dlx", "failed", "failed")})
		Expect(s.vhost.Fill("orders", 1)).To(Succeed())
		retry := s.createRetry("orders", waits("10ms"))
		awaitPhase(v1alpha1.MigrationFinishing)
		await(retry, beInSync())
		s.rejectNext("orders", 2)
		Eventually(s.depth("failed")).Should(Equal(1))
	})
})
