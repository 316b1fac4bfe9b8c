package faults_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/warren-operator/warren/api/v1alpha1"
)

var _ = Describe("A namespace with all five kinds and their Secret is deleted in bounded time", Label("namespace"), Ordered, ContinueOnFailure, func() {
	const (
		messages = 500
		// bound is well under the deletion timeout, which nothing needs to wait for once the Secret is gone.
		bound = 2 * time.Minute
	)
	var site *site
	var t *tenant
	var waitQueue string

	BeforeAll(func() {
		site = newSite().detectRaces()
		DeferCleanup(must(site.Kubernetes.StartControllerManager(ctx)).Kill)
		site.startOperator()
	})

	// Every object has clean-up to do: a queue to delete, retries that wait, a job at work and a job that waits for it.
	BeforeEach(func() {
		t = site.newDirectTenant()
		retries := t.newRetryPolicy("orders", "1h")
		t.createReady(retries, t.newQueue("orders", queueSpec{Type: v1alpha1.QueueTypeQuorum}),
			t.newQueue("sink", queueSpec{DeletionPolicy: v1alpha1.DeletionDeleteIfEmpty}))
		Expect(t.vhost.Fill("orders", messages)).To(Succeed())
		waitQueue = retries.Status.WaitQueues[0]
		Expect(t.vhost.Fill(waitQueue, backlog)).To(Succeed())

		replay := t.newReplay("replay", "orders", 1)
		replay.Spec.To = &v1alpha1.ReplayDestination{QueueName: "sink"}
		t.create(replay)
		Eventually(t.vhost.Depth).WithArguments("sink").ShouldNot(BeZero())
		purge := t.newPurge("", "orders", v1alpha1.MessageMatch{MessageIDs: []string{"none"}})
		purge.GenerateName = "purge-"
		t.create(purge)
		t.awaitReason(purge, v1alpha1.ReasonQueueBusy)
	})

	deleteNamespace := func() {
		GinkgoHelper()
		namespace, began := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: t.namespace}}, time.Now()
		Expect(t.k8s.Delete(ctx, namespace)).To(Succeed())
		Eventually(t.refresh, bound).WithArguments(namespace).Should(MatchError(apierrors.IsNotFound, "NotFound"),
			func() string { return namespace.Status.String() })
		AddReportEntry("Gone after", time.Since(began).Round(time.Second).String())
	}
	expectEveryMessage := func() {
		GinkgoHelper()
		found := map[string]bool{}
		Eventually(func() int {
			for _, delivery := range append(must(t.vhost.Drain("orders")), must(t.vhost.Drain("sink"))...) {
				found[delivery.MessageId] = true
			}
			return len(found)
		}).Should(Equal(messages))
		Eventually(t.vhost.Depth).WithArguments(waitQueue).Should(Equal(backlog))
	}

	It("with the broker up", func() {
		deleteNamespace()
		expectEveryMessage()
	})

	It("with the vhost gone", func() {
		Expect(t.vhost.Delete()).To(Succeed())
		deleteNamespace()
	})

	It("with the broker down", func() {
		Expect(site.RabbitMQ.Shutdown()).To(Succeed())
		deleteNamespace()
		Expect(site.RabbitMQ.Boot(ctx)).To(Succeed())
		expectEveryMessage()
	})
})
