package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// RetryTarget is the queue whose rejected messages are retried.
//
// +kubebuilder:validation:XValidation:rule="has(self.expiringQueue) != has(self.queueName)",message="give the target either an expiringQueue or a queueName"
// +kubebuilder:validation:XValidation:rule="!has(self.expiringQueue) || !(has(self.vhost) || has(self.brokerRef))",message="an ExpiringQueue brings its own vhost and brokerRef: remove them from the target"
type RetryTarget struct {
	// ExpiringQueue names an ExpiringQueue in the same namespace.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ExpiringQueue string `json:"expiringQueue,omitempty"`

	// QueueName names a queue that is declared elsewhere.
	// +optional
	QueueName QueueName `json:"queueName,omitempty"`

	// Vhost of queueName. Default: the Broker's defaultVhost.
	// +optional
	Vhost Name `json:"vhost,omitempty"`

	// BrokerRef names the Broker of queueName. Default: the Broker named default.
	// +optional
	BrokerRef *BrokerReference `json:"brokerRef,omitempty"`
}

// Interval is a Duration in a list, where the API server's cost limit allows only a bounded string.
//
// +kubebuilder:validation:MaxLength=40
// +kubebuilder:validation:XValidation:rule="self.matches('[1-9]') && self.matches('^([0-2]?[0-9]{1,3}d)?([0-9]{1,4}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?([0-9]{1,11}ms)?$')",message="write each interval as whole numbers with units, longer than zero: 500ms, 10s, 1h30m or 7d"
type Interval string

// Fate is what becomes of a message that is not retried.
type Fate string

// The values of Fate.
const (
	FatePark         Fate = "Park"
	FateDrop         Fate = "Drop"
	FateKeepRetrying Fate = "KeepRetrying"
)

// Parking is the queue that keeps the messages that are not retried any more.
type Parking struct {
	// QueueName is declared if missing. Default: the queue's name followed by .parked.
	// +optional
	QueueName QueueName `json:"queueName,omitempty"`

	// MessageTTL is how long a message stays parked. Default: for ever.
	// +optional
	MessageTTL Duration `json:"messageTTL,omitempty"`

	// DeletionPolicy is what happens to the parking queue and its messages when the RetryPolicy is deleted. Default: Retain.
	// +kubebuilder:validation:Enum=Retain;Delete
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
}

// RetryPolicySpec is a schedule of retries.
//
// +kubebuilder:validation:XValidation:rule="!has(self.intervals) || !(has(self.maxAttempts) || has(self.initialInterval) || has(self.multiplier) || has(self.maxInterval))",message="intervals is the whole schedule: remove maxAttempts, initialInterval, multiplier and maxInterval, or remove intervals"
type RetryPolicySpec struct {
	// Target is the queue. Immutable.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="target is immutable: create another RetryPolicy"
	Target RetryTarget `json:"target"`

	// MaxAttempts counts all deliveries, the first one too: 3 gives two retries. Default: 3.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=50
	// +optional
	MaxAttempts *int32 `json:"maxAttempts,omitempty"`

	// InitialInterval is the wait before the first retry. Default: 1s.
	// +kubebuilder:validation:XValidation:rule="type(self) != string || self.matches('[1-9]')",message="initialInterval must be longer than zero"
	// +optional
	InitialInterval Duration `json:"initialInterval,omitempty"`

	// Multiplier makes each wait from the one before: 5s and 3 give 5s, 15s, 45s. Default: 2.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	// +optional
	Multiplier *float64 `json:"multiplier,omitempty"`

	// MaxInterval is the longest wait. Default: 1h, or initialInterval if that is longer.
	// +kubebuilder:validation:XValidation:rule="type(self) != string || self.matches('[1-9]')",message="maxInterval must be longer than zero"
	// +optional
	MaxInterval Duration `json:"maxInterval,omitempty"`

	// Intervals lists the waits, instead of the four fields above. Three waits make four attempts.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=49
	// +listType=atomic
	// +optional
	Intervals []Interval `json:"intervals,omitempty"`

	// OnExhausted is what becomes of a message after its last attempt: Park,
	// the default, Drop, or KeepRetrying with the last wait.
	// +kubebuilder:validation:Enum=Park;Drop;KeepRetrying
	// +optional
	OnExhausted Fate `json:"onExhausted,omitempty"`

	// OnExpired is what becomes of a message past the queue's TTL or over its length limit: Drop, the default, or Park.
	// +kubebuilder:validation:Enum=Drop;Park
	// +optional
	OnExpired Fate `json:"onExpired,omitempty"`

	// Parking is the queue for parked messages.
	// +optional
	Parking Parking `json:"parking,omitzero"`

	// Suspend freezes the retries as they are on the broker, where they go on. Deleting the object then touches nothing.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// Guarantee is what holds for a message on its way between the queues of a RetryPolicy.
type Guarantee string

// The values of Guarantee.
const (
	// AtLeastOnce: a queue keeps each dead letter until the next has confirmed it.
	AtLeastOnce Guarantee = "AtLeastOnce"
	// AtMostOnce: the broker moves a dead letter without a confirm, so a node that fails at that moment can lose it.
	AtMostOnce Guarantee = "AtMostOnce"
)

// RetryPolicyStatus is the state of the retries on the broker.
type RetryPolicyStatus struct {
	CommonStatus `json:",inline"`

	// BrokerRef names the target's Broker.
	// +optional
	BrokerRef *BrokerReference `json:"brokerRef,omitempty"`

	// Vhost of the target.
	// +optional
	Vhost string `json:"vhost,omitempty"`

	// QueueName is the target's name on the broker.
	// +optional
	QueueName string `json:"queueName,omitempty"`

	// Schedule lists the waits that were last in force, one before each retry.
	// +listType=atomic
	// +optional
	Schedule []string `json:"schedule,omitempty"`

	// WaitQueues lists the queue for each wait of the schedule.
	// +listType=atomic
	// +optional
	WaitQueues []string `json:"waitQueues,omitempty"`

	// Draining lists the queues of an earlier schedule. Each goes once it is empty.
	// +listType=atomic
	// +optional
	Draining []string `json:"draining,omitempty"`

	// ParkingQueue is the name of the parking queue. The RetryPolicy that has one holds the target.
	// +optional
	ParkingQueue string `json:"parkingQueue,omitempty"`

	// Guarantee is AtLeastOnce when every hop is confirmed, else AtMostOnce.
	// +optional
	Guarantee Guarantee `json:"guarantee,omitempty"`

	// AppliedGeneration is the last generation that was in force in full.
	// +optional
	AppliedGeneration int64 `json:"appliedGeneration,omitempty"`
}

// RetryPolicy makes the broker deliver a rejected message again, after waits that grow.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=rp,categories=warren
// +kubebuilder:printcolumn:name="Queue",type=string,JSONPath=`.status.queueName`
// +kubebuilder:printcolumn:name="Parking",type=string,JSONPath=`.status.parkingQueue`
// +kubebuilder:printcolumn:name="Guarantee",type=string,JSONPath=`.status.guarantee`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Schedule",type=string,priority=1,JSONPath=`.status.schedule`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type RetryPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec RetryPolicySpec `json:"spec"`
	// +kubebuilder:default={}
	// +optional
	Status RetryPolicyStatus `json:"status,omitzero"`
}

// CommonStatus returns the part of the status that all kinds share.
func (r *RetryPolicy) CommonStatus() *CommonStatus { return &r.Status.CommonStatus }

// RetryPolicyList is a list of RetryPolicies.
//
// +kubebuilder:object:root=true
type RetryPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []RetryPolicy `json:"items"`
}

func init() { register(&RetryPolicy{}, &RetryPolicyList{}) }
