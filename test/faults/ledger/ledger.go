// Package ledger accounts for messages: each one that the broker has confirmed must turn up again.
package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// ID names a message by the queue that it was published for, and its place in the order of publishing.
type ID struct {
	Queue  string `json:"queue"`
	Number int    `json:"number"`
}

func (id ID) String() string { return fmt.Sprintf("%s#%d", id.Queue, id.Number) }

// Fate is what became of a message.
type Fate string

// The first four are where a message is found. The others explain why it is not.
const (
	Consumed Fate = "consumed"
	Queued   Fate = "queued"
	Parked   Fate = "parked"
	Archived Fate = "archived"
	// Removed is for a message whose removal a manifest asked for.
	Removed Fate = "removed on request"
	// DroppedInHop is for one that a classic queue was dead-lettering when the broker went down.
	DroppedInHop Fate = "dropped in an at-most-once hop"
	Lost         Fate = "lost"
)

type entry struct {
	confirmed, removable bool
	confirmedAt          time.Time
	// found is where the message was first found, and copies how often.
	found  Fate
	copies int
	// hopBegan is when the message last set out on an at-most-once hop that it has not come back from.
	hopBegan time.Time
}

type outage struct{ from, to time.Time }

// Ledger is safe for concurrent use.
type Ledger struct {
	mutex   sync.Mutex
	entries map[ID]*entry
	outages []outage
	// latest is the number last found, for each queue, among the messages that were consumed or queued.
	latest     map[string]int
	inversions int
}

// New returns an empty Ledger.
func New() *Ledger {
	return &Ledger{entries: map[ID]*entry{}, latest: map[string]int{}}
}

func (l *Ledger) update(id ID, change func(*entry)) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.entries[id] == nil {
		l.entries[id] = &entry{}
	}
	change(l.entries[id])
}

// Confirm records that the broker has taken responsibility for a message.
func (l *Ledger) Confirm(id ID) {
	l.update(id, func(e *entry) { e.confirmed, e.confirmedAt = true, time.Now() })
}

// AllowRemoval records that a manifest asked for a message to go.
func (l *Ledger) AllowRemoval(id ID) {
	l.update(id, func(e *entry) { e.removable = true })
}

// BeginHop records that a message was rejected on a queue that dead-letters at most once.
func (l *Ledger) BeginHop(id ID, at time.Time) {
	l.update(id, func(e *entry) { e.hopBegan = at })
}

// Outage records a time in which the broker may have dropped a hop, or forgotten an acknowledgement.
func (l *Ledger) Outage(from, to time.Time) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.outages = append(l.outages, outage{from, to})
}

// HadOutage reports whether an outage overlaps a span of time.
func (l *Ledger) HadOutage(from, to time.Time) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.hadOutage(from, to)
}

func (l *Ledger) hadOutage(from, to time.Time) bool {
	return slices.ContainsFunc(l.outages, func(o outage) bool { return !to.Before(o.from) && !from.After(o.to) })
}

// Find records one copy of a message. It may come before the message's confirm, or without one.
func (l *Ledger) Find(id ID, where Fate) {
	l.update(id, func(e *entry) {
		if e.copies++; e.copies > 1 {
			return
		}
		if e.found = where; where == Consumed || where == Queued {
			if id.Number < l.latest[id.Queue] {
				l.inversions++
			}
			l.latest[id.Queue] = id.Number
		}
	})
}

// FateOf gives what became of a message. It is empty for one that was never confirmed.
func (l *Ledger) FateOf(id ID) (fate Fate) {
	l.update(id, func(e *entry) { fate = l.fate(e) })
	return fate
}

// Trace says when a message was last heard of, to find the fault that lost it.
func (l *Ledger) Trace(id ID) (trace string) {
	l.update(id, func(e *entry) {
		if trace = fmt.Sprintf("%s confirmed at %s", id, e.confirmedAt.Format(time.StampMilli)); !e.hopBegan.IsZero() {
			trace += ", last rejected at " + e.hopBegan.Format(time.StampMilli)
		}
	})
	return trace
}

func (l *Ledger) fate(e *entry) Fate {
	switch {
	case !e.confirmed:
		return ""
	case e.copies > 0:
		return e.found
	case e.removable:
		return Removed
	case !e.hopBegan.IsZero() && l.hadOutage(e.hopBegan, e.hopBegan):
		return DroppedInHop
	default:
		return Lost
	}
}

// Balance is the state of the accounts.
type Balance struct {
	Confirmed int
	Fates     map[Fate]int
	// Lost lists the confirmed messages that were not found and have no excuse, in order.
	Lost []ID
	// Duplicates counts the copies beyond the first.
	Duplicates int
	// Inversions counts the messages that came straight after a younger one of their queue.
	Inversions int
}

// Balance draws up the accounts.
func (l *Ledger) Balance() Balance {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	balance := Balance{Fates: map[Fate]int{}, Inversions: l.inversions}
	for id, e := range l.entries {
		balance.Duplicates += max(e.copies-1, 0)
		if !e.confirmed {
			continue
		}
		fate := l.fate(e)
		balance.Confirmed++
		if balance.Fates[fate]++; fate == Lost {
			balance.Lost = append(balance.Lost, id)
		}
	}
	slices.SortFunc(balance.Lost, func(a, b ID) int { return cmp.Or(cmp.Compare(a.Queue, b.Queue), a.Number-b.Number) })
	return balance
}

func (b Balance) String() string {
	var fates []string
	for _, fate := range []Fate{Consumed, Queued, Parked, Archived, Removed, DroppedInHop, Lost} {
		fates = append(fates, fmt.Sprintf("%d %s", b.Fates[fate], fate))
	}
	return fmt.Sprintf("%d confirmed: %s; %d duplicates, %d inversions", b.Confirmed, strings.Join(fates, ", "), b.Duplicates, b.Inversions)
}
