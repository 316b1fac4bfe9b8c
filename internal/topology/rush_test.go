package topology_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	. "github.com/warren-operator/warren/internal/topology"
)

// arrive applies count new queues by policy, with a pass after each.
func (w *world) arrive(count int, gap time.Duration) {
	for range count {
		w.history = map[*modelQueue][]queueState{}
		w.now = w.now.Add(gap)
		w.applyQueue(byPolicy(fmt.Sprint("new-", len(w.desired.Queues)), Table{KeyMessageTTL: Int(60_000)}))
		w.pass(noCrash)
	}
}

func TestRushWaitsForItsEndAndDelaysNoRepair(t *testing.T) {
	g, w := NewWithT(t), newWorld(t)
	w.arrive(30, 20*time.Millisecond)
	g.Expect(w.queues).To(HaveLen(9))
	g.Expect(w.lastPlan.RecheckIn).To(BeNumerically(">", 0))

	w.deleteQueue("new-0")
	w.arrive(1, 20*time.Millisecond)
	g.Expect(w.queues).To(And(HaveLen(9), HaveKey("new-0")))

	w.now = w.now.Add(300 * time.Millisecond)
	w.pass(noCrash)
	g.Expect(w.queues).To(HaveLen(31))
}

func TestRushWithoutEndIsServedEveryMinute(t *testing.T) {
	g, w := NewWithT(t), newWorld(t)
	w.arrive(609, 100*time.Millisecond)
	g.Expect(w.queues).To(HaveLen(9))
	w.arrive(1, 100*time.Millisecond)
	g.Expect(w.queues).To(HaveLen(610))
}

func TestSteadyArrivalsDoNotWait(t *testing.T) {
	g, w := NewWithT(t), newWorld(t)
	w.arrive(30, 200*time.Millisecond)
	g.Expect(w.queues).To(HaveLen(30))
}

func TestRushDoesNotWaitWhileAnObjectLeaves(t *testing.T) {
	g, w := NewWithT(t), newWorld(t)
	w.applyQueue(byPolicy("a", Table{KeyMessageTTL: Int(60_000)}))
	w.applyRetry("a", time.Second)
	w.settle(noCrash)
	w.arrive(30, 20*time.Millisecond)
	g.Expect(w.queues).NotTo(HaveKey("new-30"))

	w.deleteRetryObject("a", false)
	w.pass(noCrash)
	g.Expect(w.queues).To(HaveKey("new-30"))
}
