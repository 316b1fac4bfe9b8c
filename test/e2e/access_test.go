package e2e_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	amqp "github.com/rabbitmq/amqp091-go"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

var _ = Describe("A team in another namespace", func() {
	var s *scenario
	var team *corev1.Namespace
	var shared v1alpha1.BrokerReference

	inTeam := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: team.Name, Name: name} }
	teamQueue := func(name string, spec queueSpec) *v1alpha1.ExpiringQueue {
		spec.BrokerRef = shared
		return create(&v1alpha1.ExpiringQueue{ObjectMeta: inTeam(name), Spec: spec})
	}
	teamRetry := func(name string, queue v1alpha1.QueueName, parking v1alpha1.QueueName) *v1alpha1.RetryPolicy {
		return create(&v1alpha1.RetryPolicy{ObjectMeta: inTeam(name), Spec: retrySpec{
			Target:    v1alpha1.RetryTarget{QueueName: queue, BrokerRef: &shared},
			Intervals: []v1alpha1.Interval{"10ms"}, Parking: v1alpha1.Parking{QueueName: parking},
		}})
	}
	allOf := func(queue v1alpha1.QueueName) v1alpha1.JobSpec {
		return v1alpha1.JobSpec{Target: v1alpha1.JobTarget{QueueName: queue, BrokerRef: shared}, Match: v1alpha1.MessageMatch{All: true}}
	}
	teamPurge := func(name string, queue v1alpha1.QueueName, archive *v1alpha1.Archive) *v1alpha1.MessagePurgeJob {
		return create(&v1alpha1.MessagePurgeJob{ObjectMeta: inTeam(name), Spec: v1alpha1.MessagePurgeJobSpec{JobSpec: allOf(queue), Archive: archive}})
	}
	teamReplay := func(name string, queue v1alpha1.QueueName, to *v1alpha1.ReplayDestination) *v1alpha1.MessageReplayJob {
		return create(&v1alpha1.MessageReplayJob{ObjectMeta: inTeam(name), Spec: v1alpha1.MessageReplayJobSpec{JobSpec: allOf(queue), To: to}})
	}
	expectDenied := func(object client.Object, words ...string) {
		GinkgoHelper()
		await(object, beStalled(v1alpha1.ReasonAccessDenied))
		for _, word := range words {
			Expect(object).To(say(word))
		}
	}
	label := func(value string) { edit(team, func() { team.Labels = map[string]string{"team": value} }) }

	BeforeEach(func() {
		s = newEmptyScenario()
		team = &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: must(servers.Kubernetes.NewNamespace(ctx, "team"))}}
		label("shop")
		shared = v1alpha1.BrokerReference{Namespace: s.namespace, Name: v1alpha1.DefaultBrokerName}
		s.connect(rabbitMQ.Plain)
		edit(s.broker, func() {
			s.broker.Spec.Access = []v1alpha1.AccessRule{{
				NamespaceSelector: metav1.LabelSelector{MatchLabels: map[string]string{"team": "shop"}},
				NamePrefixes:      []v1alpha1.NamePrefix{"shop.", "{namespace}."}, BindFrom: []v1alpha1.Name{"events"},
			}}
		})
		s.startOperator(stack.WatchNamespaces(s.namespace, team.Name))
		await(s.broker, beReady())
		Expect(s.vhost.DeclareQueue("bank", nil)).To(Succeed())
	})

	It("works within its prefixes", func() {
		orders := teamQueue("shop.orders", queueSpec{
			ApplyAs: v1alpha1.ApplyAsPolicy, DeadLetter: &v1alpha1.DeadLetter{QueueName: "shop.failed"}, Bindings: topicBindings("events", "#"),
		})
		await(orders, beWaiting(v1alpha1.ReasonExchangeNotFound)) // bindFrom does not allow declaring it.
		Expect(s.vhost.DeclareExchange("events", "topic")).To(Succeed())
		await(orders, beInSync())
		await(teamQueue(team.Name+".own", queueSpec{}), beInSync())
		await(teamRetry("orders", "shop.orders", ""), beInSync())

		Expect(s.vhost.Publish("events", "a", amqp.Publishing{})).To(Succeed())
		s.rejectNext("shop.orders", 2)
		Eventually(s.depth("shop.orders.parked")).Should(Equal(1))
		await(teamReplay("back", "shop.orders.parked", nil), beReady())
		Expect(s.vhost.Depth("shop.orders")).To(Equal(1))
	})

	It("is refused each way out through a queue, by the rule's name", func() {
		const rule = "spec.access[0]"
		before := must(s.topology())
		deadLetters := func(exchange v1alpha1.Name, queue v1alpha1.QueueName) queueSpec {
			return queueSpec{DeadLetter: deadLetterTo(exchange, v1alpha1.RoutingKey(queue), queue)}
		}
		raw := func(name, value string) queueSpec {
			return queueSpec{Arguments: rawArguments(stack.Table{name: value})}
		}

		expectDenied(teamQueue("bank", queueSpec{MessageTTL: "1s"}), `queue "bank"`, "namePrefixes", rule)
		expectDenied(teamQueue("shop.vhost", queueSpec{Vhost: "other"}), `vhost "other"`, rule)
		expectDenied(teamQueue("shop.bind", queueSpec{Bindings: topicBindings("payments", "#")}), "bindFrom", rule)
		expectDenied(teamQueue("shop.dlx", deadLetters("events", "shop.failed")), "deadLetter.exchange", rule)
		expectDenied(teamQueue("shop.dlq", deadLetters("shop.dlx", "bank")), "deadLetter.queueName", rule)
		expectDenied(teamQueue("shop.default", deadLetters("", "shop.failed")), "the default exchange", rule)
		expectDenied(teamQueue("shop.raw", raw("x-dead-letter-exchange", "")), "x-dead-letter-exchange", rule)
		expectDenied(teamQueue("shop.key", raw("x-dead-letter-routing-key", "bank")), "x-dead-letter-routing-key", rule)
		expectDenied(teamQueue("shop.tap", queueSpec{Bindings: topicBindings("warren.retry", "")}), `"warren."`)
		await(teamQueue("shop.mark", raw("x-warren-retry-of", "bank")), beStalled(v1alpha1.ReasonInvalidSpec), say("reserved"))
		expectDenied(teamRetry("target", "bank", ""), "the target", rule)
		expectDenied(teamRetry("parking", "shop.orders", "bank"), "the parking queue", rule)
		Expect(s.topology()).To(matchTopology(before))
	})

	It("is refused each way out through a job", func() {
		await(teamQueue("shop.orders", queueSpec{}), beInSync())
		Expect(s.vhost.Fill("bank", 1)).To(Succeed())
		Expect(s.vhost.DeclareExchange("events", "fanout")).To(Succeed())
		Expect(s.vhost.Publish("", "shop.orders", amqp.Publishing{Headers: amqp.Table{
			"x-death": []any{amqp.Table{
				"queue": "bank", "reason": "rejected", "count": int64(1), "time": time.Now(), "exchange": "", "routing-keys": []any{"bank"},
			}},
		}})).To(Succeed())

		expectDenied(teamPurge("target", "bank", nil), `"bank"`, "spec.access[0]")
		expectDenied(teamPurge("archive", "shop.orders", &v1alpha1.Archive{QueueName: "bank"}), `"bank"`, "spec.access[0]")
		expectDenied(teamReplay("queue", "shop.orders", &v1alpha1.ReplayDestination{QueueName: "bank"}), `"bank"`, "spec.access[0]")
		expectDenied(teamReplay("exchange", "shop.orders", &v1alpha1.ReplayDestination{Exchange: "events"}), `"events"`, "spec.access[0]")
		expectDenied(teamReplay("forged", "shop.orders", nil), `"bank"`, "spec.access[0]")
		Expect(s.vhost.Depth("bank")).To(Equal(1))
		Eventually(s.depth("shop.orders")).Should(Equal(1))

		By("sending no copy where CC says")
		await(teamQueue("shop.copies", queueSpec{}), beInSync())
		Expect(s.vhost.Drain("shop.orders")).To(HaveLen(1))
		Expect(s.vhost.Publish("", "shop.orders", amqp.Publishing{Headers: amqp.Table{"CC": []any{"bank"}}})).To(Succeed())
		Expect(s.vhost.Drain("bank")).To(HaveLen(2))
		await(teamReplay("cc", "shop.orders", &v1alpha1.ReplayDestination{QueueName: "shop.copies"}), beReady())
		Expect(s.vhost.Depth("shop.copies")).To(Equal(1))
		Expect(s.vhost.Depth("bank")).To(BeZero())
	})

	It("cannot reach a queue that another namespace's object holds", func() {
		s.readyQueue("shop.held", queueSpec{})
		await(s.createRetry("shop.held", retrySpec{}), beInSync())
		holder := "held by ExpiringQueue " + s.namespace + "/shop.held"
		expectDenied(teamRetry("retry", "shop.held", ""), holder)
		expectDenied(teamPurge("purge", "shop.held", nil), holder)
		expectDenied(teamPurge("parked", "shop.held.parked", nil), "held by RetryPolicy")
		expectDenied(teamQueue("shop.held.parked", queueSpec{MessageTTL: "1s"}), "held by RetryPolicy")
		await(teamQueue("shop.held", queueSpec{}), beStalled(v1alpha1.ReasonConflict))
	})

	It("is frozen, and loses nothing, when a label or a rule takes its access away", func() {
		spec := queueSpec{ApplyAs: v1alpha1.ApplyAsPolicy, MessageTTL: "1h", DeletionPolicy: v1alpha1.DeletionDelete}
		orders := teamQueue("shop.orders", spec)
		await(orders, beInSync())
		Expect(s.vhost.Fill("shop.orders", 3)).To(Succeed())
		before := must(s.topology())

		label("none")
		expectDenied(orders, "no rule in spec.access", team.Name)
		label("shop")
		await(orders, beInSync())

		edit(s.broker, func() { s.broker.Spec.Access[0].NamePrefixes = []v1alpha1.NamePrefix{"other."} })
		expectDenied(orders, "namePrefixes")
		edit(orders, func() { orders.Spec.MessageTTL = "1ms" })
		remove(orders)
		Consistently(s.topology).Should(matchTopology(before))
	})
})
