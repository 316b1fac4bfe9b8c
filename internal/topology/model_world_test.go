package topology_test

import (
	"fmt"
	"slices"
	"time"

	"github.com/warren-operator/warren/api/v1alpha1"
	. "github.com/warren-operator/warren/internal/topology"
)

const (
	tick = 4 * time.Second
	// maxTicks outlasts every wait of the planner's.
	maxTicks  = 40
	maxRounds = 12
	noCrash   = -1
)

// reporter is what testing.T and rapid.T share.
type reporter interface {
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// world is a modelVhost, the objects that name it, and an operator that drives the Planner as a vhost worker does.
type world struct {
	*modelVhost
	t       reporter
	now     time.Time
	desired Desired
	objects int

	planner  *Planner
	lastPlan Plan
	verdicts map[string]Verdict // by UID

	// touched holds the queues whose own objects or surroundings have changed since the world was last at rest.
	touched map[string]bool
	// damaged is set when someone has changed a policy of Warren's since then.
	damaged bool
	// interrupted is set when the operator has left work half done since then.
	interrupted bool
	// history holds each queue's states since the last change from outside.
	history map[*modelQueue][]queueState
}

type queueState struct {
	settings Table
	// beneath is what would be in force without retries and lifts.
	beneath Table
	policy  Policy
	after   string
}

func newWorld(t reporter) *world {
	return &world{
		t: t, now: time.Unix(1_800_000_000, 0), desired: Desired{Owner: "test"}, planner: NewPlanner(),
		verdicts: map[string]Verdict{}, touched: map[string]bool{},
		modelVhost: &modelVhost{
			defaultType: Classic, queues: map[string]*modelQueue{}, exchanges: map[string]Exchange{},
			policies: map[string]Policy{}, operatorPolicies: map[string]Policy{},
		},
	}
}

func (w *world) newClaim(kind, name string) Claim {
	w.objects++
	uid := fmt.Sprint(name, "#", w.objects)
	return Claim{Ref: Ref{Kind: kind, Name: uid, UID: uid, Generation: 1}, CreatedAt: w.now.Add(time.Duration(w.objects))}
}

func (w *world) queueObject(name string) *QueueClaim {
	if i := slices.IndexFunc(w.desired.Queues, func(c QueueClaim) bool { return c.Name == name }); i >= 0 {
		return &w.desired.Queues[i]
	}
	return nil
}

func (w *world) retryObject(name string) *RetryClaim {
	if i := slices.IndexFunc(w.desired.Retries, func(c RetryClaim) bool { return c.Target == name }); i >= 0 {
		return &w.desired.Retries[i]
	}
	return nil
}

// applyQueue creates or edits the ExpiringQueue of a queue.
func (w *world) applyQueue(spec QueueClaim) {
	w.t.Logf("apply queue %s: type %q, by policy %v, %s, bindings %v", spec.Name, spec.Type, spec.ByPolicy, spec.Settings, spec.Bindings)
	w.touched[spec.Name] = true
	if old := w.queueObject(spec.Name); old == nil {
		spec.Claim = w.newClaim("ExpiringQueue", spec.Name)
		w.desired.Queues = append(w.desired.Queues, spec)
	} else if !old.Deleting {
		spec.Claim, spec.Stored = old.Claim, old.Stored
		spec.Ref.Generation++
		*old = spec
	}
}

// applyRetry creates or edits the RetryPolicy of a queue.
func (w *world) applyRetry(target string, waits ...time.Duration) {
	w.t.Logf("apply retry %s: %v", target, waits)
	w.touched[target] = true
	if old := w.retryObject(target); old == nil {
		w.desired.Retries = append(w.desired.Retries, RetryClaim{
			Claim: w.newClaim("RetryPolicy", target), Target: target, Waits: waits, OnExhausted: v1alpha1.FatePark, OnExpired: v1alpha1.FateDrop,
		})
	} else if !old.Deleting {
		old.Waits = waits
		old.Ref.Generation++
	}
}

func (w *world) deleteQueueObject(name string, policy v1alpha1.DeletionPolicy) {
	claim := w.queueObject(name)
	if claim == nil || claim.Deleting {
		return
	}
	w.t.Logf("delete queue object %s: %s", name, policy)
	if claim.Frozen != nil || policy == v1alpha1.DeletionRetain {
		w.remove(claim.Ref) // The reconciler lets these go without a word to the planner.
		return
	}
	claim.Deleting, claim.OnDelete, w.touched[name] = true, policy, true
	claim.Ref.Generation++
}

func (w *world) deleteRetryObject(name string, withParking bool) {
	claim := w.retryObject(name)
	if claim == nil || claim.Deleting {
		return
	}
	w.t.Logf("delete retry object %s, with its parking queue: %v", name, withParking)
	w.touched[name] = true
	if claim.Frozen != nil {
		w.remove(claim.Ref)
		return
	}
	claim.Deleting, claim.DeleteParking = true, withParking
	claim.Ref.Generation++
}

func (w *world) remove(ref Ref) {
	w.desired.Queues = slices.DeleteFunc(w.desired.Queues, func(c QueueClaim) bool { return c.Ref == ref })
	w.desired.Retries = slices.DeleteFunc(w.desired.Retries, func(c RetryClaim) bool { return c.Ref == ref })
}

func (w *world) endLift(name string) {
	w.desired.Lifts = slices.DeleteFunc(w.desired.Lifts, func(lifted string) bool { return lifted == name })
}

// putPolicy writes someone else's policy.
func (w *world) putPolicy(policies map[string]Policy, policy Policy) {
	w.t.Logf("put %v", policy)
	policies[policy.Name] = policy
	w.touchAll()
}

func (w *world) touchAll() {
	for name := range w.queues {
		w.touched[name] = true
	}
}

// restart loses all but the objects' status.
func (w *world) restart() {
	w.t.Logf("restart")
	w.planner, w.lastPlan = NewPlanner(), Plan{}
}

// pass plans and applies until no step is left, and returns how many it applied. The operator dies after crashAfter steps.
func (w *world) pass(crashAfter int) (applied int) {
	for range maxRounds {
		desired := w.desired
		desired.Queues, desired.Retries = slices.Clone(desired.Queues), slices.Clone(desired.Retries)
		w.lastPlan = w.planner.Plan(&desired, w.snapshot(w.now,
			desired.NeedsRouting() || w.lastPlan.NeedsRouting, w.lastPlan.Watching || w.lastPlan.NeedsStatistics))
		for _, outcome := range w.lastPlan.Outcomes {
			if !outcome.Pending {
				w.writeStatus(outcome)
			}
		}
		if len(w.lastPlan.Steps) == 0 {
			return applied
		}
		for _, step := range w.lastPlan.Steps {
			w.take(step)
			if applied++; applied == crashAfter {
				w.restart()
				return applied
			}
			step.Applied()
		}
	}
	w.t.Fatalf("still planning after %d rounds: %v", maxRounds, w.lastPlan.Steps)
	return applied
}

func (w *world) writeStatus(outcome Outcome) {
	w.verdicts[outcome.Ref.UID] = outcome.Verdict
	for i := range w.desired.Queues {
		if claim := &w.desired.Queues[i]; claim.Ref == outcome.Ref && outcome.Queue != nil {
			claim.Stored = outcome.Queue.Record
			w.checkQueueStatus(claim, outcome)
		}
	}
	for i := range w.desired.Retries {
		if claim := &w.desired.Retries[i]; claim.Ref == outcome.Ref && outcome.Retry != nil {
			claim.Stored = *outcome.Retry
			w.checkRetryStatus(claim, outcome)
		}
	}
	if outcome.State == Done {
		w.remove(outcome.Ref)
	}
}

func (w *world) take(step *Step) {
	if step.Action.OnPolicy() {
		w.t.Logf("  %s: %v", step, step.Policy)
	} else {
		w.t.Logf("  %s", step)
	}
	w.checkPermitted(step)
	routed := w.queuesWithDeadLetterRoute()
	if !w.apply(step) {
		w.t.Fatalf("RabbitMQ would refuse to %s", step)
	}
	w.checkDeadLetterRoutes(routed, step)
	w.remember(step.String())
}

func (w *world) remember(after string) {
	for _, q := range w.queues {
		w.history[q] = append(w.history[q], queueState{w.inForce(q), w.inForceWithout(q, "warren.test.retry", "warren.test.lift"), w.winner(w.policies, q), after})
	}
}

// interrupt lets the operator take a few steps and die, so that the next changes meet work that is half done.
func (w *world) interrupt(steps int) {
	w.history = map[*modelQueue][]queueState{}
	w.now = w.now.Add(tick)
	w.pass(steps)
	w.interrupted = true
}

// settle runs the operator until it is at rest, and checks the way there and the result.
func (w *world) settle(crashAfter int) {
	w.t.Logf("settle")
	w.history = map[*modelQueue][]queueState{}
	w.remember("the start")
	unsettled := w.unsettled()
	for ticks, idle := 0, 0; idle < 2; ticks++ {
		w.now = w.now.Add(tick)
		applied := w.pass(crashAfter)
		crashAfter -= applied
		// A queue that is down or holds messages may be watched for as long as that lasts.
		if idle++; applied > 0 || w.lastPlan.RecheckIn > 0 && ticks < maxTicks/2 {
			idle = 0
		}
		if ticks > maxTicks {
			w.t.Fatalf("not at rest after %d polls", ticks)
		}
	}
	w.checkHistory(unsettled)
	w.checkRest()
	clear(w.touched)
	w.damaged, w.interrupted = false, false
}
