package topology

import (
	"slices"
	"time"
)

// A policy write costs the broker time for each queue that exists, so queues that need policies are cheapest
// made all at once: every policy first, and then every queue. New objects therefore wait for the end of a rush.
const (
	// A rush is rushSize new objects that need a policy within rushWindow.
	rushSize   = 10
	rushWindow = time.Second
	// rushLull without one more ends it, and nobody waits for longer than longestRush.
	rushLull    = 300 * time.Millisecond
	longestRush = time.Minute
)

// rush is what the Planner knows of the latest new objects.
type rush struct {
	// arrivals holds when the last rushSize objects that need a policy were first seen.
	arrivals []time.Time
	// waiting has the UIDs of those that the last plan left out, and began is when it started to.
	waiting map[string]bool
	began   time.Time
}

// withoutRush leaves new objects out of the wanted state while a rush lasts, as if they had not come yet.
func (pl *Planner) withoutRush(desired *Desired, now time.Time) *Desired {
	r, waiting := &pl.rush, map[string]bool{}
	isNew := func(claim *Claim, known bool) bool { return !known && !claim.Deleting && claim.Frozen == nil }
	isNewQueue := func(c QueueClaim) bool {
		return isNew(&c.Claim, pl.queues[c.Ref.UID] != nil || c.Stored.Declared != nil)
	}
	isNewRetry := func(c RetryClaim) bool {
		return isNew(&c.Claim, pl.retries[c.Ref.UID] != nil || c.Stored.ParkingQueue != "")
	}
	arrive := func(uid string) {
		if waiting[uid] = true; !r.waiting[uid] {
			r.arrivals = append(r.arrivals[max(len(r.arrivals)+1-rushSize, 0):], now)
		}
	}
	for _, claim := range desired.Queues {
		if claim.ByPolicy && isNewQueue(claim) {
			arrive(claim.Ref.UID)
		}
	}
	for _, claim := range desired.Retries {
		if isNewRetry(claim) {
			arrive(claim.Ref.UID)
		}
	}

	if len(r.waiting) == 0 {
		r.began = now
	}
	rushing := len(waiting) > 0 && len(r.arrivals) == rushSize && now.Sub(r.arrivals[0]) < rushWindow &&
		now.Sub(r.arrivals[rushSize-1]) < rushLull && now.Sub(r.began) < longestRush
	// A new object may be the successor of one that is leaving, and must take over without a gap.
	if !rushing || slices.ContainsFunc(desired.Queues, func(c QueueClaim) bool { return c.Deleting }) ||
		slices.ContainsFunc(desired.Retries, func(c RetryClaim) bool { return c.Deleting }) {
		r.waiting = nil
		return desired
	}
	// Those that need no policy wait too, since a queue and its RetryPolicy are best planned together.
	r.waiting = waiting
	rest := *desired
	rest.Queues = slices.DeleteFunc(slices.Clone(desired.Queues), isNewQueue)
	rest.Retries = slices.DeleteFunc(slices.Clone(desired.Retries), isNewRetry)
	return &rest
}
