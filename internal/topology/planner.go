// Package topology compares what objects ask of a vhost with a snapshot of it,
// and gives the steps that close the gap and a verdict for each object. It does
// no I/O and reads no clock.
//
// A plan holds only the steps that are safe against its snapshot. The caller
// applies them, takes a new snapshot and plans again until no step is left. So
// nothing is removed before its successor has been read back.
package topology

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Plan is the answer to one snapshot.
type Plan struct {
	Steps    []*Step
	Moves    []Move
	Outcomes []Outcome
	// NeedsStatistics asks for Usage with statistics at each poll.
	NeedsStatistics bool
	// Watching asks for Usage with statistics every WatchInterval, because a decision waits for them.
	Watching bool
	// NeedsRouting asks for exchanges and bindings although no object needs them.
	NeedsRouting bool
	// RecheckIn asks for another plan before the next poll. Zero asks for none.
	RecheckIn time.Duration
	// HasPolicies is true while the vhost holds policies of this owner, which may need tidying.
	HasPolicies bool
}

// Planner plans for one vhost, and remembers what one snapshot cannot show.
// All that it remembers may be lost: that delays a step or keeps a thing, no more.
type Planner struct {
	queues   map[string]*queueMemory // by UID
	retries  map[string]*RetryRecord // by UID
	activity map[string]*activity    // by queue name
	// policies holds Warren's policies as last written or first seen, to tell an edit by hand.
	policies map[string]knownPolicy
	// clocks holds since when each state that the last plan timed has lasted.
	clocks        map[string]time.Time
	lastExchanges map[string]Exchange
	matcher       matcher
	rush          rush
}

// NewPlanner returns a Planner that remembers nothing yet.
func NewPlanner() *Planner {
	return &Planner{
		queues:   map[string]*queueMemory{},
		retries:  map[string]*RetryRecord{},
		activity: map[string]*activity{},
		policies: map[string]knownPolicy{},
		matcher:  matcher{},
	}
}

// Interrupted tells the Planner that the vhost could not be read, so that it
// counts no quiet time across the gap. A lost vhost took its queues along: they did not expire.
func (pl *Planner) Interrupted(vhostLost bool) {
	clear(pl.activity)
	clear(pl.clocks)
	for _, memory := range pl.queues {
		memory.destroyed = memory.destroyed || vhostLost
	}
}

// pass is the working state of one call to Plan.
type pass struct {
	*Planner
	desired  *Desired
	snapshot *Snapshot
	now      time.Time
	plan     Plan

	policyIndex
	bindingsTo   map[Destination][]Binding
	bindingsFrom map[string][]Binding
	// transitQueues and ladderExchanges hold the live parts of each ladder, by the queue that it serves.
	transitQueues   map[string][]*Queue
	ladderExchanges map[string][]Exchange
	// buffered has the queues for which a migration's buffers exist.
	buffered map[string]bool
	// holders has the object that holds each queue name.
	holders map[string]*queuePlan
	// retriers has the RetryPolicy that holds each queue, and parkers one that parks in it.
	retriers, parkers map[string]*retryPlan
	// wantedBindings has the bindings that some spec asks for.
	wantedBindings map[Destination][]Binding
	// These two are filled on first use.
	deadLetterUsers map[string]Ref
	deadLetterers   map[Value][]deadLetterer
	stepsByKey      map[string]*Step
	running         map[string]time.Time // The clocks that this plan has read.
	parties         []*party
}

// Plan gives the next steps, and a verdict for every object.
func (pl *Planner) Plan(desired *Desired, snapshot *Snapshot) Plan {
	p := &pass{
		Planner: pl, desired: pl.withoutRush(desired, snapshot.At), snapshot: snapshot, now: snapshot.At,
		bindingsTo:     map[Destination][]Binding{},
		wantedBindings: map[Destination][]Binding{},
		bindingsFrom:   map[string][]Binding{},
		parkers:        map[string]*retryPlan{},
		running:        map[string]time.Time{},
		stepsByKey:     map[string]*Step{},
	}
	for _, binding := range snapshot.Bindings {
		p.bindingsTo[binding.Destination] = append(p.bindingsTo[binding.Destination], binding)
		p.bindingsFrom[binding.Source] = append(p.bindingsFrom[binding.Source], binding)
	}
	if len(pl.rush.waiting) > 0 {
		p.recheckIn(rushLull / 2)
	}
	pl.observe(snapshot)
	p.indexPolicies()
	p.indexMarks()

	queues, retries := p.admitQueues(), p.admitRetries()
	for _, queue := range queues {
		p.planQueue(queue)
	}
	for _, retry := range retries {
		p.planRetry(retry)
	}
	for _, queue := range queues {
		p.followBeneath(queue)
	}
	p.dismantleOrphans()
	p.planLifts()
	p.planPolicies()
	for _, queue := range queues {
		p.finishQueue(queue)
	}
	for _, retry := range retries {
		p.finishRetry(retry)
	}

	for _, party := range p.parties {
		p.plan.Outcomes = append(p.plan.Outcomes, party.Outcome)
	}
	slices.SortStableFunc(p.plan.Steps, func(a, b *Step) int { return cmp.Compare(a.Action, b.Action) })
	p.forget()
	return p.plan
}

// admit gives an object its place among the outcomes.
func (p *pass) admit(claim *Claim, appliedGeneration int64) *party {
	admitted := &party{Outcome: Outcome{Ref: claim.Ref, Settled: appliedGeneration == claim.Ref.Generation}}
	p.parties = append(p.parties, admitted)
	return admitted
}

// add plans a step, once however many objects need it. drift says what differed.
func (p *pass) add(step Step, who *party, drift string) *Step {
	key := step.Key()
	planned := p.stepsByKey[key]
	if planned == nil {
		planned = &step
		p.stepsByKey[key] = planned
		p.plan.Steps = append(p.plan.Steps, planned)
	}
	planned.serve(who, drift)
	return planned
}

func (s *Step) serve(who *party, drift string) {
	if who == nil || who.Ref == (Ref{}) || slices.ContainsFunc(s.For, func(c Cause) bool { return c.Ref == who.Ref }) {
		return
	}
	if !who.Settled {
		drift = ""
	}
	who.Pending = true
	s.For = append(s.For, Cause{who.Ref, drift})
}

func (s *Step) then(remember func()) { s.applied = append(s.applied, remember) }

func (p *pass) recheckIn(wait time.Duration) {
	if p.plan.RecheckIn == 0 || wait < p.plan.RecheckIn {
		p.plan.RecheckIn = wait
	}
}

// since gives the time since which every plan has asked about a state. A plan that does not ask resets the clock.
func (p *pass) since(state string) time.Time {
	p.running[state] = cmp.Or(p.clocks[state], p.now)
	return p.running[state]
}

// forget keeps the Planner's memory from outgrowing the vhost.
func (p *pass) forget() {
	present := make(map[string]bool, len(p.parties))
	for _, party := range p.parties {
		present[party.Ref.UID] = true
	}
	maps.DeleteFunc(p.queues, func(uid string, _ *queueMemory) bool { return !present[uid] })
	maps.DeleteFunc(p.retries, func(uid string, _ *RetryRecord) bool { return !present[uid] })
	p.clocks = p.running
	p.matcher.forgetUnused(p.snapshot)
	p.lastExchanges = p.snapshot.Exchanges
}
