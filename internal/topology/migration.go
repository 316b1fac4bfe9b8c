package topology

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// A migration replaces a queue and keeps its messages and bindings:
//
//	Proving    declare the new queue under a scratch name, and check that the backlog fits it
//	Diverting  move the bindings to the buffer "incoming", and wait until the queue is still
//	Draining   move the backlog to the buffer "backlog", and then replace the empty queue
//	Refilling  move both buffers into the queue, the older messages first
//	Finishing  move the bindings back, and remove the buffers once they are empty
//
// Each binding is added at its new place before it is removed from the old, so
// the broker itself holds all that a migration needs in order to resume. A
// migration that is no longer wanted skips ahead to Refilling.

const (
	// ArgBufferOf marks the queues of a migration with the queue that they serve.
	ArgBufferOf = "x-warren-buffer-of"

	// stillnessTimeout is how long a diverted queue gets to fall still: its figures lag, and must then stand for a tick.
	stillnessTimeout = 3 * statisticsTick
	// forwardingTime is how long diverted messages are passed on to a queue that would not fall still, before the next try.
	forwardingTime = 20 * time.Second
)

// MigrationRecord is how far a migration has come.
type MigrationRecord struct {
	Phase   v1alpha1.MigrationPhase
	Buffers []string
}

// migrationMemory is what the Planner knows of a migration beyond the status. Losing it repeats a step.
type migrationMemory struct {
	// proved is the declaration that the broker has accepted on a scratch queue.
	proved *Declaration
	// emptied has the queues that a move has emptied in this phase.
	emptied map[string]bool
	// obstacle is why the queue would not fall still at the last try, and forwardUntil is when the next one begins.
	obstacle     string
	forwardUntil time.Time
}

// migration is one queue's migration while a pass works on it.
type migration struct {
	*queuePlan
	backlog, incoming Queue
	// rescue takes messages whose own expiration ends in incoming to backlog.
	rescue Exchange
	// moves is what is to be moved once nothing else is pending.
	moves *Move
}

func (p *pass) migrationOf(q *queuePlan) *migration {
	m := &migration{queuePlan: q, rescue: Exchange{Name: Derive(ReservedPrefix+"migrate."+q.Name, ".expired"), Type: Fanout, Internal: true}}
	buffer := func(role string, arguments Table) Queue {
		// A buffer is as safe as the safer of the two queues.
		declaration := Declaration{Type: Classic, Durable: true, Arguments: arguments.With(Table{ArgBufferOf: Text(q.Name)})}
		if q.Type == Quorum || q.record.Declared != nil && q.record.Declared.Type == Quorum {
			declaration.Type = Quorum
		}
		return Queue{Name: p.freeName(q.Name, ".migrate."+role, ArgBufferOf), Declaration: declaration}
	}
	m.backlog = buffer("backlog", nil)
	m.incoming = buffer("incoming", Table{Argument(KeyDeadLetterExchange): Text(m.rescue.Name)})
	return m
}

// isMigrating reports whether a migration has begun. Its buffers tell so even if the status is lost.
func (p *pass) isMigrating(q *queuePlan) bool {
	return q.record.Migration != nil || p.buffered[q.Name]
}

func (m *migration) phase() v1alpha1.MigrationPhase {
	if m.record.Migration == nil {
		return ""
	}
	return m.record.Migration.Phase
}

// enter sets the phase, and reports whether the status holds it. What moves messages waits for that, so that a restart keeps their order.
func (m *migration) enter(phase v1alpha1.MigrationPhase) bool {
	if m.phase() != phase {
		m.record.Migration = &MigrationRecord{Phase: phase, Buffers: []string{m.backlog.Name, m.incoming.Name}}
		m.memory.migration.emptied = map[string]bool{}
	}
	return m.Stored.Migration != nil && m.Stored.Migration.Phase == phase
}

func (m *migration) say(format string, args ...any) {
	m.wait(v1alpha1.ReasonMigrating, "replacing queue %q: %s", m.Name, fmt.Sprintf(format, args...))
}

// migrate plans the next steps of a migration. wanted is false once the live
// queue needs no replacement, or is not to get one. It reports whether the queue's bindings are the spec's to plan.
func (p *pass) migrate(q *queuePlan, wanted bool) bool {
	m := p.migrationOf(q)
	q.migration = m
	if m.memory.migration.emptied == nil {
		m.memory.migration.emptied = map[string]bool{}
	}
	p.removeScratch(m)
	late := m.phase() == v1alpha1.MigrationRefilling || m.phase() == v1alpha1.MigrationFinishing
	if wanted && !late && p.mayReplace(m) {
		return p.advance(m)
	}
	switch {
	case !p.buffered[q.Name]:
		if _, exists := p.snapshot.Exchanges[m.rescue.Name]; exists {
			p.add(Step{Action: DeleteExchange, Exchange: m.rescue}, q.party, "")
		} else {
			q.record.Migration, q.migration = nil, nil
			q.memory.migration = migrationMemory{}
		}
		return true
	case m.phase() == v1alpha1.MigrationDraining && !m.memory.migration.emptied[q.Name] && q.live != nil && !q.live.AutoDelete:
		// Half of the backlog has moved. The rest must follow it for the order to hold.
		p.watch(q.Name)
		p.drain(m)
		return false
	default:
		return p.refill(m)
	}
}

// mayReplace stalls a migration that would cost messages.
func (p *pass) mayReplace(m *migration) bool {
	fresh := p.freshDeclaration(m.queuePlan)
	if !m.suitsType(fresh.Type) {
		return false
	}
	if source := p.deadLetterSource(Binding{RoutingKey: m.Name}, m.Name); source != "" {
		m.wait(v1alpha1.ReasonQueueInUse, "queue %q cannot be replaced while queue %q dead-letters straight to it, through the default exchange", m.Name, source)
		return false
	}
	var base Table
	if tied, _ := p.strongest(p.foreign, m.Name, fresh.Type); len(tied) > 0 {
		base = tied[0].Definition
	}
	after := Sources{Declaration: fresh, Policy: base.With(m.Settings), OperatorPolicy: p.operatorDefinition(m.Name, fresh.Type)}
	var total Usage
	for _, name := range []string{m.Name, m.backlog.Name, m.incoming.Name} {
		if seen := p.activity[name]; seen != nil {
			total.Messages, total.Bytes = total.Messages+seen.Messages, total.Bytes+seen.Bytes
		}
	}
	for key, holds := range map[string]int64{KeyMaxLength: total.Messages, KeyMaxLengthBytes: total.Bytes} {
		// Messages in transit count twice for a moment, so the check is made while none are moving.
		if limit := after.InForce(key).Value; lower(limit, Int(holds)) && m.phase() != v1alpha1.MigrationDraining {
			p.plan.NeedsStatistics = true
			m.stall(v1alpha1.ReasonBacklogTooLarge, "queue %q is not replaced, because the new one's length limit would cut its backlog: "+
				"consume the backlog or raise the limit", m.Name)
			return false
		}
	}
	for _, buffer := range []Queue{m.backlog, m.incoming} {
		p.checkHarm(m.party, buffer, nil)
	}
	return m.State != Stalled
}

// advance takes a wanted migration from its proof to the replacement of the queue.
func (p *pass) advance(m *migration) bool {
	memory, fresh := &m.memory.migration, p.freshDeclaration(m.queuePlan)
	seen, recent := p.watch(m.Name)
	measured := recent && seen.HasStatistics
	if proved := memory.proved != nil && memory.proved.Equal(fresh); !proved || !p.buffered[m.Name] && !measured {
		if !p.buffered[m.Name] {
			m.enter(v1alpha1.MigrationProving)
		}
		if !proved {
			p.prove(m, fresh)
		}
		m.say("checking that the broker takes the new declaration, and waiting for the queue's statistics")
		return !p.buffered[m.Name]
	}
	if m.phase() != v1alpha1.MigrationDraining && !m.enter(v1alpha1.MigrationDiverting) {
		m.say("diverting new messages to %q", m.incoming.Name)
		return false
	}
	if !p.ensureBuffers(m) || !p.transferBindings(m, m.Name, m.incoming.Name) {
		m.say("diverting new messages to %q", m.incoming.Name)
		return false
	}
	if p.now.Before(memory.forwardUntil) {
		p.forward(m)
		return false
	}

	waited := p.now.Sub(p.since("diverted " + m.Name))
	published := !measured || seen.readAt.Sub(seen.publishedAt) < statisticsTick
	if m.phase() == v1alpha1.MigrationDiverting {
		switch {
		case waited >= statisticsTick && !published && seen.Messages == seen.Ready:
			memory.obstacle = ""
			m.enter(v1alpha1.MigrationDraining)
			m.say("moving its backlog to %q", m.backlog.Name)
		case waited >= stillnessTimeout && published:
			m.backOff(p.now, "something publishes straight to it, through the default exchange")
		case waited >= stillnessTimeout:
			m.backOff(p.now, "a consumer holds unacknowledged messages")
		default:
			m.waitForStillness()
		}
		return false
	}
	p.drainAndReplace(m, fresh, seen, measured, published)
	return false
}

func (p *pass) drainAndReplace(m *migration, fresh Declaration, seen *activity, measured, published bool) {
	memory := &m.memory.migration
	if measured && published && p.now.Sub(p.since("published "+m.Name)) >= stillnessTimeout {
		m.backOff(p.now, "something publishes straight to it, through the default exchange")
		return
	}
	if !memory.emptied[m.Name] {
		p.drain(m)
		return
	}
	switch waited := p.now.Sub(p.since("drained " + m.Name)); {
	case measured && seen.Messages == 0 && waited >= statisticsTick &&
		seen.readAt.Sub(seen.heldAt) >= statisticsTick && seen.readAt.Sub(seen.publishedAt) >= quietWindow:
		step := p.add(Step{Action: ReplaceQueue, Queue: Queue{Name: m.Name, Declaration: fresh}, Replaced: m.live.Type}, m.party, "")
		step.then(func() {
			m.record.Declared, m.record.DeclaredAt = &fresh, p.now
			m.enter(v1alpha1.MigrationRefilling)
			delete(p.activity, m.Name)
		})
	case measured && waited >= stillnessTimeout && seen.Ready == 0 && seen.Messages > 0:
		m.backOff(p.now, "a consumer holds unacknowledged messages")
		return
	case measured && waited >= quietWindow && seen.Ready > 0:
		memory.emptied[m.Name] = false
	}
	m.say("checking that it stays empty")
}

func (p *pass) drain(m *migration) {
	m.say("moving its backlog to %q", m.backlog.Name)
	if m.live.Type == Quorum {
		p.lift(m.Name)
	}
	if m.enter(v1alpha1.MigrationDraining) && p.ensureBuffers(m) {
		m.move(m.Name, m.backlog.Name)
	}
}

// backOff gives up a try, since consumers must not starve while the migration waits.
func (m *migration) backOff(now time.Time, obstacle string) {
	m.memory.migration.obstacle, m.memory.migration.forwardUntil = obstacle, now.Add(forwardingTime)
	m.enter(v1alpha1.MigrationDiverting)
	m.waitForStillness()
}

func (m *migration) waitForStillness() {
	if obstacle := m.memory.migration.obstacle; obstacle != "" {
		m.wait(v1alpha1.ReasonQueueInUse, "queue %q cannot be replaced while %s. Stop that, or revert the edit. "+
			"Meanwhile messages from its exchanges reach it late, by way of %q", m.Name, obstacle, m.incoming.Name)
	} else {
		m.say("checking that nothing publishes straight to it and that no consumer holds messages")
	}
}

// forward passes buffered messages on to the old queue.
func (p *pass) forward(m *migration) {
	m.waitForStillness()
	emptied := m.memory.migration.emptied
	if !emptied[m.backlog.Name] {
		m.move(m.backlog.Name, m.Name)
	} else if emptied[m.incoming.Name] {
		emptied[m.incoming.Name] = false // The next plan moves what has come by then.
	} else {
		m.move(m.incoming.Name, m.Name)
	}
}

// refill empties the buffers into the queue, gives it its bindings back and removes the buffers.
func (p *pass) refill(m *migration) bool {
	p.watch(m.Name)
	emptied := m.memory.migration.emptied
	if m.phase() != v1alpha1.MigrationFinishing {
		stored := m.enter(v1alpha1.MigrationRefilling)
		emptied = m.memory.migration.emptied
		m.say("moving its messages back")
		for _, buffer := range []string{m.backlog.Name, m.incoming.Name} {
			if p.snapshot.Queues[buffer] != nil {
				p.shield(m.party, *p.snapshot.Queues[buffer], nil)
				if !emptied[buffer] && m.moves == nil && stored {
					m.move(buffer, m.Name)
				}
			}
		}
		if !stored || m.moves != nil || m.live == nil {
			return false
		}
		m.enter(v1alpha1.MigrationFinishing)
		emptied = m.memory.migration.emptied
	}
	m.say("it has its messages back, and its buffers go once they are empty")
	if m.live == nil || !p.transferBindings(m, m.incoming.Name, m.Name) {
		return true
	}
	for _, name := range []string{m.incoming.Name, m.backlog.Name} {
		buffer, seen := p.snapshot.Queues[name], p.activity[name]
		switch {
		case buffer == nil:
		case !emptied[name] && m.moves == nil:
			m.move(name, m.Name)
		case seen != nil && seen.Ready > 0 && p.now.Sub(p.since("left in "+name)) >= statisticsTick:
			emptied[name] = false
		case name == m.incoming.Name || p.snapshot.Queues[m.incoming.Name] == nil || p.activity[m.incoming.Name].isEmpty():
			p.retire(buffer, m.party)
		}
	}
	return true
}

func (m *migration) move(from, to string) {
	emptied := m.memory.migration.emptied
	m.moves = &Move{Ref: m.Claim.Ref, From: from, To: to, IntoBuffer: from == m.Name, Done: func() { emptied[from] = true }}
}

// finishMigration lets messages move once the policies of both queues are in force.
func (p *pass) finishMigration(m *migration) {
	if m.moves == nil || m.live == nil {
		return
	}
	for _, name := range []string{m.moves.From, m.moves.To} {
		if s := p.stacks[name]; s != nil && (s.moving || s.live == nil || s.unreadable == nil && s.live.Policy != s.top) {
			return
		}
	}
	if retry := p.retriers[m.Name]; !m.Pending && (retry == nil || !retry.Pending) {
		p.plan.Moves = append(p.plan.Moves, *m.moves)
	}
}

func (p *pass) scratchName(m *migration) string {
	return p.freeName(m.Name, ".migrate.proof", ArgBufferOf)
}

// prove declares the new queue under another name, so that a refusal costs nothing.
func (p *pass) prove(m *migration, fresh Declaration) {
	scratch := Queue{Name: p.scratchName(m), Declaration: fresh}
	if p.snapshot.Queues[scratch.Name] == nil {
		scratch.Arguments = fresh.Arguments.With(Table{ArgBufferOf: Text(m.Name), argScratch: True})
		p.add(Step{Action: DeclareQueue, Queue: scratch}, m.party, "").then(func() { m.memory.migration.proved = &fresh })
	}
}

const argScratch = "x-warren-scratch"

func (p *pass) removeScratch(m *migration) {
	if scratch := p.snapshot.Queues[p.scratchName(m)]; scratch != nil {
		p.add(Step{Action: DeleteIdleQueue, Queue: *scratch}, m.party, "")
	}
}

// ensureBuffers reports whether the buffers exist, under the policy that keeps limits off them.
func (p *pass) ensureBuffers(m *migration) bool {
	_, ready := p.ensureExchange(m.party, m.rescue)
	for _, buffer := range []Queue{m.backlog, m.incoming} {
		live := p.snapshot.Queues[buffer.Name]
		if live == nil {
			p.add(Step{Action: DeclareQueue, Queue: buffer}, m.party, "")
		}
		p.shield(m.party, buffer, nil)
		ready = ready && live != nil && !live.Down && PolicyOwner(live.Policy) == p.desired.Owner
	}
	return p.ensureBinding(m.party, Binding{Source: m.rescue.Name, Destination: ToQueue(m.backlog.Name)}) == nil && ready
}

// transferBindings gives one queue's bindings to another, and reports whether none is left.
func (p *pass) transferBindings(m *migration, from, to string) bool {
	bindings := slices.DeleteFunc(slices.Clone(p.bindingsTo[ToQueue(from)]), func(b Binding) bool {
		// Those of a walk in progress stay with it.
		return strings.HasPrefix(b.Source, ReservedPrefix) && !strings.HasPrefix(b.Source, RetryEntry)
	})
	for _, binding := range bindings {
		moved := binding
		moved.Destination, moved.Handle = ToQueue(to), ""
		if p.ensureBinding(m.party, moved) == nil {
			p.add(Step{Action: Unbind, Binding: binding}, m.party, "")
		}
	}
	return len(bindings) == 0
}
