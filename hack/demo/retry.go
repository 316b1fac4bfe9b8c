package main

import (
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/api/v1alpha1"
)

func retry(s *stage) error {
	if err := s.apply("orders_retry.yaml"); err != nil {
		return err
	}
	var policy v1alpha1.RetryPolicy
	if err := s.untilCondition("orders", &policy, &policy.Status.CommonStatus, v1alpha1.ConditionReady); err != nil {
		return err
	}
	s.say("Ready, with the schedule %v. A consumer rejects an order each time that it comes.", policy.Status.Schedule)

	consumer, err := s.vhost.Consume("orders", 1)
	if err != nil {
		return err
	}
	defer consumer.Close()
	if err := s.vhost.Publish("", "orders", amqp.Publishing{Body: []byte("order 123")}); err != nil {
		return err
	}
	rejected := time.Now()
	for attempt := 1; attempt <= len(policy.Status.Schedule)+1; attempt++ {
		delivery, err := consumer.Next()
		if err != nil {
			return err
		}
		s.say("Attempt %d at %q, after a wait of %.1fs.", attempt, delivery.Body, time.Since(rejected).Seconds())
		rejected = time.Now()
		if err := delivery.Reject(false); err != nil {
			return err
		}
	}
	if err := s.untilDepth(policy.Status.ParkingQueue, 1); err != nil {
		return err
	}
	s.say("The order is parked in %s.", policy.Status.ParkingQueue)
	return nil
}
