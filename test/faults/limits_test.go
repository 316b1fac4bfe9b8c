package faults_test

import (
	"bytes"
	"fmt"
	"io"
	goruntime "runtime"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	amqp "github.com/rabbitmq/amqp091-go"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

const (
	// memoryCap is the limit in the shipped Deployment. The operator's peak must stay under it.
	memoryCap = 512 << 20
	// quickly bounds a refusal, with room for a loaded machine.
	quickly = 45 * time.Second
	// largestMessage is just under what RabbitMQ 4 takes by default.
	largestMessage = 15 << 20
)

// endless repeats a text for ever.
type endless struct {
	text string
	next int
}

func (e *endless) Read(buffer []byte) (int, error) {
	count := copy(buffer, e.text[e.next:])
	e.next = (e.next + count) % len(e.text)
	return count, nil
}

func rawArguments(json string) *runtime.RawExtension { return &runtime.RawExtension{Raw: []byte(json)} }

var _ = Describe("Bad input", Label("limits"), Ordered, ContinueOnFailure, func() {
	var site *site
	var operator *stack.Operator
	var t *tenant

	BeforeAll(func() {
		Expect(goruntime.GOOS).To(Equal("linux"), "only Linux tells a running process's peak memory")
		site = newSite()
	})

	// The peak is that of one spec, and a sound object beside the bad one must still be served.
	BeforeEach(func() {
		t = site.newDirectTenant()
		operator = site.startOperator(stack.WatchNamespaces(t.namespace))
		// This does what a container's limit would, so that a failing spec does not take the machine along.
		newBackground().repeat(100*time.Millisecond, func() {
			if peak, _ := operator.PeakMemory(); peak > memoryCap {
				operator.Kill()
				Fail("the operator went over the memory cap")
			}
		})
		DeferCleanup(func() {
			Expect(operator.Running()).To(BeTrue())
			t.createReady(t.newQueue("bystander", queueSpec{MessageTTL: "1h", ApplyAs: v1alpha1.ApplyAsPolicy}))
			peak := must(operator.PeakMemory())
			AddReportEntry("Peak memory", fmt.Sprintf("%d MiB", peak>>20))
			Expect(peak).To(BeNumerically("<", memoryCap))
		})
	})

	expectQuickly := func(o object, reason, words string) {
		GinkgoHelper()
		began := time.Now()
		t.create(o)
		Eventually(t.readinessOf(o), quickly, 50*time.Millisecond).Should(
			And(HaveField("Reason", reason), HaveField("Message", ContainSubstring(words))), func() string { return describe(o) })
		AddReportEntry("Answered after", time.Since(began).Round(100*time.Millisecond).String())
	}

	It("is refused by the API server if a list or an expression is too long", func() {
		purge := func(match v1alpha1.MessageMatch) client.Object { return t.newPurge("long", "orders", match) }
		for field, object := range map[string]client.Object{
			"bindings":   t.newQueue("long", queueSpec{Bindings: slices.Repeat([]v1alpha1.Binding{{Exchange: exchange}}, 256)}),
			"intervals":  t.newRetryPolicy("long", slices.Repeat([]v1alpha1.Interval{"1s"}, 50)...),
			"messageIDs": purge(v1alpha1.MessageMatch{MessageIDs: slices.Repeat([]string{"id"}, 10_001)}),
			"headers":    purge(v1alpha1.MessageMatch{Headers: slices.Repeat([]v1alpha1.HeaderMatch{{Name: "a"}}, 33)}),
			"expression": purge(v1alpha1.MessageMatch{Expression: "true" + strings.Repeat(" ", 4093)}),
		} {
			Expect(t.k8s.Create(ctx, object)).To(And(
				MatchError(apierrors.IsInvalid, "Invalid"), MatchError(MatchRegexp(field+`: Too (many|long)`))))
		}
	})

	It("stalls a queue whose arguments are too large", func() {
		arguments := rawArguments(`{"x-note": "` + strings.Repeat("a", 1<<20) + `"}`)
		expectQuickly(t.newQueue("large", queueSpec{Arguments: arguments}), v1alpha1.ReasonInvalidSpec, "arguments")
	})

	nestedHeaders := amqp.Table{}
	for range 40 {
		nestedHeaders = amqp.Table{"in": nestedHeaders}
	}
	withBody := func(parts ...string) amqp.Publishing { return amqp.Publishing{Body: []byte(strings.Join(parts, ""))} }

	DescribeTable("fails a job, and leaves the message",
		func(expression string, message func() amqp.Publishing, reason, words string) {
			t.createReady(t.newQueue("orders", queueSpec{}))
			Expect(t.vhost.Publish("", "orders", message())).To(Succeed())
			purge := t.newPurge("purge", "orders", v1alpha1.MessageMatch{Expression: expression})
			expectQuickly(purge, reason, words)
			Expect(purge.Status.Phase).To(Equal(v1alpha1.JobFailed))
			Eventually(t.vhost.Depth).WithArguments("orders").Should(Equal(1))
		},
		Entry("if its expression is nested too deeply", strings.Repeat("(", 2000)+"true"+strings.Repeat(")", 2000),
			func() amqp.Publishing { return withBody("{}") }, v1alpha1.ReasonInvalidExpression, "recursion"),
		Entry("if its expression costs too much", "json.all(a, json.all(b, json.all(c, a + b + c >= 0)))",
			func() amqp.Publishing { return withBody("[", strings.Repeat("1,", 10_000), "1]") }, v1alpha1.ReasonExpressionFailed, "cost limit"),
		Entry("if its expression builds too much", `json.l.map(a, body + body).size() > 0`,
			func() amqp.Publishing {
				return withBody(`{"l": [`, strings.Repeat("1,", 1000), `1], "s": "`, strings.Repeat("a", largestMessage), `"}`)
			}, v1alpha1.ReasonExpressionFailed, "cost limit"),
		Entry("if a body has too many JSON values", "json.size() > 0",
			func() amqp.Publishing { return withBody("[", strings.Repeat("{},", largestMessage/3), "{}]") }, v1alpha1.ReasonExpressionFailed, "JSON values"),
		Entry("if a body is nested too deeply", "json.size() > 0",
			func() amqp.Publishing { return withBody(strings.Repeat("[", 100_000), strings.Repeat("]", 100_000)) }, v1alpha1.ReasonExpressionFailed, "not JSON"),
		Entry("if a header is nested too deeply", "true",
			func() amqp.Publishing { return amqp.Publishing{Headers: nestedHeaders} }, v1alpha1.ReasonInterrupted, "broke off"),
	)

	It("does not make a job keep large messages in memory", func() {
		const count = 2 * memoryCap / largestMessage
		t.createReady(t.newQueue("orders", queueSpec{}))
		large := amqp.Publishing{Body: bytes.Repeat([]byte("a"), largestMessage), DeliveryMode: amqp.Persistent}
		for range count {
			Expect(t.vhost.Publish("", "orders", large)).To(Succeed())
		}
		purge := t.newPurge("purge", "orders", v1alpha1.MessageMatch{Expression: `body.startsWith("a")`})
		purge.Spec.Archive = &v1alpha1.Archive{QueueName: "archive"}
		t.createReady(purge)
		Expect(t.vhost.Depth("archive")).To(Equal(count))
		Expect(t.vhost.Delete()).To(Succeed())
		Expect(t.vhost.Create(t.user)).To(Succeed())
	})

	DescribeTable("from the management API is given up",
		func(opening, repeated string) {
			proxy := newDistorter(site.RabbitMQ.Plain)
			proxy.set(func(r *reply) {
				if r.list != "" {
					r.body = io.MultiReader(strings.NewReader(opening), &endless{text: strings.Repeat(repeated, 10_000)})
				}
			})
			secret := proxy.Secret(t.namespace, "flood", t.user)
			flood := &v1alpha1.Broker{ObjectMeta: t.meta("flood"), Spec: t.broker.Spec}
			flood.Spec.SecretRef.Name = secret.Name
			t.create(secret, flood)
			queue := t.newQueue("orders", queueSpec{BrokerRef: v1alpha1.BrokerReference{Name: flood.Name}})
			expectQuickly(queue, v1alpha1.ReasonBrokerUnreachable, "more than")
			proxy.set(nil)
			t.awaitReady(queue)
		},
		Entry("if a list never ends", "[", `{"name": "orders"},`),
		Entry("if a name never ends", `[{"name": "`, "a"),
	)

	It("in one object stops no other", func() {
		silent := must(site.RabbitMQ.NewProxy())
		DeferCleanup(silent.Close)
		Expect(silent.Silence()).To(Succeed())
		secret := silent.Secret(t.namespace, "silent", t.user)
		silentBroker := &v1alpha1.Broker{ObjectMeta: t.meta("silent"), Spec: v1alpha1.BrokerSpec{SecretRef: v1alpha1.SecretReference{Name: secret.Name}}}
		t.create(secret, silentBroker)
		Expect(t.vhost.DeclareQueue("fixed", stack.Table{"x-message-ttl": 1000})).To(Succeed())
		Expect(t.vhost.DeclareQueue("stream", stack.Table{"x-queue-type": "stream"})).To(Succeed())

		broken := map[object]string{
			t.newQueue("unanswered", queueSpec{BrokerRef: v1alpha1.BrokerReference{Name: "silent"}}): v1alpha1.ReasonBrokerUnreachable,
			t.newQueue("homeless", queueSpec{Vhost: "missing"}):                                      v1alpha1.ReasonVhostNotFound,
			t.newQueue("refused", queueSpec{Arguments: rawArguments(`{"x-queue-version": "none"}`)}): v1alpha1.ReasonBrokerRefused,
			t.newQueue("unbound", queueSpec{Bindings: []v1alpha1.Binding{{Exchange: "missing"}}}):    v1alpha1.ReasonExchangeNotFound,
			t.newQueue("fixed", queueSpec{MessageTTL: "1h"}):                                         v1alpha1.ReasonReplacementRequired,
			t.newQueue("stream", queueSpec{}):                                                        v1alpha1.ReasonUnsupportedQueue,
			t.newRetryPolicy("missing", "1s"):                                                        v1alpha1.ReasonTargetNotFound,
			t.newReplay("aimless", "missing", 1):                                                     v1alpha1.ReasonTargetNotFound,
			t.newPurge("garbled", "fixed", v1alpha1.MessageMatch{Expression: "json."}):               v1alpha1.ReasonInvalidExpression,
		}
		// The sound objects come in between, so that they share batches of steps with the broken ones.
		var sound []*v1alpha1.ExpiringQueue
		for o := range broken {
			queue := t.newQueue(fmt.Sprintf("sound-%d", len(sound)), queueSpec{MessageTTL: "1h", ApplyAs: v1alpha1.ApplyAsPolicy})
			sound = append(sound, queue)
			t.create(o, queue)
		}
		for _, queue := range sound {
			Eventually(t.readinessOf(queue), quickly).Should(HaveField("Status", metav1.ConditionTrue))
			Expect(t.vhost.PolicyOf(queue.Name)).To(HaveField("Definition", HaveKeyWithValue("message-ttl", 3_600_000)))
		}
		for o, reason := range broken {
			t.awaitReason(o, reason)
		}
		t.createReady(t.newRetryPolicy(sound[0].Name, "1s"), t.newPurge("sound", sound[1].Name, v1alpha1.MessageMatch{All: true}))
	})
})
