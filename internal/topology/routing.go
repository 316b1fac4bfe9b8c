package topology

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// companionGrace is how long a new queue with a dead-letter target waits for
// objects that are applied along with it, since they decide what is declared.
const companionGrace = 500 * time.Millisecond

// ensureExchange declares a missing exchange. It returns the exchange's type, and whether it exists already.
func (p *pass) ensureExchange(who *party, wanted Exchange) (string, bool) {
	if live, exists := p.snapshot.Exchanges[wanted.Name]; exists {
		return live.Type, true
	}
	step := p.add(Step{Action: DeclareExchange, Exchange: wanted}, who, fmt.Sprintf("exchange %q was missing", wanted.Name))
	return step.Exchange.Type, false
}

func (p *pass) isBound(binding Binding) bool {
	return slices.ContainsFunc(p.bindingsTo[binding.Destination], binding.Equal)
}

// ensureBinding adds a missing binding, and returns that step or nil.
func (p *pass) ensureBinding(who *party, binding Binding) *Step {
	p.wantedBindings[binding.Destination] = append(p.wantedBindings[binding.Destination], binding)
	if p.isBound(binding) {
		return nil
	}
	return p.add(Step{Action: Bind, Binding: binding}, who, fmt.Sprintf("the %s was missing", binding))
}

// bindForQueue is ensureBinding, and records a binding that Warren adds. It reports whether the binding exists already.
func (p *pass) bindForQueue(q *queuePlan, binding Binding) bool {
	step := p.ensureBinding(q.party, binding)
	if step == nil {
		return true
	}
	step.then(func() {
		if !slices.ContainsFunc(q.record.Bindings, binding.Equal) {
			q.record.Bindings = append(slices.Clip(q.record.Bindings), binding)
		}
	})
	return false
}

func (p *pass) planBindings(q *queuePlan) {
	for _, wanted := range q.Bindings {
		if wanted.ExchangeType != "" {
			p.ensureExchange(q.party, Exchange{Name: wanted.Source, Type: wanted.ExchangeType})
		} else if _, exists := p.snapshot.Exchanges[wanted.Source]; !exists {
			q.wait(v1alpha1.ReasonExchangeNotFound,
				"exchange %q does not exist: declare it, or give the binding an exchangeType", wanted.Source)
			continue
		}
		p.bindForQueue(q, wanted.Binding)
	}
}

// awaitsCompanions holds a new queue back for a moment. If its dead-letter
// queue has an object of its own, that should be the one to declare it.
func (p *pass) awaitsCompanions(q *queuePlan) bool {
	left := companionGrace - p.now.Sub(q.memory.firstSeen)
	if q.DeadLetter == nil || q.record.Declared != nil || left <= 0 {
		return false
	}
	q.Pending = true
	p.recheckIn(left)
	return true
}

// planDeadLetter builds the path of a queue's dead letters, and reports whether all of it exists already.
// RabbitMQ drops a dead letter without a word where any piece is missing.
func (p *pass) planDeadLetter(q *queuePlan, settings Sources) bool {
	path := q.DeadLetter
	if path == nil {
		return true
	}
	key := settings.InForce(KeyDeadLetterRoutingKey).Value
	if path.Exchange == "" {
		return p.ensureDeadLetterQueue(q, key.Text(), path.Queue != "") == present
	}
	exchangeType, exists := p.ensureExchange(q.party, Exchange{Name: path.Exchange, Type: path.ExchangeType})
	if path.Queue == "" {
		return exists
	}
	binding := Binding{Source: path.Exchange, Destination: ToQueue(path.Queue), RoutingKey: key.Text()}
	if key == "" && exchangeType == Topic {
		binding.RoutingKey = "#"
	} else if key == "" && exchangeType != Fanout && exchangeType != Headers {
		q.stall(v1alpha1.ReasonInvalidSpec,
			"exchange %q is of type %s, so dead letters that keep their own routing keys would miss queue %q: set deadLetter.routingKey",
			path.Exchange, exchangeType, path.Queue)
		return false
	}
	return p.ensureDeadLetterQueue(q, path.Queue, true) != absent && p.bindForQueue(q, binding)
}

type presence int

const (
	absent presence = iota
	planned
	present
)

func (p *pass) ensureDeadLetterQueue(q *queuePlan, name string, declare bool) presence {
	if p.snapshot.Queues[name] != nil {
		return present
	}
	holder := p.holders[name]
	switch {
	case holder != nil && holder.record.Declared == nil && p.now.Sub(holder.memory.firstSeen) < 2*companionGrace:
		q.Pending = true
		p.recheckIn(companionGrace)
	case holder != nil:
		q.wait(v1alpha1.ReasonTargetNotFound, "dead-letter queue %q does not exist: see %s", name, holder.Outcome.Ref)
	case !declare:
		q.wait(v1alpha1.ReasonTargetNotFound, "dead-letter queue %q does not exist: declare it, or name it in deadLetter.queueName", name)
	default:
		p.add(Step{Action: DeclareQueue, Queue: Queue{Name: name, Declaration: Declaration{Durable: true}}},
			q.party, fmt.Sprintf("dead-letter queue %q was missing", name))
		return planned
	}
	return absent
}

// removeStaleBindings removes what Warren bound for an earlier spec, once all of the present one is in force.
func (p *pass) removeStaleBindings(q *queuePlan) {
	if q.Pending || q.State != Ready || len(q.record.Bindings) == 0 || p.snapshot.Exchanges == nil {
		return
	}
	q.record.Bindings = slices.DeleteFunc(slices.Clone(q.record.Bindings), func(added Binding) bool {
		live := slices.IndexFunc(p.bindingsTo[added.Destination], added.Equal)
		switch {
		case live < 0:
			return true
		case slices.ContainsFunc(p.wantedBindings[added.Destination], added.Equal):
			return false
		case added.Destination.Name != q.Name && p.deadLetterSource(added, "") != "":
			return false // Another queue's dead letters take this way.
		}
		p.add(Step{Action: Unbind, Binding: p.bindingsTo[added.Destination][live]}, q.party, "")
		return false
	})
}

// deadLetterSource names a queue, other than except, whose dead letters may pass through the binding.
func (p *pass) deadLetterSource(binding Binding, except string) string {
	exchange := Text(binding.Source)
	byKey := binding.Source == "" || p.snapshot.Exchanges[binding.Source].Type == Direct
	for _, source := range p.deadLetterSources()[exchange] {
		if source.name != except && (!byKey || source.key == "" && binding.Source != "" || source.key.Text() == binding.RoutingKey) {
			return source.name
		}
	}
	return ""
}

type deadLetterer struct {
	name string
	key  Value
}

// deadLetterSources lists the live queues by their dead-letter exchange.
func (p *pass) deadLetterSources() map[Value][]deadLetterer {
	if p.deadLetterers == nil {
		p.deadLetterers = map[Value][]deadLetterer{}
		for _, name := range sortedKeys(p.snapshot.Queues) {
			sources := p.sources(p.snapshot.Queues[name])
			// A wait queue only gives a queue its own messages back.
			if exchange := sources.InForce(KeyDeadLetterExchange).Value; exchange != "" && !strings.HasPrefix(exchange.Text(), RetryEntry) {
				p.deadLetterers[exchange] = append(p.deadLetterers[exchange],
					deadLetterer{name, sources.InForce(KeyDeadLetterRoutingKey).Value})
			}
		}
		// A retried queue reaches its own dead-letter exchange through its ladder.
		for _, name := range sortedKeys(p.ladderExchanges) {
			for _, binding := range p.bindingsFrom[ladderExchange(name, "first")] {
				if to := binding.Destination; to.IsExchange && !strings.HasPrefix(to.Name, RetryEntry) {
					p.deadLetterers[Text(to.Name)] = append(p.deadLetterers[Text(to.Name)], deadLetterer{name: name})
				}
			}
		}
	}
	return p.deadLetterers
}
