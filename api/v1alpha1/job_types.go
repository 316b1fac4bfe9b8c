package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// JobTarget names the queue that a job works on.
//
// +kubebuilder:validation:XValidation:rule="[has(self.expiringQueue), has(self.parkingQueueOf), has(self.queueName)].exists_one(given, given)",message="give target exactly one of expiringQueue, parkingQueueOf and queueName"
// +kubebuilder:validation:XValidation:rule="has(self.queueName) || !(has(self.vhost) || has(self.brokerRef))",message="vhost and brokerRef go with queueName: an ExpiringQueue or RetryPolicy brings its own"
type JobTarget struct {
	// ExpiringQueue is the name of an ExpiringQueue in the job's namespace.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ExpiringQueue string `json:"expiringQueue,omitempty"`

	// ParkingQueueOf is the name of a RetryPolicy in the job's namespace.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ParkingQueueOf string `json:"parkingQueueOf,omitempty"`

	// QueueName is the name of any queue on the broker.
	// +optional
	QueueName QueueName `json:"queueName,omitempty"`

	// Vhost of queueName. Default: the Broker's.
	// +optional
	Vhost Name `json:"vhost,omitempty"`

	// BrokerRef is the Broker of queueName. Default: the one named default.
	// +optional
	BrokerRef BrokerReference `json:"brokerRef,omitzero"`
}

// HeaderMatch asks for one header with one value.
type HeaderMatch struct {
	// Name of the header. Case matters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	Name string `json:"name"`

	// Value is compared as text, so "7" matches the integer 7 and "true" the boolean.
	// +kubebuilder:validation:MaxLength=4096
	Value string `json:"value"`
}

// MessageMatch says which messages a job means. All fields that are given must hold.
//
// +kubebuilder:validation:XValidation:rule="has(self.messageIDs) || has(self.headers) || has(self.routingKey) || has(self.olderThan) || has(self.expression) || (has(self.all) && self.all)",message="an empty match is refused: give messageIDs, headers, routingKey, olderThan or expression, or all: true for the whole queue"
type MessageMatch struct {
	// MessageIDs matches a message whose message_id property is one of these.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=10000
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=255
	// +optional
	MessageIDs []string `json:"messageIDs,omitempty"`

	// Headers matches a message that has all of these headers.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +optional
	Headers []HeaderMatch `json:"headers,omitempty"`

	// RoutingKey is a pattern as on a topic exchange: * stands for one word and # for any number.
	// +optional
	RoutingKey *RoutingKey `json:"routingKey,omitempty"`

	// OlderThan matches a message whose timestamp property lies more than this
	// before the job's start. A message without one does not match.
	// +optional
	OlderThan Duration `json:"olderThan,omitempty"`

	// Expression is CEL over properties, headers, routingKey, exchange, body, json
	// and deaths, such as json.order_id == 123.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Expression string `json:"expression,omitempty"`

	// All matches every message.
	// +optional
	All bool `json:"all,omitempty"`
}

// OnError is what a job does when its expression fails on a message.
// +kubebuilder:validation:Enum=Fail;Skip
type OnError string

// The values of OnError.
const (
	OnErrorFail OnError = "Fail"
	OnErrorSkip OnError = "Skip"
)

// WhileConsumed is what a job does about a queue that has consumers.
// +kubebuilder:validation:Enum=Wait;Proceed
type WhileConsumed string

// The values of WhileConsumed.
const (
	WhileConsumedWait    WhileConsumed = "Wait"
	WhileConsumedProceed WhileConsumed = "Proceed"
)

// Survivors is how a job gets past the messages that stay.
// +kubebuilder:validation:Enum=HoldInPlace;Republish
type Survivors string

// The values of Survivors.
const (
	SurvivorsHoldInPlace Survivors = "HoldInPlace"
	SurvivorsRepublish   Survivors = "Republish"
)

// JobSpec is the part of the spec that both kinds of job share.
//
// +kubebuilder:validation:XValidation:rule="!has(self.dryRun) || !self.dryRun || !has(self.survivors) || self.survivors != 'Republish'",message="a dry run changes nothing, and Republish rewrites the queue: remove one of dryRun and survivors"
type JobSpec struct {
	// Target is the queue to work on.
	Target JobTarget `json:"target"`

	// Match says which messages are meant.
	Match MessageMatch `json:"match"`

	// OnError is Fail (the default) to stop at a message on which the expression
	// fails, or Skip to count it and leave it in the queue.
	// +optional
	OnError OnError `json:"onError,omitempty"`

	// DryRun counts the matches and leaves them where they are.
	// +optional
	DryRun bool `json:"dryRun,omitempty"`

	// Limit has the job act on no more than the first so many matches.
	// +kubebuilder:validation:Minimum=1
	// +optional
	Limit *int64 `json:"limit,omitempty"`

	// AbortAbove has the job fail, and act on no message, if more than so many match in the whole queue.
	// +kubebuilder:validation:Minimum=0
	// +optional
	AbortAbove *int64 `json:"abortAbove,omitempty"`

	// WhileConsumed is Wait (the default) to start once the queue has no
	// consumer, or Proceed to compete with them for the messages.
	// +optional
	WhileConsumed WhileConsumed `json:"whileConsumed,omitempty"`

	// Survivors is HoldInPlace (the default) to take the messages that stay and
	// give them back, or Republish to copy them to the tail of the queue.
	// +optional
	Survivors Survivors `json:"survivors,omitempty"`

	// Timeout is how long the job may go without progress. Default: 15m.
	// +kubebuilder:validation:XValidation:rule="type(self) != string || self.matches('[1-9]')",message="a timeout of zero would end the job at once: write a longer one, such as 15m"
	// +optional
	Timeout Duration `json:"timeout,omitempty"`
}

// JobPhase is how far a job has come.
type JobPhase string

// The values of JobPhase.
const (
	JobPending  JobPhase = "Pending"
	JobRunning  JobPhase = "Running"
	JobComplete JobPhase = "Complete"
	JobFailed   JobPhase = "Failed"
)

// Ended reports whether the job will do nothing more.
func (p JobPhase) Ended() bool { return p == JobComplete || p == JobFailed }

// MaxSampleIDs is how many IDs of matches a job's status shows.
const MaxSampleIDs = 20

// JobStatus is the part of the status that both kinds of job share. It holds no body and no header value.
type JobStatus struct {
	CommonStatus `json:",inline"`

	// Phase is Pending, Running, Complete or Failed.
	// +optional
	Phase JobPhase `json:"phase,omitempty"`

	// BrokerRef is the Broker of the queue.
	// +optional
	BrokerRef BrokerReference `json:"brokerRef,omitzero"`

	// Vhost of the queue.
	// +optional
	Vhost string `json:"vhost,omitempty"`

	// QueueName is the queue's name on the broker.
	// +optional
	QueueName string `json:"queueName,omitempty"`

	// ReadyAtStart is how many messages were ready when the job started. It covers that many.
	// +optional
	ReadyAtStart int64 `json:"readyAtStart"`

	// UnackedAtStart is how many messages consumers held out of the job's sight, by the broker's latest figures.
	// +optional
	UnackedAtStart int64 `json:"unackedAtStart"`

	// Scanned is how many messages the job has looked at.
	// +optional
	Scanned int64 `json:"scanned"`

	// Matched is how many of those matched.
	// +optional
	Matched int64 `json:"matched"`

	// Errors is on how many messages the expression failed.
	// +optional
	Errors int64 `json:"errors"`

	// Progress is scanned as a share of readyAtStart, such as 42%. It is 100% once the job is complete.
	// +optional
	Progress string `json:"progress,omitempty"`

	// SampleIDs holds the message IDs of the first matches that have one.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	// +optional
	SampleIDs []string `json:"sampleIDs,omitempty"`

	// RedeliveriesSpent is how many messages went back to a quorum queue with their delivery count raised.
	// +optional
	RedeliveriesSpent int64 `json:"redeliveriesSpent,omitempty"`

	// DeliveryLimitLifted is true while the job needs the queue's delivery limit out of the way.
	// +optional
	DeliveryLimitLifted bool `json:"deliveryLimitLifted,omitempty"`

	// StartTime is when the job began to look at messages.
	// +optional
	StartTime *metav1.Time `json:"startTime,omitempty"`

	// CompletionTime is when the job ended, in either way.
	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`
}
