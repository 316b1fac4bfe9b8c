package topology

import (
	"time"

	"github.com/warren-operator/warren/api/v1alpha1"
)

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
		rooted := p.isRooted(m.party, v1alpha1.ReasonMigrating, m.Name, m.incoming.Name)
		m.say("moving its messages back")
		for _, buffer := range []string{m.backlog.Name, m.incoming.Name} {
			if p.snapshot.Queues[buffer] != nil {
				p.shield(m.party, *p.snapshot.Queues[buffer], nil)
				if !emptied[buffer] && m.moves == nil && stored && rooted {
					m.move(buffer, m.Name)
				}
			}
		}
		if !stored || !rooted || m.moves != nil {
			return false
		}
		m.enter(v1alpha1.MigrationFinishing)
		emptied = m.memory.migration.emptied
	}
	for _, name := range m.record.Migration.Buffers {
		if buffer := p.snapshot.Queues[name]; buffer != nil && buffer.Degraded {
			m.wait(v1alpha1.ReasonQueueDown, degradedMessage, name)
		}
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
