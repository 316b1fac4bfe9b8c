package topology

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// wish is what an object wants of one layer for one queue. A wish that sets
// nothing takes the queue out of the layer. Where there is no wish, the layer stays as it is.
type wish struct {
	who *party
	set Table
	// strip lists keys that are not to be carried up from below.
	strip []string
}

// stack is the policies of one queue: someone else's at the bottom, then Warren's layers.
type stack struct {
	name      string
	queueType string
	live      *Queue
	// arguments are the live queue's, or those that it is about to get.
	arguments Table
	// held keeps a missing queue's name in its policies.
	held   bool
	wishes [layerCount]*wish
	goals  [layerCount]goal

	// pinned is added to the wish for the settings layer.
	pinned Table

	base *Policy
	// unreadable is a policy that may apply instead of base.
	unreadable *Policy

	// These three grow as the layers are planned. In the end they describe the policy that must apply.
	top        string
	definition Table
	floor      float64
	// moving is true when this plan declares the queue or puts it into a policy. It leaves none until that is read back.
	moving bool
}

// stackOf returns a queue's stack. queueType serves only if the queue is missing.
func (p *pass) stackOf(name, queueType string) *stack {
	if s := p.stacks[name]; s != nil {
		return s
	}
	s := &stack{name: name, queueType: queueType, live: p.snapshot.Queues[name], floor: math.Inf(-1)}
	if s.live != nil {
		s.queueType, s.arguments = s.live.Type, s.live.Arguments
	} else if named := p.ownByQueue[name]; queueType == "" && len(named) > 0 {
		s.queueType = named[0].queueType()
	}
	p.findBase(s)
	if s.base != nil {
		s.top, s.definition, s.floor = s.base.Name, s.base.Definition, s.base.Priority
	}
	p.pinExpiry(s)
	p.stacks[name] = s
	return s
}

// pinExpiry repeats a spec's expiry in Warren's policy where another policy's
// would displace the argument. RabbitMQ 3 allows that on quorum queues.
func (p *pass) pinExpiry(s *stack) {
	holder := p.holders[s.name]
	if !p.snapshot.Before4 || s.queueType != Quorum || holder == nil || holder.Deleting || holder.Settings[KeyExpires] == "" {
		return
	}
	if s.baseDefinition()[KeyExpires] != "" || p.operatorDefinition(s.name, s.queueType)[KeyExpires] != "" {
		s.pinned = Table{KeyExpires: holder.Settings[KeyExpires]}
	}
}

// findBase finds the policy that would apply to the queue without Warren.
func (p *pass) findBase(s *stack) {
	tied, unreadable := p.strongest(p.foreign, s.name, s.queueType)
	s.unreadable = unreadable
	var applied *Policy
	if s.live != nil {
		applied = p.appliedTo(s.live)
	}
	switch {
	case applied != nil && slices.Contains(tied, applied):
		s.base = applied
	case len(tied) > 1 && applied != nil:
		// The broker's choice among ties is undefined. Stay with the one whose keys are carried.
		s.base = slices.MinFunc(tied, func(a, b *Policy) int {
			return uncarried(a, applied) - uncarried(b, applied)
		})
	case len(tied) > 0:
		s.base = tied[0]
	}
}

func uncarried(base, applied *Policy) (count int) {
	for key, value := range base.Definition {
		if applied.Definition[key] != value {
			count++
		}
	}
	return count
}

func (s *stack) baseDefinition() Table {
	if s.base == nil {
		return nil
	}
	return s.base.Definition
}

// want records a wish, unless it would hide a policy whose keys Warren cannot know to carry.
func (s *stack) want(l layer, w wish) {
	if l == settingsLayer && s.pinned != nil {
		w.set = w.set.With(s.pinned)
	}
	if len(w.set) > 0 && s.unreadable != nil {
		w.who.stall(v1alpha1.ReasonUnreadablePolicy,
			"cannot tell whether policy %q applies to queue %q, and so whether to carry its keys: write its pattern %q more plainly",
			s.unreadable.Name, s.name, s.unreadable.Pattern)
		s.held = true
		return
	}
	s.wishes[l] = &w
}

// expires reports whether the queue has an expiry clock when the definition applies to it.
func (p *pass) expires(s *stack, definition Table) bool {
	return definition[KeyExpires] != "" || s.arguments[Argument(KeyExpires)] != "" ||
		p.operatorDefinition(s.name, s.queueType)[KeyExpires] != ""
}

// readBack checks that the broker applies the policy that the plan expects.
func (p *pass) readBack(s *stack, who *party) {
	if who.Pending || s == nil || s.live == nil {
		return
	}
	// This comes first, because a policy that is about to be repaired has the right name already.
	if s.moving {
		who.Pending = true
		return
	}
	if s.live.Policy == s.top {
		return
	}
	if p.ownByQueue[s.name] == nil && s.unreadable != nil {
		return // Warren wants no policy here, and the broker knows best whose applies.
	}
	who.wait(v1alpha1.ReasonProgressing, "the broker applies policy %q to queue %q, not %q", s.live.Policy, s.name, s.top)
}

// drift says how the policy that applies to the queue departs from a definition.
func (p *pass) drift(s *stack, definition Table) string {
	if s.live == nil {
		return ""
	}
	applied := p.policiesByName[s.live.Policy]
	if applied == nil {
		return fmt.Sprintf("queue %q had no policy instead of %s", s.name, definition)
	}
	if sameDefinition(applied.Definition, definition) {
		return ""
	}
	return fmt.Sprintf("in policy %q of queue %q, %s", applied.Name, s.name, differences(applied.Definition, definition))
}

// sameDefinition overlooks the two keys that Amazon MQ adds to every policy.
func sameDefinition(live, wanted Table) bool {
	if len(live) > len(wanted) {
		live = live.Without(slices.DeleteFunc([]string{"ha-mode", "ha-sync-mode"},
			func(key string) bool { return wanted[key] != "" })...)
	}
	return maps.Equal(live, wanted)
}
