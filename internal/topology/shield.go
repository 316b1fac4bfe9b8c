package topology

import "github.com/warren-operator/warren/api/v1alpha1"

// checkHarm stalls an object if an operator policy, which no policy can override, would cost one of its queues messages.
func (p *pass) checkHarm(who *party, queue Queue, wanted Table) {
	policy := p.operatorPolicy(who, queue.Name, queue.Type)
	if policy == nil {
		return
	}
	for _, key := range settingKeys {
		imposed, harmful := policy.Definition[key], false
		switch key {
		case KeyMessageTTL, KeyExpires, KeyMaxLength, KeyMaxLengthBytes:
			harmful = lower(imposed, wanted[key])
		case KeyDeliveryLimit:
			harmful = wanted[key] != "" && lower(imposed, wanted[key])
		case KeyOverflow:
			harmful = wanted[key] != "" && imposed != "" && imposed != wanted[key]
		}
		if harmful {
			who.stall(v1alpha1.ReasonOverridden, "operator policy %q sets %s to %s on queue %q, which could destroy its messages or cut their wait: "+
				"narrow that policy's pattern", policy.Name, key, imposed, queue.Name)
		}
	}
}

// shield gives a wait queue, parking queue or buffer a policy that keeps a catch-all policy's
// limits off it. It is there from the start, because a new limit cuts a queue at once.
func (p *pass) shield(who *party, queue Queue, settings Table) {
	s := p.stackOf(queue.Name, queue.Type)
	set := Table{KeyOverflow: rejectPublish}
	if s.queueType == Quorum {
		set[KeyDeliveryLimit] = Int(LiftedDeliveryLimit)
	}
	if holder := p.holders[queue.Name]; holder != nil {
		// An ExpiringQueue configures the parking queue, and has the last word.
		if w := s.wishes[settingsLayer]; w != nil && holder.managed {
			delete(set, KeyOverflow)
			s.want(settingsLayer, wish{who: w.who, set: set.With(inertDefinition).With(w.set), strip: settingKeys})
		}
		return
	}
	s.want(settingsLayer, wish{who: who, set: set.With(settings), strip: settingKeys})
}
