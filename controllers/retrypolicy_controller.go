package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/topology"
)

// +kubebuilder:rbac:groups=warren.dev,resources=retrypolicies,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=warren.dev,resources=retrypolicies/status,verbs=update

const (
	kindRetryPolicy = "RetryPolicy"
	byTarget        = "target"
)

// retryPolicies is the claimKind of RetryPolicy.
type retryPolicies struct{ *core }

func setupRetryPolicies(ctx context.Context, manager ctrl.Manager, c *core) error {
	reconciler := claimReconciler[*v1alpha1.RetryPolicy]{c, retryPolicies{c}}
	c.contributors = append(c.contributors, retryPolicies{c}.contribute)
	return errors.Join(
		index(ctx, manager, byAddress, func(obj *v1alpha1.RetryPolicy) []string { return []string{ownTarget(obj).address.String()} }),
		index(ctx, manager, byBroker, func(obj *v1alpha1.RetryPolicy) []string { return []string{ownTarget(obj).address.Broker.String()} }),
		index(ctx, manager, byTarget, func(obj *v1alpha1.RetryPolicy) []string { return []string{obj.Spec.Target.ExpiringQueue} }),
		index(ctx, manager, byHeldQueue, queuesHeldByRetry),
		reconciler.builder(manager).
			Watches(&v1alpha1.ExpiringQueue{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, queue client.Object) []reconcile.Request {
				return c.requestsFor(ctx, &v1alpha1.RetryPolicyList{},
					client.InNamespace(queue.GetNamespace()), client.MatchingFields{byTarget: queue.GetName()})
			})).
			Complete(sharded(c, reconciler.kind.newObject, reconciler)),
	)
}

// retryTarget is the queue of a RetryPolicy. It is the zero value while that is unknown.
type retryTarget struct {
	address address
	queue   string
}

// ownTarget gives the target as far as the object alone tells it. Once the
// object holds a queue it keeps to that, so that it can still let go of it when the ExpiringQueue is gone.
func ownTarget(obj *v1alpha1.RetryPolicy) retryTarget {
	target, status := &obj.Spec.Target, &obj.Status
	switch {
	case status.ParkingQueue != "" && status.BrokerRef != nil:
		return retryTarget{addressOf(obj.Namespace, *status.BrokerRef, status.Vhost), status.QueueName}
	case target.QueueName != "":
		ref := *cmp.Or(target.BrokerRef, &v1alpha1.BrokerReference{})
		return retryTarget{addressOf(obj.Namespace, ref, string(target.Vhost)), string(target.QueueName)}
	default:
		return retryTarget{}
	}
}

// target finds the queue. The verdict is set if the ExpiringQueue that should name it does not.
func (k retryPolicies) target(ctx context.Context, obj *v1alpha1.RetryPolicy) (retryTarget, *topology.Verdict, error) {
	own := ownTarget(obj)
	if obj.Spec.Target.ExpiringQueue == "" {
		return own, nil, nil
	}
	name, queue := types.NamespacedName{Namespace: obj.Namespace, Name: obj.Spec.Target.ExpiringQueue}, &v1alpha1.ExpiringQueue{}
	if err := k.Get(ctx, name, queue, client.UnsafeDisableDeepCopy); apierrors.IsNotFound(err) {
		return own, new(topology.Wait(v1alpha1.ReasonTargetNotFound, "ExpiringQueue %s does not exist", name)), nil
	} else if err != nil {
		return own, nil, err
	}
	named := retryTarget{queueAddress(queue), queue.QueueName()}
	switch {
	case own == retryTarget{}:
		return named, nil, nil
	case own.queue != named.queue || own.address.Broker != named.address.Broker || cmp.Or(named.address.Vhost, own.address.Vhost) != own.address.Vhost:
		return own, new(topology.Stall(v1alpha1.ReasonInvalidSpec,
			"this RetryPolicy retries queue %q, and ExpiringQueue %s now stands for another: delete the RetryPolicy and create it again",
			own.queue, name)), nil
	default:
		return own, nil, nil
	}
}

func (k retryPolicies) contribute(ctx context.Context, at location, desired *topology.Desired) error {
	// The empty address lists those that only their ExpiringQueue can place.
	policies, err := listAt[*v1alpha1.RetryPolicy](ctx, k.core, k.newList, append([]address{{}}, at.addresses()...))
	for _, obj := range policies {
		target, problem, err := k.target(ctx, obj)
		if err != nil {
			return err
		}
		if !at.is(target.address) {
			continue
		}
		claim, err := k.claim(ctx, obj, target.queue, problem, at)
		if err != nil {
			return err
		}
		desired.Retries = append(desired.Retries, claim)
	}
	return err
}

func (retryPolicies) name() string                     { return kindRetryPolicy }
func (retryPolicies) newObject() *v1alpha1.RetryPolicy { return &v1alpha1.RetryPolicy{} }
func (retryPolicies) newList() client.ObjectList       { return &v1alpha1.RetryPolicyList{} }

func (k retryPolicies) address(ctx context.Context, obj *v1alpha1.RetryPolicy) (address, *topology.Verdict, error) {
	target, problem, err := k.target(ctx, obj)
	switch {
	case target != retryTarget{} || err != nil:
		return target.address, nil, err
	case obj.DeletionTimestamp != nil:
		return address{}, &topology.Verdict{State: topology.Done}, nil
	default:
		return address{}, problem, nil
	}
}

func (k retryPolicies) frozen(ctx context.Context, obj *v1alpha1.RetryPolicy, at location) (*topology.Verdict, error) {
	target, problem, err := k.target(ctx, obj)
	if err != nil {
		return nil, err
	}
	claim, err := k.claim(ctx, obj, target.queue, problem, at)
	return claim.Frozen, err
}

func (retryPolicies) cleanUp(obj *v1alpha1.RetryPolicy) string {
	if obj.Spec.Suspend {
		return ""
	}
	return fmt.Sprintf("remove the retries of queue %q", obj.Status.QueueName)
}

func (k retryPolicies) record(ctx context.Context, obj *v1alpha1.RetryPolicy, at location, outcome topology.Outcome) error {
	record := outcome.Retry
	if record == nil {
		return nil
	}
	target, _, err := k.target(ctx, obj)
	status := &obj.Status
	status.BrokerRef = &v1alpha1.BrokerReference{Namespace: at.Broker.Namespace, Name: at.Broker.Name}
	status.Vhost, status.QueueName, status.ParkingQueue = at.Vhost, target.queue, record.ParkingQueue
	status.WaitQueues, status.Draining, status.Guarantee = record.WaitQueues, record.Draining, record.Guarantee
	status.AppliedGeneration, status.Schedule = record.AppliedGeneration, nil
	for _, wait := range record.Waits {
		status.Schedule = append(status.Schedule, string(v1alpha1.FormatDuration(wait)))
	}
	return err
}
