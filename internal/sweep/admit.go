package sweep

import (
	"cmp"
	"context"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/topology"
)

const (
	// DefaultMaxHeld is the most messages that a walk holds. The broker keeps an entry in memory for each.
	DefaultMaxHeld = 2_000_000
	// maxChunk is the most that one channel holds. An acknowledgement takes time in proportion to that.
	maxChunk = 2000
	// spareChannels are not for holding.
	spareChannels = 4
	// defaultDeliveryLimit is that of a quorum queue on RabbitMQ 4 that sets none.
	defaultDeliveryLimit = 20
)

// Admission is the finding that a job may run on a queue.
type Admission struct {
	// NeedsLift is true if the caller must have the delivery limit lifted before Run, and until Run has returned.
	NeedsLift bool

	quorum, singleConsumer bool
	expires                time.Duration
}

// Lifted reports whether the queue's delivery limit is lifted for a job, as far as the management API shows.
func (q *Queue) Lifted(ctx context.Context) (bool, error) {
	live, sources, err := q.vhost.Client.Queue(ctx, q.vhost.Name, q.name)
	return live != nil && hasLiftPolicy(live) && deliveryLimit(sources, q.vhost.Info.Before4()) == topology.LiftedDeliveryLimit, err
}

func hasLiftPolicy(live *topology.Queue) bool {
	return topology.PolicyOwner(live.Policy) != "" && strings.Contains(live.Policy, ".lift.")
}

// Admit refuses a job that would harm the queue or its messages. It takes no message and changes nothing.
func (q *Queue) Admit(ctx context.Context, job *Job) (Admission, error) {
	if err := job.allow(ReadQueue, q.name); err != nil {
		return Admission{}, err
	}
	live, sources, err := q.vhost.Client.Queue(ctx, q.vhost.Name, q.name)
	if err != nil {
		return Admission{}, err
	} else if live == nil {
		return Admission{}, q.notFound()
	}
	admission, err := admit(job, live, sources, q.vhost.Info.Before4())
	if err == nil && job.Send != nil {
		err = q.admitRoute(ctx, job)
	}
	if err == nil {
		_, err = q.countFor(job, admission)
	}
	return admission, err
}

func admit(job *Job, live *topology.Queue, sources topology.Sources, before4 bool) (Admission, error) {
	expires, _ := sources.InForce(topology.KeyExpires).Value.Int()
	admission := Admission{
		quorum:         live.Type == topology.Quorum,
		singleConsumer: live.Arguments[topology.ArgSingleActiveConsumer] == topology.True,
		expires:        time.Duration(expires) * time.Millisecond,
	}
	unsupported := func(why string) (Admission, error) {
		return admission, Fail(v1alpha1.ReasonUnsupportedQueue, "queue %q %s", live.Name, why)
	}
	switch {
	case live.Type != topology.Classic && live.Type != topology.Quorum:
		return unsupported("is of the type " + live.Type + ", from which no message can be taken")
	case live.Exclusive:
		return unsupported("is exclusive to another connection")
	case live.Down:
		return admission, Fail(v1alpha1.ReasonQueueDown, "queue %q is down", live.Name)
	case job.needsNoWalk():
		return admission, nil
	case live.AutoDelete:
		return unsupported("is auto-delete, and would go with all its messages when the job stops consuming")
	case job.Republish && live.Arguments[topology.ArgMaxPriority] != "":
		return unsupported("has priorities, so republished messages would overtake the others: use survivors: HoldInPlace")
	}

	// A parking queue has a limit out of reach for good. Another job's lift may end at any time.
	if own := deliveryLimit(sources, before4); own < 0 || own >= topology.LiftedDeliveryLimit && !hasLiftPolicy(live) {
		return admission, nil
	}
	// The lowest limit wins, so a policy cannot lift either of these.
	sources.Policy = topology.Table{topology.KeyDeliveryLimit: topology.Int(topology.LiftedDeliveryLimit)}
	lifted := sources.InForce(topology.KeyDeliveryLimit)
	limit, _ := lifted.Value.Int()
	admission.NeedsLift = limit == topology.LiftedDeliveryLimit
	if !admission.NeedsLift && !job.Republish {
		return admission, Fail(v1alpha1.ReasonDeliveryLimitFixed,
			"queue %q has a delivery limit of %d by %s, which Warren cannot lift, and a look would drop the messages that have reached it: "+
				"use survivors: Republish", live.Name, limit, lifted.Source)
	}
	return admission, nil
}

func deliveryLimit(sources topology.Sources, before4 bool) int64 {
	limit, isSet := sources.InForce(topology.KeyDeliveryLimit).Value.Int()
	switch {
	case sources.Declaration.Type != topology.Quorum, !isSet && before4:
		return -1
	case !isSet:
		return defaultDeliveryLimit
	default:
		return limit
	}
}

// countFor gives the queue's counts, and an error unless the job can start on it now.
func (q *Queue) countFor(job *Job, admission Admission) (amqp.Queue, error) {
	counted, err := q.count()
	switch ready := int64(counted.Messages); {
	case err != nil:
		return counted, err
	case counted.Consumers > 0 && !job.WhileConsumed:
		return counted, Fail(v1alpha1.ReasonQueueConsumed,
			"queue %q has consumers: stop them, or run a job with whileConsumed: Proceed", q.name)
	case counted.Consumers > 0 && admission.singleConsumer && !job.needsNoWalk():
		return counted, q.takenByConsumer()
	case mayHold(job, ready) > q.capacity(job):
		return counted, Fail(v1alpha1.ReasonQueueTooDeep,
			"queue %q has %d messages, and at most %d can be held at once: use survivors: Republish", q.name, ready, q.capacity(job))
	default:
		return counted, nil
	}
}

func (q *Queue) takenByConsumer() error {
	return Fail(v1alpha1.ReasonQueueConsumed, "queue %q serves a single active consumer, and has one: stop it", q.name)
}

// mayHold is the most messages that a job can come to hold.
func mayHold(job *Job, ready int64) int64 {
	switch {
	case job.Republish, job.Select.All() && !job.Keep && !job.DryRun, job.needsNoWalk():
		return 0
	case job.Select.All() && job.Limit > 0:
		return min(job.Limit, ready)
	default:
		return ready
	}
}

func (q *Queue) channels() int64 { return max(int64(q.intake.Config.ChannelMax)-spareChannels, 1) }

func (q *Queue) capacity(job *Job) int64 {
	return min(cmp.Or(job.MaxHeld, DefaultMaxHeld), q.channels()*maxChunk)
}

// admitRoute checks the destination of a route that has only one.
func (q *Queue) admitRoute(ctx context.Context, job *Job) error {
	to := job.Send.fixed
	if to.Name == "" {
		return nil
	}
	if job.Send.declare && to.Name == q.name {
		return Fail(v1alpha1.ReasonInvalidSpec, "the archive must be another queue than the target")
	}
	_, _, err := q.inspect(ctx, job, to)
	return err
}

// inspect checks that a job may send to a destination. It gives a queue's settings, and whether it must be declared first.
func (q *Queue) inspect(ctx context.Context, job *Job, to topology.Destination) (_ topology.Sources, missing bool, _ error) {
	var none topology.Sources
	if to.IsExchange {
		if err := job.allow(WriteExchange, to.Name); err != nil {
			return none, false, err
		}
		exchange, err := q.vhost.Client.Exchange(ctx, q.vhost.Name, to.Name)
		if err == nil && exchange == nil {
			err = Fail(v1alpha1.ReasonDestinationNotFound, "exchange %q does not exist", to.Name)
		}
		return none, false, err
	}
	if err := job.allow(WriteQueue, to.Name); err != nil {
		return none, false, err
	}
	live, sources, err := q.vhost.Client.Queue(ctx, q.vhost.Name, to.Name)
	ttl, hasTTL := sources.InForce(topology.KeyMessageTTL).Value.Int()
	switch {
	case err != nil:
	case live == nil && !job.Send.declare:
		err = Fail(v1alpha1.ReasonDestinationNotFound, "queue %q does not exist", to.Name)
	case job.Send.declare && hasTTL && ttl < max(job.Send.lifetime.Milliseconds(), 1):
		err = Fail(v1alpha1.ReasonDestinationRefused, "queue %q keeps a message for %s, which is too short for this archive",
			to.Name, v1alpha1.FormatDuration(time.Duration(ttl)*time.Millisecond))
	}
	return sources, live == nil, err
}
