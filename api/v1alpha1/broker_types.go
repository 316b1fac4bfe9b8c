package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SecretReference names a Secret in the Broker's namespace.
type SecretReference struct {
	// Name of the Secret.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// NamePrefix is the start of a queue's or an exchange's name. {namespace} stands for the object's namespace.
//
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=100
// +kubebuilder:validation:XValidation:rule="size(bytes(self)) <= 100 && self.matches('^[^{}[:cntrl:]]*([{]namespace[}])?[^{}[:cntrl:]]*$')",message="a prefix has at most 100 bytes, no line break, and no braces but for one {namespace}"
type NamePrefix string

// AccessRule lets the objects of other namespaces use a Broker.
type AccessRule struct {
	// NamespaceSelector selects namespaces by their labels. {} selects all.
	NamespaceSelector metav1.LabelSelector `json:"namespaceSelector"`

	// Vhosts that they may use. Omitted: the Broker's defaultVhost alone.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Vhosts []Name `json:"vhosts,omitempty"`

	// NamePrefixes are the starts of the queues and exchanges that they may touch. Omitted: any name.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	NamePrefixes []NamePrefix `json:"namePrefixes,omitempty"`

	// BindFrom lists exchanges outside the prefixes that they may bind their queues to.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	BindFrom []Name `json:"bindFrom,omitempty"`
}

// BrokerSpec says how to reach one RabbitMQ cluster.
type BrokerSpec struct {
	// SecretRef names the Secret with the address and the credentials: either
	// uri, username, password and optionally amqpUri, or host, port, username,
	// password and optionally managementPort.
	SecretRef SecretReference `json:"secretRef"`

	// TLSSecretRef names a Secret with ca.crt, with tls.crt and tls.key for a
	// client certificate, or with all three.
	// +optional
	TLSSecretRef *SecretReference `json:"tlsSecretRef,omitempty"`

	// DefaultVhost is the vhost of objects that name none. Immutable.
	// +kubebuilder:default="/"
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="defaultVhost is immutable: create another Broker"
	// +kubebuilder:validation:XValidation:rule="size(self) > 0",message="write / for RabbitMQ's default vhost"
	// +optional
	DefaultVhost Name `json:"defaultVhost,omitempty"`

	// PollInterval is how often Warren reads the Secrets and looks for drift. Default: 10s.
	// +kubebuilder:validation:XValidation:rule="type(self) != string || !self.matches('^(0+[dhms])*([0-9]{1,3}ms)?$')",message="pollInterval must be at least 1s"
	// +optional
	PollInterval Duration `json:"pollInterval,omitempty"`

	// Access says which other namespaces may use this Broker, and for what. Rules add up. Default: none.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Access []AccessRule `json:"access,omitempty"`

	// Owner marks the policies that Warren writes through this Broker. The
	// default differs for each installation and Broker. Set it to an earlier
	// status.owner to take over after renaming the Broker or rebuilding the cluster.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9-]+$')",message="write owner with lower-case letters, digits and hyphens"
	// +optional
	Owner string `json:"owner,omitempty"`
}

// BrokerStatus is what Warren last learned from the broker.
type BrokerStatus struct {
	CommonStatus `json:",inline"`

	// Version of RabbitMQ.
	// +optional
	Version string `json:"version,omitempty"`

	// ClusterName is the name that RabbitMQ gives its cluster.
	// +optional
	ClusterName string `json:"clusterName,omitempty"`

	// Owner is the mark in the names of this Broker's policies.
	// +optional
	Owner string `json:"owner,omitempty"`
}

// Broker is a connection to a RabbitMQ cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=wb,categories=warren
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type Broker struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec BrokerSpec `json:"spec"`
	// +kubebuilder:default={}
	// +optional
	Status BrokerStatus `json:"status,omitzero"`
}

// BrokerList is a list of Brokers.
//
// +kubebuilder:object:root=true
type BrokerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Broker `json:"items"`
}

func init() { register(&Broker{}, &BrokerList{}) }

// CommonStatus returns the part of the status that all kinds share.
func (b *Broker) CommonStatus() *CommonStatus { return &b.Status.CommonStatus }
