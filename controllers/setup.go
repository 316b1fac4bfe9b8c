// Package controllers holds one reconciler for each kind. A reconciler owns
// its objects' finalizer and status, and leaves the broker to the vhost workers.
package controllers

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/labels"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/internal/topology"
	"github.com/warren-operator/warren/internal/vhost"
)

// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// reconcilesAtOnce hides the latency of the API server, which is all that a reconcile waits for.
const reconcilesAtOnce = 8

// Options is what the reconcilers take from the command line.
type Options struct {
	// Installation tells this installation's policies from those of others on the same RabbitMQ.
	Installation string
	// DeletionTimeout is how long a finalizer may hold a deleted object.
	DeletionTimeout time.Duration
	// BrokerSelector picks the Brokers whose objects this operator serves. Nil picks all.
	BrokerSelector labels.Selector
	// ServesMetrics is false when nobody can ask for them, so that no messages need be counted.
	ServesMetrics bool
	vhost.Leadership
}

// core is what the reconcilers share. It is also the workers' view of Kubernetes.
type core struct {
	Options
	client.Client
	// uncached reads from the API server itself.
	uncached     client.Reader
	pool         *vhost.Pool
	events       eventRecorder
	labels       labelCache
	driftRepairs *prometheus.CounterVec
	// wakers has an entry for each kind. It does not change after Setup.
	wakers map[string]*waker
	// contributors each add the objects of one kind to a vhost's wanted state.
	contributors []func(context.Context, location, *topology.Desired) error
}

// Setup adds the reconcilers and the vhost workers to a manager.
func Setup(ctx context.Context, manager ctrl.Manager, options Options) error {
	c := &core{
		Options: options, Client: manager.GetClient(), uncached: manager.GetAPIReader(),
		events: eventRecorder{manager.GetEventRecorder("warren"), manager.GetLogger().WithName("events")},
		wakers: map[string]*waker{}, driftRepairs: newDriftCounter(),
	}
	c.pool = vhost.NewPool(c, manager.GetLogger().WithName("vhost"))
	return errors.Join(
		manager.Add(c.pool),
		setupBrokers(manager, c),
		setupExpiringQueues(ctx, manager, c),
		setupRetryPolicies(ctx, manager, c),
		setupJobs(ctx, manager, c),
		setupMetrics(manager, c),
	)
}
