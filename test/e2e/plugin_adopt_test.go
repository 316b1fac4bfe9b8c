package e2e_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	amqp "github.com/rabbitmq/amqp091-go"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

var _ = Describe("kubectl warren adopt", func() {
	It("prints manifests that become ready and change nothing on the broker", func() {
		s := newScenario()
		s.readyQueue("managed", queueSpec{})
		s.readyQueue("taken", queueSpec{QueueName: "elsewhere"})
		Expect(s.vhost.DeclareExchange("dlx", "fanout")).To(Succeed())
		Expect(s.vhost.PutPolicy(stack.Policy{Name: "short", Pattern: "^beaten$", Definition: stack.Table{"message-ttl": 1000}})).To(Succeed())
		Expect(s.vhost.PutOperatorPolicy(stack.Policy{Name: "cap", Pattern: "^capped$", Definition: stack.Table{"max-length": 5}})).To(Succeed())
		adoptable := map[string]stack.Table{
			"orders": {
				"x-message-ttl": 90_000, "x-expires": 86_400_000, "x-max-length": 100, "x-max-length-bytes": 1 << 30, "x-max-priority": 5,
				"x-overflow": "reject-publish", "x-dead-letter-exchange": "dlx", "x-dead-letter-routing-key": "", "x-single-active-consumer": true,
			},
			"Orders":            {"x-queue-type": "quorum", "x-delivery-limit": 3, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "orders"},
			"no dlx/yet: \"é\"": {"x-dead-letter-exchange": "missing", "x-custom": "yes"},
			"loop":              {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "loop"},
			"beaten":            {"x-message-ttl": 60_000},
			"capped":            {"x-max-length": 50},
			"extreme":           {"x-message-ttl": 3500 * 86_400_000, "x-max-length-bytes": 1048577 << 10},
			"taken":             nil, "123": nil, "队列": nil, strings.Repeat("Long", 63): nil,
		}
		skipped := map[string]stack.Table{
			"a-stream": {"x-queue-type": "stream"}, "warren.own": nil, "parked": {"x-warren-parking-of": "orders"}, "red\x1b[31m": nil,
		}
		for _, queues := range []map[string]stack.Table{adoptable, skipped} {
			for name, arguments := range queues {
				Expect(s.vhost.DeclareQueue(name, arguments)).To(Succeed())
			}
		}
		connection := must(s.vhost.Dial())
		DeferCleanup(connection.Close)
		channel := must(connection.Channel())
		must(channel.QueueDeclare("", true, false, false, false, nil))
		must(channel.QueueDeclare("private", false, false, true, false, nil))
		must(channel.QueueDeclare("fleeting", true, true, false, false, nil))
		Expect(channel.QueueBind("orders", "order.#", "amq.topic", false, nil)).To(Succeed())
		Expect(channel.QueueBind("orders", "", "amq.headers", false, amqp.Table{"x-match": "all", "n": int32(7), "on": "no"})).To(Succeed())
		Expect(channel.QueueBind("orders", "", "amq.headers", false, amqp.Table{"ratio": 1.0})).To(Succeed())
		Expect(channel.QueueBind("orders", "", "amq.headers", false, amqp.Table{"present": nil})).To(Succeed())
		before := must(s.topology())

		manifests, notes := outputOf(s.launch(s.pluginCommand("adopt")), 0)
		for _, name := range []string{"a-stream", "warren.own", "parked", `red\x1b[31m`, "private", "amq.gen-", "managed", "elsewhere"} {
			Expect(notes).To(ContainSubstring(`skipped queue "` + name))
		}
		Expect(notes).To(ContainSubstring(`left out a binding from "amq.headers"`))
		Expect(manifests + notes).NotTo(ContainSubstring("\x1b"))
		Expect(manifests).To(And(ContainSubstring("messageTTL: 1m30s"), ContainSubstring("maxLengthBytes: 1Gi"), ContainSubstring("routingKey: order.#")))
		Expect(s.plugin("adopt", "--prefix", "nothing", "-o", "json")).To(MatchJSON(`{"apiVersion":"v1","kind":"List","metadata":{},"items":[]}`))

		Expect(servers.Kubernetes.Apply(ctx, s.namespace, strings.NewReader(manifests))).To(Succeed())
		var applied v1alpha1.ExpiringQueueList
		Expect(k8s.List(ctx, &applied, client.InNamespace(s.namespace))).To(Succeed())
		Expect(applied.Items).To(HaveLen(len(adoptable) + len([]string{"managed", "elsewhere", "fleeting"})))
		for i := range applied.Items {
			await(&applied.Items[i], beInSync())
		}
		Consistently(s.topology, 2*pollInterval).Should(matchTopology(before))
	})
})
