package faults_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

// footprint is what the operator holds, in its process and on the broker.
type footprint struct {
	Goroutines, Files, Connections, Channels, Policies, Queues int
	// HeapKiB is the live heap at the last garbage collection.
	HeapKiB int
}

func measure(operator *stack.Operator, t *tenant) footprint {
	GinkgoHelper()
	metrics := must(operator.Metrics())
	gauge := func(name string) int {
		Expect(metrics).To(HaveKey(name))
		return int(metrics[name].GetMetric()[0].GetGauge().GetValue())
	}
	f := footprint{
		Goroutines: gauge("go_goroutines"), Files: gauge("process_open_fds"), HeapKiB: gauge("go_gc_heap_live_bytes") >> 10,
		Policies: len(must(t.vhost.Policies())), Queues: len(must(t.vhost.Queues())),
	}
	for _, connection := range must(t.rabbitMQ.ConnectionsOf(t.user)) {
		f.Connections, f.Channels = f.Connections+1, f.Channels+connection.Channels
	}
	return f
}

// churn takes objects of all five kinds through their lives, under names that never repeat.
func churn(t *tenant, round int) {
	name := fmt.Sprintf("churn-%d", round)
	queueType := []v1alpha1.QueueType{v1alpha1.QueueTypeClassic, v1alpha1.QueueTypeQuorum}[round%2]
	newQueue := func(name string, hours int) *v1alpha1.ExpiringQueue {
		return t.newQueue(name, queueSpec{
			Type: queueType, MessageTTL: v1alpha1.Duration(fmt.Sprintf("%dh", hours)),
			ApplyAs: v1alpha1.ApplyAsPolicy, DeletionPolicy: v1alpha1.DeletionDelete,
		})
	}
	source, sink, retries := newQueue(name, 1+round), newQueue(name+"-sink", 2+round), t.newRetryPolicy(name, "1s", "2s")
	retries.Spec.Parking.DeletionPolicy = v1alpha1.DeletionDelete
	t.createReady(source, sink, retries)

	Expect(t.vhost.Fill(name, 200)).To(Succeed())
	Expect(t.edit(source, func() { source.Spec.MessageTTL = "30m" })).To(Succeed())
	purge := t.newPurge(name, name, v1alpha1.MessageMatch{Expression: fmt.Sprintf("json %% 10 == %d", round%10)})
	replay := t.newReplay(name, name, 1000)
	replay.Spec.To = &v1alpha1.ReplayDestination{QueueName: v1alpha1.QueueName(sink.Name)}
	t.createReady(purge)
	t.createReady(replay)
	Expect([]int64{purge.Status.Removed, replay.Status.Replayed}).To(Equal([]int64{20, 180}))

	// This job is deleted half way, with messages in its hands.
	stopped := t.newReplay(name+"-stopped", sink.Name, 1)
	stopped.Spec.To = &v1alpha1.ReplayDestination{QueueName: v1alpha1.QueueName(name)}
	t.create(stopped)
	Eventually(func() (int64, error) {
		err := t.refresh(stopped)
		return stopped.Status.Scanned, err
	}).ShouldNot(BeZero())

	// A second Broker brings a client and a worker of its own.
	guest := &v1alpha1.Broker{ObjectMeta: t.meta(name), Spec: t.broker.Spec}
	guestQueue := newQueue(name+"-guest", 1)
	guestQueue.Spec.BrokerRef.Name = guest.Name
	t.createReady(guest, guestQueue)

	t.remove(stopped, purge, replay, guestQueue, retries)
	t.remove(guest, source, sink)
}

var _ = It("A long churn leaks nothing", Label("churn"), func() {
	site := newSite().detectRaces()
	operator, t := site.startOperator(), site.newDirectTenant()
	// The anchor keeps one worker, and what it has gathered, alive from start to end.
	t.createReady(t.newQueue("anchor", queueSpec{MessageTTL: "1h", ApplyAs: v1alpha1.ApplyAsPolicy}))

	const warmUp = 2
	rounds := 0
	for ; rounds < warmUp; rounds++ {
		churn(t, rounds)
	}
	time.Sleep(10 * time.Second) // The broker's list of connections lags.
	before := measure(operator, t)

	// The password changes only in the first half, since a new client would hide what the old one had leaked.
	for began := time.Now(); time.Since(began) < *churnTime; rounds++ {
		By(fmt.Sprintf("round %d, with %+v", rounds, measure(operator, t)))
		if churn(t, rounds); rounds%2 == 0 && time.Since(began) < *churnTime/2 {
			t.changePassword()
			t.updateSecret()
		}
	}

	// The margins are for pools that fill and empty. Each is less than one leak in every other round would add.
	var after footprint
	defer func() { AddReportEntry("Footprint", fmt.Sprintf("%d rounds, from %+v to %+v", rounds, before, after)) }()
	Eventually(func() footprint { after = measure(operator, t); return after }).Should(And(
		HaveField("Goroutines", BeNumerically("<=", before.Goroutines+10)),
		HaveField("Files", BeNumerically("<=", before.Files+5)),
		HaveField("Connections", BeNumerically("<=", 1)),
		HaveField("Channels", BeNumerically("<=", 8)),
		HaveField("Policies", before.Policies),
		HaveField("Queues", before.Queues),
		HaveField("HeapKiB", BeNumerically("<=", before.HeapKiB+4<<10)),
	))
	Expect(operator.Running()).To(BeTrue())
})
