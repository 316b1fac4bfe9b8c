package main

import (
	"fmt"
	"slices"
	"strconv"

	amqp "github.com/rabbitmq/amqp091-go"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// replay goes on from the retry scene, which has parked an order.
func replay(s *stage) error {
	var job v1alpha1.MessageReplayJob
	if err := s.runJob("jobs/replay_orders.yaml", "retry-parked-orders", &job, &job.Status.CommonStatus); err != nil {
		return err
	}
	back, err := s.vhost.Drain("orders")
	if err != nil {
		return err
	}
	if len(back) != 1 || back[0].Headers["x-death"] != nil {
		return fmt.Errorf("orders should hold one message without a history, and holds %d", len(back))
	}
	s.say("orders has %q again, with its routing key %s and no attempt spent.", back[0].Body, back[0].RoutingKey)
	return s.untilDepth("orders.parked", 0)
}

func purge(s *stage) error {
	var orders []amqp.Publishing
	var want, left []string
	for number := range 1000 {
		id, customer := strconv.Itoa(number), "acme"
		if number%400 == 123 {
			customer = "test"
		} else {
			want = append(want, id)
		}
		orders = append(orders, amqp.Publishing{MessageId: id, Body: fmt.Appendf(nil, `{"customer": %q}`, customer)})
	}
	if err := s.vhost.Publish("", "orders", orders...); err != nil {
		return err
	}
	s.say("orders holds %d messages, of which %d came from a test.", len(orders), len(orders)-len(want))

	var job v1alpha1.MessagePurgeJob
	if err := s.runJob("jobs/purge_orders.yaml", "drop-test-orders", &job, &job.Status.CommonStatus); err != nil {
		return err
	}
	survivors, err := s.vhost.Drain("orders")
	if err != nil {
		return err
	}
	for _, survivor := range survivors {
		left = append(left, survivor.MessageId)
	}
	if !slices.Equal(left, want) {
		return fmt.Errorf("orders should hold the other %d in their order, and holds %v", len(want), left)
	}
	s.say("The IDs %v are in orders.removed. The other %d are in orders, in their order.", job.Status.SampleIDs, len(left))
	return s.untilDepth("orders.removed", len(orders)-len(want))
}

// runJob applies a sample, and tells how its job ended. status points into job.
func (s *stage) runJob(sample, name string, job client.Object, status *v1alpha1.CommonStatus) error {
	if err := s.apply(sample); err != nil {
		return err
	}
	if err := s.untilCondition(name, job, status, v1alpha1.ConditionComplete); err != nil {
		return err
	}
	s.say("Complete: %s.", meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionComplete).Message)
	return nil
}
