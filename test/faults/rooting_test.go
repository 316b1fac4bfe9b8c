package faults_test

import (
	"regexp"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/topology"
	"github.com/warren-operator/warren/test/stack"
)

var startedAsNew = regexp.MustCompile(`configured member of queue '([^']+)'.* Starting member as a new one`)

// bootAlone boots a broker of one node. It then does what the manual asks for a quorum queue that has come back without its log.
func (t *tenant) bootAlone(node *stack.RabbitMQ) {
	GinkgoHelper()
	logged := len(node.Log())
	Expect(node.Boot(ctx)).To(Succeed())
	for _, match := range startedAsNew.FindAllStringSubmatch(node.Log()[logged:], -1) {
		By("deleting the leaderless queue " + match[1])
		Expect(t.vhost.DeleteQueue(match[1])).To(Or(Succeed(), MatchError(stack.ErrNotFound)))
		t.leaderless = append(t.leaderless, match[1])
	}
}

var _ = Describe("A broker that is killed just after it has declared a quorum queue", Label("rooting"), func() {
	const depth = 500
	var t *tenant
	var queue *v1alpha1.ExpiringQueue
	BeforeEach(func() {
		site := newSite()
		site.startOperator()
		t = site.newDirectTenant()
		queue = t.newQueue("orders", queueSpec{Type: v1alpha1.QueueTypeQuorum, MessageTTL: "1d", UpdateStrategy: v1alpha1.UpdateMigrate})
		t.createReady(queue)
		Expect(t.vhost.Fill("orders", depth)).To(Succeed())
		time.Sleep(topology.RootingTime)
	})
	killOnceThereIs := func(matcher OmegaMatcher) {
		GinkgoHelper()
		Eventually(t.vhost.Queues).WithPolling(10 * time.Millisecond).Should(ContainElement(matcher))
		time.Sleep(400 * time.Millisecond) // An idle RabbitMQ stores it after 500.
		Expect(t.rabbitMQ.Kill()).To(Succeed())
	}
	distinctIn := func(name string) int {
		ids := map[string]bool{}
		for _, delivery := range must(t.vhost.Drain(name)) {
			ids[delivery.MessageId] = true
		}
		return len(ids)
	}

	It("costs a migration no message", func() {
		Expect(t.edit(queue, func() { queue.Spec.MessageTTL = "2d" })).To(Succeed())
		killOnceThereIs(And(HaveField("Name", "orders"), HaveField("Arguments", HaveKeyWithValue("x-message-ttl", 172_800_000))))
		t.bootAlone(t.rabbitMQ)
		t.awaitReady(queue)
		Expect(distinctIn("orders")).To(Equal(depth))
	})

	It("costs an archiving purge no message", func() {
		purge := t.newPurge("all", "orders", v1alpha1.MessageMatch{All: true})
		purge.Spec.Archive = &v1alpha1.Archive{QueueName: "archive"}
		t.create(purge)
		killOnceThereIs(HaveField("Name", "archive"))
		t.bootAlone(t.rabbitMQ)
		t.awaitReason(purge, v1alpha1.ReasonInterrupted)
		Expect(distinctIn("orders")).To(Equal(depth))
	})

	It("leaves the old schedule of a RetryPolicy in force", func() {
		retries := t.newRetryPolicy("mail", "500ms")
		t.createReady(t.newQueue("mail", queueSpec{Type: v1alpha1.QueueTypeClassic}), retries)
		time.Sleep(topology.RootingTime)
		Expect(t.edit(retries, func() { retries.Spec.Intervals = []v1alpha1.Interval{"1s"} })).To(Succeed())
		killOnceThereIs(HaveField("Name", "mail.retry.1-1s"))
		Expect(t.rabbitMQ.Boot(ctx)).To(Succeed())
		// A busy machine can kill too late to harm the new wait queue.
		Eventually(t.readinessOf(retries)).Should(HaveField("Reason", BeElementOf(v1alpha1.ReasonQueueDown, v1alpha1.ReasonInSync)))

		Expect(t.vhost.Fill("mail", 1)).To(Succeed())
		consumer := must(t.vhost.Consume("mail", 1))
		defer consumer.Close()
		Expect(must(consumer.Next()).Reject(false)).To(Succeed())
		Expect(must(consumer.Next()).Ack(false)).To(Succeed())

		Expect(t.vhost.DeleteQueue("mail.retry.1-1s")).To(Succeed())
		t.awaitReady(retries)
	})
})
