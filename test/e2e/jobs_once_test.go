package e2e_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

var haveJobRecord = ContainElement(HaveField("Name", HavePrefix("warren.job.")))

var _ = DescribeTableSubtree("The life of a job", func(queueType v1alpha1.QueueType) {
	var s *scenario
	BeforeEach(func() { s = newScenario() })

	It("does nothing again after a restart or when created anew, but does under a new name", func() {
		s.declareFilled("orders", queueType, 10)
		specs := map[string]jobSpec{"hit": {Match: withIDs("3")}, "miss": {Match: withIDs("13")}}
		hit, miss := s.purge("hit", specs["hit"]), s.purge("miss", specs["miss"])
		Expect(hit).To(havePurged(1))
		Expect(s.vhost.Fill("orders", 20)).To(Succeed())

		Expect(s.operator.Restart(ctx)).To(Succeed())
		s.readyQueue("sign-of-life", queueSpec{})
		Expect(latest(hit)()).To(havePurged(1))
		remove(hit, miss)
		again := s.purge("hit", specs["hit"])
		Expect(again).To(And(beComplete(v1alpha1.ReasonAlreadyRan), count("Removed", 1), say("removed 1 of 10"),
			say(hit.Status.StartTime.UTC().Format(time.RFC3339))))
		Expect(again.Status.CompletionTime).To(Equal(hit.Status.CompletionTime))
		Expect(s.purge("miss", specs["miss"])).To(And(beComplete(v1alpha1.ReasonAlreadyRan), say(v1alpha1.ReasonNothingMatched)))
		Expect(s.vhost.Depth("orders")).To(Equal(29))

		Expect(s.purge("new-name", specs["hit"])).To(havePurged(1))
		remove(again)
		Expect(s.purge("hit", jobSpec{Match: withIDs("13")})).To(havePurged(1))
	})

	It("takes turns with others on one queue, and takes its record along if its name was generated", func() {
		s.declareFilled("orders", queueType, 3000)
		var jobs []client.Object
		for _, n := range []int{2, 3, 5} {
			job := s.newPurge("", jobSpec{Match: everyNth(n)})
			job.GenerateName = "turn-"
			jobs = append(jobs, create(job))
		}
		// Each saw all that the one before it left, which it could not if they had overlapped.
		leftAfter := map[int64]int64{}
		for _, job := range jobs {
			Expect(finish(job)).To(beComplete(v1alpha1.ReasonPurged))
			status := job.(*v1alpha1.MessagePurgeJob).Status
			leftAfter[status.Scanned] = status.Scanned - status.Removed
		}
		Expect(leftAfter[leftAfter[leftAfter[3000]]]).To(BeEquivalentTo(800))
		Expect(s.drainIDs("orders")).To(Equal(idsBelow(3000, multipleOf(2), multipleOf(3), multipleOf(5))))

		Expect(s.vhost.Exchanges()).To(haveJobRecord)
		remove(jobs...)
		Expect(s.vhost.Exchanges()).NotTo(haveJobRecord)
	})

	It("shows progress once a second, delays nothing else, and follows a change of rate", func() {
		s.declareFilled("orders", queueType, 6000)
		s.declareFilled("next", queueType, 0)
		s.declareFilled("other", queueType, 10)
		began := time.Now()
		job := create(s.newReplay("long", replaySpec{JobSpec: jobSpec{Match: everything}, To: toQueue("next"), RatePerSecond: new(int32(20))}))
		await(job, HaveField("Status.Phase", v1alpha1.JobRunning), HaveField("Status.Replayed", BeNumerically(">", 20)))

		// More than there are reconcile workers.
		var waiting []client.Object
		for i := range 10 {
			waiting = append(waiting, create(s.newReplay(fmt.Sprint("behind-", i), replaySpec{JobSpec: jobSpec{Match: everything}})))
		}
		await(waiting[9], beWaiting(v1alpha1.ReasonQueueBusy))
		s.readyQueue("meanwhile", queueSpec{})
		Expect(s.replay("aside", replaySpec{JobSpec: jobSpec{Target: v1alpha1.JobTarget{QueueName: "other"}, Match: everything, DryRun: true}})).To(
			beComplete(v1alpha1.ReasonDryRun))
		remove(waiting...)
		Expect(latest(job)()).To(HaveField("Status.Phase", v1alpha1.JobRunning))
		Expect(job.Status.Replayed).To(BeNumerically("<=", 1+20*time.Since(began).Seconds()))

		edit(job, func() { job.Spec.RatePerSecond = nil })
		Expect(finish(job)).To(haveReplayed(6000))
		Expect(s.drainIDs("next")).To(Equal(idsBelow(6000)))
		statuses := s.statusesOf(job)
		// The status that it is created with, the lift and the end come on top.
		Expect(len(statuses)).To(And(BeNumerically(">=", 4), BeNumerically("<=", 3+time.Since(began).Seconds())))

		edit(job, func() { job.Spec.RatePerSecond = new(int32(1)) })
		await(job, haveReplayed(6000))
	})

	It("gives back what it holds when it is deleted", func() {
		s.declareFilled("orders", queueType, 3000)
		s.declareFilled("next", queueType, 0)
		job := create(s.newReplay("slow", replaySpec{JobSpec: jobSpec{Match: everyNth(10)}, To: toQueue("next"), RatePerSecond: new(int32(5))}))
		Eventually(s.depth("next")).Should(BeNumerically(">", 5))
		remove(job)

		Expect(s.warrenPolicies()).To(BeEmpty())
		moved := len(s.drainIDs("next"))
		Expect(moved).To(BeNumerically("<", 300))
		Expect(s.drainIDs("orders")).To(Equal(idsBelow(3000, func(number int) bool { return number%10 == 0 && number < 10*moved })))
		Expect(s.replay("slow", job.Spec)).To(And(haveFailed(v1alpha1.ReasonAlreadyRan), say("was deleted"), count("Replayed", moved)))
	})
}, bothTypes)

// statusesOf gives each status that an object has had.
func (s *scenario) statusesOf(object client.Object) map[string]bool {
	s.audit.mutex.Lock()
	defer s.audit.mutex.Unlock()
	statuses := map[string]bool{}
	for _, version := range s.audit.versions {
		if version.GetUID() == object.GetUID() {
			statuses[fmt.Sprint(version.Object["status"])] = true
		}
	}
	return statuses
}

var _ = It("A finished job does nothing when it is created on a fresh API server", func() {
	s := newScenario()
	var specs []jobSpec
	for _, queueType := range []v1alpha1.QueueType{v1alpha1.QueueTypeClassic, v1alpha1.QueueTypeQuorum} {
		s.declareFilled(string(queueType), queueType, 10)
		spec := jobSpec{Target: v1alpha1.JobTarget{QueueName: v1alpha1.QueueName(queueType)}, Match: everything}
		Expect(s.purge(string(queueType), spec)).To(havePurged(10))
		Expect(s.vhost.Fill(string(queueType), 5)).To(Succeed())
		specs = append(specs, spec)
	}
	s.operator.Kill()

	fresh := must(stack.StartKubernetes(ctx))
	DeferCleanup(fresh.Stop)
	for _, object := range []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}},
		s.newSecret("rabbitmq", rabbitMQ.Plain), s.newBroker(v1alpha1.DefaultBrokerName, "rabbitmq"),
	} {
		Expect(fresh.Client.Create(ctx, object)).To(Succeed())
	}
	s.startOperator("--kubeconfig="+fresh.Kubeconfig, "--installation-id=rebuilt")
	for _, spec := range specs {
		job := s.newPurge(string(spec.Target.QueueName), spec)
		Expect(fresh.Client.Create(ctx, job)).To(Succeed())
		Eventually(func() (client.Object, error) { return job, fresh.Client.Get(ctx, client.ObjectKeyFromObject(job), job) }).Should(
			And(beComplete(v1alpha1.ReasonAlreadyRan), count("Removed", 10)))
		Expect(s.vhost.Depth(job.Name)).To(Equal(5))
	}
})
