package e2e_test

import (
	"maps"
	"net/http"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

var _ = Describe("The operator", func() {
	// The proxy counts management requests only. A declare over AMQP on each
	// poll would keep queues alive, which the expiry specs would catch.
	It("writes nothing at rest, nor after a restart", func() {
		s, proxy := newProxiedScenario()
		Expect(s.vhost.PutPolicy(stack.Policy{Name: "catch-all", Pattern: ".*", Definition: stack.Table{"max-length": 9000}})).To(Succeed())
		expired := s.createQueue("expired", queueSpec{Expires: "2s"})
		s.readyQueue("orders", fullSpec())
		s.readyQueue("tasks", queueSpec{Type: v1alpha1.QueueTypeQuorum, MessageTTL: "1h", DeliveryLimit: new(int32(5))})
		await(s.createQueue("rival", queueSpec{QueueName: "orders"}), beStalled(v1alpha1.ReasonConflict))
		await(s.createQueue("waiting", queueSpec{Bindings: []v1alpha1.Binding{{Exchange: "missing"}}}),
			beWaiting(v1alpha1.ReasonExchangeNotFound))
		await(expired, beExpired())

		pollSeveralTimes := func() {
			GinkgoHelper()
			for range severalPolls / pollInterval {
				reads := proxy.Requests()[http.MethodGet]
				Expect(s.vhost.Fill("orders", 1)).To(Succeed()) // Traffic is no reason to write.
				time.Sleep(pollInterval)
				Eventually(proxy.Requests).Should(HaveKeyWithValue(http.MethodGet, BeNumerically(">", reads)))
			}
		}
		pollSeveralTimes() // Events are sent in the background.
		brokerWrites, apiWrites := writes(proxy.Requests()), writes(must(s.operator.APIRequests()))
		Expect(brokerWrites).NotTo(BeEmpty())
		Expect(apiWrites).NotTo(BeEmpty())

		pollSeveralTimes()
		Expect(writes(proxy.Requests())).To(Equal(brokerWrites))
		Expect(writes(must(s.operator.APIRequests()))).To(Equal(apiWrites))

		Expect(s.operator.Restart(ctx)).To(Succeed())
		pollSeveralTimes()
		Expect(writes(proxy.Requests())).To(Equal(brokerWrites))
		Expect(writes(must(s.operator.APIRequests()))).To(BeEmpty())
	})

	It("answers its probes and exits 0 on SIGTERM", func() {
		s := newScenario()
		s.readyQueue("orders", queueSpec{})
		Expect(s.operator.Probe("/healthz")).To(Succeed())
		Expect(s.operator.Probe("/readyz")).To(Succeed())
		Expect(s.operator.Stop()).To(Succeed())
	})

	It("ignores namespaces that it does not watch", func() {
		watched, ignored := newScenario(), newEmptyScenario()
		ignored.connect(rabbitMQ.Plain)
		queue := ignored.createQueue("orders", queueSpec{})
		watched.readyQueue("orders", queueSpec{})

		Consistently(latest(queue)).Should(HaveField("Status.ObservedGeneration", int64(-1)))
		Expect(ignored.vhost.Queues()).To(BeEmpty())
	})

	It("works only while it leads, and takes over from a leader that died", anyVersion, func() {
		s := newEmptyScenario()
		s.connect(rabbitMQ.Plain)
		elect := []string{"--leader-elect", "--leader-election-namespace=" + s.namespace}
		holder := func() string {
			GinkgoHelper()
			var leases coordinationv1.LeaseList
			Expect(k8s.List(ctx, &leases, client.InNamespace(s.namespace))).To(Succeed())
			Expect(leases.Items).To(HaveLen(1))
			return *leases.Items[0].Spec.HolderIdentity
		}
		leader := s.startOperator(elect...)
		await(s.broker, beReady())
		firstHolder := holder()

		standby := s.startOperator(elect...)
		s.readyQueue("before", queueSpec{})
		Eventually(standby.APIRequests).ShouldNot(BeEmpty())
		Consistently(standby.APIRequests).Should(WithTransform(writes, BeEmpty()))

		leader.Kill()
		Expect(s.vhost.DeleteQueue("before")).To(Succeed())
		s.readyQueue("after", queueSpec{})
		Expect(holder()).NotTo(Equal(firstHolder))
		Eventually(s.exists("before")).Should(BeTrue())
	})

	It("changes nothing once it has been frozen for longer than its Lease lasts", anyVersion, func() {
		s := newEmptyScenario()
		s.connect(rabbitMQ.Plain)
		elect := []string{"--leader-elect", "--leader-election-namespace=" + s.namespace}
		deposed := s.startOperator(elect...)
		s.readyQueue("before", queueSpec{})
		Expect(deposed.Signal(syscall.SIGSTOP)).To(Succeed())
		successor := s.startOperator(elect...)
		s.readyQueue("after", queueSpec{})

		successor.Kill()
		Expect(s.vhost.DeleteQueue("before")).To(Succeed())
		Expect(deposed.Signal(syscall.SIGCONT)).To(Succeed())
		Consistently(s.exists("before"), 5*time.Second).Should(BeFalse())
	})

	// Two leaders that differ about a queue would each delete the other's policy, and leave it with none.
	It("changes nothing from the moment that another holds its Lease", anyVersion, func() {
		s := newEmptyScenario()
		s.connect(rabbitMQ.Plain)
		s.startOperator("--leader-elect", "--leader-election-namespace="+s.namespace)
		queue := s.readyQueue("orders", queueSpec{ApplyAs: v1alpha1.ApplyAsPolicy, MessageTTL: "1h"})
		lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "warren"}}
		version := func() (string, error) {
			err := k8s.Get(ctx, client.ObjectKeyFromObject(lease), lease)
			return lease.ResourceVersion, err
		}
		// Just after a renewal, the next is two seconds away.
		Eventually(version).WithPolling(20 * time.Millisecond).ShouldNot(Equal(must(version())))

		taken := lease.DeepCopy()
		taken.Spec.HolderIdentity = new("another")
		Expect(k8s.Patch(ctx, taken, client.MergeFrom(lease))).To(Succeed())
		edit(queue, func() { queue.Spec.MessageTTL = "2h" })
		Consistently(s.vhost.PolicyOf, 3*time.Second).WithArguments("orders").Should(define("message-ttl", 3_600_000))
	})

	It("shows its objects to kubectl by short name and category", func() {
		s := newScenario()
		s.readyQueue("orders", queueSpec{MessageTTL: "10s", Expires: "1h"})
		get := func(what string) (string, error) {
			return stack.Kubectl.Run(ctx, "get", what, "--namespace", s.namespace,
				"--kubeconfig", servers.Kubernetes.Kubeconfig, "--cache-dir", GinkgoT().TempDir())
		}

		Expect(get("eq")).To(MatchRegexp(`orders +orders +classic +10s +1h +True +InSync`))
		Expect(get("wb")).To(MatchRegexp(`default +%s +True +Connected`, s.broker.Status.Version))
		Expect(get("warren")).To(And(ContainSubstring("broker.warren.dev/default"), ContainSubstring("expiringqueue.warren.dev/orders")))
	})
})

// writes leaves the reads out of request counts by method.
func writes(requests map[string]int) map[string]int {
	requests = maps.Clone(requests)
	delete(requests, http.MethodGet)
	return requests
}
