package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/topology"
)

// +kubebuilder:rbac:groups=warren.dev,resources=expiringqueues,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=warren.dev,resources=expiringqueues/status,verbs=update

const kindExpiringQueue = "ExpiringQueue"

// expiringQueues is the claimKind of ExpiringQueue.
type expiringQueues struct{ *core }

func setupExpiringQueues(ctx context.Context, manager ctrl.Manager, c *core) error {
	reconciler := claimReconciler[*v1alpha1.ExpiringQueue]{c, expiringQueues{c}}
	c.contributors = append(c.contributors, expiringQueues{c}.contribute)
	return errors.Join(
		index(ctx, manager, byAddress, func(obj *v1alpha1.ExpiringQueue) []string { return []string{queueAddress(obj).String()} }),
		index(ctx, manager, byBroker, func(obj *v1alpha1.ExpiringQueue) []string { return []string{queueAddress(obj).Broker.String()} }),
		index(ctx, manager, byHeldQueue, queuesHeldByQueue),
		reconciler.builder(manager).Complete(sharded(c, reconciler.kind.newObject, reconciler)),
	)
}

// queueAddress keeps to the vhost in the status, so that a Broker made anew with another default moves no queue.
func queueAddress(obj *v1alpha1.ExpiringQueue) address {
	return addressOf(obj.Namespace, obj.Spec.BrokerRef, cmp.Or(string(obj.Spec.Vhost), obj.Status.Vhost))
}

func (k expiringQueues) contribute(ctx context.Context, at location, desired *topology.Desired) error {
	queues, err := listAt[*v1alpha1.ExpiringQueue](ctx, k.core, k.newList, at.addresses())
	for _, queue := range queues {
		claim, err := k.queueClaim(ctx, queue, at)
		if err != nil {
			return err
		}
		desired.Queues = append(desired.Queues, claim)
	}
	return err
}

func (expiringQueues) name() string                       { return kindExpiringQueue }
func (expiringQueues) newObject() *v1alpha1.ExpiringQueue { return &v1alpha1.ExpiringQueue{} }
func (expiringQueues) newList() client.ObjectList         { return &v1alpha1.ExpiringQueueList{} }

func (expiringQueues) address(_ context.Context, obj *v1alpha1.ExpiringQueue) (address, *topology.Verdict, error) {
	return queueAddress(obj), nil, nil
}

func (k expiringQueues) frozen(ctx context.Context, obj *v1alpha1.ExpiringQueue, at location) (*topology.Verdict, error) {
	claim, err := k.queueClaim(ctx, obj, at)
	return claim.Frozen, err
}

func (expiringQueues) cleanUp(obj *v1alpha1.ExpiringQueue) string {
	switch policy := cmp.Or(obj.Spec.DeletionPolicy, v1alpha1.DeletionRetain); {
	case obj.Spec.Suspend:
		return ""
	case obj.Status.Migration != nil:
		return fmt.Sprintf("give queue %q back the messages and bindings in %q", obj.QueueName(), obj.Status.Migration.Buffers)
	case len(obj.Status.Unbound) > 0:
		return fmt.Sprintf("delete queue %q or give it back its bindings %v", obj.QueueName(), bindingsFromStatus(obj.Status.Unbound))
	case policy == v1alpha1.DeletionRetain:
		return ""
	case policy == v1alpha1.DeletionRelease:
		return fmt.Sprintf("withdraw Warren's policy from queue %q", obj.QueueName())
	default:
		return fmt.Sprintf("delete queue %q", obj.QueueName())
	}
}

func (expiringQueues) record(_ context.Context, obj *v1alpha1.ExpiringQueue, at location, outcome topology.Outcome) error {
	obj.Status.QueueName = obj.QueueName()
	if outcome.Queue != nil {
		obj.Status.Vhost = at.Vhost
		writeQueueFacts(&obj.Status, outcome.Queue)
		flagCondition(obj, v1alpha1.ConditionExpired, outcome.Reason == v1alpha1.ReasonExpired, outcome.Verdict)
	}
	return nil
}
