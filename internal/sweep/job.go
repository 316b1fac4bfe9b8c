// Package sweep is the one engine that walks a queue, to purge, replay or migrate.
//
// A caller takes the queue with Lock, asks Queue.Admit whether a Job can be run
// on it safely, has the delivery limit lifted if Admit says so, and calls Queue.Run.
//
// A message is acknowledged only when it is a match that is to go, or when the
// broker has confirmed a routed copy of it. So a walk that dies at any point loses nothing.
// Every error of this package is a *broker.Error, or the cause of the caller's context.
package sweep

import (
	"context"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/time/rate"

	"github.com/warren-operator/warren/internal/broker"
)

// Selector says which messages are meant. *match.Matcher is one.
type Selector interface {
	// All reports whether Matches is true of every message.
	All() bool
	Matches(*amqp.Delivery) (bool, error)
}

// Use is the way in which a job touches a name.
type Use int

// The values of Use.
const (
	// ReadQueue is the taking of messages from a queue.
	ReadQueue Use = iota
	// WriteQueue is the sending of messages to a queue, which an archive also declares.
	WriteQueue
	// WriteExchange is the sending of messages to an exchange.
	WriteExchange
)

// Job says what to do with a queue's messages. Only Select is required; with no more than that, the matches are removed.
type Job struct {
	Select Selector
	// SkipErrors leaves a message on which Select fails in the queue, and goes on.
	SkipErrors bool
	// Limit is the most matches to act on. Zero is no limit.
	Limit int64
	// AbortAbove has the matches counted in a walk of their own first.
	AbortAbove *int64
	DryRun     bool

	// Send, if set, gives the copy that must be confirmed for each match.
	Send *Route
	// Keep leaves the matches in the queue as well.
	Keep bool
	// Pace, if set, limits the copies of matches. It may be adjusted during the walk.
	Pace *rate.Limiter

	// Republish copies survivors to the tail in place of holding them.
	Republish bool
	// MaxHeld is the depth above which a job that holds its survivors is refused. Zero is DefaultMaxHeld.
	MaxHeld int64
	// WhileConsumed lets the job start on a queue that has consumers.
	WhileConsumed bool
	// Timeout is how long the walk may go without progress. Zero is for ever.
	Timeout time.Duration

	// Allow is asked once for every name that the job touches. Nil allows all.
	Allow func(Use, string) error
	// Commit is called once, before the first removal or copy, which its error prevents.
	// Of the Queue it may call WriteRecord alone: other replies can be behind messages that are not being read.
	Commit func(context.Context) error
	// Progress is called often, and must not block.
	Progress func(Tally)
}

// needsNoWalk is true where the broker's own count and purge will do.
func (j *Job) needsNoWalk() bool {
	return j.Select.All() && j.Limit == 0 && (j.DryRun || j.Send == nil && !j.Keep)
}

func (j *Job) allow(use Use, name string) error {
	if j.Allow == nil {
		return nil
	}
	return j.Allow(use, name)
}

// Tally is what a job has seen and done so far.
type Tally struct {
	// Ready is how many messages the job covers. Unacked is how many others held at its start.
	Ready   int64 `json:"ready"`
	Unacked int64 `json:"unacked"`
	Scanned int64 `json:"scanned"`
	Matched int64 `json:"matched"`
	Errors  int64 `json:"errors"`
	// Done counts the matches that were removed or, for a job that sends, confirmed.
	Done int64 `json:"done"`
	// Redelivered counts the messages that went back to a quorum queue, each for the price of a delivery.
	Redelivered int64    `json:"redelivered"`
	SampleIDs   []string `json:"sampleIDs,omitempty"`
}

// Fail makes an error with one of the API's reasons.
func Fail(reason, format string, args ...any) error {
	return &broker.Error{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Pause waits, unless ctx ends first.
func Pause(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(length):
		return nil
	}
}
