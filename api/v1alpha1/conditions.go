package v1alpha1

// Condition types.
const (
	// ConditionReady is true when the spec was read back from the broker and is in force.
	ConditionReady = "Ready"
	// ConditionReconciling is true while Warren works on the object or waits for something.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is true when a person must act.
	ConditionStalled = "Stalled"
	// ConditionExpired is true when a queue has expired as its spec asked.
	ConditionExpired = "Expired"
)

// Reasons with Ready=True.
const (
	// ReasonConnected: the Broker's management API and AMQP port accept the credentials.
	ReasonConnected = "Connected"
	// ReasonInSync: everything in the spec is in force.
	ReasonInSync = "InSync"
	// ReasonExpired: the queue expired as asked and stays away.
	ReasonExpired = "Expired"
)

// ReasonSuspended comes with Ready=Unknown: Warren neither reads nor changes what the object stands for.
const ReasonSuspended = "Suspended"

// Reasons with Reconciling=True. Warren tries again by itself.
const (
	// ReasonProgressing: changes are being made and have not been read back yet.
	ReasonProgressing = "Progressing"
	// ReasonBrokerNotFound: the Broker object does not exist.
	ReasonBrokerNotFound = "BrokerNotFound"
	// ReasonSecretNotFound: a Secret that the Broker names does not exist.
	ReasonSecretNotFound = "SecretNotFound"
	// ReasonBrokerUnreachable: RabbitMQ does not answer, or TLS fails.
	ReasonBrokerUnreachable = "BrokerUnreachable"
	// ReasonAuthenticationFailed: RabbitMQ refuses the user name, the password or the user's tags.
	ReasonAuthenticationFailed = "AuthenticationFailed"
	// ReasonVhostNotFound: the vhost does not exist, or the user has no rights on it.
	ReasonVhostNotFound = "VhostNotFound"
	// ReasonBrokerRefused: RabbitMQ refused a change.
	ReasonBrokerRefused = "BrokerRefused"
	// ReasonExchangeNotFound: a binding's exchange does not exist and the spec gives no type for it.
	ReasonExchangeNotFound = "ExchangeNotFound"
	// ReasonTargetNotFound: a queue or object that the spec points to does not exist.
	ReasonTargetNotFound = "TargetNotFound"
	// ReasonQueueDown: the queue exists, but its node is down or it has lost its quorum.
	ReasonQueueDown = "QueueDown"
	// ReasonBacklogTooLarge: a lower length limit waits until the backlog fits. A migration stalls on it.
	ReasonBacklogTooLarge = "BacklogTooLarge"
	// ReasonMigrating: the queue is being replaced.
	ReasonMigrating = "Migrating"
	// ReasonQueueInUse: a migration waits for a direct publisher, or for a consumer that holds messages.
	ReasonQueueInUse = "QueueInUse"
	// ReasonDeleting: the object is deleted and Warren is doing what that asks for.
	ReasonDeleting = "Deleting"
)

// Reasons with Stalled=True. A person must act.
const (
	// ReasonInvalidSecret: a Secret lacks a key or holds a value that cannot be used.
	ReasonInvalidSecret = "InvalidSecret"
	// ReasonUnsupportedVersion: RabbitMQ is older than 3.13.3.
	ReasonUnsupportedVersion = "UnsupportedVersion"
	// ReasonInvalidSpec: the spec cannot work, in a way that the API server cannot check.
	ReasonInvalidSpec = "InvalidSpec"
	// ReasonAccessDenied: the Broker does not allow what the object asks for.
	ReasonAccessDenied = "AccessDenied"
	// ReasonConflict: another object or installation holds the queue.
	ReasonConflict = "Conflict"
	// ReasonReplacementRequired: only a new queue could have the settings in the spec.
	ReasonReplacementRequired = "ReplacementRequired"
	// ReasonOverridden: an operator policy keeps a setting from taking effect.
	ReasonOverridden = "OverriddenByOperatorPolicy"
	// ReasonUnsupportedQueue: the live queue is a stream or is exclusive.
	ReasonUnsupportedQueue = "UnsupportedQueue"
	// ReasonUnreadablePolicy: Warren cannot tell which queues someone else's policy matches.
	ReasonUnreadablePolicy = "UnreadablePolicy"
)

// Reasons of Events only.
const (
	// ReasonDriftRepaired: something on the broker differed from the spec and was put right.
	ReasonDriftRepaired = "DriftRepaired"
	// ReasonDeleted: Warren deleted something on the broker because a spec asked for it.
	ReasonDeleted = "Deleted"
	// ReasonRetained: the object is gone and something that it could have removed stays.
	ReasonRetained = "Retained"
	// ReasonAbandoned: the object went before its clean-up was finished.
	ReasonAbandoned = "Abandoned"
)
