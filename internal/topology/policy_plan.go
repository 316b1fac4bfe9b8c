package topology

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

const (
	// prioritySpacing puts the layers at 1000, 2000 and 3000, unless a policy
	// beneath ranks higher. So a policy that someone adds later seldom displaces
	// Warren's, even for the one poll until its keys are carried.
	prioritySpacing = 1000
	// goneAfter is how long a queue must be missing to leave its policies, so that one odd reply removes nothing.
	goneAfter = time.Second
)

// inertDefinition fills a mask that has nothing to carry. RabbitMQ refuses an
// empty definition, and this key means nothing to a queue.
var inertDefinition = Table{"alternate-exchange": Text("warren.unused")}

type intent int

const (
	keep intent = iota
	join
	leave
)

// goal is where one queue is to be in one layer.
type goal struct {
	intent     intent
	mask       bool
	definition Table
	// outranks is the priority that the queue's policy must exceed.
	outranks float64
	// policy is the one that serves the goal, once there is one.
	policy *ownPolicy
	who    *party
	// named lists the layer's policies that name the queue, strongest first.
	named []*ownPolicy
}

// planPolicies turns the wishes of all objects into as few policy writes as it can.
func (p *pass) planPolicies() {
	for name := range p.ownByQueue {
		p.stackOf(name, "")
	}
	var stacks []*stack
	for name, s := range p.stacks {
		if p.ownByQueue[name] != nil || slices.ContainsFunc(s.wishes[:], (*wish).setsAnything) {
			stacks = append(stacks, s)
		}
	}
	slices.SortFunc(stacks, func(a, b *stack) int { return cmp.Compare(a.name, b.name) })
	for l := range layerCount {
		p.planLayer(l, stacks)
	}
	p.dropLeavers(stacks)
	p.emitPolicySteps()
}

func (w *wish) setsAnything() bool { return w != nil && len(w.set) > 0 }

func (p *pass) planLayer(l layer, stacks []*stack) {
	for _, s := range stacks {
		s.goals[l] = p.goalFor(s, l)
		p.keepMask(s, &s.goals[l])
	}
	// A queue cannot be edited out of a sealed policy, so a mask hides the policy
	// from it. A mask can be sealed in turn, hence the second round.
	for range 2 {
		for _, s := range stacks {
			if g := &s.goals[l]; g.policy != nil && g.policy == g.named[0] && s.live != nil && p.expires(s, g.policy.Definition) {
				g.policy.sealed = true
			}
		}
		for _, s := range stacks {
			if g := &s.goals[l]; g.intent == leave && slices.ContainsFunc(g.named, isSealed) {
				g.mask = true
				g.aimAt(s, s.definition)
			}
		}
	}

	var newcomers []*stack
	for _, s := range stacks {
		if g := &s.goals[l]; g.intent == join && !g.settle() {
			newcomers = append(newcomers, s)
		}
	}
	p.place(l, newcomers)
	for _, s := range stacks {
		s.raise(&s.goals[l])
	}
}

// keepMask leaves an expiring queue under a mask that has nothing left to hide, since removing it would restart the queue's clock.
func (p *pass) keepMask(s *stack, g *goal) {
	if g.intent != leave || len(g.named) == 0 || !g.named[0].mask || s.live == nil || !p.expires(s, s.definition) {
		return
	}
	masked := *g
	masked.mask = true
	if masked.aimAt(s, s.definition); masked.policy == g.named[0] && p.isApplied(masked.policy, s.live) {
		*g = masked
	}
}

func isSealed(policy *ownPolicy) bool { return policy.sealed }

func (p *pass) goalFor(s *stack, l layer) goal {
	g := goal{outranks: s.floor}
	for _, policy := range p.ownByQueue[s.name] {
		if policy.layer == l {
			g.named = append(g.named, policy)
		}
	}
	w := s.wishes[l]
	if w != nil {
		g.who = w.who
	}
	switch {
	case w.setsAnything():
		g.aimAt(s, s.definition.Without(w.strip...).With(w.set))
	case w != nil || len(g.named) == 0 || g.named[0].mask || l == liftLayer:
		g.intent = leave
	default:
		g.policy = g.named[0]
	}
	return g
}

// aimAt makes the goal a policy with the definition, and looks for one that names the queue already.
func (g *goal) aimAt(s *stack, definition Table) {
	if len(definition) == 0 {
		definition = inertDefinition
	}
	g.intent, g.definition = join, definition
	for _, policy := range g.named {
		if policy.mask == g.mask && policy.ApplyTo == applyToFor(s.queueType) &&
			policy.Priority > g.outranks && sameDefinition(policy.Definition, definition) {
			g.policy = policy
			return
		}
	}
}

// settle reports whether the goal's policy outranks every policy that the queue cannot leave.
func (g *goal) settle() bool {
	for _, other := range g.named {
		if other.sealed && other != g.policy {
			g.outranks = max(g.outranks, other.Priority)
		}
	}
	if g.policy != nil && g.policy.Priority <= g.outranks {
		g.policy = nil
	}
	return g.policy != nil
}

// raise puts a planned layer on the stack, for the next layer to build on.
func (s *stack) raise(g *goal) {
	switch {
	case g.intent == join:
		s.top, s.floor = g.policy.Name, max(s.floor, g.policy.Priority)
		if !g.mask { // A mask adds nothing but filler, which would have the layers above rewritten when it goes.
			s.definition = g.definition
		}
	case g.intent == keep && g.policy.Priority > s.floor && g.policy.ApplyTo == applyToFor(s.queueType):
		s.top, s.definition = g.policy.Name, g.policy.Definition
	}
	if len(g.named) > 0 {
		s.floor = max(s.floor, g.named[0].Priority)
	}
}

// dropLeavers takes each queue out of the policies that no longer serve it.
func (p *pass) dropLeavers(stacks []*stack) {
	for _, step := range p.plan.Steps {
		if s := p.stacks[step.Queue.Name]; step.Action == DeclareQueue && s != nil {
			s.moving = true // Only the next snapshot tells which of its policies applies.
		}
	}
	for _, s := range stacks {
		gone := false
		if s.live == nil && !s.held {
			if gone = p.now.Sub(p.since("missing "+s.name)) >= goneAfter; !gone {
				p.recheckIn(goneAfter)
			}
		}
		p.leave(s, gone)
	}
}

// leave drops the queue from what it can leave now. The policy that applies
// goes last and alone, or one that it hides would apply between two writes.
func (p *pass) leave(s *stack, gone bool) {
	leavers := map[*ownPolicy]*party{}
	for l := range layerCount {
		g := &s.goals[l]
		for _, policy := range g.named {
			if !policy.sealed && !g.needs(policy, gone) {
				leavers[policy] = g.who
			}
		}
	}
	for policy, who := range leavers {
		hidesAnother := len(leavers) > 1 && s.live != nil && p.isApplied(policy, s.live)
		if !s.moving && !hidesAnother {
			if policy.drop(s.name, who); gone {
				policy.gone = append(policy.gone, s.name)
			}
		} else if who != nil {
			who.Pending = true // A deleted object must not go yet, or nothing would ask the queue to leave.
		}
	}
}

func (g *goal) needs(policy *ownPolicy, gone bool) bool {
	if g.intent == keep {
		// A tie leaves open which of the two applies, so the queue keeps both.
		return policy.Priority == g.policy.Priority && !gone
	}
	return policy == g.policy
}

func (o *ownPolicy) drop(name string, who *party) {
	// The slice may be the one that the Planner remembers.
	o.members = slices.DeleteFunc(slices.Clone(o.members), func(member string) bool { return member == name })
	o.trimmed = true
	o.causes = append(o.causes, policyCause{who: who})
}

// emitPolicySteps writes upper layers first, so that a lower one never comes out on top between two writes.
func (p *pass) emitPolicySteps() {
	slices.SortStableFunc(p.own, func(a, b *ownPolicy) int { return cmp.Compare(b.layer, a.layer) })
	for _, policy := range p.own {
		if !policy.put && !policy.trimmed {
			continue
		}
		planned := Step{Action: DeletePolicy, Policy: policy.Policy}
		if len(policy.members) > 0 {
			planned.Action, planned.Policy.Pattern = TrimPolicy, Pattern(policy.members)
			if policy.put {
				planned.Action = PutPolicy
			}
		}
		planned.Gone = policy.gone
		step := p.add(planned, nil, "")
		for _, cause := range policy.causes {
			step.serve(cause.who, cause.drift)
		}
		p.blamePattern(step, policy)
		// Until the broker has answered, it is unknown which of the two patterns it holds.
		if known := p.policies[policy.Name]; known.pattern == policy.Pattern {
			delete(p.policies, policy.Name)
		}
		if step.Action != DeletePolicy {
			step.then(func() { p.policies[policy.Name] = knownPolicy{step.Policy.Pattern, policy.members} })
		}
	}
}

// blamePattern tells the members of a policy whose pattern someone has edited.
func (p *pass) blamePattern(step *Step, policy *ownPolicy) {
	if p.policiesByName[policy.Name] == nil || p.policies[policy.Name].pattern == policy.Pattern {
		return
	}
	for _, name := range policy.members {
		step.serve(p.stacks[name].goals[policy.layer].who,
			fmt.Sprintf("the pattern of policy %q was changed to %q", policy.Name, policy.Pattern))
	}
}
