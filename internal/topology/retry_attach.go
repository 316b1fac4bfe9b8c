package topology

import "github.com/warren-operator/warren/api/v1alpha1"

// retryPolicyOf returns the policy that sends a queue's dead letters to its ladder, if there is one.
func (p *pass) retryPolicyOf(queue string) *ownPolicy {
	for _, policy := range p.ownByQueue[queue] {
		if policy.layer == retryLayer {
			if policy.mask {
				return nil
			}
			return policy
		}
	}
	return nil
}

// beneathRetry gives what would be in force on the queue, after this plan, without its retries.
func (p *pass) beneathRetry(s *stack) Sources {
	definition := s.definition
	if g := p.goalFor(s, settingsLayer); g.intent == join {
		definition = g.definition
	} else if g.intent == keep && g.policy.Priority > s.floor {
		definition = g.policy.Definition
	}
	return Sources{
		Declaration: Declaration{Type: s.queueType, Arguments: s.arguments},
		Policy:      definition, OperatorPolicy: p.operatorDefinition(s.name, s.queueType),
	}
}

// confirmsDeadLetters reports whether a queue dead-letters at least once. Under
// drop-head RabbitMQ falls back to at most once, whatever the strategy says.
func confirmsDeadLetters(sources Sources) bool {
	return sources.Declaration.Type == Quorum && sources.InForce(KeyDeadLetterStrategy).Value == atLeastOnce &&
		sources.InForce(KeyOverflow).Value == rejectPublish
}

// attach asks for the policy that sends the queue's dead letters to its ladder.
func (p *pass) attach(s *stack, who *party) {
	beneath := p.beneathRetry(s)
	set := Table{KeyDeadLetterExchange: Text(RetryEntry)}
	confirmed := set.With(Table{KeyDeadLetterStrategy: atLeastOnce, KeyOverflow: rejectPublish})
	with := beneath
	with.Policy = beneath.Policy.With(confirmed)
	// At-least-once needs reject-publish, which must not change what a queue with a length limit does when it is full.
	limited := beneath.InForce(KeyMaxLength).Value != "" || beneath.InForce(KeyMaxLengthBytes).Value != ""
	if confirmsDeadLetters(with) && (!limited || beneath.InForce(KeyOverflow).Value == rejectPublish) {
		set = confirmed
	} else if !p.mayStopConfirming(s, who) {
		set = confirmed
	}
	s.want(retryLayer, wish{who: who, set: set, strip: []string{KeyDeadLetterRoutingKey, KeyDeadLetterStrategy}})
}

// followBeneath lets an edit of a queue show through retries that no RetryPolicy is minding.
func (p *pass) followBeneath(q *queuePlan) {
	if s := p.stacks[q.Name]; s != nil && s.wishes[settingsLayer] != nil && s.wishes[retryLayer] == nil && p.retryPolicyOf(q.Name) != nil {
		p.attach(s, q.party)
		if q.DeadLetter != nil && !p.ladderLeadsTo(q.Name, q.Settings[KeyDeadLetterExchange], q.Settings[KeyDeadLetterRoutingKey]) {
			q.wait(v1alpha1.ReasonTargetNotFound, "the dead letters of queue %q pass through retries that no working RetryPolicy "+
				"minds, and do not reach exchange %q: resume, mend or apply its RetryPolicy", q.Name, q.DeadLetter.Exchange)
		}
	}
}

// ladderLeadsTo reports whether a queue's ladder passes dead letters on to an exchange, directly or through a forwarder.
func (p *pass) ladderLeadsTo(queue string, exchange, key Value) bool {
	for _, binding := range p.bindingsFrom[ladderExchange(queue, "first")] {
		if key == "" && binding.Destination == ToExchange(exchange.Text()) {
			return true
		}
		if live := p.snapshot.Queues[binding.Destination.Name]; live != nil && live.Arguments[Argument(KeyDeadLetterExchange)] == exchange &&
			(key == "" || live.Arguments[Argument(KeyDeadLetterRoutingKey)] == key) {
			return true
		}
	}
	return false
}

// mayStopConfirming reports whether a queue may leave at-least-once
// dead-lettering, which discards the dead letters that are not confirmed yet.
func (p *pass) mayStopConfirming(s *stack, who *party) bool {
	if s.live == nil || !confirmsDeadLetters(p.sources(s.live)) {
		return true
	}
	since := p.since("confirming " + s.name)
	seen, recent := p.watch(s.name)
	if recent && seen.HasStatistics && seen.readAt.Sub(since) >= statisticsTick && seen.Messages <= seen.Ready+seen.Unacked {
		return true
	}
	verdict := Wait(v1alpha1.ReasonProgressing, "waiting until queue %q has no unconfirmed dead letters, which the change would discard", s.name)
	who.conclude(verdict)
	if w := s.wishes[settingsLayer]; w != nil && w.who != who && !p.retriers[s.name].leaving() {
		w.who.conclude(verdict) // Its overflow setting is not in force meanwhile.
	}
	return false
}

func (r *retryPlan) leaving() bool { return r != nil && r.Deleting }
