package e2e_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"sigs.k8s.io/yaml"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

var _ = Describe("kubectl warren purge and replay", anyVersion, func() {
	It("asks after a dry run, and removes no more than was confirmed", func() {
		s := newScenario()
		s.readyQueue("orders", queueSpec{})
		Expect(s.vhost.Fill("orders", 10)).To(Succeed())
		const question = `Remove 10 messages from queue "orders" .* for good\? \[y/N\]`

		Expect(s.pluginError("purge", "orders", "--all")).To(ContainSubstring("there is no terminal to ask on"))
		session, answer := s.pluginOnTerminal("purge", "orders", "--all")
		Eventually(session).Should(gbytes.Say(question))
		answer("")
		outputOf(session, 1)
		Expect(s.vhost.Depth("orders")).To(Equal(10))

		session, answer = s.pluginOnTerminal("purge", "orders", "--all")
		Eventually(session).Should(gbytes.Say(question))
		Expect(s.vhost.Publish("", "orders", numbered(10, 3)...)).To(Succeed())
		answer("y")
		screen, _ := outputOf(session, 0)
		Expect(screen).To(ContainSubstring("removed 10 of 13 messages"))
		Expect(s.drainIDs("orders")).To(Equal([]string{"10", "11", "12"}))
		Eventually(s.jobNames).Should(ConsistOf(HavePrefix("purge-orders-")))
	})

	It("counts, archives, restores and prints a manifest that works", func() {
		s := newScenario()
		s.declareFilled("orders", v1alpha1.QueueTypeClassic, 10)
		evens := func(more ...string) []string {
			return append([]string{"purge", "--queue-name", "orders", "-e", "int(body) % 2 == 0"}, more...)
		}

		Expect(s.plugin(evens("--dry-run")...)).To(ContainSubstring(`selected 5 of 10 messages in queue "orders". First IDs: 0, 2, 4`))
		Expect(s.pluginError(evens("--yes", "--abort-above", "4")...)).To(ContainSubstring("nothing was changed: TooManyMatches"))
		Expect(s.pluginError("purge", "--queue-name", "odrers", "--all", "--yes")).To(ContainSubstring("TargetNotFound"))
		Expect(s.pluginError("purge", "odrers", "--all", "--yes")).To(ContainSubstring(`"odrers" not found`))
		Expect(s.vhost.Depth("orders")).To(Equal(10))
		Eventually(s.jobNames).Should(BeEmpty())

		var purge v1alpha1.MessagePurgeJob
		Expect(yaml.Unmarshal([]byte(s.plugin(evens("--yes", "--archive", "removed", "-o", "json")...)), &purge)).To(Succeed())
		Expect(&purge).To(And(havePurged(5), HaveField("Kind", "MessagePurgeJob")))
		Expect(s.plugin("replay", "--queue-name", "removed", "--id", "4", "--id", "8", "-y")).To(ContainSubstring("replayed 2 of 5"))

		manifest := s.plugin("purge", "--queue-name", "orders", "--id", "1", "--name", "from-git", "--dry-run=client", "-o", "yaml")
		Expect(manifest).NotTo(ContainSubstring("status"))
		Expect(servers.Kubernetes.Apply(ctx, s.namespace, strings.NewReader(manifest))).To(Succeed())
		await(&v1alpha1.MessagePurgeJob{ObjectMeta: s.meta("from-git")}, havePurged(1))
		Expect(s.drainIDs("orders")).To(Equal([]string{"3", "5", "7", "9", "4", "8"}))
	})

	It("needs a limit where no dry run can count", func() {
		s := newScenario()
		s.declareFilled("orders", v1alpha1.QueueTypeQuorum, 6, stack.Table{"x-delivery-limit": 3})
		purge := []string{"purge", "--queue-name", "orders", "-e", "int(body) >= 2", "--republish", "--yes"}

		Expect(s.pluginError(purge...)).To(And(ContainSubstring("DeliveryLimitFixed"), ContainSubstring("also need --limit")))
		Expect(s.plugin(append(purge, "--limit", "3")...)).To(ContainSubstring("removed 3 of 6"))
		Expect(s.drainIDs("orders")).To(Equal([]string{"0", "1", "5"}))
	})

	It("shows a bar while it replays parked messages, and stops the job on Ctrl-C", func() {
		s := newScenario()
		s.retriedOrders(queueSpec{}, waits("1s"))
		const parked = 1000
		Expect(s.vhost.Fill("orders.parked", parked)).To(Succeed())

		session, press := s.pluginOnTerminal("replay", "orders", "--parked", "--all", "--rate", "5", "--yes")
		Eventually(session).Should(gbytes.Say(`Working .*\([1-9]\d*/1000\)`))
		press("\x03")
		screen, _ := outputOf(session, 130)
		Expect(screen).To(ContainSubstring("is deleted, which stops it"))
		Eventually(s.jobNames).Should(BeEmpty())
		replayed, left := s.drainIDs("orders"), s.drainIDs("orders.parked")
		Expect(left).NotTo(BeEmpty())
		Expect(append(replayed, left...)).To(Equal(idsBelow(parked)))
	})
})
