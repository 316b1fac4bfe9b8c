package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The schema of Duration admits integers only so that its rule can refuse them
// with a better message than the API server's type error.

// Duration is a span of time with a unit, such as 500ms, 10s, 1h30m or 7d.
// A bare number is refused, since 30 may mean seconds or milliseconds.
//
// +kubebuilder:validation:XIntOrString
// +kubebuilder:validation:Type=""
// +kubebuilder:validation:XValidation:rule="type(self) == string && size(self) > 0 && self.matches('^([0-2]?[0-9]{1,3}d)?([0-9]{1,4}h)?([0-9]{1,6}m)?([0-9]{1,8}s)?([0-9]{1,11}ms)?$')",message="write a duration as whole numbers with units, largest first: 500ms, 10s, 1h30m or 7d (at most 2999d)"
type Duration string

// QueueName is the name of a queue on the broker.
//
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=255
// +kubebuilder:validation:XValidation:rule="size(bytes(self)) <= 255",message="RabbitMQ allows at most 255 bytes of UTF-8 here"
// +kubebuilder:validation:XValidation:rule="!self.matches('[[:cntrl:]]')",message="remove the line break or other control character from the name"
// +kubebuilder:validation:XValidation:rule="!self.startsWith('amq.')",message="RabbitMQ reserves queue names that start with amq.: choose another"
type QueueName string

// Name is the name of an exchange or a vhost.
//
// +kubebuilder:validation:MaxLength=255
// +kubebuilder:validation:XValidation:rule="size(bytes(self)) <= 255",message="RabbitMQ allows at most 255 bytes of UTF-8 here"
// +kubebuilder:validation:XValidation:rule="!self.matches('[[:cntrl:]]')",message="remove the line break or other control character from the name"
type Name string

// RoutingKey is a routing key or the pattern of a binding.
//
// +kubebuilder:validation:MaxLength=255
// +kubebuilder:validation:XValidation:rule="size(bytes(self)) <= 255",message="RabbitMQ allows at most 255 bytes of UTF-8 here"
// +kubebuilder:validation:XValidation:rule="!self.matches('[[:cntrl:]]')",message="remove the line break or other control character from the routing key"
type RoutingKey string

// DefaultBrokerName is the Broker that an object means when it names none.
const DefaultBrokerName = "default"

// BrokerReference names a Broker.
type BrokerReference struct {
	// Name of the Broker.
	// +kubebuilder:default=default
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Name string `json:"name,omitempty"`

	// Namespace of the Broker. Default: the object's own.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Namespace string `json:"namespace,omitempty"`
}

// CommonStatus is the part of the status that all kinds share. It follows kstatus.
type CommonStatus struct {
	// ObservedGeneration is the generation of the spec that this status speaks of, or -1 before the first.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions holds Ready, and Reconciling or Stalled while Ready is false.
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
