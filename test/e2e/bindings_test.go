package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

var _ = Describe("Bindings", func() {
	var s *scenario
	BeforeEach(func() { s = newScenario() })

	It("route from all four exchange types", func() {
		s.readyQueue("orders", queueSpec{Bindings: []v1alpha1.Binding{
			{Exchange: "direct", ExchangeType: v1alpha1.ExchangeDirect, RoutingKey: "order"},
			{Exchange: "fanout", ExchangeType: v1alpha1.ExchangeFanout},
			{Exchange: "topic", ExchangeType: v1alpha1.ExchangeTopic, RoutingKey: "order.*"},
			{Exchange: "headers", ExchangeType: v1alpha1.ExchangeHeaders,
				Arguments: rawArguments(stack.Table{"x-match": "all", "region": "eu", "tier": 2})},
			{Exchange: "amq.topic", RoutingKey: "order.#"},
		}})
		publish := func(id, exchange, routingKey string, headers amqp.Table) {
			GinkgoHelper()
			Expect(s.vhost.Publish(exchange, routingKey, amqp.Publishing{MessageId: id, Headers: headers})).To(Succeed())
		}

		publish("wanted", "direct", "order", nil)
		publish("stray", "direct", "invoice", nil)
		publish("wanted", "fanout", "anything", nil)
		publish("wanted", "topic", "order.paid", nil)
		publish("stray", "topic", "order.paid.late", nil)
		publish("wanted", "headers", "", amqp.Table{"region": "eu", "tier": int64(2)})
		publish("stray", "headers", "", amqp.Table{"region": "eu"})
		publish("wanted", "amq.topic", "order.paid.late", nil)

		Expect(s.vhost.Drain("orders")).To(And(HaveLen(5), HaveEach(HaveField("MessageId", "wanted"))))
	})

	It("wait for an exchange whose type is not given", func() {
		queue := s.createQueue("orders", queueSpec{Bindings: []v1alpha1.Binding{{Exchange: "events", RoutingKey: "order"}}})
		await(queue, beWaiting(v1alpha1.ReasonExchangeNotFound), say("events"))

		Expect(s.vhost.DeclareExchange("events", "direct")).To(Succeed())
		await(queue, beReady())
		Expect(s.vhost.BindingsOf("orders")).To(ConsistOf(comeFrom("events", "order")))
	})

	It("are removed only if Warren added them, across a restart too", func() {
		Expect(s.vhost.DeclareExchange("events", "topic")).To(Succeed())
		Expect(s.vhost.DeclareQueue("orders", nil)).To(Succeed())
		Expect(s.vhost.Bind("orders", "events", "there.before")).To(Succeed())
		queue := s.readyQueue("orders", queueSpec{Bindings: topicBindings("events", "there.before", "dropped", "kept")})
		Expect(s.vhost.Bind("orders", "events", "added.later")).To(Succeed())

		s.operator.Kill()
		edit(queue, func() { queue.Spec.Bindings = topicBindings("events", "kept") })
		Expect(s.operator.Start(ctx)).To(Succeed())

		await(queue, beReady())
		Expect(s.vhost.BindingsOf("orders")).To(ConsistOf(
			comeFrom("events", "there.before"), comeFrom("events", "added.later"), comeFrom("events", "kept")))
	})

	It("follow an edit of a headers match", func() {
		match := func(region string) []v1alpha1.Binding {
			return []v1alpha1.Binding{{Exchange: "amq.headers", Arguments: rawArguments(stack.Table{"region": region, "tier": 2})}}
		}
		queue := s.readyQueue("orders", queueSpec{Bindings: match("eu")})

		edit(queue, func() { queue.Spec.Bindings = match("us") })
		await(queue, beReady())
		Expect(s.vhost.BindingsOf("orders")).To(ConsistOf(HaveField("Arguments", stack.Table{"region": "us", "tier": 2})))
	})
})
