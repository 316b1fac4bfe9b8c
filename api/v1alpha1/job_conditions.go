package v1alpha1

// Condition types of jobs. A job that has ended has exactly one of them.
const (
	// ConditionComplete is true, with Ready, when a job has done all that it was asked to.
	ConditionComplete = "Complete"
	// ConditionFailed is true, with Stalled, when a job has ended before that.
	ConditionFailed = "Failed"
)

// Reasons of a job with Reconciling=True.
const (
	// ReasonQueueConsumed: the queue has consumers, and whileConsumed is Wait.
	ReasonQueueConsumed = "QueueConsumed"
	// ReasonQueueBusy: another job is at work on the queue.
	ReasonQueueBusy = "QueueBusy"
)

// Reasons of a job with Complete=True.
const (
	// ReasonPurged: the matches were removed.
	ReasonPurged = "Purged"
	// ReasonReplayed: the matches were sent to their destination.
	ReasonReplayed = "Replayed"
	// ReasonDryRun: the matches were counted and left where they are.
	ReasonDryRun = "DryRun"
	// ReasonNothingMatched: no message matched.
	ReasonNothingMatched = "NothingMatched"
)

// ReasonAlreadyRan comes with Complete or Failed, whichever an earlier run of the same job ended in.
const ReasonAlreadyRan = "AlreadyRan"

// Reasons of a job with Failed=True.
const (
	// ReasonInvalidExpression: match.expression does not compile.
	ReasonInvalidExpression = "InvalidExpression"
	// ReasonExpressionFailed: match.expression failed on a message, and onError is Fail.
	ReasonExpressionFailed = "ExpressionFailed"
	// ReasonTooManyMatches: more messages match than abortAbove allows.
	ReasonTooManyMatches = "TooManyMatches"
	// ReasonDeliveryLimitFixed: a look would use up deliveries under a limit that Warren cannot lift.
	ReasonDeliveryLimitFixed = "DeliveryLimitFixed"
	// ReasonQueueTooDeep: the queue has more messages than can be held at once.
	ReasonQueueTooDeep = "QueueTooDeep"
	// ReasonDestinationNotFound: a message has no destination, or its destination does not exist.
	ReasonDestinationNotFound = "DestinationNotFound"
	// ReasonDestinationRefused: the destination is full or did not take a message.
	ReasonDestinationRefused = "DestinationRefused"
	// ReasonTimedOut: the job made no progress for as long as its timeout.
	ReasonTimedOut = "TimedOut"
	// ReasonInterrupted: the job lost its connection or its process after it had begun to change the queue.
	ReasonInterrupted = "Interrupted"
)
