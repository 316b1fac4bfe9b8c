package topology

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// A ladder is the exchanges and queues through which the broker retries one
// queue's rejected messages. The broker counts the attempts itself: each wait
// queue sends its messages back through an exchange of its own, and at the next
// rejection the header x-last-death-exchange names that exchange.
//
//	queue -> entry -> router -- came through back.1 --> wait 2 -> back.2 -> queue
//	                     |  \-- came through the last -> park -> parking queue
//	                     \-> first -- rejected --------> wait 1 -> back.1 -> queue
//	                               \- any other reason -> park, or dropped

const (
	// ReservedPrefix starts the names of Warren's own exchanges, and of the queues that all ladders share.
	ReservedPrefix = "warren."
	// RetryEntry is the dead-letter exchange of every retried queue, so that all of them can share a policy.
	RetryEntry = ReservedPrefix + "retry"
	// retrySink takes what is to be dropped. An at-least-once queue would keep a dead letter that has no route.
	retrySink = RetryEntry + ".dropped"

	// ArgRetryOf marks a ladder's exchanges and wait queues with the queue that they serve.
	ArgRetryOf = "x-warren-retry-of"
	// ArgParkingOf marks a parking queue that Warren declared.
	ArgParkingOf = "x-warren-parking-of"
	argOwner     = "x-warren-owner"

	headerQueue    = "x-last-death-queue"
	headerReason   = "x-last-death-reason"
	headerExchange = "x-last-death-exchange"
)

var (
	atLeastOnce = Text("at-least-once")
	dropHead    = Text(string(v1alpha1.OverflowDropHead))

	entryExchange = Exchange{Name: RetryEntry, Type: Headers, Internal: true}
	// The arguments keep any policy from making the sink hold messages or pass them on.
	sinkQueue = Queue{Name: retrySink, Declaration: Declaration{Type: Classic, Durable: true, Arguments: Table{
		Argument(KeyMaxLength): Int(0), Argument(KeyOverflow): dropHead, Argument(KeyDeadLetterExchange): Text(ReservedPrefix + "unused"),
	}}}
)

// ladder is the wanted state of one queue's retries.
type ladder struct {
	queue     string
	marks     Table
	exchanges []Exchange
	bindings  []Binding
	// rungs are the wait queues, in the order of the schedule.
	rungs []Queue
	// forwarder gives dead letters the routing key that the queue's own dead-letter target expects.
	forwarder *Queue
	parking   Queue
	drops     bool
}

func ladderExchange(queue, role string) string { return Derive(RetryEntry+"."+queue, "."+role) }

func backExchange(queue string, rung int) string {
	return ladderExchange(queue, "back."+strconv.Itoa(rung))
}

func (l *ladder) addExchange(name, kind, alternate string) {
	arguments := l.marks
	if alternate != "" {
		arguments = arguments.With(Table{"alternate-exchange": Text(alternate)})
	}
	l.exchanges = append(l.exchanges, Exchange{Name: name, Type: kind, Internal: true, Arguments: arguments})
}

// route sends the messages whose headers match to each destination.
func (l *ladder) route(source string, match Table, destinations ...Destination) {
	if match != nil {
		match = match.With(Table{"x-match": Text("all-with-x")})
	}
	for _, destination := range destinations {
		l.bindings = append(l.bindings, Binding{Source: source, Destination: destination, Arguments: match})
		l.drops = l.drops || destination == ToQueue(retrySink)
	}
}

// transit lists the queues that messages only pass through.
func (l *ladder) transit() []Queue {
	if l.forwarder == nil {
		return l.rungs
	}
	return append(slices.Clip(l.rungs), *l.forwarder)
}

// designLadder lays out the ladder for a claim. beneath is what would be in force on the queue without it.
func (p *pass) designLadder(r *retryPlan, beneath Sources) *ladder {
	name := r.Target
	l := &ladder{queue: name, marks: Table{ArgRetryOf: Text(name), argOwner: Text(p.desired.Owner)}}
	overflow := beneath.InForce(KeyOverflow).Value
	// A quorum queue holds on to a retry that a full queue refuses. It also has
	// its dead letters on disk at once, where a classic one loses them in a crash.
	transitType := Quorum
	if overflow == rejectPublishDLX {
		transitType = Classic // Each new try by a quorum queue would park another copy.
	}
	backs := make([]string, len(r.Waits))
	for i, wait := range r.Waits {
		backs[i] = backExchange(name, i+1)
		suffix := fmt.Sprintf("%d-%s", i+1, v1alpha1.FormatDuration(wait))
		l.rungs = append(l.rungs, p.transitQueue(l, suffix, transitType, wait, Table{Argument(KeyDeadLetterExchange): Text(backs[i])}))
	}
	l.parking = Queue{
		Name:        r.ParkingQueue,
		Declaration: Declaration{Type: Quorum, Durable: true, Arguments: Table{ArgParkingOf: Text(name)}},
	}
	if l.parking.Name == "" {
		l.parking.Name = p.freeName(name, ".parked", ArgParkingOf)
	}

	router, first, park := ladderExchange(name, "router"), ladderExchange(name, "first"), ladderExchange(name, "park")
	l.addExchange(park, Fanout, "")
	l.addExchange(first, Headers, park)
	l.addExchange(router, Headers, first)
	l.route(park, nil, ToQueue(l.parking.Name))
	// A retry whose queue is missing has no route from its back exchange, and is parked.
	for _, back := range union(backs, p.backsInUse(name)) {
		l.addExchange(back, Fanout, park)
		l.route(back, nil, ToQueue(name))
	}

	ownTarget := p.ownTarget(l, beneath, transitType)
	fate := func(fate v1alpha1.Fate) []Destination {
		if fate == v1alpha1.FateDrop {
			return append([]Destination{ToQueue(retrySink)}, ownTarget...)
		}
		return append([]Destination{ToExchange(park)}, ownTarget...)
	}
	afterWaits := func(done int) []Destination {
		switch {
		case done < len(l.rungs):
			return []Destination{ToQueue(l.rungs[done].Name)}
		case r.OnExhausted == v1alpha1.FateKeepRetrying:
			return []Destination{ToQueue(l.rungs[len(l.rungs)-1].Name)}
		default:
			return fate(r.OnExhausted)
		}
	}
	l.route(first, Table{headerReason: Text("rejected")}, afterWaits(0)...)
	l.route(first, Table{headerReason: Text("expired")}, fate(r.OnExpired)...)
	l.route(first, Table{headerReason: Text("maxlen")}, fate(r.OnExpired)...)
	l.route(first, Table{headerReason: Text("delivery_limit")}, fate(v1alpha1.FatePark)...)
	// A message that took a rung of a longer, earlier schedule has had its attempts.
	for i, back := range union(backs, p.backsRoutedOn(router)) {
		l.route(router, Table{headerReason: Text("rejected"), headerExchange: Text(back)}, afterWaits(i+1)...)
		if overflow == rejectPublishDLX {
			l.route(router, Table{headerReason: Text("maxlen"), headerExchange: Text(back)}, fate(v1alpha1.FatePark)...)
		}
	}
	l.route(RetryEntry, Table{headerQueue: Text(name)}, ToExchange(router))
	return l
}

// transitQueue lays out a queue that dead-letters each message after a wait.
// All that it does is in its name, so an edit makes a new queue, and new messages never wait behind old ones.
func (p *pass) transitQueue(l *ladder, suffix, queueType string, wait time.Duration, onward Table) Queue {
	arguments := l.marks.With(onward)
	arguments[Argument(KeyMessageTTL)] = Int(wait.Milliseconds())
	if queueType == Quorum {
		arguments[Argument(KeyDeadLetterStrategy)], arguments[Argument(KeyOverflow)] = atLeastOnce, rejectPublish
	} else {
		suffix += "-classic"
	}
	return Queue{
		Name:        p.freeName(l.queue, ".retry."+suffix, ArgRetryOf),
		Declaration: Declaration{Type: queueType, Durable: true, Arguments: arguments},
	}
}

// ownTarget gives the way to where the queue's dead letters would go without the ladder.
func (p *pass) ownTarget(l *ladder, beneath Sources, transitType string) []Destination {
	exchange, key := beneath.InForce(KeyDeadLetterExchange).Value, beneath.InForce(KeyDeadLetterRoutingKey).Value
	if exchange == "" || exchange == Text(RetryEntry) {
		return nil
	}
	if key == "" {
		if _, exists := p.snapshot.Exchanges[exchange.Text()]; !exists || exchange == Text("") {
			return nil
		}
		return []Destination{ToExchange(exchange.Text())}
	}
	l.forwarder = new(p.transitQueue(l, "forward-"+Digest(string(exchange), string(key)), transitType, 0,
		Table{Argument(KeyDeadLetterExchange): exchange, Argument(KeyDeadLetterRoutingKey): key}))
	return []Destination{ToQueue(l.forwarder.Name)}
}

// freeName derives a name for one of a ladder's queues. If that is someone else's, a digest sets it apart.
func (p *pass) freeName(queue, suffix, mark string) string {
	isOurs := func(name string) bool {
		live := p.snapshot.Queues[name]
		return live != nil && live.Arguments[mark] == Text(queue)
	}
	plain := Derive(queue, suffix)
	if isOurs(plain) {
		return plain
	}
	for name, attempt := plain, 0; ; attempt++ {
		next := Derive(queue, suffix+"~"+Digest(queue, strconv.Itoa(attempt)))
		if isOurs(next) {
			return next
		}
		if p.snapshot.Queues[name] == nil && p.holders[name] == nil {
			return name
		}
		name = next
	}
}

// backsInUse lists the back exchanges that the queue's live wait queues send through, whatever the schedule is now.
func (p *pass) backsInUse(queue string) []string {
	var backs []string
	for _, live := range p.transitQueues[queue] {
		if back := live.Arguments[Argument(KeyDeadLetterExchange)].Text(); live.Arguments[Argument(KeyDeadLetterRoutingKey)] == "" &&
			strings.HasPrefix(back, RetryEntry+".") {
			backs = append(backs, back)
		}
	}
	return backs
}

// backsRoutedOn lists the back exchanges that a router has ever had a rule for.
func (p *pass) backsRoutedOn(router string) []string {
	var backs []string
	for _, binding := range p.bindingsFrom[router] {
		if back := binding.Arguments[headerExchange]; back != "" {
			backs = append(backs, back.Text())
		}
	}
	return backs
}

// union gives first in its order, and then what more holds besides.
func union(first, more []string) []string {
	all := slices.Clone(first)
	for _, name := range slices.Sorted(slices.Values(more)) {
		if !slices.Contains(all, name) {
			all = append(all, name)
		}
	}
	return all
}
