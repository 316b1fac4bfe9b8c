package faults_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/topology"
	"github.com/warren-operator/warren/test/faults/ledger"
)

// objects is all that the workload has created.
type objects struct {
	queues  v1alpha1.ExpiringQueueList
	retries v1alpha1.RetryPolicyList
	purges  v1alpha1.MessagePurgeJobList
	replays v1alpha1.MessageReplayJobList
}

func (w *workload) list(g Gomega) *objects {
	all := &objects{}
	for _, list := range []client.ObjectList{&all.queues, &all.retries, &all.purges, &all.replays} {
		g.Expect(w.k8s.List(ctx, list, client.InNamespace(w.namespace))).To(Succeed())
	}
	return all
}

func (all *objects) jobs() (jobs []job) {
	for i := range all.purges.Items {
		jobs = append(jobs, &all.purges.Items[i])
	}
	for i := range all.replays.Items {
		jobs = append(jobs, &all.replays.Items[i])
	}
	return jobs
}

// awaitRest waits until every job is at rest, and every other object is Ready with the broker bearing it out.
func (w *workload) awaitRest() {
	By("waiting for every object to come to rest")
	Eventually(func(g Gomega) {
		all := w.list(g)
		for _, j := range all.jobs() {
			w.expectJobAtRest(g, j)
		}
		g.Expect(w.readinessOf(w.broker)()).To(HaveField("Status", metav1.ConditionTrue))
		for i := range all.queues.Items {
			w.expectTrueQueue(g, &all.queues.Items[i])
		}
		for i := range all.retries.Items {
			w.expectTrueRetries(g, &all.retries.Items[i])
		}
		g.Expect(w.vhost.Queues()).NotTo(ContainElement(HaveField("Name", MatchRegexp(`\.migrate\.|^warren\.lock\.`))))
	}, 2*patience, 2*time.Second).Should(Succeed())
}

// expectJobAtRest lets a replay wait for an archive that was deleted for having no leader. Only a purge declares it anew.
func (w *workload) expectJobAtRest(g Gomega, j job) {
	queue := string(j.JobSpec().Target.QueueName)
	if readiness(j).Reason == v1alpha1.ReasonTargetNotFound && slices.Contains(w.leaderless, queue) {
		g.Expect(w.vhost.HasQueue(queue)).To(BeFalse(), describe(j))
		return
	}
	g.Expect(j.JobStatus().Phase.Ended()).To(BeTrue(), describe(j))
}

// ttlOf gives the TTL that the broker applies to a queue: the lower of its argument and its policy's.
func (w *workload) ttlOf(g Gomega, name string) time.Duration {
	live, err := w.vhost.Queue(name)
	g.Expect(err).NotTo(HaveOccurred())
	policy, err := w.vhost.PolicyOf(name)
	g.Expect(err).NotTo(HaveOccurred())
	var given []int
	if ttl, isSet := live.Arguments["x-message-ttl"].(int); isSet {
		given = append(given, ttl)
	}
	if ttl, isSet := policy.Definition["message-ttl"].(int); isSet {
		given = append(given, ttl)
	}
	g.Expect(given).NotTo(BeEmpty(), "queue %s has no TTL", name)
	return time.Duration(slices.Min(given)) * time.Millisecond
}

func (w *workload) expectTrueQueue(g Gomega, queue *v1alpha1.ExpiringQueue) {
	about := describe(queue)
	g.Expect(readiness(queue).Reason).To(Equal(v1alpha1.ReasonInSync), about)
	g.Expect(queue.Status.Migration).To(BeNil(), about)
	g.Expect(w.vhost.Queue(queue.Name)).To(And(
		HaveField("Type", string(queue.Spec.Type)), HaveField("Policy", queue.Status.Policy)), about)
	g.Expect(w.ttlOf(g, queue.Name)).To(Equal(must(queue.Spec.MessageTTL.Parse())), about)
	g.Expect(w.vhost.BindingsOf(queue.Name)).To(ContainElement(HaveField("Source", exchange)), about)
	g.Expect(w.vhost.PolicyOf(queue.Name)).NotTo(
		HaveField("Definition", HaveKeyWithValue("delivery-limit", topology.LiftedDeliveryLimit)), about)
}

func (w *workload) expectTrueRetries(g Gomega, retries *v1alpha1.RetryPolicy) {
	about, status := describe(retries), retries.Status
	g.Expect(readiness(retries).Reason).To(Equal(v1alpha1.ReasonInSync), about)
	g.Expect(w.vhost.HasQueue(status.ParkingQueue)).To(BeTrue(), about)
	g.Expect(status.WaitQueues).To(HaveLen(len(retries.Spec.Intervals)), about)
	for i, interval := range retries.Spec.Intervals {
		g.Expect(w.ttlOf(g, status.WaitQueues[i])).To(Equal(must(v1alpha1.Duration(interval).Parse())), about)
	}
	policy, err := w.vhost.PolicyOf(status.QueueName)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(policy.Definition).To(HaveKeyWithValue("dead-letter-exchange", topology.RetryEntry), about)
	claimed, inForce := status.Guarantee == v1alpha1.AtLeastOnce, policy.Definition["dead-letter-strategy"] == "at-least-once"
	g.Expect(claimed).To(Equal(inForce), about)
}

// collect takes every ready message off the broker and into the ledger. Those in wait queues come out by themselves.
func (w *workload) collect() (ledger.Balance, error) {
	queues, err := w.vhost.Queues()
	if err != nil {
		return ledger.Balance{}, err
	}
	for _, queue := range queues {
		where := ledger.Queued
		switch {
		case strings.Contains(queue.Name, ".retry."):
			continue
		case strings.HasSuffix(queue.Name, ".parked"):
			where = ledger.Parked
		case strings.HasSuffix(queue.Name, ".archive"):
			where = ledger.Archived
		}
		deliveries, err := w.vhost.Drain(queue.Name)
		for _, delivery := range deliveries {
			w.ledger.Find(identify(delivery), where)
		}
		if err != nil {
			return ledger.Balance{}, err
		}
	}
	return w.ledger.Balance(), nil
}

// batchOf lists the messages that a purge was meant for.
func batchOf(purge *v1alpha1.MessagePurgeJob) (ids []ledger.ID) {
	first := must(strconv.Atoi(purge.Labels[batchLabel])) * batchSize
	for number := first; number < first+batchSize; number++ {
		ids = append(ids, ledger.ID{Queue: purge.Spec.Target.ExpiringQueue, Number: number})
	}
	return ids
}

// audit stops the traffic, balances the ledger, and holds what each job reported against it.
func (w *workload) audit() {
	By("balancing the ledger")
	w.traffic.stop()
	all := w.list(Default)
	// An archived message must be found, and so must one that a dry run looked at.
	destroying := slices.DeleteFunc(slices.Clone(all.purges.Items), func(purge v1alpha1.MessagePurgeJob) bool {
		return purge.Spec.Archive != nil || purge.Spec.DryRun
	})
	for i := range destroying {
		for _, id := range batchOf(&destroying[i]) {
			w.ledger.AllowRemoval(id)
		}
	}
	endings := map[string]int{}
	for _, j := range all.jobs() {
		endings[readiness(j).Reason]++
		GinkgoWriter.Println(j.JobStatus().StartTime, describe(j))
	}
	defer func() {
		AddReportEntry("Work", fmt.Sprintf("%d edits, %d migrations, jobs %v", w.edits.Load(), w.migrations.Load(), endings))
		AddReportEntry("Ledger", w.ledger.Balance().String())
	}()

	time.Sleep(longestWait)
	Eventually(w.collect, patience/2).Should(HaveField("Lost", BeEmpty()), w.describeLoss)

	for i := range destroying {
		w.expectTruePurge(&destroying[i])
	}
	for _, j := range all.jobs() {
		Expect(j.JobStatus().DeliveryLimitLifted).To(BeFalse(), describe(j))
		if j.JobStatus().Phase == v1alpha1.JobFailed {
			Expect(readiness(j).Reason).To(Equal(v1alpha1.ReasonInterrupted), describe(j))
		}
	}
	// A run in which nothing went on would prove nothing.
	Expect(w.ledger.Balance().Fates).To(And(HaveKey(ledger.Consumed), HaveKey(ledger.Queued)))
	Expect(w.edits.Load()).To(BeNumerically(">", 0))
	Expect(w.migrations.Load()).To(BeNumerically(">=", w.migratedLanes()))
	Expect(all.purges.Items).NotTo(BeEmpty())
	Expect(all.replays.Items).NotTo(BeEmpty())
}

func (w *workload) describeLoss() string {
	var lines []string
	for _, id := range w.ledger.Balance().Lost {
		lines = append(lines, w.ledger.Trace(id))
	}
	for _, queue := range must(w.vhost.Queues()) {
		lines = append(lines, fmt.Sprintf("queue %s holds %d", queue.Name, queue.Messages))
	}
	return strings.Join(lines, "\n")
}

// expectTruePurge checks that a purge which says Complete left no match behind, and counted what it removed.
func (w *workload) expectTruePurge(purge *v1alpha1.MessagePurgeJob) {
	status := purge.Status
	if status.Phase != v1alpha1.JobComplete {
		return
	}
	fates := map[ledger.Fate]int{}
	for _, id := range batchOf(purge) {
		fates[w.ledger.FateOf(id)]++
	}
	Expect(status.Removed).To(BeNumerically(">=", fates[ledger.Removed]), describe(purge))
	// RabbitMQ does not confirm acknowledgements, so a broker that goes down can forget the latest.
	if !w.ledger.HadOutage(purge.CreationTimestamp.Time, status.CompletionTime.Add(time.Second)) {
		Expect(fates).NotTo(HaveKey(ledger.Queued), describe(purge))
	}
}
