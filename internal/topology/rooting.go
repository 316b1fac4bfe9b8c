package topology

import (
	"time"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// RootingTime is how long RabbitMQ may take to store where a new quorum queue's log is. If its node is killed
// before that, the queue comes back without its messages and without a leader, and is still listed as running.
const RootingTime = 4 * time.Second

// isRooted reports whether messages that are safe elsewhere may go to a queue, and otherwise has who wait.
// Only a quorum queue with a leader has statistics. peer is a queue that shows whether the broker keeps any.
func (p *pass) isRooted(who *party, reason, name, peer string) bool {
	live := p.snapshot.Queues[name]
	if live == nil || live.Type != Quorum {
		return live != nil
	}
	age := p.now.Sub(p.since("rooting " + name))
	seen, recent := p.watch(name)
	switch {
	case recent && seen.HasStatistics:
		if age >= RootingTime {
			return true
		}
	case age >= quietWindow && !p.activity[peer].hasStatistics():
		return true
	case age >= stillnessTimeout:
		who.wait(v1alpha1.ReasonQueueDown, "quorum queue %q shows no sign of a leader. If RabbitMQ's log says that it was started "+
			"\"as a new one\", it will never have one: delete it on the broker, and Warren declares it anew", name)
		return false
	}
	who.wait(reason, "waiting until RabbitMQ has stored the new quorum queue %q", name)
	return false
}
