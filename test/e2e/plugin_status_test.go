package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

var _ = Describe("kubectl warren status", func() {
	It("shows a queue's tree and its parked count, or why that is unknown", func() {
		s := newScenario()
		orders, _ := s.retriedOrders(queueSpec{MessageTTL: "1h", Bindings: topicBindings("events", "order.*")}, waits("5s", "1m"))
		Expect(s.vhost.Fill("orders.parked", 3)).To(Succeed())

		Expect(s.plugin("status", "orders")).To(And(
			HavePrefix("ExpiringQueue "+s.namespace+"/orders: Ready\n"),
			MatchRegexp(`messageTTL +1h +from argument`),
			MatchRegexp(`deadLetter.exchange +\S+ +from policy warren\.`),
			ContainSubstring(`exchange "events", key "order.*"`),
			ContainSubstring(`after attempt 2: wait 1m in "orders.retry.2`),
			ContainSubstring("after attempt 3: park the message"),
			ContainSubstring(`Parked in "orders.parked": 3 messages`),
			ContainSubstring("kubectl warren replay -n "+s.namespace+" orders --parked --all"),
		))
		Expect(s.plugin("status", "-o", "json")).To(ContainSubstring(`"messages": 3`))
		Expect(s.pluginError("status", "odrers")).To(ContainSubstring(`has the name or the queue "odrers"`))
		Eventually(s.jobNames).Should(BeEmpty())
		Expect(s.vhost.Depth("orders.parked")).To(Equal(3))

		By("a user who may only read Warren's objects")
		create(&rbacv1.Role{ObjectMeta: s.meta("viewer"), Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{v1alpha1.GroupVersion.Group}, Resources: []string{"*"}, Verbs: []string{"get", "list"}},
		}})
		create(&rbacv1.RoleBinding{
			ObjectMeta: s.meta("viewer"), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "viewer"},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "viewer"}},
		})
		Expect(s.plugin("status", "--as", "viewer")).To(MatchRegexp(`Parked in "orders.parked": unknown \(.*you may not create`))
		Expect(s.pluginError("adopt", "--as", "viewer")).To(And(ContainSubstring("forbidden"), ContainSubstring("--uri")))

		By("an edit that stalls")
		edit(orders, func() { orders.Spec.MessageTTL = "2h" })
		await(orders, beStalled(v1alpha1.ReasonReplacementRequired))
		Expect(s.plugin("status", "--count-timeout=0")).To(And(
			ContainSubstring("orders: Stalled (ReplacementRequired)"), MatchRegexp(`Why: .*x-message-ttl`), MatchRegexp(`Next: .*Migrate`),
		))

		By("an edit that no operator sees")
		s.operator.Kill()
		edit(orders, func() { orders.Spec.MessageTTL = "1h" })
		Expect(s.plugin("status", "--count-timeout=1s")).To(And(
			ContainSubstring("orders: Pending\n"), ContainSubstring("unknown (the operator gave no count within 1s)"),
		))
		Expect(s.jobNames()).To(BeEmpty())
	})

	It("runs and completes names as a plugin of the real kubectl", anyVersion, func() {
		s := newEmptyScenario()
		s.createQueue("orders", queueSpec{})
		s.createQueue("tasks", queueSpec{})
		bin := GinkgoT().TempDir()
		for _, name := range []string{"kubectl-warren", "kubectl_complete-warren"} {
			Expect(os.Symlink(must(pluginBinary()), filepath.Join(bin, name))).To(Succeed())
		}
		kubectl := func(args string) string {
			command := exec.Command(must(stack.Kubectl.Path(ctx)), strings.Fields(args)...)
			command.Env = append(s.pluginCommand("status").Env, "PATH="+bin)
			stdout, _ := outputOf(s.launch(command), 0)
			return stdout
		}

		Expect(kubectl("warren status tasks -o yaml -n " + s.namespace)).To(ContainSubstring("state: Pending"))
		Expect(kubectl("warren purge --help")).To(And(ContainSubstring("kubectl warren purge QUEUE"), ContainSubstring("Examples:")))
		Expect(kubectl("__complete warren purge -n " + s.namespace + " or")).To(HavePrefix("orders\n:"))
	})
})
