package e2e_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

var _ = Describe("Declaring a queue", func() {
	var s *scenario
	BeforeEach(func() { s = newScenario() })

	It("makes a plain durable queue from an empty spec", func() {
		queue := s.readyQueue("orders", queueSpec{})

		Expect(s.vhost.Queue("orders")).To(And(
			HaveField("Type", "classic"), HaveField("Durable", true), HaveField("AutoDelete", false)))
		Expect(s.arguments("orders")).To(BeEmpty())
		Expect(s.vhost.Policies()).To(BeEmpty())
		Expect(queue.Status.Created).To(BeTrue())
	})

	It("gives the temp_queue sample its TTL and expiry as arguments", func() {
		s.applySample("temp_queue.yaml")
		queue := s.newQueue("temp-queue", queueSpec{})
		await(queue, beInSync(),
			haveSetting("messageTTL", "10s", v1alpha1.SourceArgument),
			haveSetting("expires", "30s", v1alpha1.SourceArgument))

		Expect(s.arguments("temp_queue")).To(Equal(stack.Table{"x-message-ttl": 10_000, "x-expires": 30_000}))
		Expect(s.vhost.Policies()).To(BeEmpty())
	})

	It("turns every setting into its argument", func() {
		s.readyQueue("orders", queueSpec{
			AutoDelete:           new(true),
			SingleActiveConsumer: new(true),
			MessageTTL:           "30d", // Past 32 bits of milliseconds.
			Expires:              "1h30m",
			MaxLength:            new(int64(100)),
			MaxLengthBytes:       new(resource.MustParse("4Gi")),
			Overflow:             v1alpha1.OverflowRejectPublishDLX,
			MaxPriority:          new(int32(10)),
			Arguments:            rawArguments(stack.Table{"x-consumer-timeout": 600_000, "x-team": "shop"}),
		})

		Expect(s.vhost.Queue("orders")).To(HaveField("AutoDelete", true))
		Expect(s.arguments("orders")).To(Equal(stack.Table{
			"x-single-active-consumer": true,
			"x-message-ttl":            2_592_000_000,
			"x-expires":                5_400_000,
			"x-max-length":             100,
			"x-max-length-bytes":       4 << 30,
			"x-overflow":               "reject-publish-dlx",
			"x-max-priority":           10,
			"x-consumer-timeout":       600_000,
			"x-team":                   "shop",
		}))
	})

	It("puts the settings in a policy under applyAs: Policy, so a bare declaration succeeds", func() {
		s.readyQueue("orders", queueSpec{
			ApplyAs:        v1alpha1.ApplyAsPolicy,
			MessageTTL:     "10s",
			Expires:        "1h",
			MaxLength:      new(int64(100)),
			MaxLengthBytes: new(resource.MustParse("1M")),
			Overflow:       v1alpha1.OverflowRejectPublish,
		})

		Expect(s.vhost.PolicyOf("orders")).To(HaveField("Definition", stack.Table{
			"message-ttl": 10_000, "expires": 3_600_000, "max-length": 100, "max-length-bytes": 1_000_000, "overflow": "reject-publish",
		}))
		Expect(s.vhost.DeclareQueue("orders", nil)).To(Succeed())
	})

	It("makes a transient queue", func() {
		s.readyQueue("orders", queueSpec{Durable: new(false)})
		Expect(s.vhost.Queue("orders")).To(HaveField("Durable", false))
	})

	It("takes the vhost's default type", func() {
		Expect(s.vhost.SetDefaultQueueType("quorum")).To(Succeed())
		s.readyQueue("unspecified", queueSpec{ApplyAs: v1alpha1.ApplyAsPolicy, MessageTTL: "1h"})
		s.readyQueue("classic", queueSpec{Type: v1alpha1.QueueTypeClassic})

		Expect(s.vhost.Queue("unspecified")).To(HaveField("Type", "quorum"))
		Expect(s.vhost.PolicyOf("unspecified")).To(define("message-ttl", 3_600_000))
		Expect(s.vhost.Queue("classic")).To(HaveField("Type", "classic"))
	})

	It("sets a quorum queue's delivery limit by policy", func() {
		queue := s.readyQueue("orders", queueSpec{
			Type: v1alpha1.QueueTypeQuorum, DeliveryLimit: new(int32(2)), DeadLetter: deadLetterTo("dlx", "failed", "failed"),
		})
		Expect(queue).To(haveSetting("deliveryLimit", "2", v1alpha1.SourcePolicy))
		Expect(s.arguments("orders")).NotTo(HaveKey("x-delivery-limit"))

		Expect(s.vhost.Fill("orders", 1)).To(Succeed())
		consumer := s.consume("orders", 1)
		for range 3 {
			Expect(must(consumer.Next()).Reject(true)).To(Succeed())
		}
		Eventually(s.depth("failed")).Should(Equal(1))
	})

	It("covers exactly the queues that it names, however odd the names", func() {
		names := []string{
			"a.b", "a.b.c", "x+", "(one|two)", "[set]", `back\slash`, "^start$", "q?*", "n{2}",
			"with space", " padded ", "a/b/c", "50%25#?", "café", "注文", "🐇", strings.Repeat("é", 127),
		}
		lookalikes := []string{"aXb", "a.b.", "za.b", "xx", "one", "s", "start", "nn", "padded", "cafe", "注"}
		for _, name := range lookalikes {
			Expect(s.vhost.DeclareQueue(name, nil)).To(Succeed())
		}

		var queues []client.Object
		for i, name := range names {
			queues = append(queues, s.createQueue(fmt.Sprint("odd-", i), queueSpec{
				QueueName: v1alpha1.QueueName(name), ApplyAs: v1alpha1.ApplyAsPolicy, MessageTTL: "1h",
				Bindings: topicBindings("évents/all", v1alpha1.RoutingKey(name)), DeletionPolicy: v1alpha1.DeletionDelete,
			}))
		}
		for i, name := range names {
			await(queues[i], beReady())
			Eventually(s.policyOf(name)).Should(define("message-ttl", 3_600_000), name)
			Expect(s.vhost.BindingsOf(name)).To(ConsistOf(comeFrom("évents/all", name)))
		}
		for _, name := range lookalikes {
			Expect(s.vhost.PolicyOf(name)).To(BeZero(), name)
		}

		remove(queues...)
		Expect(s.vhost.Queues()).To(HaveLen(len(lookalikes)))
	})

	It("lets other queues through when the broker refuses one", func() {
		refused := s.createQueue("refused", queueSpec{Arguments: rawArguments(stack.Table{"x-queue-version": "none"})})
		s.readyQueue("orders", queueSpec{})
		await(refused, beWaiting(v1alpha1.ReasonBrokerRefused), say("x-queue-version"))
	})
})
