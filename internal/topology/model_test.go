package topology_test

import (
	"flag"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/warren-operator/warren/api/v1alpha1"
	. "github.com/warren-operator/warren/internal/topology"
)

// Few names and few values, so that queues often share a policy.
var queueNames = []string{"a", "ab", "b"}

// TestPlannerAgainstModel changes objects and broker at random. model_checks_test.go says what must hold meanwhile.
// To search further: go test ./internal/topology -run AgainstModel -rapid.seed=7 -rapid.checks=5000
func TestPlannerAgainstModel(t *testing.T) {
	checkSeeded(t, func(t *rapid.T) {
		w := newWorld(t)
		w.before4, w.lastWinsTies = rapid.Bool().Draw(t, "before4"), rapid.Bool().Draw(t, "lastWinsTies")
		w.defaultType = pick(t, Classic, Quorum)
		t.Repeat(map[string]func(*rapid.T){"change": func(t *rapid.T) {
			for range pick(t, 1, 1, 2, 3) {
				pick(t, changes...)(w, t, pick(t, queueNames...))
			}
			if steps := pick(t, noCrash, noCrash, 1, 2, 3, 5, 8, 13); pick(t, false, false, false, true) {
				w.interrupt(steps)
			} else {
				w.settle(steps)
			}
		}})
		w.settle(noCrash)
	})
}

// checkSeeded makes every run the same, unless the command line gives a seed.
func checkSeeded(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

func pick[T any](t *rapid.T, choices ...T) T {
	return choices[rapid.IntRange(0, len(choices)-1).Draw(t, "pick")]
}

// changes is what users, applications and administrators do. Some stand twice, to come up more often.
var changes = []func(w *world, t *rapid.T, name string){
	editQueue, editQueue, editRetry, deleteQueueObject, editForeignPolicy, toggleLift, editAllAlike, deleteRetryObject,
	loseQueue, editOperatorPolicy, toggleSuspension, declareByApplication, damagePolicy, damageRouting, toggleBacklog, toggleDown,
	func(w *world, _ *rapid.T, _ string) { w.restart() },
}

func drawSettings(t *rapid.T, keys ...string) Table {
	values := map[string][]Value{
		KeyMessageTTL: {Int(60_000), Int(120_000)}, KeyExpires: {Int(60_000), Int(120_000)},
		KeyMaxLength: {Int(5), Int(50)}, KeyDeliveryLimit: {Int(3)},
		KeyOverflow:           {Text("reject-publish"), Text("drop-head"), Text("reject-publish-dlx")},
		KeyDeadLetterExchange: {Text("theirs")}, "queue-mode": {Text("lazy")},
	}
	settings := Table{}
	for range pick(t, 1, 1, 2, 3) {
		key := pick(t, keys...)
		settings[key] = pick(t, values[key]...)
	}
	return settings
}

func editQueue(w *world, t *rapid.T, name string) {
	spec := QueueClaim{
		Name: name, Type: pick(t, "", "", "", Quorum, Classic), ByPolicy: pick(t, true, true, false),
		Settings: drawSettings(t, KeyExpires, KeyMessageTTL, KeyMaxLength, KeyOverflow, KeyDeliveryLimit),
	}
	switch pick(t, "", "", "empty", "dead letters", "binding") {
	case "empty":
		spec.Settings = Table{}
	case "dead letters":
		spec.DeadLetter = &DeadLetter{Exchange: "dlx", ExchangeType: Fanout, Queue: pick(t, "dead", "dead2")}
		spec.Settings[KeyDeadLetterExchange] = Text("dlx")
	case "binding":
		spec.Bindings = []WantedBinding{{ExchangeType: Direct, Binding: Binding{Source: "events", Destination: ToQueue(name), RoutingKey: pick(t, "x", "y")}}}
	}
	w.applyQueue(spec)
}

// editAllAlike puts the queues into one policy, which cannot be edited once they expire by it.
func editAllAlike(w *world, t *rapid.T, _ string) {
	settings := drawSettings(t, KeyExpires, KeyMessageTTL)
	for _, name := range queueNames {
		w.applyQueue(byPolicy(name, settings))
	}
}

func editRetry(w *world, t *rapid.T, name string) {
	w.applyRetry(name, pick(t, []time.Duration{time.Second}, []time.Duration{2 * time.Second, 3 * time.Second}, nil)...)
}

func deleteQueueObject(w *world, t *rapid.T, name string) {
	w.deleteQueueObject(name, pick(t, v1alpha1.DeletionRetain, v1alpha1.DeletionRelease, v1alpha1.DeletionDelete, v1alpha1.DeletionDeleteIfEmpty))
}

func deleteRetryObject(w *world, t *rapid.T, name string) {
	w.deleteRetryObject(name, pick(t, false, true))
}

func toggleSuspension(w *world, t *rapid.T, name string) {
	var claim *Claim
	if queue, retry := w.queueObject(name), w.retryObject(name); retry != nil && pick(t, true, false) {
		claim = &retry.Claim
	} else if queue != nil {
		claim = &queue.Claim
	}
	if claim == nil || claim.Deleting {
		return
	}
	t.Logf("toggle the suspension of %s", claim.Ref)
	claim.Ref.Generation++
	if w.touched[name] = true; claim.Frozen == nil {
		claim.Frozen = &Verdict{State: Suspended, Reason: v1alpha1.ReasonSuspended}
	} else {
		claim.Frozen = nil
	}
}

func toggleLift(w *world, t *rapid.T, name string) {
	t.Logf("toggle the lift of %s", name)
	w.touched[name] = true
	if slices.Contains(w.desired.Lifts, name) {
		w.endLift(name)
	} else if w.queues[name] != nil {
		w.desired.Lifts = append(w.desired.Lifts, name)
	}
}

func editForeignPolicy(w *world, t *rapid.T, _ string) {
	editPolicy(w, t, w.policies, pick(t, "catch-all", "z"), KeyMaxLength, KeyMessageTTL, KeyExpires, KeyOverflow, KeyDeadLetterExchange, KeyDeliveryLimit, "queue-mode")
}

func editOperatorPolicy(w *world, t *rapid.T, _ string) {
	editPolicy(w, t, w.operatorPolicies, "limits", KeyMaxLength, KeyMessageTTL, KeyExpires, KeyOverflow, KeyDeliveryLimit)
}

func editPolicy(w *world, t *rapid.T, policies map[string]Policy, name string, keys ...string) {
	if _, exists := policies[name]; exists && pick(t, false, true) {
		t.Logf("delete policy %s", name)
		delete(policies, name)
		w.touchAll()
		return
	}
	policy := Policy{
		Name: name, Pattern: pick(t, ".*", "^a", "^.?b$"), ApplyTo: pick(t, "queues", "all", "quorum_queues", "exchanges"),
		Priority: pick[float64](t, 0, 1000, 1001, 2000, 2500, 3000, -5, 1<<40), Definition: drawSettings(t, keys...),
	}
	for _, other := range policies {
		if other.Priority == policy.Priority && other.Name != name && !isWarrens(other.Name) {
			policy.Priority-- // Between others' policies a tie leaves nothing to be right about.
		}
	}
	w.putPolicy(policies, policy)
}

func declareByApplication(w *world, t *rapid.T, name string) {
	declaration := Declaration{Type: pick(t, Classic, Quorum), Durable: true, Arguments: pick(t, nil, Table{"x-expires": Int(120_000)})}
	t.Logf("an application declares %s as %v", name, declaration)
	w.declare(name, declaration)
	w.exchanges["theirs"] = Exchange{Name: "theirs", Type: Fanout}
	w.exchanges["events"] = Exchange{Name: "events", Type: Direct}
	w.bind(Binding{Source: "events", Destination: ToQueue(name), RoutingKey: foreignKey})
	w.touchAll()
}

// anyQueue picks the named queue, or one that Warren has made for retries or dead letters.
func anyQueue(w *world, t *rapid.T, name string) *modelQueue {
	if len(w.queues) > 0 && pick(t, false, true) {
		name = pick(t, sorted(w.queues)...)
	}
	w.touched[name] = true
	if !slices.Contains(queueNames, name) {
		w.touchAll()
	}
	return w.queues[name]
}

// loseQueue is expiry if enough time has passed, and drift if not.
func loseQueue(w *world, t *rapid.T, name string) {
	if q := anyQueue(w, t, name); q != nil {
		t.Logf("queue %s goes", q.name)
		w.now = w.now.Add(pick(t, time.Hour, 0))
		w.deleteQueue(q.name)
		w.endLift(q.name)
	}
}

func toggleBacklog(w *world, t *rapid.T, name string) {
	if q := anyQueue(w, t, name); q != nil {
		q.messages = 10 - q.messages
		t.Logf("queue %s holds %d messages", q.name, q.messages)
	}
}

func toggleDown(w *world, t *rapid.T, name string) {
	if q := anyQueue(w, t, name); q != nil {
		q.down = !q.down
		t.Logf("queue %s is down: %v", q.name, q.down)
	}
}

func damagePolicy(w *world, t *rapid.T, _ string) {
	names := slices.DeleteFunc(sorted(w.policies), func(name string) bool { return !isWarrens(name) })
	if len(names) == 0 {
		return
	}
	policy := w.policies[pick(t, names...)]
	w.damaged = true
	switch pick(t, "delete", "definition", "priority", "pattern", "apply-to") {
	case "delete":
		t.Logf("delete policy %s", policy.Name)
		delete(w.policies, policy.Name)
		w.touchAll()
		return
	case "definition":
		policy.Definition = policy.Definition.With(Table{KeyMessageTTL: Int(1)})
	case "priority":
		policy.Priority = pick[float64](t, 0, 2000, 5000)
	case "pattern":
		policy.Pattern = pick(t, "^nothing", "^a")
	case "apply-to":
		policy.ApplyTo = pick(t, "exchanges", "queues")
	}
	w.putPolicy(w.policies, policy)
}

func damageRouting(w *world, t *rapid.T, _ string) {
	if len(w.bindings) == 0 {
		return
	}
	binding := pick(t, w.bindings...)
	if pick(t, false, true) {
		t.Logf("exchange %s goes", binding.Source)
		w.deleteExchange(binding.Source)
	} else {
		t.Logf("the %s goes", binding)
		w.bindings = slices.DeleteFunc(w.bindings, binding.Equal)
	}
	w.touchAll()
}
