package vhost

import (
	"math/rand/v2"
	"reflect"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/broker"
	"github.com/warren-operator/warren/internal/topology"
)

// A burst of pokes is over after a lull between these two.
const (
	minLull = 4 * time.Millisecond
	maxLull = 100 * time.Millisecond
)

// checkSpread is how long, for each of its objects, a vhost in which nothing is new may put off its first check.
// After a restart that lets those go first in which someone waits.
const checkSpread = 5 * time.Millisecond

// worker keeps one vhost as its objects ask.
type worker struct {
	site  *site
	key   Key
	log   logr.Logger
	pokes chan struct{}
	// The Pool's mutex guards these two. All else belongs to the worker's goroutine.
	outcomes map[string]topology.Outcome // by UID
	usage    map[string]topology.Usage

	planner *topology.Planner
	link    *Link
	writer  *broker.Writer
	// lastPlan says how closely the vhost must be watched.
	lastPlan   topology.Plan
	firstCheck time.Time
	passBegan  time.Time
	lastPoll   time.Time
	lastUsage  time.Time
	lastEffort time.Duration
	// pokedMeanwhile is true if a poke came during the last pass.
	pokedMeanwhile bool
	defaultType    string
	// refused holds the steps that failed since the last poll, by key. They are not tried again before the next.
	refused map[string]error
	// movers is by UID.
	movers map[string]*mover
	moving sync.WaitGroup
}

func newWorker(site *site, vhost string) *worker {
	return &worker{
		site: site, key: Key{site.name, vhost},
		log:   site.pool.log.WithValues("broker", site.name.String(), "vhost", vhost),
		pokes: make(chan struct{}, 1), outcomes: map[string]topology.Outcome{},
		planner: topology.NewPlanner(), refused: map[string]error{}, movers: map[string]*mover{},
	}
}

func (w *worker) poke() {
	select {
	case w.pokes <- struct{}{}:
	default:
	}
}

func (w *worker) run() {
	defer w.use(nil)
	var due <-chan time.Time
	for {
		select {
		case <-w.site.ctx.Done():
			return
		case <-w.pokes:
			w.gather()
		case <-due:
		}
		if due = nil; !w.use(w.site.pool.Link(w.key.Broker)) {
			continue
		}
		wait, needed := w.work()
		if !needed && w.retire() {
			return
		}
		due, w.pokedMeanwhile = time.After(wait), len(w.pokes) > 0
	}
}

// gather lets a burst of pokes end, so that one pass serves them all. The
// dearer the last pass was, the longer it is worth waiting. A lone poke is served at once.
func (w *worker) gather() {
	lull, longest := minLull, min(max(8*w.lastEffort, 200*time.Millisecond), 2*time.Second)
	limit := time.After(longest)
	for bursting := w.pokedMeanwhile; ; bursting = true {
		if bursting {
			lull = min(max(w.lastEffort, 5*minLull), maxLull)
		}
		select {
		case <-w.pokes:
		case <-time.After(lull):
			return
		case <-limit:
			return
		}
	}
}

// use changes over to a link, and reports whether there is one.
func (w *worker) use(link *Link) bool {
	if w.link != nil && (link == nil || link.ctx != w.link.ctx) {
		w.stopMoves()
		w.writer.Close()
		w.planner.Interrupted(false)
		w.link, w.lastPoll = nil, time.Time{}
	}
	if w.link == nil && link != nil {
		w.writer = link.Client.Writer(w.key.Vhost)
		w.writer.Observe = func(began time.Time, err error) { w.site.observe(operationWrite, began, err) }
	}
	w.link = link
	return link != nil
}

// work makes one pass. It returns the time until the next, and whether the worker is still needed.
func (w *worker) work() (wait time.Duration, needed bool) {
	ctx, began := w.link.ctx, time.Now()
	desired, err := w.site.pool.cluster.Desired(ctx, w.key)
	if err != nil {
		w.log.Error(err, "Cannot list the objects of the vhost")
		return retryInterval, true
	}
	desired.Owner = w.link.Owner
	refs := desired.Refs()
	if w.firstCheck.IsZero() {
		w.firstCheck = began.Add(rand.N(min(time.Duration(len(refs)+1)*checkSpread, w.link.PollInterval)))
	}
	if wait := time.Until(w.firstCheck); wait > 0 && desired.IsSettled() {
		return wait, true
	}
	w.firstCheck, w.passBegan = began, began

	if err := w.converge(ctx, desired); err != nil {
		reason := broker.ReasonOf(err)
		w.planner.Interrupted(reason == v1alpha1.ReasonVhostNotFound)
		w.writer.Close()
		w.publishUsage(nil)
		outcomes := make([]topology.Outcome, len(refs))
		for i, ref := range refs {
			outcomes[i] = topology.Outcome{Ref: ref, Verdict: topology.Wait(reason, "%v", err)}
		}
		w.publish(outcomes)
		return min(w.link.PollInterval, retryInterval), len(refs) > 0 || reason != v1alpha1.ReasonVhostNotFound
	}
	w.lastEffort = time.Since(began)

	// A vhost that takes longer than a poll to read still gets a rest between polls.
	wait = max(time.Until(w.lastPoll.Add(w.link.PollInterval)), w.link.PollInterval/10)
	if recheck := w.lastPlan.RecheckIn; recheck > 0 {
		wait = min(wait, max(recheck, w.lastEffort/2))
	}
	return wait, len(refs) > 0 || len(desired.Lifts) > 0 || w.lastPlan.HasPolicies || w.lastPlan.NeedsRouting
}

// retire takes the worker out of the Pool, unless someone has just asked for it.
func (w *worker) retire() bool {
	w.site.pool.mutex.Lock()
	defer w.site.pool.mutex.Unlock()
	if len(w.pokes) > 0 {
		return false
	}
	delete(w.site.workers, w.key.Vhost)
	return true
}

// publish stores the outcomes of all objects, and wakes those whose outcome has
// changed. A pending outcome is held back, since the next snapshot says more:
// that spares a status write for each new object.
func (w *worker) publish(outcomes []topology.Outcome) {
	pool := w.site.pool
	pool.mutex.Lock()
	defer pool.mutex.Unlock()
	if w.link.ctx.Err() != nil {
		return
	}
	latest := make(map[string]topology.Outcome, len(outcomes))
	for _, outcome := range outcomes {
		previous, known := w.outcomes[outcome.Ref.UID]
		switch {
		case outcome.Pending && known:
			latest[outcome.Ref.UID] = previous
		case !outcome.Pending:
			latest[outcome.Ref.UID] = outcome
			if !known && outcome.Settled && outcome.State == topology.Ready {
				pool.cluster.WakeLater(outcome.Ref) // After a restart nearly every outcome says what the status says already.
			} else if !reflect.DeepEqual(outcome, previous) {
				pool.cluster.Wake(outcome.Ref)
			}
		}
	}
	w.outcomes = latest
}
