package topology

import (
	"cmp"
	"fmt"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// declaration gives the declaration for a missing queue, and whether that is
// the one it had. A lost queue gets what it had, so that applications can go
// on declaring it, unless the spec has moved beyond that.
func (p *pass) declaration(q *queuePlan) (declaration Declaration, restored bool) {
	had := q.record.Declared
	revivedByEdit := !q.record.ExpiredAt.IsZero() && q.record.SeenGeneration != q.Claim.Ref.Generation
	if had != nil && !revivedByEdit && len(p.conflicts(q, *had)) == 0 && !p.blocksRetries(q, *had) {
		return *had, true
	}
	return p.freshDeclaration(q), false
}

// blocksRetries reports whether an argument keeps the queue from its RetryPolicy, where a policy could do instead.
func (p *pass) blocksRetries(q *queuePlan, declared Declaration) bool {
	return p.isRetried(q.Name) && q.DeadLetter != nil && declared.Arguments[Argument(KeyDeadLetterExchange)] != ""
}

// freshDeclaration gives the declaration that the spec asks for. What the spec leaves open stays as it was.
func (p *pass) freshDeclaration(q *queuePlan) Declaration {
	fresh := Declaration{Durable: true, Arguments: Table{}}
	if had := q.record.Declared; had != nil {
		fresh = Declaration{had.Type, had.Durable, had.AutoDelete, had.Arguments.With(nil)}
		for name := range had.Arguments {
			if q.record.Created && name != ArgSingleActiveConsumer {
				delete(fresh.Arguments, name)
			}
		}
	}
	fresh.Type = cmp.Or(q.Type, fresh.Type)
	if q.ExpiresWhenIdle > 0 {
		delete(fresh.Arguments, Argument(KeyExpires))
	}
	if fresh.Type == Quorum {
		fresh.Arguments = fresh.Arguments.Without(ArgMaxPriority, "x-queue-mode", "x-queue-version", "x-queue-master-locator")
	}
	fresh.Durable = *cmp.Or(q.Durable, &fresh.Durable)
	fresh.AutoDelete = *cmp.Or(q.AutoDelete, &fresh.AutoDelete)
	if q.SingleActiveConsumer != nil {
		delete(fresh.Arguments, ArgSingleActiveConsumer)
		if *q.SingleActiveConsumer {
			fresh.Arguments[ArgSingleActiveConsumer] = True
		}
	}
	for key, value := range q.Settings {
		delete(fresh.Arguments, Argument(key))
		deadLetters := key == KeyDeadLetterExchange || key == KeyDeadLetterRoutingKey
		if !q.ByPolicy && key != KeyDeliveryLimit && (!deadLetters || !p.isRetried(q.Name)) {
			fresh.Arguments[Argument(key)] = value
		}
	}
	fresh.Arguments = fresh.Arguments.With(q.Arguments)
	if fresh.Type == "" && (!fresh.Durable || fresh.AutoDelete || q.classicOnly() != "") {
		fresh.Type = Classic
	}
	return fresh
}

// classicOnly names a field of the spec that only classic queues take.
func (q *queuePlan) classicOnly() string {
	switch {
	case q.Arguments[ArgMaxPriority] != "":
		return "maxPriority"
	case q.Settings[KeyOverflow] == rejectPublishDLX:
		return "overflow: reject-publish-dlx"
	default:
		return ""
	}
}

// suitsType makes the checks that the API server could not, because the spec leaves the type open.
func (q *queuePlan) suitsType(queueType string) bool {
	switch {
	case queueType != Classic && queueType != Quorum:
		q.stall(v1alpha1.ReasonInvalidSpec, "the vhost's default queue type is %s: set type to classic or quorum", queueType)
	case queueType == Classic && q.Settings[KeyDeliveryLimit] != "":
		q.stall(v1alpha1.ReasonInvalidSpec, "only quorum queues take a deliveryLimit: remove it or set type: quorum")
	case queueType == Quorum && q.classicOnly() != "":
		q.stall(v1alpha1.ReasonInvalidSpec, "quorum queues do not take %s: remove it or set type: classic", q.classicOnly())
	default:
		return true
	}
	return false
}

// conflicts lists what the spec asks for and no policy can give a queue with this declaration.
func (p *pass) conflicts(q *queuePlan, declared Declaration) []string {
	var found []string
	differs := func(what string, live, wanted any) {
		found = append(found, fmt.Sprintf("%s is %v and the spec asks for %v", what, live, wanted))
	}
	if q.Type != "" && declared.Type != "" && q.Type != declared.Type {
		differs("the type", declared.Type, q.Type)
	}
	flag := func(what string, live bool, wanted *bool) {
		if wanted != nil && *wanted != live {
			differs(what, live, *wanted)
		}
	}
	flag("durable", declared.Durable, q.Durable)
	flag("autoDelete", declared.AutoDelete, q.AutoDelete)
	flag(ArgSingleActiveConsumer, declared.Arguments[ArgSingleActiveConsumer] == True, q.SingleActiveConsumer)

	for _, name := range sortedKeys(declared.Arguments.With(q.Arguments)) {
		live := declared.Arguments[name]
		key := name[min(len(name), len("x-")):]
		switch exact, setting := q.Arguments[name], q.Settings[key]; {
		case exact != "":
			if exact != live {
				differs(name, live, exact)
			}
		case setting != "" && name == Argument(key):
			if setting != live && !policyWins(declared.Type, key, setting, live) {
				differs(name, live, setting)
			}
		case q.record.Created && name != ArgSingleActiveConsumer, q.ExpiresWhenIdle > 0 && name == Argument(KeyExpires):
			// Leaving out of the spec what Warren added asks for its removal, and x-expires would take a backlog.
			differs(name, live, "none")
		}
	}
	return found
}

// policyKeys gives the settings that the queue's arguments do not put in force over the base policy.
func (q *queuePlan) policyKeys(declared Declaration, base Table) Table {
	var own Table
	withoutWarren := Sources{Declaration: declared, Policy: base}
	for key, want := range q.Settings {
		if setting := withoutWarren.InForce(key); setting.Value != want || setting.Source != v1alpha1.SourceArgument {
			if own == nil {
				own = Table{}
			}
			own[key] = want
		}
	}
	return own
}

// holdLimits keeps a lower length limit out of the policy while it could cut a
// backlog that reject-publish is meant to protect. A classic queue drops the
// excess if the limit comes with the overflow setting, and else at its next restart.
func (p *pass) holdLimits(q *queuePlan, s *stack, own Table) Table {
	if len(own) == 0 {
		return own
	}
	now := p.sources(q.live)
	next := Sources{Declaration: q.live.Declaration, Policy: s.baseDefinition().With(own)}
	if q.Settings[KeyOverflow] == "" {
		next.OperatorPolicy = now.OperatorPolicy // Under its drop-head, reject-publish would be waited for in vain.
	}
	if !refusesWhenFull(next.InForce(KeyOverflow).Value) {
		return own
	}
	for _, key := range []string{KeyMaxLength, KeyMaxLengthBytes} {
		if !lower(own[key], now.InForce(key).Value) {
			continue
		}
		limit, _ := own[key].Int()
		if seen := p.activity[q.Name]; seen != nil && !seen.fits(key, limit) {
			p.plan.NeedsStatistics = true // A backlog may last for days, so a look at each poll is enough.
			q.wait(v1alpha1.ReasonBacklogTooLarge,
				"%s %d would cut the backlog of queue %q, so it waits until the backlog fits", key, limit, q.Name)
		} else if _, recent := p.watch(q.Name); recent && refusesWhenFull(now.InForce(KeyOverflow).Value) {
			continue
		}
		q.wait(v1alpha1.ReasonProgressing, "checking that the backlog of queue %q fits %s %d", q.Name, key, limit)
		delete(own, key)
		if current := now.Policy[key]; current != "" {
			own[key] = current
		}
	}
	return own
}

func (u Usage) fits(key string, limit int64) bool {
	if key == KeyMaxLength {
		return u.Messages <= limit
	}
	return u.Messages == 0 || u.HasStatistics && u.Bytes > 0 && u.Bytes <= limit
}
