package topology

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// layer is one of Warren's reasons to give a queue a policy. Only one policy
// applies to a queue, so each layer outranks those before it and repeats their
// keys. Taking a layer away uncovers what was there, with nothing to remember.
type layer int

const (
	settingsLayer layer = iota
	retryLayer
	liftLayer
	layerCount
)

var layerNames = [layerCount]string{"settings", "retry", "lift"}

// policyName reads warren.OWNER.LAYER[-off].DIGEST.NUMBER.
var policyName = regexp.MustCompile(`^warren\.([a-z0-9-]+)\.(settings|retry|lift)(-off)?\.([0-9a-f]+)\.[0-9]+$`)

// PolicyOwner returns the owner in the name of one of Warren's policies, or "" for any other name.
func PolicyOwner(name string) string {
	if parts := policyName.FindStringSubmatch(name); parts != nil {
		return parts[1]
	}
	return ""
}

// ownPolicy is one of Warren's policies while a pass works on it.
type ownPolicy struct {
	Policy
	owner string
	layer layer
	// mask is true for a policy that only hides another of its layer, which cannot be edited.
	mask bool
	// digest stands for the definition that the policy was made for.
	digest  string
	members []string

	// sealed is true while the policy serves a queue that expires: any edit would restart that queue's clock.
	sealed bool
	// put is true when the policy gains queues or is repaired, and trimmed when it loses some.
	put, trimmed bool
	// gone lists the queues that it loses because they are missing.
	gone   []string
	causes []policyCause
}

type policyCause struct {
	who   *party
	drift string
}

func (o *ownPolicy) stem() string {
	role := layerNames[o.layer]
	if o.mask {
		role += "-off"
	}
	return fmt.Sprintf("warren.%s.%s.%s", o.owner, role, o.digest)
}

// queueType is the type of the queues that the policy was written for.
func (o *ownPolicy) queueType() string {
	if o.ApplyTo == applyToFor(Quorum) {
		return Quorum
	}
	return Classic
}

type knownPolicy struct {
	pattern string
	members []string
}

// policyIndex sorts the policies of a snapshot by whose they are.
type policyIndex struct {
	policiesByName map[string]*Policy
	// These are sorted by falling priority. ranked holds all ordinary policies, and foreign those that are not Warren's.
	ranked, foreign, operator []*Policy
	own                       []*ownPolicy
	// ownByQueue and rivalsByQueue hold Warren's policies, of this owner and of others, by the names in them.
	ownByQueue, rivalsByQueue map[string][]*ownPolicy
	stacks                    map[string]*stack
}

func (p *pass) indexPolicies() {
	p.policyIndex = policyIndex{
		policiesByName: map[string]*Policy{},
		ranked:         byPriority(p.snapshot.Policies),
		operator:       byPriority(p.snapshot.OperatorPolicies),
		ownByQueue:     map[string][]*ownPolicy{},
		rivalsByQueue:  map[string][]*ownPolicy{},
		stacks:         make(map[string]*stack, len(p.desired.Queues)),
	}
	for _, policy := range p.ranked {
		p.policiesByName[policy.Name] = policy
		parts := policyName.FindStringSubmatch(policy.Name)
		if parts == nil {
			p.foreign = append(p.foreign, policy)
			continue
		}
		found := &ownPolicy{
			Policy: *policy, owner: parts[1], mask: parts[3] != "", digest: parts[4],
			layer: layer(slices.Index(layerNames[:], parts[2])),
		}
		p.readMembers(found)
		index := p.rivalsByQueue
		if found.owner == p.desired.Owner {
			index = p.ownByQueue
			p.own = append(p.own, found)
		}
		for _, name := range found.members {
			index[name] = append(index[name], found)
		}
	}
	maps.DeleteFunc(p.policies, func(name string, _ knownPolicy) bool { return p.policiesByName[name] == nil })
	p.plan.HasPolicies = len(p.own) > 0
}

// readMembers finds the queues that a policy is meant for. If someone has
// edited the pattern of one of ours, the policy is marked for repair.
func (p *pass) readMembers(policy *ownPolicy) {
	ours := policy.owner == p.desired.Owner
	if known, isKnown := p.policies[policy.Name]; isKnown && (ours || known.pattern == policy.Pattern) {
		policy.members, policy.put = known.members, known.pattern != policy.Pattern
		return
	}
	if members, exact := ParsePattern(policy.Pattern); exact {
		policy.members = members
		p.policies[policy.Name] = knownPolicy{policy.Pattern, members}
		return
	}
	policy.put = true
	for i := range p.desired.Queues {
		if claim := &p.desired.Queues[i]; claim.Stored.Policy == policy.Name {
			policy.members = append(policy.members, claim.Name)
		}
	}
}

func byPriority(policies []Policy) []*Policy {
	sorted := make([]*Policy, len(policies))
	for i := range policies {
		sorted[i] = &policies[i]
	}
	slices.SortFunc(sorted, func(a, b *Policy) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.Name, b.Name))
	})
	return sorted
}

// rivalOf returns the policy through which another owner manages the queue, if one does.
func (p *pass) rivalOf(name string) *ownPolicy {
	rivals := p.rivalsByQueue[name]
	for i, rival := range rivals {
		masked := slices.ContainsFunc(rivals[:i], func(above *ownPolicy) bool {
			return above.mask && above.owner == rival.owner && above.layer == rival.layer
		})
		if !rival.mask && !masked {
			return rival
		}
	}
	return nil
}

// sources gives what is in force on a live queue, going by the policy that the broker says it applies.
func (p *pass) sources(queue *Queue) Sources {
	sources := Sources{
		Declaration: queue.Declaration, OperatorPolicy: p.operatorDefinition(queue.Name, queue.Type), Before4: p.snapshot.Before4,
	}
	if policy := p.appliedTo(queue); policy != nil {
		sources.Policy = policy.Definition
	}
	return sources
}

// appliedTo gives the policy of a live queue. RabbitMQ 3 lists none for a queue whose node is down, so that one is worked out.
func (p *pass) appliedTo(queue *Queue) *Policy {
	if queue.Down && queue.Policy == "" {
		if tied, _ := p.strongest(p.ranked, queue.Name, queue.Type); len(tied) > 0 {
			return tied[0]
		}
	}
	return p.policiesByName[queue.Policy]
}

func (p *pass) isApplied(policy *ownPolicy, queue *Queue) bool {
	applied := p.appliedTo(queue)
	return applied != nil && applied.Name == policy.Name
}

// operatorPolicy finds the operator policy of a queue, and stalls the object if that cannot be told.
func (p *pass) operatorPolicy(who *party, name, queueType string) *Policy {
	tied, unreadable := p.strongest(p.operator, name, queueType)
	if unreadable != nil {
		who.stall(v1alpha1.ReasonUnreadablePolicy, "cannot tell whether operator policy %q applies to queue %q: write its pattern %q more plainly",
			unreadable.Name, name, unreadable.Pattern)
	}
	if len(tied) == 0 {
		return nil
	}
	return tied[0]
}

func (p *pass) operatorDefinition(name, queueType string) Table {
	if policy := p.operatorPolicy(&party{}, name, queueType); policy != nil {
		return policy.Definition
	}
	return nil
}

// Sources gives what is in force on a queue of the snapshot.
func (s *Snapshot) Sources(queue *Queue) Sources {
	p := &pass{Planner: NewPlanner(), desired: &Desired{}, snapshot: s}
	p.indexPolicies()
	return p.sources(queue)
}

// above gives the next priority, also where adding one no longer changes a number.
func above(priority float64) float64 {
	return max(math.Floor(priority)+1, math.Nextafter(priority, math.Inf(1)))
}
