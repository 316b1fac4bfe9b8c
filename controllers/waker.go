package controllers

import (
	"context"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/warren-operator/warren/internal/topology"
)

type requestQueue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// waker is a controller's source for requests from other goroutines. Unlike a channel, it never blocks them.
type waker struct {
	queue atomic.Pointer[priorityqueue.PriorityQueue[reconcile.Request]]
}

// newWaker returns the source through which Wake reaches the controller of a kind.
func (c *core) newWaker(kind string) *waker {
	c.wakers[kind] = &waker{}
	return c.wakers[kind]
}

// Start implements source.Source.
func (w *waker) Start(_ context.Context, queue requestQueue) error {
	w.queue.Store(new(queue.(priorityqueue.PriorityQueue[reconcile.Request]))) // It is controller-runtime's default.
	return nil
}

// wake does nothing before the controller has started, which then reconciles every object anyway.
func (w *waker) wake(name types.NamespacedName, priority int) {
	if queue := w.queue.Load(); queue != nil {
		(*queue).AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, reconcile.Request{NamespacedName: name})
	}
}

// Wake implements vhost.Cluster.
func (c *core) Wake(ref topology.Ref) { c.wakers[ref.Kind].wake(nameOf(ref), 0) }

// WakeLater implements vhost.Cluster.
func (c *core) WakeLater(ref topology.Ref) { c.wakers[ref.Kind].wake(nameOf(ref), handler.LowPriority) }

// WakeBroker implements vhost.Cluster.
func (c *core) WakeBroker(name types.NamespacedName) { c.wakers[kindBroker].wake(name, 0) }
