package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// SettingSource is where the value of a setting comes from.
type SettingSource string

// The values of SettingSource.
const (
	SourceArgument       SettingSource = "argument"
	SourcePolicy         SettingSource = "policy"
	SourceOperatorPolicy SettingSource = "operator policy"
	// SourceWarren is that of an expiry that Warren itself carries out.
	SourceWarren SettingSource = "Warren"
)

// Setting is one setting in force on a queue.
type Setting struct {
	// Name is the field of the spec, such as messageTTL or deadLetter.exchange.
	Name string `json:"name"`
	// Value is the value in force, spelled as in the spec.
	Value string `json:"value"`
	// Source is argument, policy, operator policy or Warren.
	Source SettingSource `json:"source"`
}

// Declaration is how a queue was declared. A lost queue is restored with it.
type Declaration struct {
	// Type of the queue.
	Type string `json:"type"`
	// Durable is whether the queue survives a restart of the broker.
	Durable bool `json:"durable"`
	// AutoDelete is whether the queue goes with its last consumer.
	AutoDelete bool `json:"autoDelete"`
	// Arguments of the queue.
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Arguments *runtime.RawExtension `json:"arguments,omitempty"`
}

// RecordedBinding is a binding that Warren must remember.
type RecordedBinding struct {
	// Queue is the binding's destination.
	Queue string `json:"queue"`
	// Exchange is the binding's source.
	Exchange string `json:"exchange"`
	// RoutingKey of the binding.
	// +optional
	RoutingKey string `json:"routingKey,omitempty"`
	// Arguments of the binding.
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Arguments *runtime.RawExtension `json:"arguments,omitempty"`
}

// MigrationPhase is how far the replacement of a queue has come.
type MigrationPhase string

// The phases of a migration, in order.
const (
	// MigrationProving: the new declaration is tried on a scratch queue.
	MigrationProving MigrationPhase = "Proving"
	// MigrationDiverting: new messages go to a buffer, and the queue must fall still.
	MigrationDiverting MigrationPhase = "Diverting"
	// MigrationDraining: the backlog moves to a buffer, and the empty queue is replaced.
	MigrationDraining MigrationPhase = "Draining"
	// MigrationRefilling: the buffers move into the queue.
	MigrationRefilling MigrationPhase = "Refilling"
	// MigrationFinishing: the queue has its bindings back, and the buffers go once they are empty.
	MigrationFinishing MigrationPhase = "Finishing"
)

// Migration is a replacement of the queue that is under way.
type Migration struct {
	// Phase is Proving, Diverting, Draining, Refilling or Finishing.
	Phase MigrationPhase `json:"phase"`
	// Buffers are the queues that hold its messages meanwhile.
	// +listType=atomic
	// +optional
	Buffers []string `json:"buffers,omitempty"`
}

// ExpiringQueueStatus is the state of the queue and what Warren must remember about it.
type ExpiringQueueStatus struct {
	CommonStatus `json:",inline"`

	// Vhost of the queue.
	// +optional
	Vhost string `json:"vhost,omitempty"`

	// QueueName is the queue's name on the broker.
	// +optional
	QueueName string `json:"queueName,omitempty"`

	// Settings lists each setting with its value in force and its source.
	// +listType=atomic
	// +optional
	Settings []Setting `json:"settings,omitempty"`

	// Policy is the name of the policy that applies to the queue, Warren's or not.
	// +optional
	Policy string `json:"policy,omitempty"`

	// Declared is how the queue was declared when Warren last saw it. The object that has it holds the queue.
	// +optional
	Declared *Declaration `json:"declared,omitempty"`

	// Created is true when Warren created the queue, and false when it adopted it.
	// +optional
	Created bool `json:"created,omitempty"`

	// DeclaredAt is when Warren last declared the queue.
	// +optional
	DeclaredAt *metav1.Time `json:"declaredAt,omitempty"`

	// Bindings lists the bindings that Warren added, and so may remove.
	// +listType=atomic
	// +optional
	Bindings []RecordedBinding `json:"bindings,omitempty"`

	// Unbound lists the bindings that Warren takes away before it deletes the
	// queue. It puts them back if the queue stays after all.
	// +listType=atomic
	// +optional
	Unbound []RecordedBinding `json:"unbound,omitempty"`

	// Migration is present while the queue is being replaced.
	// +optional
	Migration *Migration `json:"migration,omitempty"`

	// AppliedGeneration is the last generation that was in force in full.
	// +optional
	AppliedGeneration int64 `json:"appliedGeneration,omitempty"`

	// ExpiredAt is when Warren found that the queue had expired. It is absent while the queue exists.
	// +optional
	ExpiredAt *metav1.Time `json:"expiredAt,omitempty"`

	// SeenGeneration is the generation of the spec when the queue was last seen.
	// A later one brings an expired queue back.
	// +optional
	SeenGeneration int64 `json:"seenGeneration,omitempty"`

	// LastHandledReconcileAt is the value of the annotation warren.dev/reconcile-at when the queue was last seen.
	// +optional
	LastHandledReconcileAt string `json:"lastHandledReconcileAt,omitempty"`
}

// CommonStatus returns the part of the status that all kinds share.
func (q *ExpiringQueue) CommonStatus() *CommonStatus { return &q.Status.CommonStatus }
