package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

func midSizeMessages(ctx context.Context, b *bench) ([]result, error) {
	return b.timeJobs(ctx, jobWork{backlog: backlog{b.size(10_000), 64 << 10, 100}})
}

// migrate times a replay and each pass of a migration beside one bare pass of republishing with confirms.
func migrate(ctx context.Context, b *bench) (rows []result, err error) {
	work := backlog{b.size(100_000), 1 << 10, 1}
	for _, queueType := range []string{"classic", "quorum"} {
		what := fmt.Sprintf("%d x 1 KiB, %s (floor: one pass of republishing)", work.count, queueType)
		replayed, migrated := result{work: "Replay " + what}, result{work: "Migrate, the slower pass, " + what}
		err := errors.Join(
			b.onNewSite(ctx, func(s *site) error {
				return b.timeJob(ctx, s, jobWork{backlog: work, replay: true}, queueType, &replayed)
			}),
			b.onNewSite(ctx, func(s *site) (err error) { migrated.floor, err = republish(s.vhost, work, queueType); return err }),
			b.onNewSite(ctx, func(s *site) (err error) {
				migrated.peakMemory, err = b.withOperator(ctx, s, func(*stack.Operator) error { return s.timeMigration(ctx, work, queueType, &migrated) })
				return err
			}))
		if err != nil {
			return nil, err
		}
		replayed.floor = migrated.floor
		rows = append(rows, replayed, migrated)
	}
	return rows, nil
}

// republish moves a backlog to another queue, and acknowledges each batch once its copies are confirmed.
func republish(vhost *stack.Vhost, work backlog, queueType string) (took time.Duration, err error) {
	arguments := stack.Table{"x-queue-type": queueType}
	if err := errors.Join(vhost.DeclareQueue(source, arguments), vhost.DeclareQueue(destination, arguments), work.fill(vhost)); err != nil {
		return 0, err
	}
	began := time.Now()
	consumer, err := vhost.Consume(source, work.window())
	if err != nil {
		return 0, err
	}
	defer consumer.Close()
	err = vhost.WithChannel(func(channel *amqp.Channel) error {
		err := channel.Confirm(false)
		var confirms []*amqp.DeferredConfirmation
		for moved := 1; moved <= work.count && err == nil; moved++ {
			message := <-consumer.Deliveries
			var confirm *amqp.DeferredConfirmation
			confirm, err = channel.PublishWithDeferredConfirm("", destination, true, false,
				amqp.Publishing{MessageId: message.MessageId, DeliveryMode: message.DeliveryMode, Headers: message.Headers, Body: message.Body})
			if confirms = append(confirms, confirm); err == nil && (len(confirms) == work.window()/2 || moved == work.count) {
				for _, confirm := range confirms {
					if !confirm.Wait() {
						return stack.ErrNacked
					}
				}
				confirms, err = nil, message.Ack(true)
			}
		}
		return err
	})
	return time.Since(began), err
}

func (s *site) timeMigration(ctx context.Context, work backlog, queueType string, row *result) error {
	queue := sampleQueue{objectName: source, ttl: time.Hour, maxLength: int64(2 * work.count)}.object(s.namespace)
	queue.Spec.Type, queue.Spec.UpdateStrategy = v1alpha1.QueueType(queueType), v1alpha1.UpdateMigrate
	if err := errors.Join(s.k8s.Create(ctx, queue), s.awaitReady(ctx, &v1alpha1.ExpiringQueueList{}, source), work.fill(s.vhost)); err != nil {
		return err
	}
	before := queue.DeepCopy()
	queue.Spec.MessageTTL = "2h"
	began := time.Now()
	if err := s.k8s.Patch(ctx, queue, client.MergeFrom(before)); err != nil {
		return err
	}
	for _, filling := range []string{source + ".migrate.backlog", source} {
		took, err := s.timeFilling(ctx, filling, work.count)
		if err != nil {
			return err
		}
		row.warren = max(row.warren, took)
	}
	err := s.awaitReady(ctx, &v1alpha1.ExpiringQueueList{}, source)
	row.note = fmt.Sprintf("%.0f s from the edit to Ready", time.Since(began).Seconds())
	return errors.Join(err, work.drain(s.vhost, source, func(int) bool { return true }))
}

// timeFilling is the time from when a queue was last seen empty or missing until it holds count messages.
func (s *site) timeFilling(ctx context.Context, queue string, count int) (time.Duration, error) {
	var lastEmpty time.Time
	err := wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(context.Context) (bool, error) {
		depth, err := s.vhost.Depth(queue)
		if err != nil || depth == 0 {
			lastEmpty = time.Now()
		}
		return !lastEmpty.IsZero() && depth >= count, nil
	})
	return time.Since(lastEmpty), err
}
