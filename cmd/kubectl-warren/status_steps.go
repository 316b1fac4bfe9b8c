package main

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// In a step, {object} and {broker} stand for kubectl's arguments for the object and its Broker.

// The steps for reasons that have none of their own.
const (
	stepPending = "if this lasts, check that the operator runs and watches this namespace"
	stepWaiting = "Warren tries again by itself; if this lasts, see the Events: kubectl describe {object}"
	stepStalled = "do what the message says; the spec and the Events are in: kubectl describe {object}"
)

var nextSteps = map[string]string{
	v1alpha1.ReasonExpired:              "to bring it back: kubectl annotate --overwrite {object} " + v1alpha1.ReconcileAtAnnotation + `="$(date +%s)"`,
	v1alpha1.ReasonSuspended:            `to resume: kubectl patch {object} --type merge -p '{"spec":{"suspend":false}}'`,
	v1alpha1.ReasonBrokerNotFound:       "create the Broker, or look for its real name: kubectl get brokers.warren.dev -A",
	v1alpha1.ReasonSecretNotFound:       "create the Secret that the Broker names: kubectl describe {broker}",
	v1alpha1.ReasonInvalidSecret:        "correct the Secret that the Broker names: kubectl describe {broker}",
	v1alpha1.ReasonAuthenticationFailed: "correct the user or password in the Broker's Secret: kubectl describe {broker}",
	v1alpha1.ReasonBrokerUnreachable:    "check RabbitMQ and the address in the Broker's Secret: kubectl describe {broker}",
	v1alpha1.ReasonVhostNotFound:        "create the vhost on RabbitMQ, and give the Broker's user rights on it",
	v1alpha1.ReasonExchangeNotFound:     "declare the exchange, or give the binding an exchangeType: kubectl edit {object}",
	v1alpha1.ReasonQueueDown:            "bring back the RabbitMQ nodes that hold the queue",
	v1alpha1.ReasonMigrating:            "wait, and delete no buffer queue: it may hold the messages",
	v1alpha1.ReasonQueueInUse:           "pause the publisher or consumer that the message speaks of, and the migration goes on",
	v1alpha1.ReasonAccessDenied:         "ask the Broker's owner to allow this in its spec.access: kubectl describe {broker}",
	v1alpha1.ReasonConflict:             "find the other object, and delete one of the two: kubectl get expiringqueues,retrypolicies -A",
	v1alpha1.ReasonOverridden:           "ask RabbitMQ's administrator to change the operator policy, or give way: kubectl edit {object}",
	v1alpha1.ReasonInvalidSpec:          "correct the spec: kubectl edit {object}",
	v1alpha1.ReasonReplacementRequired:  "revert the edit, or set updateStrategy: Migrate on the ExpiringQueue to replace the queue and keep its messages",
}

// shellWord quotes a name for a command that the user may paste. A brokerRef can hold any text.
func shellWord(name string) string {
	if len(validation.IsDNS1123Subdomain(name)) == 0 {
		return name
	}
	return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}
