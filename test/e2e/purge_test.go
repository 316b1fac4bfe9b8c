package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

var _ = DescribeTableSubtree("A MessagePurgeJob", func(queueType v1alpha1.QueueType) {
	var s *scenario
	BeforeEach(func() { s = newScenario() })

	It("waits for its target, deletes one message by its ID, and says when none has it", func() {
		s.declareFilled("orders", queueType, 100)
		target := v1alpha1.JobTarget{ExpiringQueue: "shop-orders"}
		job := create(s.newPurge("one", jobSpec{Target: target, Match: withIDs("42")}))
		await(job, beWaiting(v1alpha1.ReasonTargetNotFound))
		s.createQueue("shop-orders", queueSpec{QueueName: "orders"})

		Expect(finish(job)).To(And(havePurged(1), count("Scanned", 100), count("Matched", 1), say("removed 1 of 100")))
		Expect(job.Status).To(And(HaveField("SampleIDs", Equal([]string{"42"})), HaveField("QueueName", "orders"),
			HaveField("StartTime", Not(BeNil())), HaveField("CompletionTime", Not(BeNil()))))
		Eventually(eventNotes(job, v1alpha1.ReasonPurged)).ShouldNot(BeEmpty())
		Expect(s.purge("absent", jobSpec{Target: target, Match: withIDs("4242")})).To(
			And(beComplete(v1alpha1.ReasonNothingMatched), count("Scanned", 99), count("Removed", 0)))
		Expect(s.drainIDs("orders")).To(Equal(idsBelow(100, among(42))))
	})

	It("applies every matcher, alone and together", func() {
		s.declareFilled("orders", queueType, 0)
		Expect(s.vhost.Bind("orders", "amq.topic", "#")).To(Succeed())
		old := time.Now().Add(-2 * time.Hour)
		// Each message but the first lacks one of the five marks.
		for _, lacks := range []string{"nothing", "id", "header", "key", "age", "body"} {
			key, message := "order.created", amqp.Publishing{
				MessageId: "wanted", CorrelationId: lacks, Headers: amqp.Table{"tenant": int16(7)}, Timestamp: old,
				Body: []byte(`{"order_id": 9007199254740993}`),
			}
			switch lacks {
			case "id":
				message.MessageId = ""
			case "header":
				message.Headers["tenant"] = int16(70)
			case "key":
				key = "order.created.eu"
			case "age":
				message.Timestamp = time.Time{}
			case "body":
				message.Body = []byte(`{"order_id": 9007199254740992}`)
			}
			Expect(s.vhost.Publish("amq.topic", key, message)).To(Succeed())
		}
		all := messagesBy{
			MessageIDs: []string{"wanted"}, Headers: []v1alpha1.HeaderMatch{{Name: "tenant", Value: "7"}},
			RoutingKey: new(v1alpha1.RoutingKey("order.*")), OlderThan: "1h", Expression: "json.order_id == 9007199254740993",
		}
		for i, alone := range []messagesBy{
			{MessageIDs: all.MessageIDs}, {Headers: all.Headers}, {RoutingKey: all.RoutingKey}, {OlderThan: all.OlderThan}, where(all.Expression),
		} {
			Expect(s.purge(fmt.Sprint("alone-", i), jobSpec{Match: alone, DryRun: true})).To(
				And(beComplete(v1alpha1.ReasonDryRun), count("Matched", 5), count("Removed", 0)))
		}
		Expect(s.purge("together", jobSpec{Match: all})).To(havePurged(1))
		Expect(s.vhost.Drain("orders")).To(And(HaveLen(5), Not(ContainElement(HaveField("CorrelationId", "nothing")))))
	})

	It("takes no message for an expression that does not compile, nor to remove all", func() {
		s.declareFilled("orders", queueType, 50)
		Expect(s.purge("typo", jobSpec{Match: where("json.id == 1 &&\n  boddy == 'x'")})).To(
			And(haveFailed(v1alpha1.ReasonInvalidExpression), say("line 2, column 3")))
		Expect(s.purge("count", jobSpec{Match: everything, DryRun: true})).To(And(beComplete(v1alpha1.ReasonDryRun), count("Matched", 50)))
		Expect(s.purge("guarded", jobSpec{Match: everything, AbortAbove: new(int64(49))})).To(haveFailed(v1alpha1.ReasonTooManyMatches))
		Expect(s.vhost.Drain("orders")).To(And(HaveLen(50), HaveEach(HaveField("Redelivered", false))))

		// A walk could not get past an active consumer, so only the broker's purge can do this.
		s.declareFilled("single", queueType, 50, stack.Table{"x-single-active-consumer": true})
		held := must(s.consume("single", 1).Next())
		Expect(s.purge("all", jobSpec{
			Target: v1alpha1.JobTarget{QueueName: "single"}, Match: everything, WhileConsumed: v1alpha1.WhileConsumedProceed,
		})).To(havePurged(49))
		Expect(held.MessageId).To(Equal("0"))
		Expect(s.vhost.Depth("single")).To(BeZero())
	})

	It("keeps to limit and abortAbove", func() {
		s.declareFilled("orders", queueType, 3000)
		Expect(s.purge("too-many", jobSpec{Match: everyNth(100), Limit: new(int64(1)), AbortAbove: new(int64(29))})).To(
			And(haveFailed(v1alpha1.ReasonTooManyMatches), count("Matched", 30), count("Removed", 0)))
		Expect(s.purge("first-two", jobSpec{Match: everyNth(100), Limit: new(int64(2)), AbortAbove: new(int64(30))})).To(havePurged(2))
		Expect(s.purge("head", jobSpec{Match: everything, Limit: new(int64(3))})).To(And(havePurged(3), count("RedeliveriesSpent", 0)))
		Expect(s.drainIDs("orders")).To(Equal(idsBelow(3000, among(0, 100, 1, 2, 3))))
	})

	It("stops at or skips a message on which the expression fails, and repeats none of it", func() {
		const secret = "s3cret-in-the-body"
		s.audit.secrets = append(s.audit.secrets, secret)
		s.declareFilled("orders", queueType, 10)
		Expect(s.vhost.Publish("", "orders", amqp.Publishing{MessageId: "odd", Body: []byte(secret)})).To(Succeed())
		Expect(s.vhost.Publish("", "orders", numbered(10, 10)...)).To(Succeed())

		Expect(s.purge("quoting", jobSpec{Match: where("size(body) > 2 && headers[body] == 1")})).To(haveFailed(v1alpha1.ReasonExpressionFailed))
		Expect(s.purge("fail", jobSpec{Match: everyNth(5)})).To(And(
			haveFailed(v1alpha1.ReasonExpressionFailed), say(`message number 11 (ID "odd")`), count("Removed", 2), count("Errors", 1)))
		Expect(s.purge("skip", jobSpec{Match: everyNth(5), OnError: v1alpha1.OnErrorSkip})).To(And(havePurged(2), count("Errors", 1)))
		Expect(s.drainIDs("orders")).To(Equal(slices.Insert(idsBelow(20, multipleOf(5)), 8, "odd")))
	})

	It("waits for consumers to leave, gives up at its timeout, or goes ahead if told to", func() {
		s.declareFilled("orders", queueType, 100)
		consumer := s.consume("orders", 10)
		Eventually(func() (stack.Queue, error) { return s.vhost.Queue("orders") }).Should(HaveField("Unacked", 10))
		patient := create(s.newPurge("patient", jobSpec{Match: everyNth(10)}))
		await(patient, beWaiting(v1alpha1.ReasonQueueConsumed))

		began := time.Now()
		Expect(s.purge("impatient", jobSpec{Match: everything, Timeout: "1s"})).To(And(haveFailed(v1alpha1.ReasonTimedOut), say("has consumers")))
		Expect(time.Since(began)).To(BeNumerically(">=", time.Second))
		Expect(s.purge("bold", jobSpec{Match: withIDs("5", "55"), WhileConsumed: v1alpha1.WhileConsumedProceed})).To(
			And(havePurged(1), count("ReadyAtStart", 90), count("UnackedAtStart", 10)))

		consumer.Close()
		Expect(finish(patient)).To(And(havePurged(10), count("UnackedAtStart", 0)))
		Expect(s.drainIDs("orders")).To(ConsistOf(idsBelow(100, multipleOf(10), among(55))))
	})

	It("ends when a consumer takes the messages that it set out to cover", func() {
		s.declareFilled("orders", queueType, 3000)
		consumer := s.consume("orders", 1)
		job := create(s.newPurge("slow", jobSpec{Match: slowly("false"), WhileConsumed: v1alpha1.WhileConsumedProceed}))
		await(job, HaveField("Status.Phase", v1alpha1.JobRunning))
		greedy := s.consume("orders", 3000)
		Expect(finish(job)).To(And(beComplete(v1alpha1.ReasonNothingMatched), HaveField("Status.Scanned", BeNumerically("<", 2999))))
		greedy.Close()
		consumer.Close()
		Eventually(s.depth("orders")).Should(Equal(3000))
	})

	DescribeTable("ends under a live publisher, and loses none of its messages",
		func(survivors v1alpha1.Survivors) {
			s.declareFilled("orders", queueType, 5000)
			stop := s.publishUntilStopped("orders", 5000)
			job := s.purge("live", jobSpec{Match: where("int(body) < 5000 && int(body) % 10 == 0"), Survivors: survivors})
			want := idsBelow(stop(), func(number int) bool { return number < 5000 && number%10 == 0 })
			Expect(job).To(And(havePurged(500), count("Scanned", int(job.Status.ReadyAtStart))))

			ids := s.drainIDs("orders")
			if survivors == v1alpha1.SurvivorsRepublish {
				slices.Sort(ids)
				slices.Sort(want)
			}
			Expect(ids).To(Equal(want))
		},
		Entry("holding", v1alpha1.SurvivorsHoldInPlace),
		Entry("republishing", v1alpha1.SurvivorsRepublish),
	)

	It("archives what it removes, for a time, and a replay restores that", func() {
		s.declareFilled("orders", queueType, 0)
		Expect(s.vhost.Bind("orders", "amq.topic", "#")).To(Succeed())
		original := amqp.Publishing{MessageId: "bad", Body: []byte{0, 1, 255}, Expiration: "3600000", Headers: headersOfEveryType()}
		Expect(s.vhost.Publish("amq.topic", "order.bad", append(stack.Messages(3), original)...)).To(Succeed())

		Expect(finish(create(s.newArchivingPurge("brief", jobSpec{Match: withIDs("1")}, v1alpha1.Archive{QueueName: "brief", MessageTTL: "1ms"})))).To(havePurged(1))
		Eventually(s.depth("brief")).Should(BeZero())
		s.declareFilled("forgetful", queueType, 0, stack.Table{"x-message-ttl": 1000})
		Expect(finish(create(s.newArchivingPurge("unsafe", jobSpec{Match: everything}, v1alpha1.Archive{QueueName: "forgetful", MessageTTL: "7d"})))).To(
			And(haveFailed(v1alpha1.ReasonDestinationRefused), say("keeps a message for 1s")))
		Expect(finish(create(s.newArchivingPurge("bad", jobSpec{Match: withIDs("bad")}, v1alpha1.Archive{QueueName: "removed", MessageTTL: "7d"})))).To(havePurged(1))
		Expect(s.vhost.Queue("removed")).To(HaveField("Type", string(queueType)))
		Expect(s.drainIDs("orders")).To(Equal([]string{"0", "2"}))

		Expect(s.replay("undo", replaySpec{JobSpec: jobSpec{Target: v1alpha1.JobTarget{QueueName: "removed"}, Match: everything}})).To(haveReplayed(1))
		Expect(s.vhost.Drain("orders")).To(HaveExactElements(And(HaveField("RoutingKey", "order.bad"), WithTransform(published, Equal(original)))))
		Expect(s.vhost.Depth("removed")).To(BeZero())
		Expect(s.vhost.Exchanges()).NotTo(ContainElement(HaveField("Name", HavePrefix("warren.via."))))
	})

	It("comes through a queue with a single active consumer or a short expiry intact", func() {
		s.declareFilled("orders", queueType, 3000, stack.Table{"x-single-active-consumer": true})
		consumer := s.consume("orders", 1)
		job := create(s.newPurge("single", jobSpec{Match: everyNth(7), WhileConsumed: v1alpha1.WhileConsumedProceed}))
		await(job, beWaiting(v1alpha1.ReasonQueueConsumed), say("single active consumer"))
		consumer.Close()
		Expect(finish(job)).To(havePurged(429))
		Expect(s.drainIDs("orders")).To(Equal(idsBelow(3000, multipleOf(7))))

		// The job spends eight seconds on its second chunk, without a consumer.
		s.declareFilled("elsewhere", queueType, 0)
		s.declareFilled("fleeting", queueType, 4, stack.Table{"x-expires": 4000})
		consumer = s.consume("fleeting", 1)
		slow := create(s.newReplay("slow", replaySpec{
			JobSpec: jobSpec{Target: v1alpha1.JobTarget{QueueName: "fleeting"}, Match: everything},
			To:      toQueue("elsewhere"), Copy: true, RatePerSecond: new(int32(1)),
		}))
		Expect(s.vhost.Publish("", "fleeting", numbered(4, 8)...)).To(Succeed())
		consumer.Close()
		Expect(finish(slow)).To(haveReplayed(12))
		Expect(s.drainIDs("fleeting")).To(Equal(idsBelow(12)))
	})
}, bothTypes)

// slowly is an expression that takes about a millisecond for each message.
func slowly(expression string) messagesBy {
	const digits = "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]"
	return where(fmt.Sprintf("%[1]s.all(a, %[1]s.all(b, [0, 1, 2].all(c, a + b + c >= 0))) && (%[2]s)", digits, expression))
}

var _ = Describe("A MessagePurgeJob on an unusual queue", func() {
	It("keeps a priority queue in order, and refuses what it would harm", func() {
		s := newScenario()
		s.declareFilled("orders", v1alpha1.QueueTypeClassic, 0, stack.Table{"x-max-priority": 5})
		messages := stack.Messages(100)
		for i := 50; i < 100; i++ {
			messages[i].Priority = 5
		}
		Expect(s.vhost.Publish("", "orders", messages...)).To(Succeed())
		Expect(s.purge("rotate", jobSpec{Match: everyNth(10), Survivors: v1alpha1.SurvivorsRepublish})).To(
			And(haveFailed(v1alpha1.ReasonUnsupportedQueue), say("priorities")))
		Expect(s.purge("hold", jobSpec{Match: everyNth(10)})).To(havePurged(10))
		left := idsBelow(100, multipleOf(10))
		Expect(s.drainIDs("orders")).To(Equal(slices.Concat(left[45:], left[:45])))

		connection := must(s.vhost.Dial())
		DeferCleanup(connection.Close)
		channel := must(connection.Channel())
		must(channel.QueueDeclare("auto-delete", true, true, false, false, nil))
		must(channel.QueueDeclare("exclusive", false, false, true, false, nil))
		must(channel.QueueDeclare("stream", true, false, false, false, amqp.Table{"x-queue-type": "stream"}))
		for _, queue := range []string{"auto-delete", "exclusive", "stream"} {
			Expect(s.vhost.Fill(queue, 3)).To(Succeed())
			Expect(s.purge(queue, jobSpec{Target: v1alpha1.JobTarget{QueueName: v1alpha1.QueueName(queue)}, Match: withIDs("1")})).To(
				And(haveFailed(v1alpha1.ReasonUnsupportedQueue), say(queue+`" is`), count("Scanned", 0)))
		}
		Expect(s.drainIDs("auto-delete")).To(Equal(idsBelow(3)))
	})

	It("gives up at a message that the client cannot read, and loses none", func() {
		s := newScenario()
		s.declareFilled("orders", v1alpha1.QueueTypeQuorum, 3)
		s.limitDeliveries("orders", 1)
		deep := amqp.Table{}
		for range 40 {
			deep = amqp.Table{"in": deep}
		}
		Expect(s.vhost.Publish("", "orders", amqp.Publishing{Headers: deep})).To(Succeed())
		Expect(s.purge("deep", jobSpec{Match: withIDs("absent")})).To(And(haveFailed(v1alpha1.ReasonInterrupted), say("broke off 5 times")))
		Expect(s.vhost.Depth("orders")).To(Equal(4))
		Expect(s.warrenPolicies()).To(BeEmpty())
	})

	It("refuses the Broker of another namespace", func() {
		s, other := newEmptyScenario(), newEmptyScenario()
		s.connect(rabbitMQ.Plain)
		s.startOperator(stack.WatchNamespaces(s.namespace, other.namespace))
		s.declareFilled("orders", v1alpha1.QueueTypeClassic, 3)
		target := v1alpha1.JobTarget{QueueName: "orders", BrokerRef: v1alpha1.BrokerReference{Namespace: s.namespace}}
		Expect(other.purge("foreign", jobSpec{Target: target, Match: everything})).To(haveFailed(v1alpha1.ReasonAccessDenied))
		Expect(s.vhost.Depth("orders")).To(Equal(3))
	})
})

var _ = Describe("Looking at a quorum queue", func() {
	const quorum = v1alpha1.QueueTypeQuorum
	var s *scenario
	BeforeEach(func() { s = newScenario() })

	It("loses nothing in 25 dry runs under the default delivery limit", func() {
		s.declareFilled("orders", quorum, 50)
		for i := range 25 {
			Expect(s.purge(fmt.Sprint("look-", i), jobSpec{Match: withIDs("7"), DryRun: true})).To(And(
				beComplete(v1alpha1.ReasonDryRun), count("Scanned", 50), count("RedeliveriesSpent", 50), say("spent a redelivery")))
		}
		Expect(s.warrenPolicies()).To(BeEmpty())
		Expect(s.drainIDs("orders")).To(Equal(idsBelow(50)))
	})

	It("loses no message that is at its delivery limit, and leaves that limit in force", func() {
		s.declareFilled("orders", quorum, 2500)
		s.limitDeliveries("orders", 2)
		s.spendDeliveries("orders", 2)
		job := s.purge("careful", jobSpec{Match: everyNth(100)})
		Expect(job).To(And(havePurged(25), HaveField("Status.DeliveryLimitLifted", false)))
		Expect(s.vhost.PolicyOf("orders")).To(HaveField("Name", "limit"))
		Expect(s.vhost.Depth("orders")).To(Equal(2475))

		Eventually(func() (int, error) {
			Expect(s.vhost.WithChannel(func(channel *amqp.Channel) error { return takeOne(channel, "orders").Reject(true) })).To(Succeed())
			return s.vhost.Depth("orders")
		}).Should(BeNumerically("<", 2475))
	})

	It("does not let republished messages of high priority pass for unseen ones", func() {
		s.declareFilled("orders", quorum, 0)
		messages := stack.Messages(300)
		for i := range 20 {
			messages[i].Priority = 9
		}
		Expect(s.vhost.Publish("", "orders", messages...)).To(Succeed())
		job, left := s.purge("rotate", jobSpec{Match: withIDs("299"), Survivors: v1alpha1.SurvivorsRepublish}), 300
		if strings.HasPrefix(stack.RabbitMQVersion(), "3.") { // Its quorum queues know no priorities.
			Expect(job).To(havePurged(1))
			left--
		} else {
			Expect(job).To(And(haveFailed(v1alpha1.ReasonUnsupportedQueue), say("high priority")))
		}
		Expect(s.drainIDs("orders")).To(ConsistOf(idsBelow(left)))
	})

	It("takes nothing under a limit that it cannot lift, unless told to republish", func() {
		s.declareFilled("orders", quorum, 100, stack.Table{"x-delivery-limit": 1})
		s.spendDeliveries("orders", 1)
		s.declareFilled("ruled", quorum, 10)
		Expect(s.vhost.PutOperatorPolicy(stack.Policy{
			Name: "rule", Pattern: "^ruled$", ApplyTo: "queues", Definition: stack.Table{"delivery-limit": 5},
		})).To(Succeed())

		Expect(s.purge("argument", jobSpec{Match: everyNth(10)})).To(
			And(haveFailed(v1alpha1.ReasonDeliveryLimitFixed), say("of 1 by argument"), say("Republish")))
		Expect(s.purge("operator", jobSpec{Target: v1alpha1.JobTarget{QueueName: "ruled"}, Match: everyNth(10)})).To(
			And(haveFailed(v1alpha1.ReasonDeliveryLimitFixed), say("of 5 by operator policy")))
		Expect(s.vhost.Drain("ruled")).To(And(HaveLen(10), HaveEach(HaveField("Redelivered", false))))

		// A job that fails gives none of them back either.
		Expect(s.replay("nowhere", replaySpec{
			JobSpec: jobSpec{Match: everyNth(10), Survivors: v1alpha1.SurvivorsRepublish}, To: &v1alpha1.ReplayDestination{Exchange: "amq.direct"},
		})).To(And(haveFailed(v1alpha1.ReasonDestinationNotFound), count("RedeliveriesSpent", 0)))
		Expect(s.purge("republish", jobSpec{Match: everyNth(10), Survivors: v1alpha1.SurvivorsRepublish})).To(havePurged(10))
		Expect(s.drainIDs("orders")).To(Equal(idsBelow(100, multipleOf(10))))
	})
})
