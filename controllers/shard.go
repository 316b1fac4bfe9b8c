package controllers

import (
	"context"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// inOtherShard reports whether the object's Broker is left to another operator by the Broker selector.
// The cache holds every Broker all the same, or such a Broker would look like a missing one.
func (c *core) inOtherShard(ctx context.Context, obj client.Object) bool {
	if c.BrokerSelector == nil || c.BrokerSelector.Empty() {
		return false
	}
	broker := &v1alpha1.Broker{}
	return c.Get(ctx, c.brokerOf(ctx, obj), broker, client.UnsafeDisableDeepCopy) == nil && !c.BrokerSelector.Matches(labels.Set(broker.Labels))
}

// brokerOf names an object's Broker. The name is empty while the object that should tell it is missing.
func (c *core) brokerOf(ctx context.Context, obj client.Object) types.NamespacedName {
	switch obj := obj.(type) {
	case *v1alpha1.ExpiringQueue:
		return queueAddress(obj).Broker
	case *v1alpha1.RetryPolicy:
		target, _, _ := retryPolicies{c}.target(ctx, obj)
		return target.address.Broker
	case jobObject:
		if place := pinnedPlace(obj); place.queue != "" {
			return place.address.Broker
		}
		place, _ := c.namedPlace(ctx, obj)
		return place.address.Broker
	default:
		return client.ObjectKeyFromObject(obj)
	}
}

// sharded keeps a reconciler away from the objects of other operators.
func sharded[T client.Object](c *core, newObject func() T, reconciler reconcile.Reconciler) reconcile.Reconciler {
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		if obj := newObject(); c.BrokerSelector != nil && c.Get(ctx, request.NamespacedName, obj) == nil && c.inOtherShard(ctx, obj) {
			return reconcile.Result{}, nil
		}
		return reconciler.Reconcile(ctx, request)
	})
}
