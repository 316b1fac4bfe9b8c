package topology_test

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	. "github.com/warren-operator/warren/internal/topology"
)

// modelVhost is a vhost in memory. Its rules come from RabbitMQ's source, and it uses none of the planner's.
type modelVhost struct {
	before4     bool
	defaultType string
	// lastWinsTies picks among policies of one priority, which RabbitMQ leaves undefined.
	lastWinsTies bool

	queues           map[string]*modelQueue
	exchanges        map[string]Exchange
	bindings         []Binding
	policies         map[string]Policy
	operatorPolicies map[string]Policy
}

type modelQueue struct {
	Declaration
	name     string
	messages int64
	down     bool
}

var compiled = map[string]*regexp.Regexp{}

func patternMatches(pattern, name string) bool {
	if compiled[pattern] == nil {
		compiled[pattern] = regexp.MustCompile(pattern)
	}
	return compiled[pattern].MatchString(name)
}

func applies(policy Policy, q *modelQueue) bool {
	unsupported := policy.Definition["queue-mode"]
	if q.Type == Classic {
		unsupported = policy.Definition["delivery-limit"] + policy.Definition["dead-letter-strategy"]
	}
	return (policy.ApplyTo == "all" || policy.ApplyTo == "queues" || policy.ApplyTo == q.Type+"_queues") &&
		unsupported == "" && patternMatches(policy.Pattern, q.name)
}

// winner gives the one policy that applies to the queue, or the zero Policy.
func (v *modelVhost) winner(policies map[string]Policy, q *modelQueue) (best Policy) {
	for _, policy := range policies {
		outranks := policy.Priority > best.Priority || policy.Priority == best.Priority && policy.Name > best.Name == v.lastWinsTies
		if (best.Name == "" || outranks) && applies(policy, q) {
			best = policy
		}
	}
	return best
}

var (
	limitKeys = []string{"message-ttl", "expires", "max-length", "delivery-limit"}
	modelKeys = append([]string{"overflow", "dead-letter-exchange", "dead-letter-routing-key", "dead-letter-strategy"}, limitKeys...)
)

func smaller(a, b Value) Value {
	x, _ := a.Int()
	y, _ := b.Int()
	return Int(min(x, y))
}

// inForce gives the settings by which the queue behaves.
func (v *modelVhost) inForce(q *modelQueue) Table {
	policy, operator := v.winner(v.policies, q).Definition, v.winner(v.operatorPolicies, q).Definition
	settings := Table{}
	for _, key := range modelKeys {
		value, isLimit := policy[key], slices.Contains(limitKeys, key)
		if imposed := operator[key]; imposed != "" && value != "" && isLimit {
			value = smaller(value, imposed)
		} else if imposed != "" {
			value = imposed
		}
		switch argument := q.Arguments["x-"+key]; {
		case argument == "":
		case value != "" && q.Type == Quorum && (key == "overflow" || key == "expires" && v.before4):
		case value != "" && isLimit:
			value = smaller(value, argument)
		default:
			value = argument
		}
		if q.Type == Quorum && value == Text("reject-publish-dlx") {
			value = Text("drop-head")
		}
		if value != "" {
			settings[key] = value
		}
	}
	return settings
}

func (v *modelVhost) snapshot(now time.Time, routing, usage bool) *Snapshot {
	snapshot := &Snapshot{
		At: now, ReadAt: now, DefaultQueueType: v.defaultType, Before4: v.before4, Queues: map[string]*Queue{},
		Policies: slices.Collect(maps.Values(v.policies)), OperatorPolicies: slices.Collect(maps.Values(v.operatorPolicies)),
	}
	if routing {
		snapshot.Exchanges, snapshot.Bindings = maps.Clone(v.exchanges), slices.Clone(v.bindings)
	}
	if usage {
		snapshot.Usage = map[string]Usage{}
	}
	for name, q := range v.queues {
		snapshot.Queues[name] = &Queue{Name: name, Declaration: q.Declaration, Down: q.down}
		if !q.down || !v.before4 {
			snapshot.Queues[name].Policy = v.winner(v.policies, q).Name
		}
		if usage && !q.down {
			snapshot.Usage[name] = Usage{Messages: q.messages, Ready: q.messages, HasStatistics: true}
		}
	}
	return snapshot
}

// apply carries out a step, and reports whether RabbitMQ would have accepted it.
func (v *modelVhost) apply(step *Step) bool {
	switch step.Action {
	case DeclareExchange:
		v.exchanges[step.Exchange.Name] = step.Exchange
	case DeleteExchange:
		v.deleteExchange(step.Exchange.Name)
	case PutPolicy, TrimPolicy:
		v.policies[step.Policy.Name] = step.Policy
		return len(step.Policy.Definition) > 0 && len(step.Policy.Pattern) <= 1024
	case DeletePolicy:
		delete(v.policies, step.Policy.Name)
	case DeclareQueue:
		return v.declare(step.Queue.Name, step.Queue.Declaration)
	case DeleteQueue, DeleteIdleQueue:
		v.deleteQueue(step.Queue.Name)
	case Bind:
		return v.bind(step.Binding)
	case Unbind:
		v.bindings = slices.DeleteFunc(v.bindings, step.Binding.Equal)
	default:
		return false
	}
	return true
}

func (v *modelVhost) declare(name string, declaration Declaration) bool {
	if declaration.Type == "" {
		declaration.Type = v.defaultType
	}
	if v.queues[name] == nil {
		v.queues[name] = &modelQueue{name: name, Declaration: declaration}
	}
	return v.queues[name].Equal(declaration)
}

func (v *modelVhost) bind(binding Binding) bool {
	_, hasSource := v.exchanges[binding.Source]
	_, hasDestination := v.exchanges[binding.Destination.Name]
	if !binding.Destination.IsExchange {
		hasDestination = v.queues[binding.Destination.Name] != nil
	}
	if hasSource && hasDestination && !slices.ContainsFunc(v.bindings, binding.Equal) {
		v.bindings = append(v.bindings, binding)
	}
	return hasSource && hasDestination
}

func (v *modelVhost) deleteQueue(name string) {
	delete(v.queues, name)
	v.bindings = slices.DeleteFunc(v.bindings, func(b Binding) bool { return b.Destination == ToQueue(name) })
}

func (v *modelVhost) deleteExchange(name string) {
	delete(v.exchanges, name)
	v.bindings = slices.DeleteFunc(v.bindings, func(b Binding) bool { return b.Source == name || b.Destination == ToExchange(name) })
}

// deadLetter gives the queues that get a message which dies in q, after it came there through an exchange.
func (v *modelVhost) deadLetter(q *modelQueue, reason, cameThrough string) []string {
	settings := v.inForce(q)
	return v.route(settings["dead-letter-exchange"].Text(), settings["dead-letter-routing-key"].Text(), Table{
		"x-last-death-queue": Text(q.name), "x-last-death-reason": Text(reason), "x-last-death-exchange": Text(cameThrough),
	})
}

func (v *modelVhost) route(name, key string, headers Table) (queues []string) {
	exchange, exists := v.exchanges[name]
	if !exists {
		return nil
	}
	routed := false
	for _, binding := range v.bindings {
		if binding.Source != name || exchange.Type == Direct && binding.RoutingKey != key || !headersMatch(binding.Arguments, headers) {
			continue
		}
		if routed = true; binding.Destination.IsExchange {
			queues = append(queues, v.route(binding.Destination.Name, key, headers)...)
		} else {
			queues = append(queues, binding.Destination.Name)
		}
	}
	if !routed {
		return v.route(exchange.Arguments["alternate-exchange"].Text(), key, headers)
	}
	return queues
}

func headersMatch(wanted, headers Table) bool {
	for name, value := range wanted {
		if name != "x-match" && headers[name] != value {
			return false
		}
	}
	return true
}

func isWarrens(name string) bool { return strings.HasPrefix(name, "warren.") }

func sorted[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
