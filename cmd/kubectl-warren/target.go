package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// place is a vhost, and perhaps a queue in it. An empty vhost is the Broker's default.
type place struct {
	broker       client.ObjectKey
	vhost, queue string
}

func brokerKey(namespace string, ref v1alpha1.BrokerReference) client.ObjectKey {
	return client.ObjectKey{Namespace: cmp.Or(ref.Namespace, namespace), Name: cmp.Or(ref.Name, v1alpha1.DefaultBrokerName)}
}

func placeOfQueue(queue *v1alpha1.ExpiringQueue) place {
	return place{brokerKey(queue.Namespace, queue.Spec.BrokerRef), cmp.Or(queue.Status.Vhost, string(queue.Spec.Vhost)), queue.QueueName()}
}

// vhostFlags name a vhost.
type vhostFlags struct{ broker, vhost string }

func (f *vhostFlags) register(p *plugin, command *cobra.Command) {
	command.Flags().StringVar(&f.broker, "broker", "", `The Broker, as NAME or NAMESPACE/NAME (default "default")`)
	command.Flags().StringVar(&f.vhost, "vhost", "", "The vhost (default: the Broker's)")
	_ = command.RegisterFlagCompletionFunc("broker", p.completeBrokers)
}

func (f *vhostFlags) brokerRef() v1alpha1.BrokerReference {
	if namespace, name, both := strings.Cut(f.broker, "/"); both {
		return v1alpha1.BrokerReference{Namespace: namespace, Name: name}
	}
	return v1alpha1.BrokerReference{Name: f.broker}
}

// targetFlags name a queue, together with a command's argument.
type targetFlags struct {
	vhostFlags
	parked    bool
	queueName string
}

func (f *targetFlags) register(p *plugin, command *cobra.Command) {
	command.Flags().BoolVar(&f.parked, "parked", false, "QUEUE names a RetryPolicy, and its parking queue is meant")
	command.Flags().StringVar(&f.queueName, "queue-name", "", "In place of QUEUE: any queue, by its name on the broker")
	f.vhostFlags.register(p, command)
	command.Args, command.ValidArgsFunction = cobra.MaximumNArgs(1), p.completeQueues
}

func (f *targetFlags) target(args []string) (v1alpha1.JobTarget, error) {
	switch named := len(args) == 1 && args[0] != ""; {
	case named == (f.queueName != ""), f.parked && !named:
		return v1alpha1.JobTarget{}, errors.New("name one queue: an ExpiringQueue, a RetryPolicy with --parked, or any queue with --queue-name")
	case !named:
		return v1alpha1.JobTarget{QueueName: v1alpha1.QueueName(f.queueName), Vhost: v1alpha1.Name(f.vhost), BrokerRef: f.brokerRef()}, nil
	case f.vhostFlags != vhostFlags{}:
		return v1alpha1.JobTarget{}, errors.New("--vhost and --broker go with --queue-name: an ExpiringQueue or RetryPolicy brings its own")
	case f.parked:
		return v1alpha1.JobTarget{ParkingQueueOf: args[0]}, nil
	default:
		return v1alpha1.JobTarget{ExpiringQueue: args[0]}, nil
	}
}

// locate finds the queue of a target. A job would wait for a mistyped name, where a person wants an error.
func (p *plugin) locate(ctx context.Context, target v1alpha1.JobTarget) (place, error) {
	if err := p.connect(); err != nil {
		return place{}, err
	}
	switch {
	case target.ExpiringQueue != "":
		var queue v1alpha1.ExpiringQueue
		if err := p.k8s.Get(ctx, p.key(target.ExpiringQueue), &queue); err != nil {
			return place{}, fmt.Errorf("in namespace %s: %w\nFor a queue that has no ExpiringQueue, use --queue-name", p.namespace, err)
		}
		return placeOfQueue(&queue), nil
	case target.ParkingQueueOf != "":
		var policy v1alpha1.RetryPolicy
		if err := p.k8s.Get(ctx, p.key(target.ParkingQueueOf), &policy); err != nil {
			return place{}, fmt.Errorf("in namespace %s: %w\nWith --parked, give the name of the RetryPolicy", p.namespace, err)
		}
		status := policy.Status
		if status.ParkingQueue == "" || status.BrokerRef == nil {
			return place{}, fmt.Errorf("RetryPolicy %s has no parking queue yet: see kubectl warren status", policy.Name)
		}
		return place{brokerKey(p.namespace, *status.BrokerRef), status.Vhost, status.ParkingQueue}, nil
	default:
		return place{brokerKey(p.namespace, target.BrokerRef), string(target.Vhost), string(target.QueueName)}, nil
	}
}
