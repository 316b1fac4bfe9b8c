package controllers

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/topology"
	"github.com/warren-operator/warren/internal/vhost"
)

// Desired implements vhost.Cluster.
func (c *core) Desired(ctx context.Context, key vhost.Key) (*topology.Desired, error) {
	desired := &topology.Desired{}
	at, missing, err := c.locate(ctx, address(key))
	if err != nil || missing != nil {
		return desired, err
	}
	for _, contribute := range c.contributors {
		if err := contribute(ctx, at, desired); err != nil {
			return nil, err
		}
	}
	return desired, nil
}

// listAt lists the objects that have joined the wanted state at some addresses. They belong to the cache and must not be changed.
func listAt[T client.Object](ctx context.Context, c *core, newList func() client.ObjectList, addresses []address) ([]T, error) {
	var found []T
	// An object that moves between two entries of the index while they are read is listed twice.
	seen := map[types.UID]bool{}
	for _, address := range addresses {
		list := newList()
		if err := c.List(ctx, list, client.MatchingFields{byAddress: address.String()}, client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
		err := meta.EachListItem(list, func(item runtime.Object) error {
			if obj := item.(T); hasJoined(obj) && !seen[obj.GetUID()] {
				seen[obj.GetUID()] = true
				found = append(found, obj)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// hasJoined reports whether an object counts in the wanted state. It does once
// it has the finalizer, so that nothing is made for an object that could go unnoticed.
func hasJoined(obj client.Object) bool {
	return controllerutil.ContainsFinalizer(obj, v1alpha1.Finalizer)
}

// Unchanged implements vhost.Cluster. The start of a deletion counts as a change, since it raises the generation.
func (c *core) Unchanged(ctx context.Context, ref topology.Ref) (bool, error) {
	current := metadataOf(ref)
	if err := c.uncached.Get(ctx, nameOf(ref), current); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	return refOf(ref.Kind, current) == ref, nil
}

// claimOf gives the part of a claim that all kinds share. invalid is why the spec cannot work, if it cannot.
func claimOf(kind string, obj client.Object, suspend bool, denied, invalid error) topology.Claim {
	claim := topology.Claim{Ref: refOf(kind, obj), CreatedAt: obj.GetCreationTimestamp().Time, Deleting: obj.GetDeletionTimestamp() != nil}
	switch {
	case denied != nil:
		claim.Frozen = new(topology.Stall(v1alpha1.ReasonAccessDenied, "%v", denied))
	case suspend:
		claim.Frozen = new(suspended)
	case invalid != nil && !claim.Deleting:
		claim.Frozen = new(topology.Stall(v1alpha1.ReasonInvalidSpec, "%v", invalid))
	}
	return claim
}

var suspended = topology.Verdict{
	State: topology.Suspended, Reason: v1alpha1.ReasonSuspended,
	Message: "spec.suspend is set: Warren neither checks nor changes this on the broker",
}
