package faults_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/warren-operator/warren/test/faults/ledger"
	"github.com/warren-operator/warren/test/stack"
)

const (
	// faultsBetweenLulls is how many faults come before a lull, in which migrations get to their next phase.
	faultsBetweenLulls = 8
	longestLull        = 25 * time.Second
)

// storm is a workload under faults.
type storm struct {
	*workload
	random *rand.Rand
	// brief leaves out lulls, long stalls and all migrations after the first.
	brief bool
	nodes []*stack.RabbitMQ
	// proxy stands between the operator and RabbitMQ.
	proxy    *stack.Proxy
	operator *stack.Operator
	// deposed are the operators that have lost the Lease to another.
	deposed []*stack.Operator
}

// start has everyone reach the storm's nodes through service.
func (s *storm) start(site *site, service *stack.RabbitMQ, lanes []*lane) {
	GinkgoHelper()
	s.random, s.proxy = newRandom(0), must(service.NewProxy())
	DeferCleanup(s.proxy.Close)
	s.workload = &workload{tenant: site.newTenant(service, s.proxy.Endpoint)}
	s.operator = s.startCandidate()
	maxMigrations := math.MaxInt
	if s.brief {
		maxMigrations = 1
	}
	s.workload = startWorkload(s.tenant, lanes, maxMigrations)
}

func (s *storm) rage(kinds []fault, count int) {
	tally := map[string]int{}
	for i, fault := range deal(kinds, count, s.random) {
		time.Sleep(s.upTo(2 * time.Second))
		By(fmt.Sprintf("fault %d: %s", i+1, fault.name))
		fault.inject(s)
		s.revive()
		if tally[fault.name]++; (i+1)%faultsBetweenLulls == 0 && !s.brief {
			s.lull()
		}
	}
	AddReportEntry("Faults", fmt.Sprintf("seed %d: %v", GinkgoRandomSeed(), tally))

	// The traffic goes on while the last migrations and jobs finish.
	s.people.stop()
	kubelet := newBackground()
	kubelet.repeat(time.Second, s.revive)
	s.awaitRest()
	kubelet.stop()
	for _, operator := range s.deposed {
		Eventually(operator.Running).Should(BeFalse(), "an operator works on without the Lease")
	}
}

// lull ends as soon as the migrations have moved on, so that the next faults meet them at the start of a phase.
func (s *storm) lull() {
	enough := s.phases.Load() + int64(s.migratedLanes())
	for began := time.Now(); s.phases.Load() < enough && time.Since(began) < longestLull; s.revive() {
		time.Sleep(100 * time.Millisecond)
	}
}

var _ = Describe("Under faults, no message is lost and every status is true", func() {
	It("with one fault of each kind", Label("short"), func() {
		site := newSite()
		s := &storm{nodes: []*stack.RabbitMQ{site.RabbitMQ}, brief: true}
		s.start(site, site.RabbitMQ, allLanes())
		s.rage(singleNodeFaults, len(singleNodeFaults))
		s.audit()
	})

	It("in a long run on one node", Label("storm"), func() {
		site := newSite().detectRaces()
		s := &storm{nodes: []*stack.RabbitMQ{site.RabbitMQ}}
		s.start(site, site.RabbitMQ, allLanes())
		s.rage(singleNodeFaults, *faultCount)
		s.audit()
	})

	It("on quorum queues of three nodes", Label("cluster"), func() {
		site := newSite().detectRaces()
		cluster := site.formCluster()
		s := &storm{nodes: cluster.Nodes[:]}
		s.start(site, cluster.Service, quorumLanes())
		s.rage(clusterFaults, *faultCount/5)
		s.audit()
	})
})

var _ = It("The ledger catches a planted loss", Label("short", "ledger"), func() {
	site := newSite()
	site.startOperator()
	w := startWorkload(site.newDirectTenant(), []*lane{{name: "orders", queueType: "quorum"}}, 0)
	Eventually(w.ledger.Balance).Should(HaveField("Confirmed", BeNumerically(">=", 10)))

	thief := must(w.vhost.Consume("orders", 1))
	defer thief.Close()
	stolen := must(thief.Next())
	Expect(stolen.Ack(false)).To(Succeed())
	must(thief.Next()) // With a prefetch of one, this shows that the acknowledgement has arrived.
	thief.Close()

	w.traffic.stop()
	Eventually(w.collect).Should(HaveField("Lost", Equal([]ledger.ID{identify(stolen)})))
	Consistently(w.collect, 2*time.Second).Should(HaveField("Lost", HaveLen(1)))
})
