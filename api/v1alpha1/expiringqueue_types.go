package v1alpha1

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// QueueType is the way that RabbitMQ stores a queue.
// +kubebuilder:validation:Enum=classic;quorum
type QueueType string

// The queue types that Warren manages.
const (
	QueueTypeClassic QueueType = "classic"
	QueueTypeQuorum  QueueType = "quorum"
)

// Overflow is what a full queue does with one more message.
// +kubebuilder:validation:Enum=drop-head;reject-publish;reject-publish-dlx
type Overflow string

// The values of Overflow.
const (
	OverflowDropHead         Overflow = "drop-head"
	OverflowRejectPublish    Overflow = "reject-publish"
	OverflowRejectPublishDLX Overflow = "reject-publish-dlx"
)

// ExchangeType is the way that an exchange routes.
// +kubebuilder:validation:Enum=direct;fanout;topic;headers
type ExchangeType string

// The values of ExchangeType.
const (
	ExchangeDirect  ExchangeType = "direct"
	ExchangeFanout  ExchangeType = "fanout"
	ExchangeTopic   ExchangeType = "topic"
	ExchangeHeaders ExchangeType = "headers"
)

// ApplyAs is where the settings of a new queue go.
// +kubebuilder:validation:Enum=Arguments;Policy
type ApplyAs string

// The values of ApplyAs.
const (
	ApplyAsArguments ApplyAs = "Arguments"
	ApplyAsPolicy    ApplyAs = "Policy"
)

// UpdateStrategy is what Warren does about an edit that no policy can make.
// +kubebuilder:validation:Enum=InPlace;Migrate
type UpdateStrategy string

// The values of UpdateStrategy.
const (
	UpdateInPlace UpdateStrategy = "InPlace"
	UpdateMigrate UpdateStrategy = "Migrate"
)

// ExpireWhen is what must hold for a queue to expire.
// +kubebuilder:validation:Enum=Unused;UnusedAndEmpty
type ExpireWhen string

// The values of ExpireWhen.
const (
	ExpireWhenUnused         ExpireWhen = "Unused"
	ExpireWhenUnusedAndEmpty ExpireWhen = "UnusedAndEmpty"
)

// DeletionPolicy is what happens to a queue when its object is deleted.
type DeletionPolicy string

// The values of DeletionPolicy.
const (
	DeletionRetain        DeletionPolicy = "Retain"
	DeletionRelease       DeletionPolicy = "Release"
	DeletionDeleteIfEmpty DeletionPolicy = "DeleteIfEmpty"
	DeletionDelete        DeletionPolicy = "Delete"
)

// DeadLetter says where rejected, expired and dropped messages go.
//
// +kubebuilder:validation:XValidation:rule="has(self.exchange) || has(self.queueName)",message="give deadLetter an exchange, a queueName or both"
// +kubebuilder:validation:XValidation:rule="!has(self.exchange) || size(self.exchange) > 0 || has(self.queueName) || (has(self.routingKey) && size(self.routingKey) > 0)",message="the default exchange needs a queueName or a routingKey to deliver to"
// +kubebuilder:validation:XValidation:rule="!has(self.exchange) || size(self.exchange) > 0 || !has(self.queueName) || !has(self.routingKey) || self.routingKey == self.queueName",message="the default exchange routes by queue name: remove routingKey or make it equal queueName"
// +kubebuilder:validation:XValidation:rule="!has(self.exchange) || size(self.exchange) > 0 || !has(self.exchangeType)",message="the default exchange has no type to choose: remove exchangeType"
// +kubebuilder:validation:XValidation:rule="!has(self.exchangeType) || self.exchangeType != 'direct' || !has(self.queueName) || has(self.routingKey)",message="a direct exchange needs a routingKey to bind queueName with"
type DeadLetter struct {
	// Exchange receives the dead letters and is declared if missing.
	// Default: the queue's name followed by .dlx. The empty string is the default exchange.
	// +optional
	Exchange *Name `json:"exchange,omitempty"`

	// ExchangeType is the type to declare a missing exchange with.
	// Default: direct with a routingKey, else fanout.
	// +optional
	ExchangeType ExchangeType `json:"exchangeType,omitempty"`

	// RoutingKey replaces the routing key of each dead letter. Default: it keeps its own.
	// +optional
	RoutingKey *RoutingKey `json:"routingKey,omitempty"`

	// QueueName is declared if missing and bound to the exchange. Another ExpiringQueue may configure it.
	// +optional
	QueueName QueueName `json:"queueName,omitempty"`
}

// Binding routes messages from an exchange to the queue.
//
// +kubebuilder:validation:XValidation:rule="size(self.exchange) > 0",message="every queue is bound to the default exchange already: name another exchange"
type Binding struct {
	// Exchange to bind to.
	Exchange Name `json:"exchange"`

	// ExchangeType is the type to declare a missing exchange with. Without it, Warren waits for the exchange.
	// +optional
	ExchangeType ExchangeType `json:"exchangeType,omitempty"`

	// RoutingKey is the key for a direct exchange or the pattern for a topic exchange.
	// +optional
	RoutingKey RoutingKey `json:"routingKey,omitempty"`

	// Arguments are what a headers exchange matches, such as {x-match: all, region: eu}.
	// +kubebuilder:validation:Type=object
	// +kubebuilder:validation:MaxProperties=64
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Arguments *runtime.RawExtension `json:"arguments,omitempty"`
}

// ExpiringQueueSpec is a queue and its settings. An omitted setting is not managed.
//
// +kubebuilder:validation:XValidation:rule="has(self.vhost) == has(oldSelf.vhost) && (!has(self.vhost) || self.vhost == oldSelf.vhost)",message="vhost is immutable: create another ExpiringQueue"
// +kubebuilder:validation:XValidation:rule="!has(self.type) || self.type != 'quorum' || !has(self.maxPriority)",message="quorum queues take no maxPriority: remove it or use type: classic"
// +kubebuilder:validation:XValidation:rule="!has(self.type) || self.type != 'quorum' || !has(self.durable) || self.durable",message="quorum queues are always durable: remove durable: false or use type: classic"
// +kubebuilder:validation:XValidation:rule="!has(self.type) || self.type != 'quorum' || !has(self.autoDelete) || !self.autoDelete",message="quorum queues cannot be auto-deleted: use expires, or type: classic"
// +kubebuilder:validation:XValidation:rule="!has(self.type) || self.type != 'quorum' || !has(self.overflow) || self.overflow != 'reject-publish-dlx'",message="quorum queues do not support reject-publish-dlx: use reject-publish or drop-head"
// +kubebuilder:validation:XValidation:rule="!has(self.deliveryLimit) || !has(self.type) || self.type == 'quorum'",message="only quorum queues take a deliveryLimit: remove it or use type: quorum"
// +kubebuilder:validation:XValidation:rule="!has(self.expireWhen) || self.expireWhen == 'Unused' || has(self.expires)",message="expireWhen: UnusedAndEmpty needs expires, to say for how long"
type ExpiringQueueSpec struct {
	// BrokerRef names the Broker. Immutable.
	// +kubebuilder:default={name: default}
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="brokerRef is immutable: create another ExpiringQueue"
	// +optional
	BrokerRef BrokerReference `json:"brokerRef,omitzero"`

	// Vhost of the queue. Default: the Broker's defaultVhost. Immutable.
	// +optional
	Vhost Name `json:"vhost,omitempty"`

	// QueueName is the name on the broker. Default: metadata.name. Immutable.
	// +optional
	QueueName QueueName `json:"queueName,omitempty"`

	// Type of the queue. Default: the live queue's, else the vhost's default.
	// +optional
	Type QueueType `json:"type,omitempty"`

	// Durable queues survive a restart of the broker. Default: the live queue's, else true.
	// +optional
	Durable *bool `json:"durable,omitempty"`

	// AutoDelete queues go when their last consumer leaves. Default: the live queue's, else false.
	// +optional
	AutoDelete *bool `json:"autoDelete,omitempty"`

	// SingleActiveConsumer delivers to one consumer at a time. Default: the live queue's, else false.
	// +optional
	SingleActiveConsumer *bool `json:"singleActiveConsumer,omitempty"`

	// MessageTTL is how long a message may wait in the queue. 10s gives x-message-ttl 10000.
	// +optional
	MessageTTL Duration `json:"messageTTL,omitempty"`

	// Expires is how long the queue may be unused before it goes. 30s gives x-expires 30000.
	// +kubebuilder:validation:XValidation:rule="type(self) != string || self.matches('[1-9]')",message="expires must be longer than zero: remove it for a queue that never expires"
	// +optional
	Expires Duration `json:"expires,omitempty"`

	// MaxLength is the most ready messages that the queue holds.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MaxLength *int64 `json:"maxLength,omitempty"`

	// MaxLengthBytes is the most bytes of ready message bodies that the queue holds, such as 1Gi.
	// +kubebuilder:validation:XValidation:rule="type(self) == string ? self.matches('^([0-9]{1,18}|[0-9]{1,6}([.][0-9]{1,3})?([KMGT]i|[kMGT]))$') : self >= 0",message="write a size as bytes or with a suffix: 1048576, 500M or 1Gi"
	// +optional
	MaxLengthBytes *resource.Quantity `json:"maxLengthBytes,omitempty"`

	// Overflow is what the queue does when it is full. RabbitMQ's default is drop-head.
	// +optional
	Overflow Overflow `json:"overflow,omitempty"`

	// MaxPriority turns a classic queue into a priority queue.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=255
	// +optional
	MaxPriority *int32 `json:"maxPriority,omitempty"`

	// DeliveryLimit is how often a quorum queue takes a message back before it
	// drops or dead-letters it. It always goes by policy.
	// +kubebuilder:validation:Minimum=0
	// +optional
	DeliveryLimit *int32 `json:"deliveryLimit,omitempty"`

	// DeadLetter says where rejected, expired and dropped messages go.
	// +optional
	DeadLetter *DeadLetter `json:"deadLetter,omitempty"`

	// Bindings route messages to the queue. Bindings that others made stay.
	// +kubebuilder:validation:MaxItems=256
	// +listType=atomic
	// +optional
	Bindings []Binding `json:"bindings,omitempty"`

	// Arguments are raw x-arguments in RabbitMQ's units, always declared as written.
	// +kubebuilder:validation:Type=object
	// +kubebuilder:validation:MaxProperties=64
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Arguments *runtime.RawExtension `json:"arguments,omitempty"`

	// ApplyAs says whether a new queue gets its settings as Arguments, the default, or by Policy.
	// +optional
	ApplyAs ApplyAs `json:"applyAs,omitempty"`

	// UpdateStrategy is what to do about an edit that no policy can make. InPlace, the
	// default, stalls. Migrate replaces the queue and keeps its messages and bindings.
	// +optional
	UpdateStrategy UpdateStrategy `json:"updateStrategy,omitempty"`

	// ExpireWhen is what must hold for the time in expires. With Unused, the
	// default, RabbitMQ deletes the queue with any messages in it. With
	// UnusedAndEmpty, Warren deletes it, and only while it holds none.
	// +optional
	ExpireWhen ExpireWhen `json:"expireWhen,omitempty"`

	// DeletionPolicy is what happens to the queue when this object is deleted. Default: Retain.
	// +kubebuilder:validation:Enum=Retain;Release;DeleteIfEmpty;Delete
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`

	// Suspend freezes the queue as it is on the broker. Deleting the object then touches nothing.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// ExpiringQueue is a RabbitMQ queue with its expiry, limits, dead-lettering and bindings.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=eq,categories=warren
// +kubebuilder:printcolumn:name="Queue",type=string,JSONPath=`.status.queueName`
// +kubebuilder:printcolumn:name="Type",type=string,JSONPath=`.status.declared.type`
// +kubebuilder:printcolumn:name="TTL",type=string,JSONPath=`.status.settings[?(@.name=="messageTTL")].value`
// +kubebuilder:printcolumn:name="Expires",type=string,JSONPath=`.status.settings[?(@.name=="expires")].value`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Vhost",type=string,priority=1,JSONPath=`.status.vhost`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="(has(self.spec.queueName) ? self.spec.queueName : self.metadata.name) == (has(oldSelf.spec.queueName) ? oldSelf.spec.queueName : oldSelf.metadata.name)",message="queueName is immutable: create another ExpiringQueue"
// +kubebuilder:validation:XValidation:rule="has(self.spec.queueName) || !self.metadata.name.startsWith('amq.')",message="RabbitMQ reserves queue names that start with amq.: set spec.queueName"
type ExpiringQueue struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:default={}
	// +optional
	Spec ExpiringQueueSpec `json:"spec,omitzero"`
	// +kubebuilder:default={}
	// +optional
	Status ExpiringQueueStatus `json:"status,omitzero"`
}

// QueueName is the queue's name on the broker.
func (q *ExpiringQueue) QueueName() string {
	return cmp.Or(string(q.Spec.QueueName), q.Name)
}

// ExpiringQueueList is a list of ExpiringQueues.
//
// +kubebuilder:object:root=true
type ExpiringQueueList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ExpiringQueue `json:"items"`
}

func init() { register(&ExpiringQueue{}, &ExpiringQueueList{}) }
