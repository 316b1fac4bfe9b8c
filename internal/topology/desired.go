package topology

import (
	"cmp"
	"slices"
	"time"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// Ref names one generation of one Kubernetes object.
type Ref struct {
	Kind       string
	Namespace  string
	Name       string
	UID        string
	Generation int64
}

// String spells the object for a message.
func (r Ref) String() string { return r.Kind + " " + r.Namespace + "/" + r.Name }

// Claim is what every object brings to the wanted state.
type Claim struct {
	Ref       Ref
	CreatedAt time.Time
	Deleting  bool
	// Frozen is set when the object may change nothing. It is then the object's verdict.
	Frozen *Verdict
}

// denied is true for an object that may not even hold a name against others.
func (c *Claim) denied() bool {
	return c.Frozen != nil && c.Frozen.Reason == v1alpha1.ReasonAccessDenied
}

// compareAge puts the older claim first, and settles ties the same way on every replica.
func compareAge(a, b *Claim) int {
	return cmp.Or(a.CreatedAt.Compare(b.CreatedAt),
		cmp.Compare(a.Ref.Namespace, b.Ref.Namespace), cmp.Compare(a.Ref.Name, b.Ref.Name))
}

// DeadLetter is the path that a queue's dead letters need. The queue's side of it is in its Settings.
type DeadLetter struct {
	Exchange     string
	ExchangeType string
	// Queue is empty when the spec names none.
	Queue string
}

// WantedBinding is a binding in a spec.
type WantedBinding struct {
	Binding
	// ExchangeType is empty when a missing exchange is to be waited for.
	ExchangeType string
}

// QueueClaim is what one ExpiringQueue asks for.
type QueueClaim struct {
	Claim
	Name string

	// These four are left to the live queue when empty.
	Type                 string
	Durable              *bool
	AutoDelete           *bool
	SingleActiveConsumer *bool

	// Settings holds what an argument or a policy may set, by policy key.
	Settings Table
	// Arguments holds what must be declared exactly so.
	Arguments Table
	ByPolicy  bool
	Migrate   bool
	// ExpiresWhenIdle is how long the queue may be empty and unused before Warren deletes it. Zero is for ever.
	ExpiresWhenIdle time.Duration

	DeadLetter *DeadLetter
	Bindings   []WantedBinding

	OnDelete v1alpha1.DeletionPolicy
	// Trigger brings an expired queue back when it changes.
	Trigger string
	// Stored is the record in the object's status. It may lag behind the Planner's.
	Stored QueueRecord
}

// QueueRecord is what must be known about a queue after a restart.
type QueueRecord struct {
	// Declared is set once the object holds the queue.
	Declared   *Declaration
	Created    bool
	DeclaredAt time.Time
	Policy     string
	// Bindings are those that Warren added. Unbound are those that it took away to delete the queue.
	Bindings []Binding
	Unbound  []Binding
	// Migration is replaced as a whole, never changed.
	Migration *MigrationRecord

	AppliedGeneration int64
	SeenGeneration    int64
	SeenTrigger       string
	ExpiredAt         time.Time
}

// Desired is all that the objects of one Broker ask of one vhost.
type Desired struct {
	// Owner marks the policies of this Broker and installation.
	Owner   string
	Queues  []QueueClaim
	Retries []RetryClaim
	// Lifts names the quorum queues whose delivery limit a job needs out of the way.
	Lifts []string
}

// Refs lists every object in the wanted state.
func (d *Desired) Refs() []Ref {
	refs := make([]Ref, 0, len(d.Queues)+len(d.Retries))
	for i := range d.Queues {
		refs = append(refs, d.Queues[i].Ref)
	}
	for i := range d.Retries {
		refs = append(refs, d.Retries[i].Ref)
	}
	return refs
}

// NeedsRouting reports whether planning needs the vhost's exchanges and bindings.
func (d *Desired) NeedsRouting() bool {
	return len(d.Retries) > 0 || slices.ContainsFunc(d.Queues, func(c QueueClaim) bool {
		return c.DeadLetter != nil || len(c.Bindings) > 0 || len(c.Stored.Bindings) > 0 || c.Deleting ||
			c.Migrate || c.ExpiresWhenIdle > 0 || c.Stored.Migration != nil || len(c.Stored.Unbound) > 0
	})
}

// NeedsDefaultType reports whether planning may need the vhost's default queue type.
func (d *Desired) NeedsDefaultType() bool {
	return slices.ContainsFunc(d.Queues, func(c QueueClaim) bool {
		return c.Type == "" && c.Stored.Declared == nil && c.Frozen == nil
	})
}

// IsSettled reports whether every status says that its spec is in force, so that a plan could only find drift.
func (d *Desired) IsSettled() bool {
	return len(d.Lifts) == 0 &&
		!slices.ContainsFunc(d.Queues, func(c QueueClaim) bool { return c.Stored.AppliedGeneration != c.Ref.Generation }) &&
		!slices.ContainsFunc(d.Retries, func(c RetryClaim) bool { return c.Stored.AppliedGeneration != c.Ref.Generation })
}
