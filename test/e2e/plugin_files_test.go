package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	amqp "github.com/rabbitmq/amqp091-go"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

var _ = Describe("kubectl warren export and load", func() {
	DescribeTable("carries bodies, properties and header types through a file", func(queueType v1alpha1.QueueType) {
		s := newScenario()
		s.readyQueue("orders", queueSpec{Type: queueType, Bindings: topicBindings("events", "order.*")})
		s.readyQueue("restored", queueSpec{})
		// A policy that would destroy the copies, and pass them on as dead letters.
		Expect(s.vhost.PutPolicy(stack.Policy{Name: "harsh", Pattern: `^orders\.`, Definition: stack.Table{
			"message-ttl": 0, "dead-letter-exchange": "", "dead-letter-routing-key": "restored",
		}})).To(Succeed())
		sent := []amqp.Publishing{
			{
				Body: []byte{0, 0xff, 0x1b, '\n'}, Headers: headersOfEveryType(), MessageId: "binary", CorrelationId: "c-1",
				ContentType: "application/octet-stream", ContentEncoding: "gzip", DeliveryMode: amqp.Persistent, Priority: 3,
				ReplyTo: "replies", Expiration: "3600000", Timestamp: time.Unix(1_700_000_000, 0), Type: "order", AppId: "shop",
			},
			{Body: []byte(`{"order_id": 123, "note": "<é>"}`), Headers: amqp.Table{"tenant": "acme"}, DeliveryMode: amqp.Persistent},
			{Body: []byte("two\r\nlines"), Headers: amqp.Table{"n": int32(7)}, DeliveryMode: amqp.Persistent},
		}
		Expect(s.vhost.Publish("events", "order.created", sent...)).To(Succeed())
		file := filepath.Join(GinkgoT().TempDir(), "orders.jsonl")

		Expect(s.plugin("export", "orders", "--all", "-f", file)).To(ContainSubstring("Exported 3 messages"))
		saved := string(must(os.ReadFile(file)))
		Expect(saved).To(ContainSubstring(`"headers":{"tenant":"acme"},"json":{"order_id": 123, "note": "<é>"}}`))
		Expect(s.pluginError("export", "orders", "--header", "n=7", "-f", file)).To(ContainSubstring("add --overwrite"))
		Expect(s.plugin("export", "orders", "--header", "n=7", "-f", "-")).To(Equal(strings.SplitAfter(saved, "\n")[2]))
		Eventually(s.depth("orders")).Should(Equal(3))
		Expect(s.vhost.Queues()).NotTo(ContainElement(HaveField("Name", HavePrefix("orders."))))
		Eventually(s.jobNames).Should(BeEmpty())

		Expect(s.plugin("load", "restored", "-f", file, "-o", "yaml")).To(ContainSubstring("messages: 3"))
		restored := must(s.vhost.Drain("restored"))
		Expect(restored).To(HaveLen(len(sent)))
		for i, message := range restored {
			Expect(published(message)).To(Equal(sent[i]))
			Expect(message.RoutingKey).To(Equal("order.created"))
		}
		Expect(s.vhost.Exchanges()).NotTo(ContainElement(HaveField("Name", HavePrefix("warren.via."))))
	}, bothTypes)

	DescribeTable("leaves no temporary queue, and the old file as it was", func(signal os.Signal, leftovers int) {
		s := newScenario()
		s.declareFilled("orders", v1alpha1.QueueTypeClassic, 5)
		consumer := s.consume("orders", 1)
		file := fileOfLines("precious")

		session := s.launch(s.pluginCommand("export", "--queue-name", "orders", "--all", "-f", file, "--overwrite"))
		Eventually(session.Err).Should(gbytes.Say("Waiting: .*has consumers.*--while-consumed"))
		Expect(s.vhost.Queues()).To(ContainElement(HaveField("Name", HavePrefix("orders.export-"))))
		session.Signal(signal).Wait()

		Eventually(s.vhost.Queues).ShouldNot(ContainElement(HaveField("Name", HavePrefix("orders.export-"))))
		Eventually(s.jobNames).Should(HaveLen(leftovers))
		Expect(os.ReadDir(filepath.Dir(file))).To(HaveLen(1 + leftovers))
		Expect(os.ReadFile(file)).To(BeEquivalentTo("precious"))
		consumer.Close()
		Eventually(s.depth("orders")).Should(Equal(5))
	}, Entry("after Ctrl-C", os.Interrupt, 0), Entry("after a kill, which leaves the job and a partial file", os.Kill, 1))

	It("exports from a namespace that is limited to a name prefix", func() {
		s := newEmptyScenario()
		tenant := must(servers.Kubernetes.NewNamespace(ctx, "tenant"))
		s.connect(rabbitMQ.Plain)
		edit(s.broker, func() {
			s.broker.Spec.Access = []v1alpha1.AccessRule{{NamespaceSelector: metav1.LabelSelector{}, NamePrefixes: []v1alpha1.NamePrefix{"shop."}}}
		})
		s.startOperator(stack.WatchNamespaces(s.namespace, tenant))
		export := func(queue string) []string {
			s.declareFilled(queue, v1alpha1.QueueTypeClassic, 2)
			return []string{"export", "-n", tenant, "--broker", s.namespace + "/default", "--queue-name", queue, "--all", "-f", "-"}
		}

		Expect(strings.Fields(s.plugin(export("shop." + strings.Repeat("é", 125))...))).To(HaveLen(2))
		Expect(s.pluginError(export("billing")...)).To(ContainSubstring("AccessDenied"))
		Expect(s.vhost.Queues()).NotTo(ContainElement(HaveField("Name", ContainSubstring(".export-"))))
	})

	It("publishes nothing from a bad file, and says where the broker stopped a good one", func() {
		s := newEmptyScenario()
		s.connect(rabbitMQ.Plain)
		Expect(s.vhost.DeclareQueue("small", stack.Table{"x-max-length": 2})).To(Succeed())
		Expect(s.vhost.DeclareExchange("events", "direct")).To(Succeed())
		Expect(s.vhost.Bind("small", "events", "known")).To(Succeed())
		const good = `{"routingKey":"unknown","body":"hello"}`

		Expect(s.pluginError("load", "--queue-name", "small", "-f", fileOfLines(good, "", `{"bodyy":"x"}`))).
			To(MatchRegexp(`nothing was published: .*line 3: unknown field "bodyy"`))
		Expect(s.pluginError("load", "--queue-name", "missing", "-f", fileOfLines(good))).To(ContainSubstring("does not exist"))
		Expect(s.pluginError("load", "--to-exchange", "events", "-f", fileOfLines(good))).To(MatchRegexp(`line 1: .*reached no queue`))
		Expect(s.vhost.Depth("small")).To(BeZero())

		piped := s.pluginCommand("load", "--to-exchange", "events", "--to-routing-key", "known", "-f", "-")
		piped.Stdin = strings.NewReader("\uFEFF" + good + "\r\n")
		outputOf(s.launch(piped), 0)
		Expect(s.pluginError("load", "--queue-name", "small", "-f", fileOfLines(good, "", good, good))).To(And(
			ContainSubstring(`line 3: queue "small" is full`), ContainSubstring("confirmed the 1 message before that line, and none"),
		))
		Expect(s.vhost.Drain("small")).To(HaveExactElements(HaveField("RoutingKey", "known"), HaveField("DeliveryMode", amqp.Persistent)))
	})

	It("points to a port-forward where the Secret's address fails, and takes --uri", func() {
		s := newEmptyScenario()
		proxy := must(rabbitMQ.NewProxy())
		DeferCleanup(proxy.Close)
		s.connect(proxy.Endpoint)
		proxy.Cut()
		Expect(s.vhost.DeclareQueue("orders", nil)).To(Succeed())
		load := []string{"load", "--queue-name", "orders", "-f", fileOfLines(`{"body":"hello"}`)}
		management := "--uri=" + rabbitMQ.Plain.ManagementURL()

		for _, command := range [][]string{load, {"adopt"}, {"export", "--queue-name", "orders", "--all", "-f", "-"}} {
			Expect(s.pluginError(command...)).To(And(ContainSubstring("kubectl port-forward"), ContainSubstring("--uri")))
		}
		s.plugin(append(load, management, "--uri", rabbitMQ.Plain.AMQPURL())...)
		Expect(k8s.Delete(ctx, s.secret)).To(Succeed())
		ownLogin := rabbitMQ.Plain.ClientURL(s.user, s.vhost.Name)
		s.plugin(append(load, management, "--uri", ownLogin)...)
		Expect(s.vhost.Depth("orders")).To(Equal(2))
		Expect(s.pluginError("adopt", ownLogin)).To(ContainSubstring(":xxxxx@"))
	})
})
