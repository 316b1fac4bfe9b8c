package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/warren-operator/warren/internal/broker"
	"github.com/warren-operator/warren/internal/jsonl"
	"github.com/warren-operator/warren/internal/sweep"
	"github.com/warren-operator/warren/internal/topology"
)

// copyPatience is how long to wait for a copy that the broker has confirmed to the job.
const copyPatience = 30 * time.Second

// copyQueue is the temporary queue of an export. Copies are taken as they come and never acknowledged: so no
// policy's TTL or length limit gets at them, and they stay on the broker until the queue is deleted.
type copyQueue struct {
	name       string
	intake     *broker.Intake
	channel    *amqp.Channel
	deliveries <-chan amqp.Delivery
}

func openCopyQueue(ctx context.Context, vhost sweep.Vhost, source string) (*copyQueue, error) {
	intake, err := vhost.Client.DialIntake(ctx, vhost.Name, "kubectl warren export")
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, intake.Cut)()
	// It starts with the source's name, so that a limit to name prefixes allows it.
	q := &copyQueue{name: topology.Derive(source, ".export-"+rand.String(8)), intake: intake}
	if q.channel, err = intake.Channel(); err == nil {
		// Auto-delete and the expiry remove the queue even if this process is killed.
		_, err = q.channel.QueueDeclare(q.name, true, true, false, false, amqp.Table{
			topology.ArgQueueType:                  topology.Classic,
			topology.Argument(topology.KeyExpires): time.Minute.Milliseconds(),
			// No such exchange exists. A policy's would pass copies on as if they were real dead letters.
			topology.Argument(topology.KeyDeadLetterExchange): q.name,
			"x-warren-export-of":                              source,
		})
	}
	if err == nil {
		q.deliveries, err = q.channel.Consume(q.name, "", false, true, false, false, nil)
	}
	if err != nil {
		intake.Close()
		return nil, fmt.Errorf("declaring the temporary queue %q: %w", q.name, broker.Explain(err))
	}
	return q, nil
}

// writeTo writes copies until it has as many as total tells, which comes when the job has ended.
func (q *copyQueue) writeTo(ctx context.Context, out io.Writer, total <-chan int64) error {
	defer q.intake.Hungry()
	var overdue <-chan time.Time
	for written, wanted := int64(0), int64(-1); wanted < 0 || written < wanted; {
		if q.intake.Hungry(); wanted >= 0 {
			overdue = time.After(copyPatience)
		}
		select {
		case wanted = <-total:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-overdue:
			return fmt.Errorf("the job made %d copies and only %d came: the others expired or were dropped on the way", wanted, written)
		case message, open := <-q.deliveries:
			if !open {
				return errors.New("the AMQP connection was lost, or the temporary queue was deleted")
			}
			q.intake.Busy(len(message.Body))
			written++
			line, err := jsonl.Line(&message)
			if err != nil {
				return fmt.Errorf("match number %d: %w", written, err)
			}
			if _, err := out.Write(line); err != nil {
				return err
			}
		}
	}
	return nil
}

func (q *copyQueue) close() {
	defer time.AfterFunc(cleanUpTimeout, q.intake.Cut).Stop()
	// The reply comes behind the copies that are on their way, which must not pile up in memory.
	go func() {
		for range q.deliveries {
		}
	}()
	_, _ = q.channel.QueueDelete(q.name, false, false, false) // Else the end of the connection deletes it.
	q.intake.Close()
}
