package topology

import "github.com/warren-operator/warren/api/v1alpha1"

// Policy keys. The argument for each is the key with "x-" before it.
const (
	KeyMessageTTL           = "message-ttl"
	KeyExpires              = "expires"
	KeyMaxLength            = "max-length"
	KeyMaxLengthBytes       = "max-length-bytes"
	KeyOverflow             = "overflow"
	KeyDeliveryLimit        = "delivery-limit"
	KeyDeadLetterExchange   = "dead-letter-exchange"
	KeyDeadLetterRoutingKey = "dead-letter-routing-key"
	KeyDeadLetterStrategy   = "dead-letter-strategy"
)

// Arguments that no policy can stand in for.
const (
	ArgQueueType            = "x-queue-type"
	ArgMaxPriority          = "x-max-priority"
	ArgSingleActiveConsumer = "x-single-active-consumer"
)

// settingKeys lists the settings that status shows, in its order.
var settingKeys = []string{
	KeyMessageTTL, KeyExpires, KeyMaxLength, KeyMaxLengthBytes, KeyOverflow, KeyDeliveryLimit,
	KeyDeadLetterExchange, KeyDeadLetterRoutingKey, KeyDeadLetterStrategy,
}

var (
	rejectPublish    = Text(string(v1alpha1.OverflowRejectPublish))
	rejectPublishDLX = Text(string(v1alpha1.OverflowRejectPublishDLX))
)

// Argument gives the queue argument for a policy key.
func Argument(key string) string { return "x-" + key }

// Setting is the value in force for one key, and where it comes from.
type Setting struct {
	Key    string
	Value  Value
	Source v1alpha1.SettingSource
}

// Sources are the three places that a queue's settings come from.
type Sources struct {
	Declaration    Declaration
	Policy         Table
	OperatorPolicy Table
	// Before4 is true on RabbitMQ 3, where a policy's expiry displaces a quorum queue's argument even if it is longer.
	Before4 bool
}

// InForce resolves one key as RabbitMQ does. The Value is empty if nothing sets the key.
func (s Sources) InForce(key string) Setting {
	winner := Setting{key, s.Policy[key], v1alpha1.SourcePolicy}
	if value := s.OperatorPolicy[key]; value != "" && value != winner.Value &&
		(winner.Value == "" || !isLimit(key) || lower(value, winner.Value)) {
		winner = Setting{key, value, v1alpha1.SourceOperatorPolicy}
	}
	if value := s.Declaration.Arguments[Argument(key)]; value != "" && !s.displaces(key, winner.Value, value) {
		winner = Setting{key, value, v1alpha1.SourceArgument}
	}
	if key == KeyOverflow && winner.Value == rejectPublishDLX && s.Declaration.Type == Quorum {
		winner.Value = dropHead // A quorum queue takes the value, logs a warning and drops its oldest messages.
	}
	return winner
}

func (s Sources) displaces(key string, policy, argument Value) bool {
	if s.Before4 && s.Declaration.Type == Quorum && key == KeyExpires {
		return policy != "" && policy != argument
	}
	return policyWins(s.Declaration.Type, key, policy, argument)
}

// Settings lists every setting in force.
func (s Sources) Settings() []Setting {
	var settings []Setting
	for _, key := range settingKeys {
		if setting := s.InForce(key); setting.Value != "" {
			settings = append(settings, setting)
		}
	}
	if priority := s.Declaration.Arguments[ArgMaxPriority]; priority != "" {
		settings = append(settings, Setting{ArgMaxPriority, priority, v1alpha1.SourceArgument})
	}
	return settings
}

// policyWins reports whether a policy's value displaces an argument's on every version.
func policyWins(queueType, key string, policy, argument Value) bool {
	switch {
	case policy == "" || policy == argument:
		return false
	case isLimit(key):
		return lower(policy, argument)
	default:
		return key == KeyOverflow && queueType == Quorum
	}
}

// isLimit reports whether the lower of two values wins for the key.
func isLimit(key string) bool {
	switch key {
	case KeyMessageTTL, KeyExpires, KeyMaxLength, KeyMaxLengthBytes, KeyDeliveryLimit:
		return true
	default:
		return false
	}
}

// lower reports whether limit a is tighter than b. An absent or negative limit is no limit.
func lower(a, b Value) bool {
	x, hasX := a.Int()
	y, hasY := b.Int()
	return hasX && x >= 0 && (!hasY || y < 0 || x < y)
}

func refusesWhenFull(overflow Value) bool {
	return overflow == rejectPublish || overflow == rejectPublishDLX
}
