package topology

import (
	"fmt"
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
	if m.live.Degraded {
		m.wait(v1alpha1.ReasonQueueDown, degradedMessage, m.Name)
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
