package topology

import (
	"maps"
	"time"
)

const (
	// WatchInterval is how often usage is read while a decision waits for it.
	WatchInterval = time.Second
	// statisticsTick is a little more than the time by which RabbitMQ's figures lag.
	statisticsTick = 6 * time.Second
	// quietWindow is how long figures must stand before they are believed: two ticks.
	quietWindow = 11 * time.Second
	// usageLifetime is how long a reading of usage may serve a decision that destroys nothing.
	usageLifetime = 3 * WatchInterval
)

// activity is what successive readings have shown of one queue.
type activity struct {
	Usage
	readAt time.Time
	// quietSince is when the queue was first seen empty and unused with today's totals. It is zero otherwise.
	quietSince time.Time
	// publishedAt and heldAt are when a publish, and when any message, could last not be ruled out.
	publishedAt, heldAt time.Time
	// consumedAt is when the queue was last seen with a consumer.
	consumedAt time.Time
}

// observe folds a reading of usage into the activity of each queue.
func (pl *Planner) observe(snapshot *Snapshot) {
	if snapshot.Usage == nil {
		return
	}
	for name, queue := range snapshot.Queues {
		usage, counted := snapshot.Usage[name]
		if !counted || queue.Down {
			delete(pl.activity, name)
			continue
		}
		seen := pl.activity[name]
		if seen == nil {
			seen = &activity{}
			pl.activity[name] = seen
		}
		seen.record(usage, snapshot.At)
	}
	// A queue that has just gone keeps its activity for one more reading, to tell expiry from drift.
	maps.DeleteFunc(pl.activity, func(name string, seen *activity) bool {
		if snapshot.Queues[name] != nil {
			return false
		}
		stale := seen.readAt.IsZero()
		*seen = activity{consumedAt: seen.consumedAt}
		return stale
	})
}

func (a *activity) record(usage Usage, at time.Time) {
	switch {
	case !usage.HasStatistics || usage.Messages > 0 || usage.Consumers > 0:
		a.quietSince = time.Time{}
	case a.quietSince.IsZero() || usage.Published != a.Published || usage.Fetched != a.Fetched:
		a.quietSince = at
	}
	if !usage.HasStatistics || !a.HasStatistics || usage.Published != a.Published {
		a.publishedAt = at
	}
	if !usage.HasStatistics || !a.HasStatistics || usage.Messages > 0 {
		a.heldAt = at
	}
	if usage.Consumers > 0 {
		a.consumedAt = at
	}
	a.Usage, a.readAt = usage, at
}

func (a *activity) hasStatistics() bool { return a != nil && a.HasStatistics }

func (a *activity) isEmpty() bool { return a.hasStatistics() && a.Messages == 0 }

// watch asks for frequent readings, and returns the queue's activity if there is a recent one.
func (p *pass) watch(name string) (*activity, bool) {
	p.plan.Watching = true
	p.recheckIn(WatchInterval)
	seen := p.activity[name]
	return seen, seen != nil && p.now.Sub(seen.readAt) <= usageLifetime
}

// quietFor is how long the queue has been empty and unused. It is zero unless a fresh reading shows it so.
func (p *pass) quietFor(name string) time.Duration {
	seen := p.activity[name]
	if seen == nil || seen.quietSince.IsZero() || p.now.Sub(seen.readAt) > WatchInterval*3/2 {
		return 0
	}
	return seen.readAt.Sub(seen.quietSince)
}
