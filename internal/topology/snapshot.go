package topology

import (
	"fmt"
	"maps"
	"time"
)

// The queue types that Warren manages.
const (
	Classic = "classic"
	Quorum  = "quorum"
)

// The exchange types that Warren knows how to route through.
const (
	Direct  = "direct"
	Fanout  = "fanout"
	Topic   = "topic"
	Headers = "headers"
)

// Declaration is all that is fixed when a queue is declared.
type Declaration struct {
	// Type is empty in a declaration that leaves the type to the vhost.
	Type       string
	Durable    bool
	AutoDelete bool
	// Arguments never holds x-queue-type, which some versions add by themselves.
	Arguments Table
}

// Equal reports whether two declarations give the same queue.
func (d Declaration) Equal(other Declaration) bool {
	return d.Type == other.Type && d.Durable == other.Durable && d.AutoDelete == other.AutoDelete &&
		maps.Equal(d.Arguments, other.Arguments)
}

// Queue is a queue on the broker.
type Queue struct {
	Name string
	Declaration
	Exclusive bool
	// Down is true while the queue's node is away or it lacks a quorum.
	Down bool
	// Degraded is true while a quorum queue lacks one of its members. It must not be deleted then: that
	// member would come back with the old log, and take over or break any new queue of the same name.
	Degraded bool
	// Policy names the policy that the broker applies to the queue.
	Policy string
}

// Exchange is an exchange on the broker. Those that Warren declares are durable.
type Exchange struct {
	Name       string
	Type       string
	AutoDelete bool
	Internal   bool
	Arguments  Table
}

// Destination is the queue or exchange that a binding leads to.
type Destination struct {
	Name       string
	IsExchange bool
}

// ToQueue is the destination for a queue.
func ToQueue(name string) Destination { return Destination{Name: name} }

// ToExchange is the destination for an exchange.
func ToExchange(name string) Destination { return Destination{Name: name, IsExchange: true} }

// Binding is a binding on the broker, but for the implicit ones of the default exchange.
type Binding struct {
	Source      string
	Destination Destination
	RoutingKey  string
	Arguments   Table
	// Handle is the broker's own key for a live binding. It tells apart arguments that JSON cannot.
	Handle string
}

// Equal reports whether two bindings route alike.
func (b Binding) Equal(other Binding) bool {
	return b.Source == other.Source && b.Destination == other.Destination &&
		b.RoutingKey == other.RoutingKey && maps.Equal(b.Arguments, other.Arguments)
}

// String spells the binding for a message.
func (b Binding) String() string {
	text := fmt.Sprintf("binding from %q to %q with key %q", b.Source, b.Destination.Name, b.RoutingKey)
	if len(b.Arguments) > 0 {
		text += " and arguments " + b.Arguments.String()
	}
	return text
}

// Policy is a policy or an operator policy on the broker.
type Policy struct {
	Name       string
	Pattern    string
	ApplyTo    string
	Priority   float64
	Definition Table
}

// Usage is what a queue holds and how it is used. The broker's figures lag by seconds.
type Usage struct {
	// Messages counts all that the queue holds: ready, unacknowledged and unconfirmed dead letters.
	Messages int64
	Ready    int64
	Unacked  int64

	// HasStatistics says that the fields below are known. Absent is not zero.
	HasStatistics bool
	Bytes         int64
	Consumers     int64
	// Published and Fetched are running totals. Only a change in them means anything.
	Published int64
	Fetched   int64
}

// Snapshot is one reading of a vhost.
type Snapshot struct {
	// At is when the reading began, and ReadAt when it ended.
	At, ReadAt       time.Time
	DefaultQueueType string
	// Before4 is true on RabbitMQ 3.
	Before4          bool
	Queues           map[string]*Queue
	Policies         []Policy
	OperatorPolicies []Policy
	// Exchanges and Bindings are read only when Desired.NeedsRouting says so.
	Exchanges map[string]Exchange
	Bindings  []Binding
	// Usage is nil when it was not read, and lacks the queues that have no counts.
	Usage map[string]Usage
}
