package topology

import (
	"fmt"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// State is how an object stands.
type State int

// The states, of which a later one outweighs an earlier one.
const (
	// Ready: the spec was read back from the broker and is in force.
	Ready State = iota
	// Waiting: it is not, and Warren will get there by itself or when something appears.
	Waiting
	// Stalled: a person must act.
	Stalled
	// Suspended: Warren leaves the object alone.
	Suspended
	// Done: the object is deleted and may go.
	Done
)

// Verdict is a state with its cause.
type Verdict struct {
	State   State
	Reason  string
	Message string
}

// Wait makes a Waiting verdict.
func Wait(reason, format string, args ...any) Verdict {
	return Verdict{Waiting, reason, fmt.Sprintf(format, args...)}
}

// Stall makes a Stalled verdict.
func Stall(reason, format string, args ...any) Verdict {
	return Verdict{Stalled, reason, fmt.Sprintf(format, args...)}
}

// Outcome is how one generation of one object stands against one snapshot.
type Outcome struct {
	Ref Ref
	Verdict
	// Pending is true when the plan holds steps for the object, so that the next snapshot will say more.
	Pending bool
	// Settled is true when this generation has been in force, so that any step for it repairs drift.
	Settled bool
	// Queue is set for an ExpiringQueue that was looked at.
	Queue *QueueFacts
	// Retry is set for a RetryPolicy that was looked at.
	Retry *RetryRecord
}

// QueueFacts is what the status of an ExpiringQueue shows.
type QueueFacts struct {
	Record   QueueRecord
	Settings []Setting
}

// party is an object's Outcome while a pass works it out.
type party struct {
	Outcome
}

// conclude keeps the first of the weightiest verdicts.
func (o *party) conclude(verdict Verdict) {
	if o.Verdict == (Verdict{}) || verdict.State > o.State {
		o.Verdict = verdict
	}
}

func (o *party) wait(reason, format string, args ...any) { o.conclude(Wait(reason, format, args...)) }

func (o *party) stall(reason, format string, args ...any) { o.conclude(Stall(reason, format, args...)) }

// done lets a deleted object go. A reason, if there is one, becomes an Event.
func (o *party) done(reason, format string, args ...any) {
	o.conclude(Verdict{Done, reason, fmt.Sprintf(format, args...)})
}

// loseConflict stalls an object, or lets it go if it is deleted: it has nothing to clean up.
func (o *party) loseConflict(deleting bool, format string, args ...any) {
	if deleting {
		o.done("", "")
	} else {
		o.stall(v1alpha1.ReasonConflict, format, args...)
	}
}

// finish gives the verdict for an object that nothing else spoke against, and reports whether it is in force.
func (o *party) finish(format string, args ...any) bool {
	if o.Pending && (o.State == Ready || o.State == Done) {
		o.Verdict = Wait(v1alpha1.ReasonProgressing, "changes are being made")
	}
	if o.Reason == "" && o.State == Ready {
		o.Verdict = Verdict{Ready, v1alpha1.ReasonInSync, fmt.Sprintf(format, args...)}
	}
	return o.State == Ready
}
