package ledger

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestBalance(t *testing.T) {
	l, noon := New(), time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	id := func(number int) ID { return ID{"orders", number} }
	for number := range 9 {
		l.Confirm(id(number))
	}
	l.Outage(noon, noon.Add(time.Minute))

	l.Find(id(1), Consumed)
	l.Find(id(0), Consumed) // An inversion.
	l.Find(id(0), Queued)   // A duplicate.
	l.Find(id(2), Parked)
	l.AllowRemoval(id(3))
	l.Find(id(3), Queued) // A removal that was asked for need not have happened.
	l.AllowRemoval(id(4))
	l.BeginHop(id(5), noon.Add(time.Second))
	l.BeginHop(id(6), noon.Add(time.Hour)) // No outage excuses this one.
	l.Find(id(8), Archived)
	l.Find(id(9), Queued) // Its confirm never came.

	NewWithT(t).Expect(l.Balance()).To(Equal(Balance{
		Confirmed:  9,
		Fates:      map[Fate]int{Consumed: 2, Queued: 1, Parked: 1, Archived: 1, Removed: 1, DroppedInHop: 1, Lost: 2},
		Lost:       []ID{id(6), id(7)},
		Duplicates: 1,
		Inversions: 1,
	}))
}
