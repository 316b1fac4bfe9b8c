package topology

import "fmt"

// Action is a kind of change. Steps run in this order, so that what a message
// needs exists before a message can come, and nothing goes before its successor is there.
type Action int

// The actions.
const (
	DeclareExchange Action = iota
	PutPolicy
	DeclareQueue
	Bind
	Unbind
	// DeleteIdleQueue deletes a queue only if a last look finds no ready message and no consumer.
	DeleteIdleQueue
	DeleteQueue
	// ReplaceQueue deletes a queue if a last look finds no ready message, and at once declares it anew.
	ReplaceQueue
	DeleteExchange
	// TrimPolicy rewrites a policy that only loses queues.
	TrimPolicy
	DeletePolicy
)

// OnPolicy reports whether the action writes a policy. Such steps run one at a time, in the plan's order.
func (a Action) OnPolicy() bool { return a == PutPolicy || a == TrimPolicy || a == DeletePolicy }

// Step is one change to the broker. Of the four things, the one that the action names is set.
type Step struct {
	Action   Action
	Queue    Queue
	Exchange Exchange
	Binding  Binding
	Policy   Policy
	// Replaced is the type of the queue that ReplaceQueue deletes.
	Replaced string
	// IfIdle lets an Unbind happen only if a last look finds no ready message and no consumer in the queue.
	IfIdle bool
	// Gone names the queues that a policy loses because the snapshot does not list them.
	Gone []string

	// For lists the objects that wait for the step.
	For []Cause

	// applied tells the Planner's memory that the step was carried out.
	applied []func()
}

// Move is a migration's need to have the messages of one queue moved to
// another. It may take long, so it runs beside the steps for as long as plans ask for it.
type Move struct {
	Ref      Ref
	From, To string
	// IntoBuffer is true on the way out of the queue, and false on the way back.
	IntoBuffer bool
	// Done must be called between two plans, once the move has succeeded.
	Done func()
}

// Cause is one object's reason for a step.
type Cause struct {
	Ref Ref
	// Drift says what differed, when the step repairs something that had been in force.
	Drift string
}

// Destructive reports whether the objects behind the step must be read again, uncached, before it runs.
func (s *Step) Destructive() bool { return s.Action >= Unbind && s.Action <= DeleteExchange }

// Applied must be called when the broker has accepted the step, and before the next plan.
func (s *Step) Applied() {
	for _, remember := range s.applied {
		remember()
	}
}

// String says what the step does, in a way that can follow "cannot".
func (s *Step) String() string {
	switch s.Action {
	case DeclareExchange:
		return fmt.Sprintf("declare exchange %q", s.Exchange.Name)
	case DeleteExchange:
		return fmt.Sprintf("delete exchange %q", s.Exchange.Name)
	case DeclareQueue:
		return fmt.Sprintf("declare queue %q", s.Queue.Name)
	case DeleteIdleQueue, DeleteQueue:
		return fmt.Sprintf("delete queue %q", s.Queue.Name)
	case ReplaceQueue:
		return fmt.Sprintf("replace queue %q", s.Queue.Name)
	case Bind:
		return "add the " + s.Binding.String()
	case Unbind:
		return "remove the " + s.Binding.String()
	case DeletePolicy:
		return fmt.Sprintf("delete policy %q", s.Policy.Name)
	default:
		return fmt.Sprintf("write policy %q", s.Policy.Name)
	}
}

// Key is equal for steps that make the same change.
func (s *Step) Key() string {
	switch s.Action {
	case PutPolicy, TrimPolicy:
		return fmt.Sprint(s, s.Policy)
	case DeclareQueue:
		return fmt.Sprint(s, s.Queue.Declaration)
	default:
		return s.String()
	}
}
