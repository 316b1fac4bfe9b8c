package controllers

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/topology"
)

// claimKind is what is particular to a kind whose objects a vhost worker keeps in force.
type claimKind[T object] interface {
	name() string
	newObject() T
	newList() client.ObjectList
	// address says where the object's queue is. The verdict is set while that is unknown.
	address(ctx context.Context, obj T) (address, *topology.Verdict, error)
	// frozen gives the verdict of an object that may change nothing, or nil.
	frozen(ctx context.Context, obj T, at location) (*topology.Verdict, error)
	// cleanUp says what the object's deletion has to do on the broker. It is empty if nothing.
	cleanUp(obj T) string
	// record copies the facts of an outcome into the status.
	record(ctx context.Context, obj T, at location, outcome topology.Outcome) error
}

// claimReconciler keeps the finalizer and the status of one claimKind.
type claimReconciler[T object] struct {
	*core
	kind claimKind[T]
}

func (r claimReconciler[T]) builder(manager ctrl.Manager) *builder.Builder {
	poke := func(ctx context.Context, obj client.Object) {
		if at, problem, err := r.locateObject(ctx, obj.(T)); problem == nil && err == nil && !r.inOtherShard(ctx, at.broker) {
			r.pool.Poke(at.Key)
		}
	}
	return ctrl.NewControllerManagedBy(manager).
		For(r.kind.newObject()).
		// Two changes matter to the worker and leave no new generation to reconcile.
		Watches(r.kind.newObject(), handler.Funcs{
			DeleteFunc: func(ctx context.Context, e event.DeleteEvent, _ requestQueue) {
				r.driftRepairs.DeleteLabelValues(r.kind.name(), e.Object.GetNamespace(), e.Object.GetName())
				poke(ctx, e.Object)
			},
			UpdateFunc: func(ctx context.Context, e event.UpdateEvent, _ requestQueue) {
				if triggerOf(e.ObjectOld) != triggerOf(e.ObjectNew) {
					poke(ctx, e.ObjectNew)
				}
			},
		}).
		Watches(&v1alpha1.Broker{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, broker client.Object) []reconcile.Request {
			return r.requestsFor(ctx, r.kind.newList(), client.MatchingFields{byBroker: client.ObjectKeyFromObject(broker).String()})
		})).
		WatchesRawSource(r.newWaker(r.kind.name())).
		WithOptions(controller.Options{MaxConcurrentReconciles: reconcilesAtOnce})
}

func triggerOf(obj client.Object) string { return obj.GetAnnotations()[v1alpha1.ReconcileAtAnnotation] }

// requestsFor gives a request for each cached object that the options select.
func (c *core) requestsFor(ctx context.Context, list client.ObjectList, options ...client.ListOption) []reconcile.Request {
	var requests []reconcile.Request
	err := c.List(ctx, list, append(options, client.UnsafeDisableDeepCopy)...)
	if err == nil {
		err = meta.EachListItem(list, func(item runtime.Object) error {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(item.(client.Object))})
			return nil
		})
	}
	if err != nil && ctx.Err() == nil {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot list the objects that a change concerns")
	}
	return requests
}

func (r claimReconciler[T]) locateObject(ctx context.Context, obj T) (location, *topology.Verdict, error) {
	address, problem, err := r.kind.address(ctx, obj)
	if problem != nil || err != nil {
		return location{}, problem, err
	}
	return r.locate(ctx, address)
}

func (r claimReconciler[T]) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	obj := r.kind.newObject()
	if err := r.Get(ctx, request.NamespacedName, obj); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	deleting := obj.GetDeletionTimestamp() != nil
	if !hasJoined(obj) {
		return ctrl.Result{}, r.setFinalizer(ctx, obj, !deleting)
	}
	if deleting && r.kind.cleanUp(obj) == "" {
		return ctrl.Result{}, r.setFinalizer(ctx, obj, false)
	}

	at, outcome, err := r.outcome(ctx, obj)
	if err != nil {
		return ctrl.Result{}, err
	}
	var result ctrl.Result
	if deleting {
		result.RequeueAfter = time.Until(obj.GetDeletionTimestamp().Add(r.DeletionTimeout))
		if r.mayGo(obj, outcome.Verdict, result.RequeueAfter <= 0) {
			return ctrl.Result{}, r.setFinalizer(ctx, obj, false)
		}
	}
	if outcome.Reason == v1alpha1.ReasonAccessDenied && at.broker != nil {
		result.RequeueAfter = pollIntervalOf(at.broker) / 2 // Nothing tells of a change to a namespace's labels.
	}
	if outcome.Reason == "" {
		return result, nil // The worker wakes this reconciler when it knows.
	}
	before := obj.DeepCopyObject().(T)
	setVerdict(obj, outcome.Verdict)
	if err := r.kind.record(ctx, obj, at, outcome); err != nil {
		return ctrl.Result{}, err
	}
	if err := r.writeStatus(ctx, r.kind.name(), before, obj); err != nil {
		return ctrl.Result{}, err
	}
	return result, nil
}

// outcome gives how the object stands. It is empty until the worker has looked at this generation.
func (r claimReconciler[T]) outcome(ctx context.Context, obj T) (location, topology.Outcome, error) {
	at, problem, err := r.locateObject(ctx, obj)
	if err != nil {
		return at, topology.Outcome{}, err
	}
	if problem != nil {
		return at, topology.Outcome{Verdict: *problem}, nil
	}
	frozen, err := r.kind.frozen(ctx, obj, at)
	if err != nil {
		return at, topology.Outcome{}, err
	}
	outcome, known := r.pool.Outcome(at.Key, refOf(r.kind.name(), obj))
	// An object without access starts no worker, and one that has gained access is not left with the refusal.
	denied := frozen != nil && frozen.Reason == v1alpha1.ReasonAccessDenied
	if known && denied != (outcome.Reason == v1alpha1.ReasonAccessDenied) || !known && !denied {
		known = false
		r.pool.Poke(at.Key)
	}
	switch problem := at.brokerProblem(); {
	case frozen != nil:
		return at, topology.Outcome{Verdict: *frozen}, nil
	case known:
		return at, outcome, nil
	case problem != nil:
		return at, topology.Outcome{Verdict: *problem}, nil
	default:
		return at, topology.Outcome{}, nil
	}
}

// mayGo reports whether a deleted object has nothing left to wait for, and tells of what it leaves unfinished.
func (r claimReconciler[T]) mayGo(obj T, verdict topology.Verdict, overdue bool) bool {
	ref := refOf(r.kind.name(), obj)
	switch verdict.Reason {
	case v1alpha1.ReasonBrokerNotFound, v1alpha1.ReasonSecretNotFound, v1alpha1.ReasonVhostNotFound, v1alpha1.ReasonAccessDenied:
		overdue = true // Waiting would only hold up the deletion of the namespace.
	}
	switch {
	case verdict.State == topology.Done && verdict.Reason != "":
		r.events.normal(ref, verdict.Reason, verdict.Message)
	case verdict.State != topology.Done && overdue:
		r.events.warn(ref, v1alpha1.ReasonAbandoned, fmt.Sprintf("gave up trying to %s: %s", r.kind.cleanUp(obj), verdict.Message))
	}
	return verdict.State == topology.Done || overdue
}
