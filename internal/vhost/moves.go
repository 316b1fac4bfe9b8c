package vhost

import (
	"context"
	"time"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/sweep"
	"github.com/warren-operator/warren/internal/topology"
)

// mover carries out one migration's move beside the worker, which goes on with the rest of the vhost.
type mover struct {
	move topology.Move
	stop context.CancelFunc
	// finished is closed once err is set.
	finished chan struct{}
	err      error
	endedAt  time.Time
	// lastErr is the failure of the previous try at the same move.
	lastErr error
}

func (m *mover) isFinished() bool {
	select {
	case <-m.finished:
		return true
	default:
		return false
	}
}

// collectMoves tells the planner of the moves that have succeeded. It comes
// before a snapshot is taken, so that the snapshot shows their result.
func (w *worker) collectMoves() {
	for uid, m := range w.movers {
		if m.isFinished() && m.err == nil {
			m.move.Done()
			delete(w.movers, uid)
		}
	}
}

// steerMoves starts the moves that the plan asks for and stops all others. An
// object has one move at a time, so one that was stopped ends before the next starts.
func (w *worker) steerMoves(plan *topology.Plan) {
	wanted := map[string]topology.Move{}
	for _, move := range plan.Moves {
		wanted[move.Ref.UID] = move
	}
	for uid, m := range w.movers {
		if move := wanted[uid]; move.From != m.move.From || move.To != m.move.To {
			if m.stop(); m.isFinished() && m.err != nil {
				delete(w.movers, uid)
			}
		}
	}
	for uid, move := range wanted {
		if m := w.movers[uid]; m == nil {
			w.startMove(move, nil)
		} else if m.isFinished() && m.err != nil && time.Since(m.endedAt) >= retryInterval {
			w.startMove(move, m.err)
		}
	}
	for i := range plan.Outcomes {
		outcome := &plan.Outcomes[i]
		if m := w.movers[outcome.Ref.UID]; m != nil && m.lastErr != nil && outcome.Reason == v1alpha1.ReasonMigrating {
			outcome.Message += ", which fails and is tried again: " + m.lastErr.Error()
		}
	}
}

func (w *worker) startMove(move topology.Move, lastErr error) {
	ctx, stop := context.WithCancel(w.link.ctx)
	m := &mover{move: move, stop: stop, finished: make(chan struct{}), lastErr: lastErr}
	w.movers[move.Ref.UID] = m
	vhost := sweep.Vhost{Client: w.link.Client, Info: w.link.Info, Name: w.key.Vhost}
	w.moving.Go(func() {
		defer stop()
		m.err = sweep.MoveAll(ctx, vhost, move.From, move.To, move.IntoBuffer)
		m.endedAt = time.Now()
		if m.err != nil && ctx.Err() == nil {
			w.log.Info("Cannot move messages", "from", move.From, "to", move.To, "reason", m.err.Error())
		}
		close(m.finished)
		w.poke()
	})
}

// stopMoves ends every move, and waits until each has given back what it held.
func (w *worker) stopMoves() {
	for _, m := range w.movers {
		m.stop()
	}
	w.moving.Wait()
	clear(w.movers)
}
