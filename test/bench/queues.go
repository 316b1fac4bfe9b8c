package main

import (
	"context"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

func queuesByArguments(ctx context.Context, b *bench) ([]result, error) {
	return b.queuesBesidePeer(ctx, "with arguments", sampleQueues(b.size(1000), v1alpha1.ApplyAsArguments))
}

func queuesByPolicy(ctx context.Context, b *bench) ([]result, error) {
	return b.queuesBesidePeer(ctx, "by policy, 10 distinct settings", sampleQueues(b.size(1000), v1alpha1.ApplyAsPolicy))
}

func ownSettings(ctx context.Context, b *bench) ([]result, error) {
	queues := sampleQueues(b.size(1000), v1alpha1.ApplyAsPolicy)
	for i := range queues {
		queues[i].maxLength += int64(i)
	}
	row, err := b.queuesToReady(ctx, "by policy, each with its own settings", queues, false)
	return []result{row}, err
}

func crowded(ctx context.Context, b *bench) ([]result, error) {
	row, err := b.queuesToReady(ctx, "by policy in one vhost", sampleQueues(b.size(5000), v1alpha1.ApplyAsPolicy), false)
	return []result{row}, err
}

func streaming(ctx context.Context, b *bench) (rows []result, err error) {
	for _, applyAs := range []v1alpha1.ApplyAs{v1alpha1.ApplyAsArguments, v1alpha1.ApplyAsPolicy} {
		row, err := b.queuesToReady(ctx, "created under a running operator, applyAs "+string(applyAs), sampleQueues(b.size(1000), applyAs), true)
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// queuesToReady times the floor and then the operator on the same queues.
// Unless streamed, the objects are created before both clocks start, and the operator's clock includes the start of its process.
func (b *bench) queuesToReady(ctx context.Context, what string, queues []sampleQueue, streamed bool) (result, error) {
	row := result{work: fmt.Sprintf("%d queues %s", len(queues), what)}
	measure := func(took *time.Duration, s *site, work func(context.Context) error) (err error) {
		if !streamed {
			if err := s.create(ctx, queues); err != nil {
				return err
			}
		}
		*took, err = s.timeToReady(ctx, &v1alpha1.ExpiringQueueList{}, len(queues), work)
		return err
	}
	err := b.onNewSite(ctx, func(s *site) error {
		return measure(&row.floor, s, func(ctx context.Context) error { return s.floor(ctx, queues, streamed) })
	})
	if err != nil {
		return row, fmt.Errorf("the floor: %w", err)
	}

	err = b.onNewSite(ctx, func(s *site) (err error) {
		var operator *stack.Operator
		work := func(ctx context.Context) (err error) {
			operator, err = b.StartOperator(ctx, stack.WatchNamespaces(s.namespace))
			return err
		}
		if streamed {
			err, work = work(ctx), func(ctx context.Context) error { return s.create(ctx, queues) }
		}
		if err == nil {
			err = measure(&row.warren, s, work)
		}
		if operator != nil {
			defer operator.Close()
		}
		if err == nil {
			row.peakMemory, err = operator.PeakMemory()
		}
		if err == nil {
			row.note, err = verify(s.vhost, queues)
		}
		return err
	})
	return row, err
}

func (s *site) create(ctx context.Context, queues []sampleQueue) error {
	return inParallel(queues, func(q sampleQueue) error { return s.k8s.Create(ctx, q.object(s.namespace)) })
}

// floor gives each object its finalizer, one bare declare and a Ready status.
func (s *site) floor(ctx context.Context, queues []sampleQueue, create bool) error {
	return onChannels(s.vhost, queues, func(channel *amqp.Channel, q sampleQueue) error {
		if create {
			if err := s.k8s.Create(ctx, q.object(s.namespace)); err != nil {
				return err
			}
		}
		return s.markReady(ctx, q.object(s.namespace), func() error {
			_, err := channel.QueueDeclare(q.name, true, false, false, false, nil)
			return err
		})
	})
}

// verify fails unless each queue has its settings, since a quick Ready that is not true is worth nothing.
// It returns a note of how many policies that takes.
func verify(vhost *stack.Vhost, queues []sampleQueue) (string, error) {
	live, err := vhost.Queues()
	if err != nil {
		return "", err
	}
	policies, err := vhost.Policies()
	if err != nil {
		return "", err
	}
	definitions := map[string]stack.Table{}
	for _, policy := range policies {
		definitions[policy.Name] = policy.Definition
	}
	byName := map[string]stack.Queue{}
	for _, queue := range live {
		byName[queue.Name] = queue
	}

	for _, want := range queues {
		got := byName[want.name]
		settings, prefix := got.Arguments, "x-"
		if want.applyAs == v1alpha1.ApplyAsPolicy {
			settings, prefix = definitions[got.Policy], ""
		}
		if settings[prefix+"message-ttl"] != int(want.ttl.Milliseconds()) || settings[prefix+"max-length"] != int(want.maxLength) {
			return "", fmt.Errorf("%s is Ready, but on the broker it has %v", want.name, settings)
		}
	}
	return fmt.Sprintf("%d policies", len(policies)), nil
}
