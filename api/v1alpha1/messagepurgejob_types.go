package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Archive is where a purge keeps what it removes.
type Archive struct {
	// QueueName is declared if missing. It gets a confirmed copy of each match before the match is removed.
	QueueName QueueName `json:"queueName"`

	// MessageTTL is how long each copy stays in the archive. Default: as long as that queue keeps it.
	// +kubebuilder:validation:XValidation:rule="type(self) != string || self.matches('[1-9]')",message="a messageTTL of zero would archive nothing: write a longer one, such as 7d"
	// +optional
	MessageTTL Duration `json:"messageTTL,omitempty"`
}

// MessagePurgeJobSpec says which messages to remove from which queue.
//
// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a job's spec is immutable: create a job with another name"
// +kubebuilder:validation:XValidation:rule="!has(self.archive) || !has(self.target.queueName) || self.archive.queueName != self.target.queueName",message="the archive must be another queue than the target"
type MessagePurgeJobSpec struct {
	JobSpec `json:",inline"`

	// Archive keeps a copy of each message that is removed. A MessageReplayJob can restore it.
	// +optional
	Archive *Archive `json:"archive,omitempty"`
}

// MessagePurgeJobStatus is how far a purge has come.
type MessagePurgeJobStatus struct {
	JobStatus `json:",inline"`

	// Removed is how many messages the job has removed.
	// +optional
	Removed int64 `json:"removed"`
}

// MessagePurgeJob removes chosen messages from a queue, once.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=mpj,categories=warren
// +kubebuilder:printcolumn:name="Queue",type=string,JSONPath=`.status.queueName`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Progress",type=string,JSONPath=`.status.progress`
// +kubebuilder:printcolumn:name="Scanned",type=integer,JSONPath=`.status.scanned`
// +kubebuilder:printcolumn:name="Matched",type=integer,JSONPath=`.status.matched`
// +kubebuilder:printcolumn:name="Removed",type=integer,JSONPath=`.status.removed`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Vhost",type=string,priority=1,JSONPath=`.status.vhost`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type MessagePurgeJob struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec MessagePurgeJobSpec `json:"spec"`
	// +kubebuilder:default={}
	// +optional
	Status MessagePurgeJobStatus `json:"status,omitzero"`
}

// CommonStatus returns the part of the status that all kinds share.
func (j *MessagePurgeJob) CommonStatus() *CommonStatus { return &j.Status.CommonStatus }

// JobSpec returns the part of the spec that both kinds of job share.
func (j *MessagePurgeJob) JobSpec() *JobSpec { return &j.Spec.JobSpec }

// JobStatus returns the part of the status that both kinds of job share.
func (j *MessagePurgeJob) JobStatus() *JobStatus { return &j.Status.JobStatus }

// MessagePurgeJobList is a list of MessagePurgeJobs.
//
// +kubebuilder:object:root=true
type MessagePurgeJobList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []MessagePurgeJob `json:"items"`
}

func init() { register(&MessagePurgeJob{}, &MessagePurgeJobList{}) }
