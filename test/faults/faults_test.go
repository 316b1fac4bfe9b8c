package faults_test

import (
	"math/rand/v2"
	"slices"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/test/stack"
)

// fault does harm for a while, and returns once it has undone it.
type fault struct {
	name string
	// weight is how many of it a deck holds. Those that take long are rarer.
	weight int
	inject func(*storm)
}

var commonFaults = []fault{
	{"operator killed", 9, (*storm).killOperator},
	{"operator frozen", 7, (*storm).freezeOperator},
	{"leader changed", 3, (*storm).changeLeader},
	{"API server restarted", 2, func(s *storm) { Expect(s.site.Kubernetes.RestartAPIServer(ctx)).To(Succeed()) }},
	{"connections cut", 8, func(s *storm) { s.disturbConnections(func() error { s.proxy.Cut(); return nil }, 2*time.Second) }},
	{"connections slowed", 6, func(s *storm) {
		s.disturbConnections(func() error { return s.proxy.Slow(s.upTo(500 * time.Millisecond)) }, 4*time.Second)
	}},
	{"connections silent", 4, func(s *storm) { s.disturbConnections(s.proxy.Silence, s.longOrShort()) }},
	{"password rotated", 5, (*storm).rotatePassword},
	{"memory alarm", 1, func(s *storm) { s.raise(stack.MemoryAlarm) }},
	{"disk alarm", 1, func(s *storm) { s.raise(stack.DiskAlarm) }},
}

var singleNodeFaults = append([]fault{
	{"broker restarted", 1, func(s *storm) { s.takeDown(s.nodes[0], (*stack.RabbitMQ).Shutdown, time.Second) }},
	{"broker killed", 2, func(s *storm) { s.takeDown(s.nodes[0], (*stack.RabbitMQ).Kill, time.Second) }},
}, commonFaults...)

var clusterFaults = append([]fault{
	{"node lost", 6, func(s *storm) { s.takeDown(s.anyNode(), (*stack.RabbitMQ).Kill, 20*time.Second) }},
	{"rolling restart", 1, func(s *storm) {
		for _, node := range s.nodes {
			s.takeDown(node, (*stack.RabbitMQ).Shutdown, time.Second)
		}
	}},
}, commonFaults...)

// deal gives count faults in random order: one of each kind, and the rest by weight.
func deal(kinds []fault, count int, random *rand.Rand) []fault {
	var deck []fault
	for _, kind := range kinds {
		deck = append(deck, slices.Repeat([]fault{kind}, kind.weight)...)
	}
	dealt := slices.Clone(kinds)
	for len(dealt) < count {
		dealt = append(dealt, deck[random.IntN(len(deck))])
	}
	random.Shuffle(len(dealt), func(i, j int) { dealt[i], dealt[j] = dealt[j], dealt[i] })
	return dealt
}

// upTo gives a random time.
func (s *storm) upTo(most time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(int64(most)))
}

// longOrShort bounds a stall. Now and then it can outlast the operator's probe, or its hold on the Lease.
func (s *storm) longOrShort() time.Duration {
	if s.random.IntN(6) == 0 && !s.brief {
		return 25 * time.Second
	}
	return 3 * time.Second
}

func (s *storm) anyNode() *stack.RabbitMQ { return s.nodes[s.random.IntN(len(s.nodes))] }

func (s *storm) killOperator() {
	s.operator.Kill()
	time.Sleep(s.upTo(time.Second))
}

// signal does not mind an operator that has just exited for want of its Lease.
func signal(operator *stack.Operator, signal syscall.Signal) {
	GinkgoHelper()
	if operator.Signal(signal) != nil {
		Eventually(operator.Running).Should(BeFalse())
	}
}

func (s *storm) freezeOperator() {
	signal(s.operator, syscall.SIGSTOP)
	time.Sleep(s.upTo(s.longOrShort()))
	signal(s.operator, syscall.SIGCONT)
}

// changeLeader thaws the old leader once the new one holds the Lease. Both then work, until the old one notices.
func (s *storm) changeLeader() {
	old := s.operator
	s.operator = s.startCandidate()
	signal(old, syscall.SIGSTOP)
	// A renewal that the old leader had already sent may still arrive.
	oldHolder := s.leaseHolder()
	Eventually(func() string {
		holder := s.leaseHolder()
		if holder != "" && holder == oldHolder {
			s.endLease()
		}
		return holder
	}).ShouldNot(BeElementOf("", oldHolder))
	signal(old, syscall.SIGCONT)
	s.deposed = append(s.deposed, old)
}

func (s *storm) startCandidate() *stack.Operator {
	return s.site.startOperator("--leader-elect", "--leader-election-namespace="+s.namespace)
}

func (s *storm) lease() *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: s.meta("warren")}
}

func (s *storm) leaseHolder() string {
	lease := s.lease()
	Eventually(s.refresh).WithArguments(lease).Should(Succeed())
	if lease.Spec.HolderIdentity == nil {
		return ""
	}
	return *lease.Spec.HolderIdentity
}

// endLease spares the wait for a Lease to run out.
func (s *storm) endLease() {
	lease := s.lease()
	Eventually(func() error {
		lease.Spec.HolderIdentity = nil
		return client.IgnoreNotFound(s.edit(lease, func() { lease.Spec.HolderIdentity = new("") }))
	}).Should(Succeed())
}

// revive does what a kubelet would. An operator also exits by itself when it cannot renew its Lease.
func (s *storm) revive() {
	if !s.operator.Running() {
		s.endLease()
		Eventually(s.operator.Start).WithArguments(ctx).Should(Succeed())
	}
}

func (s *storm) disturbConnections(disturb func() error, longest time.Duration) {
	Expect(disturb()).To(Succeed())
	time.Sleep(s.upTo(longest))
	Expect(s.proxy.Restore()).To(Succeed())
}

func (s *storm) rotatePassword() {
	s.changePassword()
	time.Sleep(s.upTo(3 * time.Second))
	s.updateSecret()
}

func (s *storm) raise(alarm stack.Alarm) {
	node, blocks := s.anyNode(), s.traffic.blocks.Load()
	Expect(node.Raise(ctx, alarm)).To(Succeed())
	Eventually(s.traffic.blocks.Load).Should(BeNumerically(">", blocks), "the alarm blocked no publisher")
	time.Sleep(s.upTo(s.longOrShort()))
	Expect(node.Clear(ctx, alarm)).To(Succeed())
	// The next alarm is announced only if this one is over.
	published := s.lanes[0].published.Load()
	Eventually(s.lanes[0].published.Load).Should(BeNumerically(">", published+1), "publishers are still blocked")
}

func (s *storm) takeDown(node *stack.RabbitMQ, stop func(*stack.RabbitMQ) error, longest time.Duration) {
	// What was rejected or acknowledged this long before may not be on disk yet.
	from := time.Now().Add(-5 * time.Second)
	Expect(stop(node)).To(Succeed())
	time.Sleep(s.upTo(longest))
	if len(s.nodes) == 1 {
		s.bootAlone(node)
	} else {
		Expect(node.Boot(ctx)).To(Succeed())
	}
	s.ledger.Outage(from, time.Now())
}
