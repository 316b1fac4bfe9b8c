package topology

import (
	"fmt"
	"slices"
	"strconv"
)

// cohort is the queues that need a policy with one definition.
type cohort struct {
	template ownPolicy
	// open lists the policies that may take more queues.
	open []*ownPolicy
	// edited lists the policies that were made for this definition and hold another.
	edited []*ownPolicy
}

// place finds or makes a policy for each queue that has none to serve its goal.
func (p *pass) place(l layer, newcomers []*stack) {
	if len(newcomers) == 0 {
		return
	}
	taken := map[string]bool{}
	byStem := map[string][]*ownPolicy{}
	for _, policy := range p.own {
		taken[policy.Name] = true
		byStem[policy.stem()] = append(byStem[policy.stem()], policy)
	}
	cohorts := map[string]*cohort{}
	for _, s := range newcomers {
		g := &s.goals[l]
		template := ownPolicy{
			Policy: Policy{
				ApplyTo: applyToFor(s.queueType), Definition: g.definition,
				Priority: max(above(g.outranks), float64(prioritySpacing*(l+1))),
			},
			owner: p.desired.Owner, layer: l, mask: g.mask, digest: Digest(s.queueType, g.definition.String()),
		}
		// An expiring queue would seal the policy that it joins, so it joins only its like, in a new one.
		expiring := p.expires(s, g.definition)
		key := fmt.Sprint(template.stem(), template.Priority, expiring)
		if cohorts[key] == nil {
			cohorts[key] = newCohort(template, byStem[template.stem()], expiring)
		}
		c := cohorts[key]

		if g.policy = c.repair(s.name, g); g.policy == nil {
			g.policy = c.admit(s.name, g)
		}
		if g.policy == nil {
			g.policy = c.found(s.name, taken)
			p.own = append(p.own, g.policy)
		}
		g.policy.put, s.moving = true, true
		g.policy.causes = append(g.policy.causes, policyCause{g.who, p.drift(s, g.definition)})
	}
}

func newCohort(template ownPolicy, kin []*ownPolicy, expiring bool) *cohort {
	c := &cohort{template: template}
	for _, policy := range kin {
		switch {
		case policy.ApplyTo != template.ApplyTo || !sameDefinition(policy.Definition, template.Definition):
			c.edited = append(c.edited, policy)
		case !policy.sealed && !expiring:
			c.open = append(c.open, policy)
		}
	}
	return c
}

// repair puts right an edited policy that names the queue. That also serves its queues that have no object.
func (c *cohort) repair(name string, g *goal) *ownPolicy {
	for _, policy := range c.edited {
		if policy.Priority > g.outranks && slices.Contains(policy.members, name) {
			policy.ApplyTo, policy.Definition = c.template.ApplyTo, c.template.Definition
			return policy
		}
	}
	return nil
}

// admit adds the queue to the first open policy that has room. A full one is not tried again.
func (c *cohort) admit(name string, g *goal) *ownPolicy {
	for ; len(c.open) > 0; c.open = c.open[1:] {
		policy := c.open[0]
		if policy.Priority <= g.outranks {
			continue
		}
		if members := append(slices.Clip(policy.members), name); len(Pattern(members)) <= MaxPatternBytes {
			policy.members = members
			return policy
		}
	}
	return nil
}

// found makes a new policy for the queue, under the first free number.
func (c *cohort) found(name string, taken map[string]bool) *ownPolicy {
	policy := c.template
	policy.members = []string{name}
	stem := policy.stem()
	for number := 1; policy.Name == "" || taken[policy.Name]; number++ {
		policy.Name = stem + "." + strconv.Itoa(number)
	}
	taken[policy.Name] = true
	c.open = append(c.open, &policy)
	return &policy
}
