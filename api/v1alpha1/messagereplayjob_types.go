package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ReplayDestination is where replayed messages go. It lies in the target's vhost.
//
// +kubebuilder:validation:XValidation:rule="has(self.queueName) != has(self.exchange)",message="give to exactly one of queueName and exchange, or leave it out to replay each message to its origin"
// +kubebuilder:validation:XValidation:rule="!has(self.routingKey) || has(self.exchange)",message="routingKey goes with exchange: a message that is replayed to a queue keeps its own"
// +kubebuilder:validation:XValidation:rule="!has(self.exchange) || size(self.exchange) > 0",message="in place of the default exchange, give queueName"
type ReplayDestination struct {
	// QueueName gets each message, and no other queue does. It must exist.
	// +optional
	QueueName QueueName `json:"queueName,omitempty"`

	// Exchange routes each message. It must exist.
	// +optional
	Exchange Name `json:"exchange,omitempty"`

	// RoutingKey replaces each message's routing key on the way to exchange. Default: it keeps its own.
	// +optional
	RoutingKey *RoutingKey `json:"routingKey,omitempty"`
}

// MessageReplayJobSpec says which messages to send from which queue to where.
//
// +kubebuilder:validation:XValidation:rule="self.target == oldSelf.target && self.match == oldSelf.match && has(self.to) == has(oldSelf.to) && (!has(self.to) || self.to == oldSelf.to) && (has(self.copy) && self.copy) == (has(oldSelf.copy) && oldSelf.copy) && (has(self.dryRun) && self.dryRun) == (has(oldSelf.dryRun) && oldSelf.dryRun) && has(self.onError) == has(oldSelf.onError) && (!has(self.onError) || self.onError == oldSelf.onError) && has(self.limit) == has(oldSelf.limit) && (!has(self.limit) || self.limit == oldSelf.limit) && has(self.abortAbove) == has(oldSelf.abortAbove) && (!has(self.abortAbove) || self.abortAbove == oldSelf.abortAbove) && has(self.whileConsumed) == has(oldSelf.whileConsumed) && (!has(self.whileConsumed) || self.whileConsumed == oldSelf.whileConsumed) && has(self.survivors) == has(oldSelf.survivors) && (!has(self.survivors) || self.survivors == oldSelf.survivors) && has(self.timeout) == has(oldSelf.timeout) && (!has(self.timeout) || self.timeout == oldSelf.timeout)",message="a job's spec is immutable but for ratePerSecond: create a job with another name"
type MessageReplayJobSpec struct {
	JobSpec `json:",inline"`

	// To is where the matches go. Default: the queue that each failed in or was archived from.
	// +optional
	To *ReplayDestination `json:"to,omitempty"`

	// RatePerSecond is the most messages to send in a second. It may be changed while the job runs. Default: no limit.
	// +kubebuilder:validation:Minimum=1
	// +optional
	RatePerSecond *int32 `json:"ratePerSecond,omitempty"`

	// Copy leaves the matches in the target as well.
	// +optional
	Copy bool `json:"copy,omitempty"`
}

// MessageReplayJobStatus is how far a replay has come.
type MessageReplayJobStatus struct {
	JobStatus `json:",inline"`

	// Replayed is how many copies the broker has confirmed as routed.
	// +optional
	Replayed int64 `json:"replayed"`
}

// MessageReplayJob sends chosen messages from a queue to another, once.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=mrj,categories=warren
// +kubebuilder:printcolumn:name="Queue",type=string,JSONPath=`.status.queueName`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Progress",type=string,JSONPath=`.status.progress`
// +kubebuilder:printcolumn:name="Scanned",type=integer,JSONPath=`.status.scanned`
// +kubebuilder:printcolumn:name="Matched",type=integer,JSONPath=`.status.matched`
// +kubebuilder:printcolumn:name="Replayed",type=integer,JSONPath=`.status.replayed`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Vhost",type=string,priority=1,JSONPath=`.status.vhost`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type MessageReplayJob struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec MessageReplayJobSpec `json:"spec"`
	// +kubebuilder:default={}
	// +optional
	Status MessageReplayJobStatus `json:"status,omitzero"`
}

// CommonStatus returns the part of the status that all kinds share.
func (j *MessageReplayJob) CommonStatus() *CommonStatus { return &j.Status.CommonStatus }

// JobSpec returns the part of the spec that both kinds of job share.
func (j *MessageReplayJob) JobSpec() *JobSpec { return &j.Spec.JobSpec }

// JobStatus returns the part of the status that both kinds of job share.
func (j *MessageReplayJob) JobStatus() *JobStatus { return &j.Status.JobStatus }

// MessageReplayJobList is a list of MessageReplayJobs.
//
// +kubebuilder:object:root=true
type MessageReplayJobList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []MessageReplayJob `json:"items"`
}

func init() { register(&MessageReplayJob{}, &MessageReplayJobList{}) }
