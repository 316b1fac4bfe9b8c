package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/warren-operator/warren/api/v1alpha1"
)

var _ = Describe("helm --wait on an application's chart", anyVersion, func() {
	var (
		s     *scenario
		t     *terminal
		queue *v1alpha1.ExpiringQueue
		retry *v1alpha1.RetryPolicy
	)
	BeforeEach(func() {
		s, t = newScenario(), newTerminal(servers.Kubernetes)
		t.export("HELM_NAMESPACE", s.namespace)
		queue, retry = s.newQueue("orders", queueSpec{}), &v1alpha1.RetryPolicy{ObjectMeta: s.meta("orders")}
	})
	const release = " orders examples/orders-chart --wait "

	It("returns once the queue and its retries are in force, on install and on upgrade", func() {
		s.operator.Kill()
		install := t.start("helm install" + release)
		await(retry)
		Consistently(install.done).ShouldNot(BeClosed())

		Expect(s.operator.Start(ctx)).To(Succeed())
		must(install.wait())
		Expect(latest(queue)()).To(beInSync())
		Expect(latest(retry)()).To(And(beReady(), HaveField("Status.Schedule", HaveExactElements("5s", "15s", "45s", "2m15s"))))
		Expect(s.vhost.PolicyOf("orders")).To(define("message-ttl", 86_400_000))

		t.run("helm upgrade" + release + "--set queue.messageTTL=48h")
		Expect(s.vhost.PolicyOf("orders")).To(define("message-ttl", 172_800_000))

		Expect(s.vhost.Fill("orders", 1)).To(Succeed())
		t.run("helm uninstall orders --wait")
		Expect(s.vhost.Depth("orders")).To(Equal(1))
	})

	It("does not succeed while the operator is stopped", func() {
		s.operator.Kill()
		Expect(t.try("helm install" + release + "--timeout 10s")).Error().To(MatchError(And(
			MatchRegexp(`ExpiringQueue.*InProgress`), MatchRegexp(`RetryPolicy.*InProgress`))))
	})

	It("fails on a stalled queue", func() {
		s.readyQueue("holder", queueSpec{QueueName: "orders"})
		Expect(t.try("helm install" + release + "--timeout 20s")).Error().To(MatchError(MatchRegexp(`ExpiringQueue.*Failed`)))
		Expect(latest(queue)()).To(beStalled(v1alpha1.ReasonConflict))
	})

	It("renders a Deployment that the API server accepts, when given an image", func() {
		Expect(t.run("helm template orders examples/orders-chart --set worker.image=orders | kubectl apply --dry-run=server -f -")).
			To(ContainSubstring("deployment.apps/orders created"))
	})
})
