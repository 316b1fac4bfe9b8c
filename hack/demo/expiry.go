package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

const tempQueue, tempObject = "temp_queue", "temp-queue"

func expiry(s *stage) error {
	applied := time.Now()
	if err := s.apply("temp_queue.yaml"); err != nil {
		return err
	}
	if err := s.untilQueueIs(v1alpha1.ConditionReady, tempObject); err != nil {
		return err
	}
	ready := time.Now()
	if err := s.showArguments(tempQueue, stack.Table{"x-message-ttl": 10_000, "x-expires": 30_000}); err != nil {
		return err
	}
	if err := expireMessage(s); err != nil {
		return err
	}

	err := s.until("the queue is gone", func() (bool, error) {
		exists, err := s.vhost.HasQueue(tempQueue)
		return !exists, err
	})
	if err != nil {
		return err
	}
	if time.Since(applied) < 30*time.Second || time.Since(ready) > 35*time.Second {
		return fmt.Errorf("the queue went after %s, not after 30 to 35 seconds", time.Since(ready))
	}
	s.say("The queue is gone, although Warren was watching it all along.")

	if err := s.untilQueueIs(v1alpha1.ConditionExpired, tempObject); err != nil {
		return err
	}
	s.say("The ExpiringQueue reads Expired.")
	return stayAway(s)
}

func expireMessage(s *stage) error {
	published := time.Now()
	if err := s.vhost.Fill(tempQueue, 1); err != nil {
		return err
	}
	s.say("One message is in the queue, and nobody consumes it.")
	if err := s.untilDepth(tempQueue, 0); err != nil {
		return err
	}
	if lived := time.Since(published); lived < 10*time.Second || lived > 15*time.Second {
		return fmt.Errorf("the message went after %s, not after 10 seconds", lived)
	}
	s.say("The message is gone.")
	return nil
}

// stayAway uses a repair as the sign that the new operator has looked at the vhost.
func stayAway(s *stage) error {
	if err := s.operator.Stop(); err != nil {
		return err
	}
	if err := s.vhost.DeleteQueue("tasks"); err != nil {
		return err
	}
	s.say("The operator stops, someone deletes tasks, and the operator starts again.")
	if err := s.operator.Start(s.ctx); err != nil {
		return err
	}
	if err := s.until("tasks is back", func() (bool, error) { return s.vhost.HasQueue("tasks") }); err != nil {
		return err
	}
	time.Sleep(time.Second) // Let it finish that pass.

	exists, err := s.vhost.HasQueue(tempQueue)
	if err != nil {
		return err
	}
	if exists {
		return errors.New("the expired queue came back")
	}
	s.say("Warren has restored tasks. temp_queue expired as asked, so it stays away.")
	return nil
}
