package topology_test

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/warren-operator/warren/api/v1alpha1"
	. "github.com/warren-operator/warren/internal/topology"
)

// foreignKey marks the bindings that someone else has made.
const foreignKey = "foreign"

// checkQueueStatus: the status shows what is in force, a release leaves nothing behind, and
// Ready means that this is the spec on top of others' policies.
func (w *world) checkQueueStatus(claim *QueueClaim, outcome Outcome) {
	q := w.queues[claim.Name]
	if q == nil {
		if outcome.State == Ready && outcome.Reason != v1alpha1.ReasonExpired {
			w.t.Fatalf("%s is ready without a queue", claim.Name)
		}
		return
	}
	actual, shown := w.inForce(q), Table{}
	for _, setting := range outcome.Queue.Settings {
		shown[setting.Key] = setting.Value
	}
	if !q.down && !maps.Equal(shown, actual) {
		w.t.Fatalf("the status of %s shows %s, but %s is in force", q.name, shown, actual)
	}
	withoutWarren := w.inForceWithout(q, "warren.")
	if outcome.State == Done && claim.OnDelete == v1alpha1.DeletionRelease && claim.Stored.Declared != nil && !w.damaged {
		if left := w.inForceWithout(q, "warren.test.retry", "warren.test.lift"); !maps.Equal(left, withoutWarren) {
			w.t.Fatalf("%s was released, but has %s and not %s", q.name, left, withoutWarren)
		}
	}
	if outcome.State != Ready {
		return
	}
	for _, key := range modelKeys {
		wanted := claim.Settings[key]
		if wanted == "" {
			wanted = withoutWarren[key]
		}
		if actual[key] != wanted && !w.isTakenOver(q, key) {
			w.t.Fatalf("%s is ready, but %s is %s and not %s", q.name, key, actual[key], wanted)
		}
	}
	for _, binding := range claim.Bindings {
		if !slices.ContainsFunc(w.bindings, binding.Equal) {
			w.t.Fatalf("%s is ready without the %s", q.name, binding)
		}
	}
	if path := claim.DeadLetter; path != nil && !slices.Contains(w.route(path.Exchange, "", nil), path.Queue) {
		w.t.Fatalf("%s is ready, but %s does not lead to %s", q.name, path.Exchange, path.Queue)
	}
}

// inForceWithout leaves out the policies whose names have one of the prefixes.
func (w *world) inForceWithout(q *modelQueue, prefixes ...string) Table {
	bare := *w.modelVhost
	bare.policies = maps.Clone(w.policies)
	maps.DeleteFunc(bare.policies, func(name string, _ Policy) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
	return bare.inForce(q)
}

// isTakenOver reports whether retries or a job have a say in the setting.
func (w *world) isTakenOver(q *modelQueue, key string) bool {
	settings := w.inForce(q)
	retried := settings[KeyDeadLetterExchange] == Text(RetryEntry)
	return key == KeyDeliveryLimit && slices.Contains(w.desired.Lifts, q.name) ||
		retried && strings.HasPrefix(key, "dead-letter-") ||
		retried && key == KeyOverflow && settings[KeyMaxLength] == "" // Without a limit, overflow does nothing.
}

// checkRetryStatus: under a ready RetryPolicy, a message that always fails waits as scheduled and is then parked for good.
func (w *world) checkRetryStatus(claim *RetryClaim, outcome Outcome) {
	if outcome.State != Ready || outcome.Reason == v1alpha1.ReasonExpired {
		return
	}
	q, cameThrough := w.queues[claim.Target], ""
	for i, wait := range claim.Waits {
		next := w.deadLetter(q, "rejected", cameThrough)
		if len(next) != 1 {
			w.t.Fatalf("rejection %d from %s goes to %q", i+1, q.name, next)
		}
		rung := w.queues[next[0]]
		settings := w.inForce(rung)
		if settings[KeyMessageTTL] != Int(wait.Milliseconds()) || settings[KeyExpires]+settings[KeyMaxLength] != "" {
			w.t.Fatalf("%s should hold messages for %s, but has %s", rung.name, wait, settings)
		}
		if back := w.deadLetter(rung, "expired", ""); !slices.Equal(back, []string{q.name}) {
			w.t.Fatalf("%s sends its messages to %q", rung.name, back)
		}
		cameThrough = settings[KeyDeadLetterExchange].Text()
	}
	parking := claim.Stored.ParkingQueue
	if last := w.deadLetter(q, "rejected", cameThrough); !slices.Contains(last, parking) {
		w.t.Fatalf("the last rejection from %s goes to %q", q.name, last)
	}
	if settings := w.inForce(w.queues[parking]); settings[KeyMessageTTL]+settings[KeyExpires]+settings[KeyMaxLength] != "" {
		w.t.Fatalf("%s would lose messages under %s", parking, settings)
	}
}

// checkPermitted: nothing foreign is touched, and a queue goes only on request or as an empty wait queue.
func (w *world) checkPermitted(step *Step) {
	permitted := true
	switch step.Action {
	case PutPolicy, TrimPolicy, DeletePolicy:
		permitted = strings.HasPrefix(step.Policy.Name, "warren.test.")
	case DeleteExchange:
		permitted = isWarrens(step.Exchange.Name)
	case Unbind:
		claim := w.queueObject(step.Binding.Destination.Name)
		permitted = step.Binding.RoutingKey != foreignKey || claim != nil && claim.OnDelete == v1alpha1.DeletionDeleteIfEmpty
	case DeleteQueue, DeleteIdleQueue:
		q := w.queues[step.Queue.Name]
		claim, retry := w.queueObject(q.name), w.retryObject(q.Arguments[ArgParkingOf].Text())
		asked := claim != nil && claim.OnDelete == v1alpha1.DeletionDelete || retry != nil && retry.DeleteParking
		askedIfEmpty := claim != nil && claim.OnDelete == v1alpha1.DeletionDeleteIfEmpty || q.Arguments[ArgRetryOf] != ""
		permitted = asked || askedIfEmpty && q.messages == 0 && !q.down
	default:
	}
	if !permitted {
		w.t.Fatalf("nothing asked Warren to %s", step)
	}
}

func (w *world) queuesWithDeadLetterRoute() (routed []*modelQueue) {
	for _, name := range queueNames {
		if q := w.queues[name]; q != nil && len(w.deadLetter(q, "rejected", "")) > 0 {
			routed = append(routed, q)
		}
	}
	return routed
}

// checkDeadLetterRoutes: no step sends dead letters that had somewhere to go into an exchange of Warren's that drops them.
func (w *world) checkDeadLetterRoutes(routed []*modelQueue, step *Step) {
	for _, q := range routed {
		exchange := w.inForce(q)[KeyDeadLetterExchange].Text()
		if !w.damaged && w.queues[q.name] == q && exchange == RetryEntry && len(w.deadLetter(q, "rejected", "")) == 0 {
			w.t.Fatalf("after the step to %s, what is rejected from %s is lost", step, q.name)
		}
	}
}

// unsettled gives each queue's settings under each of its policies, where it is open which are the old ones:
// work was left half done, or someone else's policy has come to rank with one of Warren's.
func (w *world) unsettled() map[string][]Table {
	settings := map[string][]Table{}
	for name, q := range w.queues {
		policies := slices.DeleteFunc(slices.Collect(maps.Values(w.policies)), func(p Policy) bool { return !applies(p, q) })
		contested := slices.ContainsFunc(policies, func(theirs Policy) bool {
			return !isWarrens(theirs.Name) &&
				slices.ContainsFunc(policies, func(ours Policy) bool { return isWarrens(ours.Name) && ours.Priority <= theirs.Priority })
		})
		for _, policy := range policies {
			if contested || w.interrupted && isWarrens(policy.Name) {
				alone := *w.modelVhost
				alone.policies = map[string]Policy{policy.Name: policy}
				settings[name] = append(settings[name], alone.inForce(q))
			}
		}
	}
	return settings
}

// checkHistory: at every step each setting had its old or its new value, and a queue whose neighbours alone changed noticed nothing.
func (w *world) checkHistory(unsettled map[string][]Table) {
	for _, name := range sorted(w.queues) {
		states := w.history[w.queues[name]]
		first, last := states[0], states[len(states)-1]
		others := w.inForceWithout(w.queues[name], "warren.")
		undisturbed := !w.touched[name] && slices.Contains(queueNames, name)
		for _, state := range states {
			for _, key := range modelKeys {
				value, allowed := state.settings[key], []Value{first.settings[key], last.settings[key]}
				if allowed[0] != allowed[1] || first.beneath[key] != last.beneath[key] {
					// When a queue and its retries change at once, either change may come first.
					allowed = append(allowed, first.beneath[key], last.beneath[key])
				}
				if allowed[0] == "" && allowed[1] != "" {
					allowed = append(allowed, others[key]) // A queue that nobody minded may first catch up with others' policies.
				}
				for _, settings := range unsettled[name] {
					allowed = append(allowed, settings[key])
				}
				if !slices.Contains(allowed, value) && !w.damaged {
					w.t.Fatalf("after the step to %s, %s of %s was %s on its way from %s to %s",
						state.after, key, name, value, first.settings[key], last.settings[key])
				}
			}
			if undisturbed && !maps.Equal(state.settings, first.settings) {
				w.t.Fatalf("the step to %s changed the bystander %s from %s to %s", state.after, name, first.settings, state.settings)
			}
			if undisturbed && first.settings[KeyExpires] != "" && !reflect.DeepEqual(state.policy, first.policy) {
				w.t.Fatalf("the step to %s restarted the expiry clock of %s", state.after, name)
			}
		}
	}
}

// checkRest: every object has a final verdict, a new Planner finds nothing to do, and each of Warren's policies serves a queue.
func (w *world) checkRest() {
	anyDown := slices.ContainsFunc(slices.Collect(maps.Values(w.queues)), func(q *modelQueue) bool { return q.down })
	for _, outcome := range w.lastPlan.Outcomes {
		if outcome.Pending || outcome.Reason == v1alpha1.ReasonProgressing && !anyDown {
			w.t.Fatalf("%s never gets past %+v", outcome.Ref, outcome.Verdict)
		}
	}
	if steps := NewPlanner().Plan(&w.desired, w.snapshot(w.now, w.desired.NeedsRouting(), false)).Steps; len(steps) > 0 {
		w.t.Fatalf("a second plan would %v", steps)
	}
	for _, name := range sorted(w.policies) {
		if isWarrens(name) && !w.servesAQueue(w.policies[name]) {
			w.t.Fatalf("policy %v serves no queue", w.policies[name])
		}
	}
}

// servesAQueue reports whether the policy is the strongest of its layer for some queue that exists or that an object names.
func (w *world) servesAQueue(policy Policy) bool {
	layer := func(p Policy) string { return strings.TrimSuffix(strings.Split(p.Name, ".")[2], "-off") }
	return slices.ContainsFunc(append(sorted(w.queues), queueNames...), func(name string) bool {
		needed := w.queues[name] != nil || w.queueObject(name) != nil || w.retryObject(name) != nil
		for _, other := range w.policies {
			if isWarrens(other.Name) && layer(other) == layer(policy) && patternMatches(other.Pattern, name) {
				if other.Priority > policy.Priority {
					return false
				}
				// A mask also keeps a policy that cannot be edited off a queue that may be declared again.
				needed = needed || other.Priority < policy.Priority && strings.Contains(policy.Name, "-off.")
			}
		}
		return needed && patternMatches(policy.Pattern, name)
	})
}
