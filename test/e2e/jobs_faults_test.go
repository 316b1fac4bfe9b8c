package e2e_test

import (
	"maps"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

var _ = DescribeTableSubtree("A job that is hit", func(queueType v1alpha1.QueueType) {
	const depth = 2000
	var s *scenario
	var proxy *stack.Proxy
	// On a quorum queue every message is at its delivery limit, so one return under that limit would drop it.
	BeforeEach(func() {
		s, proxy = newProxiedScenario()
		s.declareFilled("orders", queueType, depth)
		s.declareFilled("next", queueType, 0)
		if queueType == v1alpha1.QueueTypeQuorum {
			s.limitDeliveries("orders", 1)
			s.spendDeliveries("orders", 1)
		}
	})
	soon := func(actual any) AsyncAssertion { return Eventually(actual, patience, 5*time.Millisecond) }
	expectOrder := func() {
		GinkgoHelper()
		Expect(s.warrenPolicies()).To(BeEmpty())
		Expect(s.vhost.Exchanges()).NotTo(ContainElement(HaveField("Name", HavePrefix("warren.via."))))
		if queueType == v1alpha1.QueueTypeQuorum {
			Expect(s.vhost.PolicyOf("orders")).To(define("delivery-limit", 1))
		}
	}
	// expectNoLoss allows duplicates, but no survivor in the destination.
	expectNoLoss := func(matches func(int) bool) {
		GinkgoHelper()
		expectOrder()
		sent, left := distinctIDs(must(s.vhost.Drain("next"))), distinctIDs(must(s.vhost.Drain("orders")))
		for _, survivor := range idsBelow(depth, matches) {
			Expect(sent[survivor]).To(BeFalse(), "survivor %s was sent", survivor)
		}
		maps.Copy(left, sent)
		Expect(slices.Sorted(maps.Keys(left))).To(Equal(slices.Sorted(slices.Values(idsBelow(depth)))))
	}

	DescribeTableSubtree("by", func(hit func()) {
		It("starts over as long as it has not acted", func() {
			job := create(s.newPurge("last", jobSpec{Match: slowly("body == '1999'")}))
			soon(latest(job)).Should(Or(HaveField("Status.DeliveryLimitLifted", true), HaveField("Finalizers", Not(BeEmpty()))))
			hit()
			soon(s.depth("orders")).Should(BeNumerically("<", depth))
			hit()
			Expect(finish(job)).To(And(havePurged(1), count("Scanned", depth)))
			expectOrder()
			Expect(s.drainIDs("orders")).To(WithTransform(func(ids []string) []string { return slices.Sorted(slices.Values(ids)) },
				Equal(slices.Sorted(slices.Values(idsBelow(depth-1))))))
		})

		DescribeTable("ends as interrupted once it has acted, and loses nothing",
			func(build func() client.Object) {
				job := create(build())
				soon(s.depth("next")).Should(BeNumerically(">", 20))
				hit()
				Expect(finish(job)).To(haveFailed(v1alpha1.ReasonInterrupted))
				expectNoLoss(multipleOf(2))
			},
			Entry("while it archives and holds", func() client.Object {
				return s.newArchivingPurge("archive", jobSpec{Match: slowly("int(body) % 2 == 0")}, v1alpha1.Archive{QueueName: "next"})
			}),
			Entry("while it replays and republishes", func() client.Object {
				return s.newReplay("replay", replaySpec{
					JobSpec: jobSpec{Match: everyNth(2), Survivors: v1alpha1.SurvivorsRepublish}, To: toQueue("next"), RatePerSecond: new(int32(50)),
				})
			}),
		)
	},
		Entry("a kill", func() {
			s.operator.Kill()
			Expect(s.operator.Start(ctx)).To(Succeed())
		}),
		Entry("a cut connection", func() {
			proxy.Cut()
			Eventually(s.depth("orders")).ShouldNot(BeZero())
			Expect(proxy.Restore()).To(Succeed())
		}),
	)

	It("by a kill while it gives messages back, ends with all of them there", func() {
		job := create(s.newArchivingPurge("archive", jobSpec{Match: everyNth(2)}, v1alpha1.Archive{QueueName: "next"}))
		soon(s.depth("next")).Should(Equal(depth / 2))
		s.operator.Kill()
		Expect(s.operator.Start(ctx)).To(Succeed())
		Expect(finish(job)).To(Or(havePurged(depth/2), haveFailed(v1alpha1.ReasonInterrupted)))
		expectNoLoss(multipleOf(2))
	})

	It("by a second operator that also takes itself for the leader, loses nothing", func() {
		s.startOperator()
		s.readyQueue("bystander", queueSpec{}) // This has both of them poll the vhost.
		job := create(s.newReplay("replay", replaySpec{JobSpec: jobSpec{Match: everyNth(20)}, To: toQueue("next"), RatePerSecond: new(int32(20))}))
		soon(s.depth("next")).ShouldNot(BeZero())
		if queueType == v1alpha1.QueueTypeQuorum {
			Consistently(s.vhost.PolicyOf, 3*time.Second, 20*time.Millisecond).WithArguments("orders").ShouldNot(define("delivery-limit", 1))
		}
		Expect(finish(job)).To(haveReplayed(depth / 20))
		Eventually(s.warrenPolicies).Should(BeEmpty())
		expectNoLoss(multipleOf(20))
	})

	It("by a graceful stop, doubles nothing and counts exactly", func() {
		job := create(s.newReplay("replay", replaySpec{JobSpec: jobSpec{Match: everyNth(2)}, To: toQueue("next"), RatePerSecond: new(int32(20))}))
		soon(s.depth("next")).Should(BeNumerically(">", 20))
		Expect(s.operator.Restart(ctx)).To(Succeed())
		Expect(finish(job)).To(And(haveFailed(v1alpha1.ReasonInterrupted), say("the operator was stopped")))
		expectOrder()
		moved := int(job.Status.Replayed)
		Expect(s.vhost.Depth("next")).To(Equal(moved))
		Expect(s.drainIDs("orders")).To(Equal(idsBelow(depth, func(number int) bool { return number%2 == 0 && number < 2*moved })))
	})

	It("by a silent broker, times out and loses nothing", func() {
		job := create(s.newReplay("replay", replaySpec{
			JobSpec: jobSpec{Match: everyNth(2), Timeout: "4s"}, To: toQueue("next"), RatePerSecond: new(int32(20)),
		}))
		soon(s.depth("next")).Should(BeNumerically(">", 5))
		Expect(proxy.Silence()).To(Succeed())
		time.Sleep(6 * time.Second)
		Expect(proxy.Restore()).To(Succeed())
		Expect(finish(job)).To(And(haveFailed(v1alpha1.ReasonTimedOut), say("no progress for 4s")))
		expectNoLoss(multipleOf(2))
	})
}, bothTypes)
