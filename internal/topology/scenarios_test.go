package topology_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/warren-operator/warren/api/v1alpha1"
	. "github.com/warren-operator/warren/internal/topology"
)

// These are single walks through the model. Each call to settle makes all of the model's checks too.

func byPolicy(name string, settings Table) QueueClaim {
	return QueueClaim{Name: name, ByPolicy: true, Settings: settings}
}

func deadLettering(name, queue string) QueueClaim {
	claim := byPolicy(name, Table{KeyDeadLetterExchange: Text("dlx")})
	claim.DeadLetter = &DeadLetter{Exchange: "dlx", ExchangeType: Fanout, Queue: queue}
	return claim
}

func (w *world) stateOf(queue string) State { return w.verdicts[w.queueObject(queue).Ref.UID].State }

func TestReleaseTakesEffectBeneathRetries(t *testing.T) {
	g, w := NewWithT(t), newWorld(t)
	w.applyQueue(byPolicy("a", Table{KeyMessageTTL: Int(60_000)}))
	w.applyRetry("a", time.Second)
	w.settle(noCrash)

	w.deleteQueueObject("a", v1alpha1.DeletionRelease)
	w.settle(noCrash)
	g.Expect(w.desired.Queues).To(BeEmpty())
	g.Expect(w.inForce(w.queues["a"])).To(Equal(Table{KeyDeadLetterExchange: Text(RetryEntry)}))
}

func TestQueueIsNotReadyWhileItsRetryPolicyIsRepaired(t *testing.T) {
	g, w := NewWithT(t), newWorld(t)
	w.applyQueue(byPolicy("a", Table{KeyMessageTTL: Int(60_000)}))
	w.applyRetry("a", time.Second)
	w.settle(noCrash)

	edited := w.winner(w.policies, w.queues["a"])
	edited.Definition = edited.Definition.With(Table{KeyMessageTTL: Int(1)})
	w.putPolicy(w.policies, edited)
	g.Expect(w.planner.Plan(&w.desired, w.snapshot(w.now, true, false)).Outcomes).To(HaveEach(HaveField("Pending", true)))
	w.settle(noCrash)
	g.Expect(w.inForce(w.queues["a"])).To(HaveKeyWithValue(KeyMessageTTL, Int(60_000)))
}

func TestLongerExpiryOfAnotherPolicyDoesNotWinOnRabbitMQ3(t *testing.T) {
	for _, operator := range []bool{false, true} {
		g, w := NewWithT(t), newWorld(t)
		w.before4 = true
		policies := w.policies
		if operator {
			policies = w.operatorPolicies
		}
		w.putPolicy(policies, Policy{Name: "theirs", Pattern: ".*", ApplyTo: "queues", Definition: Table{KeyExpires: Int(120_000)}})
		w.applyQueue(QueueClaim{Name: "a", Type: Quorum, Settings: Table{KeyExpires: Int(60_000)}})
		w.settle(noCrash)
		g.Expect(w.stateOf("a")).To(Equal(Ready))
		g.Expect(w.inForce(w.queues["a"])).To(Equal(Table{KeyExpires: Int(60_000)}))
	}
}

func TestRetriesStayOnAQuorumQueueThatIsDownOnRabbitMQ3(t *testing.T) {
	g, w := NewWithT(t), newWorld(t)
	w.before4, w.defaultType = true, Quorum
	w.applyQueue(byPolicy("a", nil))
	w.applyRetry("a", time.Second)
	w.settle(noCrash)

	// Nobody can tell whether the queue has unconfirmed dead letters, which detaching would discard.
	w.queues["a"].down = true
	w.deleteRetryObject("a", false)
	w.settle(noCrash)
	g.Expect(w.inForce(w.queues["a"])).To(HaveKeyWithValue(KeyDeadLetterStrategy, Text("at-least-once")))

	w.queues["a"].down, w.touched["a"] = false, true
	w.settle(noCrash)
	g.Expect(w.inForce(w.queues["a"])).To(BeEmpty())
}

func TestBindingStaysWhileALadderSendsDeadLettersThroughIt(t *testing.T) {
	g, w := NewWithT(t), newWorld(t)
	w.applyQueue(deadLettering("a", "dead"))
	w.settle(noCrash)
	w.applyQueue(deadLettering("b", "dead"))
	w.applyRetry("b", time.Second)
	w.settle(noCrash)

	w.deleteQueueObject("b", v1alpha1.DeletionRetain)
	w.applyQueue(byPolicy("a", nil))
	w.settle(noCrash)
	g.Expect(w.deadLetter(w.queues["b"], "expired", "")).To(ContainElement("dead"))
}

func TestExpiringQueueKeepsItsPolicyWhileNeighboursComeAndGo(t *testing.T) {
	g, w := NewWithT(t), newWorld(t)
	expiring := Table{KeyExpires: Int(60_000)}
	w.applyQueue(byPolicy("a", expiring))
	w.applyQueue(byPolicy("b", expiring))
	w.settle(noCrash)
	shared := w.winner(w.policies, w.queues["a"])
	g.Expect(shared.Pattern).To(Equal("^(a|b)$"))

	w.deleteQueueObject("b", v1alpha1.DeletionRelease)
	w.applyQueue(byPolicy("ab", expiring))
	w.settle(noCrash)
	g.Expect(w.winner(w.policies, w.queues["a"])).To(Equal(shared))
	g.Expect(w.inForce(w.queues["b"])).To(BeEmpty())

	for _, name := range queueNames {
		w.deleteQueueObject(name, v1alpha1.DeletionDelete)
	}
	w.touchAll()
	w.settle(noCrash)
	g.Expect(w.policies).To(BeEmpty())
}

func TestMaskOfAnExpiringQueueOutlastsWhatItHid(t *testing.T) {
	g, w := NewWithT(t), newWorld(t)
	w.declare("b", Declaration{Durable: true, Arguments: Table{"x-expires": Int(120_000)}})
	w.applyQueue(byPolicy("a", Table{KeyExpires: Int(60_000)}))
	w.applyQueue(byPolicy("b", Table{KeyExpires: Int(60_000)}))
	w.settle(noCrash)
	w.deleteQueueObject("b", v1alpha1.DeletionRelease)
	w.settle(noCrash)
	mask := w.winner(w.policies, w.queues["b"])

	w.deleteQueueObject("a", v1alpha1.DeletionDelete)
	w.settle(noCrash)
	g.Expect(w.policies).To(ConsistOf(mask))

	w.deleteQueue("b")
	w.settle(noCrash)
	g.Expect(w.policies).To(BeEmpty())
}

func TestRetryPolicyOfAnExpiringQueueOutlastsAMaskBeneathIt(t *testing.T) {
	g, w := NewWithT(t), newWorld(t)
	w.declare("b", Declaration{Durable: true, Arguments: Table{"x-expires": Int(120_000)}})
	w.applyQueue(byPolicy("a", Table{KeyExpires: Int(60_000)}))
	w.applyQueue(byPolicy("b", Table{KeyExpires: Int(60_000)}))
	w.applyRetry("b", time.Second)
	w.settle(noCrash)
	w.applyQueue(byPolicy("b", nil))
	w.settle(noCrash)
	before := w.winner(w.policies, w.queues["b"])

	w.deleteQueueObject("a", v1alpha1.DeletionDelete)
	w.settle(noCrash)
	g.Expect(w.winner(w.policies, w.queues["b"])).To(Equal(before))
}

func TestManyQueuesFillFewPoliciesOfBoundedLength(t *testing.T) {
	g, w := NewWithT(t), newWorld(t)
	for i := range 60 {
		w.applyQueue(byPolicy(fmt.Sprintf("%02d.%s", i, Digest(fmt.Sprint(i))+Digest(fmt.Sprint(-i))), Table{KeyMaxLength: Int(5)}))
	}
	w.settle(noCrash)
	g.Expect(w.policies).To(HaveLen(2))
	g.Expect(w.verdicts).To(HaveEach(HaveField("State", Ready)))
}

func TestQueueIsNotReadyWhileASuspendedLadderMissesItsNewTarget(t *testing.T) {
	g, w := NewWithT(t), newWorld(t)
	w.applyQueue(byPolicy("a", nil))
	w.applyRetry("a", time.Second)
	w.settle(noCrash)

	w.retryObject("a").Frozen = &Verdict{State: Suspended, Reason: v1alpha1.ReasonSuspended}
	w.applyQueue(deadLettering("a", "dead"))
	w.settle(noCrash)
	g.Expect(w.deadLetter(w.queues["a"], "expired", "")).NotTo(ContainElement("dead"))
	g.Expect(w.stateOf("a")).To(Equal(Waiting))

	w.retryObject("a").Frozen = nil
	w.settle(noCrash)
	g.Expect(w.deadLetter(w.queues["a"], "expired", "")).To(ContainElement("dead"))
	g.Expect(w.stateOf("a")).To(Equal(Ready))
}

func TestRetriesGoAlthoughTheirStatusWasNeverWritten(t *testing.T) {
	g, w := NewWithT(t), newWorld(t)
	w.applyQueue(byPolicy("a", nil))
	w.applyRetry("a", time.Second)
	w.settle(noCrash)

	w.retryObject("a").Stored = RetryRecord{}
	w.restart()
	w.deleteRetryObject("a", false)
	w.settle(noCrash)
	g.Expect(w.inForce(w.queues["a"])).To(BeEmpty())
}

func TestStalledLadderIsStillMended(t *testing.T) {
	g, w := NewWithT(t), newWorld(t)
	w.applyQueue(byPolicy("a", nil))
	w.applyRetry("a", time.Second)
	w.settle(noCrash)

	w.putPolicy(w.operatorPolicies, Policy{Name: "tidy", Pattern: "parked$", ApplyTo: "queues", Definition: Table{KeyMaxLength: Int(5)}})
	w.deleteExchange("warren.retry.a.router")
	w.settle(noCrash)
	g.Expect(w.verdicts[w.retryObject("a").Ref.UID].State).To(Equal(Stalled))
	g.Expect(w.deadLetter(w.queues["a"], "rejected", "")).To(ConsistOf("a.retry.1-1s"))
}

func TestOneOddReplyRemovesNoPartOfALadder(t *testing.T) {
	g, w := NewWithT(t), newWorld(t)
	w.applyQueue(byPolicy("a", nil))
	w.applyRetry("a", time.Second)
	w.settle(noCrash)

	w.desired.Retries = nil
	odd := w.snapshot(w.now, true, false)
	odd.Queues, odd.Policies = map[string]*Queue{}, nil
	g.Expect(w.planner.Plan(&w.desired, odd).Steps).NotTo(ContainElement(HaveField("Action", DeleteExchange)))
}

func TestDropHeadWaitsForUnconfirmedDeadLettersOfAnotherPolicy(t *testing.T) {
	g, w := NewWithT(t), newWorld(t)
	w.defaultType = Quorum
	w.putPolicy(w.policies, Policy{Name: "theirs", Pattern: ".*", ApplyTo: "queues", Definition: Table{
		KeyDeadLetterExchange: Text("dlx"), KeyDeadLetterStrategy: Text("at-least-once"), KeyOverflow: Text("reject-publish"),
	}})
	w.applyQueue(byPolicy("a", nil))
	w.settle(noCrash)

	w.applyQueue(byPolicy("a", Table{KeyOverflow: Text("drop-head")}))
	for seconds := range 30 {
		snapshot := w.snapshot(w.now.Add(time.Duration(seconds)*time.Second), true, true)
		snapshot.Usage["a"] = Usage{Messages: 5, HasStatistics: true}
		g.Expect(w.planner.Plan(&w.desired, snapshot).Steps).To(BeEmpty())
	}
}
