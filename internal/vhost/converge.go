package vhost

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/broker"
	"github.com/warren-operator/warren/internal/topology"
)

// maxRounds ends a pass in which someone undoes changes as fast as they are made.
const maxRounds = 12

var (
	errNoEffect   = errors.New("the broker accepted the change, but it does not show")
	errSuperseded = errors.New("an object has changed, or another replica leads")
)

// converge reads, plans and applies until nothing is left to do. So every change is read back before it is reported.
func (w *worker) converge(ctx context.Context, desired *topology.Desired) error {
	polling := time.Since(w.lastPoll) >= w.link.PollInterval
	if polling {
		first := w.lastPoll.IsZero()
		if w.lastPoll, w.defaultType = time.Now(), ""; first {
			// Workers start together. If they also polled together, a new object would wait for all of them.
			w.lastPoll = w.lastPoll.Add(-rand.N(w.link.PollInterval * 9 / 10))
		}
		clear(w.refused)
	}
	var justApplied map[string]bool
	for round := range maxRounds {
		w.collectMoves()
		snapshot, err := w.read(ctx, desired, polling && round == 0)
		if err != nil {
			return err
		}
		if !w.site.pool.cluster.HasLedSince(w.passBegan) {
			break
		}
		plan := w.planner.Plan(desired, snapshot)
		for _, step := range plan.Steps {
			if key := step.Key(); justApplied[key] {
				w.refused[key] = errNoEffect
			}
		}
		steps := w.withoutRefused(&plan)
		for i := range plan.Outcomes {
			if round == maxRounds-1 {
				plan.Outcomes[i].Pending = false // No status may stay Ready through a struggle without end.
			}
		}
		w.steerMoves(&plan)
		w.publish(plan.Outcomes)
		plan.Steps, plan.Moves, plan.Outcomes = nil, nil, nil
		if w.lastPlan = plan; len(steps) == 0 {
			return nil
		}
		if justApplied, err = w.apply(ctx, steps); errors.Is(err, errSuperseded) {
			break
		} else if err != nil {
			return err
		}
	}
	w.lastPlan.RecheckIn = retryInterval // A changed object pokes the worker sooner.
	return nil
}

func (w *worker) read(ctx context.Context, desired *topology.Desired, polling bool) (*topology.Snapshot, error) {
	reading := broker.Reading{
		Routing: desired.NeedsRouting() || w.lastPlan.NeedsRouting,
		Counts:  polling && w.site.pool.countMessages,
		Statistics: polling && w.lastPlan.NeedsStatistics ||
			w.lastPlan.Watching && time.Since(w.lastUsage) >= topology.WatchInterval,
	}
	began := time.Now()
	snapshot, err := w.link.Client.Snapshot(ctx, w.key.Vhost, reading)
	if ctx.Err() == nil {
		w.site.observe(operationRead, began, err)
	}
	if err != nil {
		return nil, err
	}
	if snapshot.Usage != nil {
		w.publishUsage(snapshot.Usage)
	}
	if reading.Statistics {
		w.lastUsage = snapshot.At
	} else {
		snapshot.Usage = nil // Counts alone would read as statistics that have gone missing.
	}
	if w.defaultType == "" && desired.NeedsDefaultType() {
		if w.defaultType, err = w.link.Client.DefaultQueueType(ctx, w.key.Vhost, w.link.Info); err != nil {
			return nil, err
		}
	}
	snapshot.DefaultQueueType, snapshot.Before4 = w.defaultType, w.link.Info.Before4()
	return snapshot, nil
}

// withoutRefused returns the steps worth trying, and makes each refusal the verdict of the objects that wait for it.
func (w *worker) withoutRefused(plan *topology.Plan) []*topology.Step {
	refusals := map[string]string{}
	steps := slices.DeleteFunc(plan.Steps, func(step *topology.Step) bool {
		err := w.refused[step.Key()]
		for _, cause := range step.For {
			if err != nil && refusals[cause.Ref.UID] == "" {
				refusals[cause.Ref.UID] = fmt.Sprintf("cannot %s: %v", step, err)
			}
		}
		return err != nil
	})
	for i := range plan.Outcomes {
		outcome := &plan.Outcomes[i]
		switch refusal := refusals[outcome.Ref.UID]; {
		case refusal != "":
			outcome.Pending = false
			if outcome.State != topology.Stalled {
				outcome.Verdict = topology.Wait(v1alpha1.ReasonBrokerRefused, "%s", refusal)
			}
		case len(steps) == 0 && len(refusals) > 0:
			outcome.Pending = false // It may wait for a step that another object was refused.
		}
	}
	return steps
}

// apply carries out the steps action by action, and returns the keys of those that the broker accepted.
func (w *worker) apply(ctx context.Context, steps []*topology.Step) (map[string]bool, error) {
	applied := make(map[string]bool, len(steps))
	for len(steps) > 0 {
		batch := firstBatch(steps)
		steps = steps[len(batch):]
		if err := w.confirm(ctx, batch); err != nil {
			return nil, err
		}
		var fatal error
		for i, err := range w.writer.Apply(ctx, batch) {
			switch step := batch[i]; {
			case err == nil:
				applied[step.Key()] = true
				w.record(step)
			case broker.ReasonOf(err) == v1alpha1.ReasonBrokerRefused:
				w.refused[step.Key()] = err
				w.log.Info("The broker refused a change", "change", step.String(), "reason", err.Error())
			default:
				fatal = err
			}
		}
		if fatal != nil {
			return nil, fatal
		}
	}
	return applied, nil
}

// firstBatch gives the steps that can run on one confirmation. Those that can cost messages start right after theirs.
func firstBatch(steps []*topology.Step) []*topology.Step {
	most := len(steps)
	if steps[0].Action.OnPolicy() {
		most = 1
	} else if steps[0].Destructive() {
		most = min(most, broker.Concurrency)
	}
	count := 1
	for count < most && steps[count].Action == steps[0].Action {
		count++
	}
	return steps[:count]
}

// confirm reads the objects behind destructive steps again, since a cache can be behind,
// asks for each queue that a step takes for gone, and last checks that this process still leads.
func (w *worker) confirm(ctx context.Context, batch []*topology.Step) error {
	confirmed := map[topology.Ref]bool{}
	for _, step := range batch {
		if err := w.link.Client.ConfirmGone(ctx, w.key.Vhost, step.Gone); err != nil {
			return err
		}
		for _, cause := range step.For {
			if !step.Destructive() || confirmed[cause.Ref] {
				continue
			}
			unchanged, err := w.site.pool.cluster.Unchanged(ctx, cause.Ref)
			if err != nil {
				w.log.Error(err, "Cannot read an object before a destructive change", "object", cause.Ref.String())
			}
			if !unchanged {
				return errSuperseded
			}
			confirmed[cause.Ref] = true
		}
	}
	if cluster := w.site.pool.cluster; !cluster.HoldsLease(ctx) || !cluster.HasLedSince(w.passBegan) {
		return errSuperseded
	}
	return nil
}

func (w *worker) record(step *topology.Step) {
	step.Applied()
	log := w.log.V(1)
	if step.Destructive() {
		log = w.log
	}
	log.Info("Changed the broker", "change", step.String())
	for _, cause := range step.For {
		w.site.pool.cluster.Applied(cause, step)
	}
}
