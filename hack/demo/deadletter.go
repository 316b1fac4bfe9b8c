package main

import (
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

func deadLetter(s *stage) error {
	if err := s.apply("tasks.yaml"); err != nil {
		return err
	}
	if err := s.untilQueueIs(v1alpha1.ConditionReady, "tasks"); err != nil {
		return err
	}
	err := s.showArguments("tasks", stack.Table{
		"x-message-ttl": 86_400_000, "x-dead-letter-exchange": "dlx", "x-dead-letter-routing-key": "failed",
	})
	if err != nil {
		return err
	}

	s.say("A consumer rejects one task. Another, sent with an expiration of its own, waits too long.")
	if err := rejectOne(s.vhost, "tasks", amqp.Publishing{Body: []byte("resize image")}); err != nil {
		return err
	}
	if err := s.vhost.Publish("", "tasks", amqp.Publishing{Body: []byte("send reminder"), Expiration: "1000"}); err != nil {
		return err
	}
	if err := s.untilDepth("failed_tasks", 2); err != nil {
		return err
	}

	failed, err := s.vhost.Drain("failed_tasks")
	for _, message := range failed {
		s.say("failed_tasks got %q: %s, through %s with key %s.",
			message.Body, message.Headers["x-first-death-reason"], message.Exchange, message.RoutingKey)
	}
	return err
}

// rejectOne publishes a message to an empty queue, consumes it and rejects it for good.
func rejectOne(vhost *stack.Vhost, queue string, message amqp.Publishing) error {
	if err := vhost.Publish("", queue, message); err != nil {
		return err
	}
	consumer, err := vhost.Consume(queue, 1)
	if err != nil {
		return err
	}
	defer consumer.Close()
	delivery, err := consumer.Next()
	if err != nil {
		return err
	}
	return delivery.Reject(false)
}
