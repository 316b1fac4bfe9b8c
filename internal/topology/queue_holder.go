package topology

import (
	"cmp"
	"slices"
)

// admitQueues settles who holds each queue name, and returns the holders.
func (p *pass) admitQueues() []*queuePlan {
	all := make([]*queuePlan, 0, len(p.desired.Queues))
	for i := range p.desired.Queues {
		claim := &p.desired.Queues[i]
		memory := p.queues[claim.Ref.UID]
		if memory == nil {
			memory = &queueMemory{record: claim.Stored, firstSeen: p.now}
			p.queues[claim.Ref.UID] = memory
		}
		all = append(all, &queuePlan{
			QueueClaim: claim, party: p.admit(&claim.Claim, memory.record.AppliedGeneration),
			memory: memory, record: &memory.record, live: p.snapshot.Queues[claim.Name],
		})
	}
	slices.SortFunc(all, func(a, b *queuePlan) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), compareAge(&a.Claim, &b.Claim))
	})

	p.holders = make(map[string]*queuePlan, len(all))
	var holders []*queuePlan
	for _, q := range all {
		holder := p.holders[q.Name]
		switch {
		case q.denied():
			q.conclude(*q.Frozen)
		case holder != nil:
			q.lose("queue %q is held by %s: delete one of the two objects", q.Name, holder.Outcome.Ref)
		default:
			p.holders[q.Name] = q
			holders = append(holders, q)
		}
	}
	return holders
}

// rank puts the object that holds the queue first, and one that is leaving without having held it last.
func (q *queuePlan) rank() int {
	switch {
	case q.record.Declared != nil:
		return 0
	case !q.Deleting:
		return 1
	default:
		return 2
	}
}

// lose ends a conflict against the object. It forgets the queue, so that deleting it touches nothing.
func (q *queuePlan) lose(format string, args ...any) {
	*q.record = QueueRecord{}
	q.Queue = &QueueFacts{}
	q.loseConflict(q.Deleting, format, args...)
}
