package topology

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// queueMemory is what the Planner knows of one ExpiringQueue beyond its status.
type queueMemory struct {
	record    QueueRecord
	firstSeen time.Time
	// expires is the expiry in force when the queue was last seen.
	expires Value
	// destroyed is true when something that expiry would have spared went with the queue.
	destroyed bool
	// deletingSince is when this process began to work on the object's deletion.
	deletingSince time.Time
	// keptBecause is set once a conditional deletion has been given up.
	keptBecause string
	migration   migrationMemory
}

// queuePlan is one ExpiringQueue while a pass works on it.
type queuePlan struct {
	*QueueClaim
	*party
	memory *queueMemory
	record *QueueRecord
	live   *Queue
	// managed is true when the spec's settings and bindings are to be in force.
	managed bool
	// cutOff is true while the queue's bindings are taken away on purpose.
	cutOff bool
	// migration is set while the queue is being replaced.
	migration *migration
}

const rivalMessage = "queue %q is managed by another Broker or installation, through policy %q: " +
	"release it there, or take over by setting spec.owner to %q on this Broker"

func (p *pass) planQueue(q *queuePlan) {
	switch rival := p.rivalOf(q.Name); {
	case q.Frozen != nil:
		q.conclude(*q.Frozen)
		p.stackOf(q.Name, "").held = true
	case rival != nil:
		q.lose(rivalMessage, q.Name, rival.Name, rival.owner)
	case q.Deleting && (q.record.Declared == nil || !p.isMigrating(q)):
		p.planDeletion(q)
	case q.live == nil:
		p.planMissingQueue(q)
	case p.isUsable(q.party, q.live):
		p.planLiveQueue(q)
	}
}

const (
	downMessage     = "queue %q exists, but its node is down or it lacks a quorum"
	degradedMessage = "queue %q has a member on a node that is down, and cannot safely be replaced or removed until that is back or has left the cluster"
)

// isUsable reports whether Warren can work on a live queue, and tells the object if not.
func (p *pass) isUsable(who *party, live *Queue) bool {
	switch {
	case live.Exclusive:
		who.stall(v1alpha1.ReasonUnsupportedQueue, "queue %q is exclusive to the connection that declared it", live.Name)
	case live.Type != Classic && live.Type != Quorum:
		who.stall(v1alpha1.ReasonUnsupportedQueue, "queue %q is a %s, and Warren manages classic and quorum queues", live.Name, live.Type)
	case live.Arguments[ArgRetryOf] != "":
		who.stall(v1alpha1.ReasonConflict, "queue %q is a wait queue of the retries of queue %s: name another", live.Name, live.Arguments[ArgRetryOf])
	case live.Arguments[ArgBufferOf] != "":
		who.stall(v1alpha1.ReasonConflict, "queue %q is a buffer of the migration of queue %s: name another", live.Name, live.Arguments[ArgBufferOf])
	case live.Down:
		who.wait(v1alpha1.ReasonQueueDown, downMessage, live.Name)
	default:
		return true
	}
	return false
}

func (p *pass) planLiveQueue(q *queuePlan) {
	q.see()
	q.memory.expires = p.sources(q.live).InForce(KeyExpires).Value
	p.plan.NeedsStatistics = p.plan.NeedsStatistics || q.asksToExpire() != ""
	conflicts := p.conflicts(q, q.live.Declaration)
	// A walk would delete an auto-delete queue by ending.
	replace := q.Migrate && !q.Deleting && !q.live.AutoDelete && (len(conflicts) > 0 || p.blocksRetries(q, q.live.Declaration))
	bind := true
	if replace || p.isMigrating(q) {
		q.Settled = false
		bind = p.migrate(q, replace)
		q.cutOff = !bind
	} else if len(conflicts) == 0 {
		q.cutOff = p.expireIfIdle(q)
		bind = !q.cutOff
	}
	if bind {
		p.planBindings(q)
	}
	if q.Deleting || replace || len(conflicts) > 0 {
		q.awaitReplacement(conflicts, replace)
		if q.Deleting {
			p.recheckIn(WatchInterval) // The deletion goes on once the migration has been wound up.
		}
		return
	}
	if !q.suitsType(q.live.Type) {
		return
	}
	q.managed = true
	s := p.stackOf(q.Name, "")
	own := q.policyKeys(q.live.Declaration, s.baseDefinition())
	// A shorter TTL must not start to expire messages before they have somewhere to go.
	next := Sources{Declaration: q.live.Declaration, Policy: s.baseDefinition().With(own)}
	if !p.planDeadLetter(q, next) {
		return
	}
	// Where retries lie on top, they decide how the queue dead-letters.
	if p.retryPolicyOf(q.Name) != nil || confirmsDeadLetters(next) || p.mayStopConfirming(s, q.party) {
		s.want(settingsLayer, q.wishFor(s, p.holdLimits(q, s, own)))
	}
}

// awaitReplacement gives the verdict on a live queue whose settings are not the spec's to change just now.
func (q *queuePlan) awaitReplacement(conflicts []string, replace bool) {
	wayOut := "Revert the edit, or set updateStrategy: Migrate to have the queue replaced with its messages, " +
		"or drain it and delete it on the broker so that Warren declares it anew"
	if q.Migrate {
		wayOut = "An auto-delete queue cannot be migrated: revert the edit, or drain it and delete it on the broker so that Warren declares it anew"
	}
	if replace || q.Deleting || q.migration != nil {
		q.wait(v1alpha1.ReasonMigrating, "replacing queue %q", q.Name)
	} else {
		q.stall(v1alpha1.ReasonReplacementRequired, "RabbitMQ cannot change queue %q in place: %s. %s", q.Name, strings.Join(conflicts, "; "), wayOut)
	}
}

// wishFor asks for the queue's own policy keys. A queue that expires only when empty inherits no expiry that would take its backlog.
func (q *queuePlan) wishFor(s *stack, own Table) wish {
	if q.ExpiresWhenIdle == 0 || s.baseDefinition()[KeyExpires] == "" {
		return wish{who: q.party, set: own}
	}
	return wish{who: q.party, set: inertDefinition.With(own), strip: []string{KeyExpires}}
}

// see brings the record up to date with the live queue.
func (q *queuePlan) see() {
	record, live := q.record, q.live.Declaration
	if was := record.Declared; was == nil || !record.ExpiredAt.IsZero() || !was.Equal(live) {
		// Warren's own declaration may have left the type to the vhost. Any other change is someone else's queue.
		ours := was != nil && record.ExpiredAt.IsZero() && was.Type == "" &&
			Declaration{live.Type, was.Durable, was.AutoDelete, was.Arguments}.Equal(live)
		if !ours {
			record.Created, record.DeclaredAt = false, time.Time{}
		}
		record.Declared = &live
	}
	record.Policy, record.ExpiredAt = q.live.Policy, time.Time{}
	record.SeenGeneration, record.SeenTrigger = q.Claim.Ref.Generation, q.Trigger
	q.memory.destroyed = false
}

func (p *pass) planMissingQueue(q *queuePlan) {
	migrating := p.isMigrating(q)
	if q.ExpiresWhenIdle > 0 && len(q.record.Unbound) > 0 {
		// The process that deleted the queue died before it could say so.
		q.record.ExpiredAt, q.record.Unbound = p.now, nil
	}
	if !migrating && p.hasExpired(q) {
		q.conclude(Verdict{Ready, v1alpha1.ReasonExpired, fmt.Sprintf(
			"queue %q expired as asked. A change to the spec or to the annotation %s brings it back",
			q.Name, v1alpha1.ReconcileAtAnnotation)})
		q.record.Policy = ""
		// A missing policy would read as a sign of drift after a crash, so it stays until the status tells of the expiry.
		if q.Stored.ExpiredAt.IsZero() {
			p.stackOf(q.Name, "").held = true
		}
		return
	}
	declaration, restored := p.declaration(q)
	queueType := cmp.Or(declaration.Type, p.snapshot.DefaultQueueType, Classic)
	s := p.stackOf(q.Name, queueType)
	s.held, s.arguments = true, declaration.Arguments
	if !q.suitsType(queueType) || p.awaitsCompanions(q) {
		return
	}
	planned := declaration
	planned.Type = queueType
	own := q.policyKeys(planned, s.baseDefinition())
	p.planDeadLetter(q, Sources{Declaration: planned, Policy: s.baseDefinition().With(own)})
	s.want(settingsLayer, q.wishFor(s, own))
	if q.State == Stalled {
		s.wishes[settingsLayer] = nil
		return
	}

	if !q.record.ExpiredAt.IsZero() {
		q.Settled = false // Coming back on request is no repair.
	}
	created := q.record.Declared == nil || q.record.Created || !restored && len(declaration.Arguments) == 0
	step := p.add(Step{Action: DeclareQueue, Queue: Queue{Name: q.Name, Declaration: declaration}},
		q.party, fmt.Sprintf("queue %q was missing", q.Name))
	step.then(func() {
		q.record.Declared, q.record.Created = &declaration, created
		q.record.DeclaredAt, q.record.ExpiredAt = p.now, time.Time{}
		q.record.SeenGeneration, q.record.SeenTrigger = q.Claim.Ref.Generation, q.Trigger
		delete(p.activity, q.Name)
	})
	if !migrating {
		p.planBindings(q)
	}
}

// finishQueue gives the verdict, now that the policies are planned.
func (p *pass) finishQueue(q *queuePlan) {
	if q.managed {
		s := p.stacks[q.Name]
		p.readBack(s, q.party)
		p.checkOperatorPolicy(q)
		p.removeStaleBindings(q)
	}
	if q.migration != nil {
		p.finishMigration(q.migration)
	}
	if q.finish("queue %q is as its spec asks", q.Name) && q.managed {
		q.record.AppliedGeneration = q.Claim.Ref.Generation
	}
	if q.Frozen == nil && q.Queue == nil {
		q.Queue = &QueueFacts{Record: *q.record}
		if q.live != nil {
			q.Queue.Settings = p.sources(q.live).Settings()
			if q.ExpiresWhenIdle > 0 && q.managed && q.memory.expires == "" {
				q.Queue.Settings = append(q.Queue.Settings, Setting{KeyExpires, Int(q.ExpiresWhenIdle.Milliseconds()), v1alpha1.SourceWarren})
			}
		}
	}
}

// checkOperatorPolicy stalls an object whose setting only an administrator can put in force.
func (p *pass) checkOperatorPolicy(q *queuePlan) {
	if len(q.Settings) == 0 && q.ExpiresWhenIdle == 0 {
		return
	}
	policy := p.operatorPolicy(q.party, q.Name, q.live.Type)
	if policy == nil {
		return
	}
	if q.ExpiresWhenIdle > 0 && policy.Definition[KeyExpires] != "" {
		q.stall(v1alpha1.ReasonOverridden, "operator policy %q sets expires, so RabbitMQ may delete queue %q with messages in it: change one of the two",
			policy.Name, q.Name)
	}
	sources := Sources{Declaration: q.live.Declaration, Policy: q.Settings, OperatorPolicy: policy.Definition}
	for _, key := range settingKeys {
		if want := q.Settings[key]; want != "" && sources.InForce(key).Value != want {
			q.stall(v1alpha1.ReasonOverridden, "operator policy %q sets %s to %s, so %s is not in force: change one of the two",
				policy.Name, key, sources.InForce(key).Value, want)
		}
	}
}
