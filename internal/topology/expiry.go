package topology

import (
	"cmp"
	"slices"
	"time"
)

// asksToExpire returns the expiry in the spec, in milliseconds.
func (q *queuePlan) asksToExpire() Value {
	return cmp.Or(q.Settings[KeyExpires], q.Arguments[Argument(KeyExpires)])
}

// hasExpired tells whether a missing queue went as its spec asked, and is to stay away.
func (p *pass) hasExpired(q *queuePlan) bool {
	record := q.record
	if record.Declared == nil || record.SeenGeneration != q.Claim.Ref.Generation || record.SeenTrigger != q.Trigger {
		return false
	}
	if !record.ExpiredAt.IsZero() {
		return true
	}
	// The evidence is gone once the repair has begun, so the finding is remembered.
	q.memory.destroyed = q.memory.destroyed || !p.couldHaveExpired(q) || p.lostMoreThanTheQueue(q)
	if q.memory.destroyed {
		return false
	}
	record.ExpiredAt = p.now
	return true
}

func (p *pass) couldHaveExpired(q *queuePlan) bool {
	expires := q.asksToExpire()
	if expires == "" || len(p.conflicts(q, *q.record.Declared)) > 0 {
		return false
	}
	if lower(q.memory.expires, expires) {
		expires = q.memory.expires
	}
	lastUsed := q.record.DeclaredAt
	if seen := p.activity[q.Name]; seen != nil && seen.consumedAt.Add(-statisticsTick).After(lastUsed) {
		lastUsed = seen.consumedAt.Add(-statisticsTick)
	}
	milliseconds, _ := expires.Int()
	return !p.snapshot.ReadAt.Before(lastUsed.Add(time.Duration(milliseconds) * time.Millisecond))
}

// lostMoreThanTheQueue reports whether the queue's policy or one of its lasting exchanges went too. Expiry spares those.
func (p *pass) lostMoreThanTheQueue(q *queuePlan) bool {
	if PolicyOwner(q.record.Policy) == p.desired.Owner && p.policiesByName[q.record.Policy] == nil {
		return true
	}
	went := func(name string) bool {
		before, existed := p.lastExchanges[name]
		_, exists := p.snapshot.Exchanges[name]
		return existed && !exists && !before.AutoDelete
	}
	return q.DeadLetter != nil && went(q.DeadLetter.Exchange) ||
		slices.ContainsFunc(q.Bindings, func(b WantedBinding) bool { return went(b.Source) })
}
