package main

import (
	"context"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

// queuesToReady times the floor and then the operator on the same queues.
// Creating the objects is the user's work, so it comes before both clocks.
// The operator's clock includes the start of its process.
func (b *bench) queuesToReady(ctx context.Context, queues []sampleQueue) (result, error) {
	var row result
	err := b.withQueues(ctx, queues, func(s *site) (err error) {
		row.floor, err = s.timeToReady(ctx, len(queues), func(ctx context.Context) error { return s.floor(ctx, queues) })
		return err
	})
	if err != nil {
		return row, fmt.Errorf("the floor: %w", err)
	}

	err = b.withQueues(ctx, queues, func(s *site) (err error) {
		var operator *stack.Operator
		row.warren, err = s.timeToReady(ctx, len(queues), func(ctx context.Context) (err error) {
			operator, err = b.StartOperator(ctx, stack.WatchNamespaces(s.namespace))
			return err
		})
		if operator != nil {
			defer operator.Close()
		}
		if err != nil {
			return err
		}
		if row.peakMemory, err = operator.PeakMemory(); err != nil {
			return err
		}
		return s.verify(queues)
	})
	return row, err
}

func (b *bench) withQueues(ctx context.Context, queues []sampleQueue, use func(*site) error) error {
	return b.onNewSite(ctx, func(s *site) error {
		err := inParallel(queues, func(q sampleQueue) error { return s.k8s.Create(ctx, q.object(s.namespace)) })
		if err != nil {
			return err
		}
		return use(s)
	})
}

// floor gives each object its finalizer, one bare declare and a Ready status.
func (s *site) floor(ctx context.Context, queues []sampleQueue) error {
	connection, err := s.vhost.Dial()
	if err != nil {
		return err
	}
	defer connection.Close()
	channels := make(chan *amqp.Channel, concurrency)
	for range concurrency {
		channel, err := connection.Channel()
		if err != nil {
			return err
		}
		channels <- channel
	}

	return inParallel(queues, func(q sampleQueue) error {
		channel := <-channels
		defer func() { channels <- channel }()

		object := q.object(s.namespace)
		before := object.DeepCopy()
		object.Finalizers = []string{v1alpha1.Finalizer}
		if err := s.k8s.Patch(ctx, object, client.MergeFrom(before)); err != nil {
			return err
		}
		if _, err := channel.QueueDeclare(q.name, true, false, false, false, nil); err != nil {
			return err
		}
		object.Status.ObservedGeneration = object.Generation
		meta.SetStatusCondition(&object.Status.Conditions, metav1.Condition{
			Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonInSync,
		})
		return s.k8s.Status().Update(ctx, object)
	})
}

// verify fails unless each queue has its settings, since a quick Ready that is not true is worth nothing.
func (s *site) verify(queues []sampleQueue) error {
	live, err := s.vhost.Queues()
	if err != nil {
		return err
	}
	policies, err := s.vhost.Policies()
	if err != nil {
		return err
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
			return fmt.Errorf("%s is Ready, but on the broker it has %v", want.name, settings)
		}
	}
	return nil
}
