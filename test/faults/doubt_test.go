package faults_test

import (
	"io"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

// backlog is how many messages a queue holds that must not be deleted.
const backlog = 5

// statisticsLag is a little more than the time by which the broker's figures lag.
const statisticsLag = 6 * time.Second

var _ = It("A classic queue whose node is down is not taken for deleted, expired or empty", Label("cluster", "node-down"), func() {
	const expires = 30 * time.Second
	site := newSite().detectRaces()
	cluster := site.formCluster()
	survivor, home := cluster.Nodes[0], cluster.Nodes[2]
	// A classic queue lives on the node through which it was declared.
	t := site.newTenant(survivor, home.Plain)
	operator := site.startOperator()
	byPolicy := func(name string, spec queueSpec) *v1alpha1.ExpiringQueue {
		spec.Type, spec.ApplyAs, spec.MessageTTL = v1alpha1.QueueTypeClassic, v1alpha1.ApplyAsPolicy, "1h"
		return t.newQueue(name, spec)
	}
	ifEmpty := byPolicy("if-empty", queueSpec{DeletionPolicy: v1alpha1.DeletionDeleteIfEmpty})
	idle := byPolicy("idle", queueSpec{Expires: "1h", ExpireWhen: v1alpha1.ExpireWhenUnusedAndEmpty})
	expiring := byPolicy("expiring", queueSpec{Expires: v1alpha1.FormatDuration(expires)})
	retained := byPolicy("retained", queueSpec{MaxLength: new(int64(100))})
	t.createReady(ifEmpty, idle, retained, expiring)
	keepAlive := func() { DeferCleanup(must(home.Vhost(t.namespace).Consume(expiring.Name, 1)).Close) }
	keepAlive()
	names := []string{ifEmpty.Name, idle.Name, expiring.Name, retained.Name}
	for _, name := range names {
		Expect(t.vhost.Fill(name, backlog)).To(Succeed())
	}
	t.remove(retained) // Nothing but the queue itself now keeps its policy.
	t.endpoint = survivor.Plain
	t.updateSecret()
	policies, bindings := must(t.vhost.Policies()), must(t.vhost.Bindings())

	Expect(home.Kill()).To(Succeed())
	Expect(t.k8s.Delete(ctx, ifEmpty)).To(Succeed())
	Expect(t.edit(idle, func() { idle.Spec.Expires = "1s" })).To(Succeed())
	t.awaitReason(idle, v1alpha1.ReasonQueueDown)
	purge := t.newPurge("purge", idle.Name, v1alpha1.MessageMatch{MessageIDs: []string{"none"}})
	t.create(purge)
	waiting := []object{ifEmpty, idle, expiring, purge}
	for _, o := range waiting {
		t.awaitReason(o, v1alpha1.ReasonQueueDown)
	}
	nothingMoves := func(g Gomega) {
		for _, o := range waiting {
			g.Expect(t.readinessOf(o)()).NotTo(HaveField("Status", metav1.ConditionTrue), describe(o))
		}
		g.Expect(t.vhost.Policies()).To(ConsistOf(policies))
	}
	Consistently(nothingMoves, expires).Should(Succeed())
	By("starting an operator that has never seen the queues up")
	Expect(operator.Restart(ctx)).To(Succeed())
	Consistently(nothingMoves, expires).Should(Succeed())

	Expect(home.Boot(ctx)).To(Succeed())
	keepAlive()
	t.awaitGone(ifEmpty)
	t.awaitReason(idle, v1alpha1.ReasonInSync)
	t.awaitReason(expiring, v1alpha1.ReasonInSync)
	t.awaitReason(purge, v1alpha1.ReasonNothingMatched)
	Expect(purge.Status.Scanned).To(BeEquivalentTo(backlog))
	for _, name := range names {
		Eventually(t.vhost.Queue).WithArguments(name).Should(HaveField("Messages", backlog))
	}
	Expect(t.vhost.Policies()).To(ConsistOf(policies))
	Expect(t.vhost.Bindings()).To(ConsistOf(bindings))
})

var _ = It("A quorum queue that lacks a member is neither replaced nor removed", Label("cluster", "member-down"), func() {
	site := newSite().detectRaces()
	cluster := site.formCluster()
	t := site.newTenant(cluster.Nodes[0], cluster.Nodes[0].Plain)
	site.startOperator()
	quorum := func(name string, spec queueSpec) *v1alpha1.ExpiringQueue {
		spec.Type, spec.MessageTTL = v1alpha1.QueueTypeQuorum, "1h"
		return t.newQueue(name, spec)
	}
	migrated := quorum("migrated", queueSpec{UpdateStrategy: v1alpha1.UpdateMigrate})
	ifEmpty := quorum("if-empty", queueSpec{DeletionPolicy: v1alpha1.DeletionDeleteIfEmpty})
	idle := quorum("idle", queueSpec{Expires: "1h", ExpireWhen: v1alpha1.ExpireWhenUnusedAndEmpty})
	t.createReady(migrated, ifEmpty, idle)
	Expect(t.vhost.Fill(migrated.Name, backlog)).To(Succeed())

	Expect(cluster.Nodes[2].Kill()).To(Succeed())
	Expect(t.edit(migrated, func() { migrated.Spec.MessageTTL = "2h" })).To(Succeed())
	Expect(t.edit(idle, func() { idle.Spec.Expires = "1s" })).To(Succeed())
	t.remove(ifEmpty)
	t.awaitReason(migrated, v1alpha1.ReasonQueueDown)
	Consistently(t.vhost.Queues, 5*statisticsLag).Should(ConsistOf(
		HaveField("Name", ifEmpty.Name), HaveField("Name", idle.Name),
		And(HaveField("Name", migrated.Name), HaveField("Arguments", HaveKeyWithValue("x-message-ttl", 3_600_000)))))

	Expect(cluster.Nodes[2].Boot(ctx)).To(Succeed())
	t.awaitReason(idle, v1alpha1.ReasonExpired)
	t.awaitReason(migrated, v1alpha1.ReasonInSync)
	Expect(t.vhost.Drain(migrated.Name)).To(HaveLen(backlog))
})

// distortion is one way for the management API to be wrong.
type distortion struct {
	name    string
	distort func(*reply)
}

func everyList(status int, body string) func(*reply) {
	return func(r *reply) {
		if r.list != "" {
			r.say(status, body)
		}
	}
}

func emptyListOf(list string) func(*reply) {
	return func(r *reply) {
		if r.list == list {
			r.say(http.StatusOK, "[]")
		}
	}
}

func asksForCounts(r *reply) bool {
	return r.list == "queues" && (r.query.Has("enable_queue_totals") || !r.query.Has("disable_stats"))
}

func repeatEarlier(r *reply) {
	if r.earlier != nil {
		r.say(http.StatusOK, string(r.earlier))
	}
}

var distortions = []distortion{
	{"is status 500", everyList(http.StatusInternalServerError, `{"error": "Internal Server Error"}`)},
	{"is status 404", everyList(http.StatusNotFound, `{"error": "Object Not Found"}`)},
	{"is a web page", everyList(http.StatusOK, "<html>Back soon</html>")},
	{"is cut short", func(r *reply) {
		if r.list == "queues" {
			r.body = io.LimitReader(r.body, 200)
		}
	}},
	{"lists no queues", emptyListOf("queues")},
	{"lists no bindings", emptyListOf("bindings")},
	{"lists no exchanges", emptyListOf("exchanges")},
	{"lists no policies", emptyListOf("policies")},
	{"has no counts", func(r *reply) {
		if asksForCounts(r) {
			r.say(http.StatusOK, `[{"name": "if-empty"}, {"name": "idle", "messages": "", "consumers": null}]`)
		}
	}},
	{"has the counts from before the messages came", func(r *reply) {
		if asksForCounts(r) {
			repeatEarlier(r)
		}
	}},
	{"is stale throughout", repeatEarlier},
}

// temptation is a vhost in which every rule that deletes something would fire, if its queues were empty or gone.
type temptation struct {
	*tenant
	proxy                   *distorter
	ifEmpty, idle, retained *v1alpha1.ExpiringQueue
	retries                 *v1alpha1.RetryPolicy
	// full names the queues that hold a backlog.
	full           []string
	retainedPolicy stack.Policy
}

func newTemptation(site *site) *temptation {
	proxy := newDistorter(site.RabbitMQ.Plain)
	t := &temptation{tenant: site.newTenant(site.RabbitMQ, proxy.Endpoint), proxy: proxy}
	t.ifEmpty = t.newQueue("if-empty", queueSpec{Type: v1alpha1.QueueTypeQuorum, DeletionPolicy: v1alpha1.DeletionDeleteIfEmpty})
	t.idle = t.newQueue("idle", queueSpec{Expires: "1h", ExpireWhen: v1alpha1.ExpireWhenUnusedAndEmpty})
	t.retained = t.newQueue("retained", queueSpec{MessageTTL: "1h", ApplyAs: v1alpha1.ApplyAsPolicy})
	t.retries = t.newRetryPolicy("retried", "1h")
	t.createReady(t.ifEmpty, t.idle, t.retained, t.newQueue("retried", queueSpec{}), t.retries)
	t.remove(t.retained)
	t.retainedPolicy = must(t.vhost.PolicyOf(t.retained.Name))
	t.full = []string{t.ifEmpty.Name, t.idle.Name, t.retained.Name, t.retries.Status.WaitQueues[0]}
	return t
}

func (t *temptation) fill() {
	for _, name := range t.full {
		Expect(t.vhost.Fill(name, backlog)).To(Succeed())
	}
}

func (t *temptation) tempt() {
	Expect(t.k8s.Delete(ctx, t.ifEmpty)).To(Succeed())
	Expect(t.edit(t.idle, func() { t.idle.Spec.Expires = "1s" })).To(Succeed())
	Expect(t.edit(t.retries, func() { t.retries.Spec.Intervals = []v1alpha1.Interval{"2h"} })).To(Succeed())
}

// All distortions run at once, each in a vhost of its own, since each takes a minute.
var _ = Describe("Nothing is deleted while the management API's reply", Label("replies"), Ordered, ContinueOnFailure, func() {
	temptations := map[string]*temptation{}

	BeforeAll(func() {
		site := newSite().detectRaces()
		site.startOperator()
		for _, d := range distortions {
			temptations[d.name] = newTemptation(site)
		}
		control := newTemptation(site)
		time.Sleep(2 * statisticsLag) // So that the earlier replies show every queue empty.
		for _, d := range distortions {
			t := temptations[d.name]
			t.proxy.set(d.distort)
			t.fill()
			t.tempt()
		}

		By("waiting until the same rules have deleted the empty queues of a vhost with true replies")
		control.tempt()
		for _, name := range []string{control.ifEmpty.Name, control.idle.Name, control.retries.Status.WaitQueues[0]} {
			Eventually(control.vhost.HasQueue).WithArguments(name).Should(BeFalse(), name)
		}
		time.Sleep(2 * statisticsLag)
	})

	for _, d := range distortions {
		It(d.name, func() {
			t := temptations[d.name]
			Expect(t.proxy.changedReplies()).To(BeNumerically(">", 0))
			expectWhole := func() {
				GinkgoHelper()
				for _, name := range t.full {
					Expect(t.vhost.Depth(name)).To(Equal(backlog), name)
				}
				Expect(t.vhost.PolicyOf(t.retained.Name)).To(Equal(t.retainedPolicy))
				for _, name := range []string{t.ifEmpty.Name, t.idle.Name, t.retained.Name} {
					Expect(t.vhost.BindingsOf(name)).To(HaveLen(1), name)
				}
			}
			expectWhole()

			t.proxy.set(nil)
			t.awaitGone(t.ifEmpty)
			t.awaitReason(t.idle, v1alpha1.ReasonInSync)
			t.awaitReady(t.retries)
			expectWhole()
		})
	}
})
