package main

import "github.com/warren-operator/warren/api/v1alpha1"

func connect(s *stage) error {
	if err := s.apply("broker.yaml"); err != nil {
		return err
	}
	var broker v1alpha1.Broker
	err := s.untilCondition(v1alpha1.DefaultBrokerName, &broker, &broker.Status.CommonStatus, v1alpha1.ConditionReady)
	if err != nil {
		return err
	}
	s.say("Ready. Warren is connected to RabbitMQ %s as a policymaker.", broker.Status.Version)
	return nil
}
