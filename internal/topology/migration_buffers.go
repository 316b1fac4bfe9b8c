package topology

import (
	"slices"
	"strings"

	"github.com/warren-operator/warren/api/v1alpha1"
)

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
		rooted := p.isRooted(m.party, v1alpha1.ReasonMigrating, buffer.Name, m.Name)
		ready = ready && rooted && !live.Down && PolicyOwner(live.Policy) == p.desired.Owner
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
