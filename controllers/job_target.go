package controllers

import (
	"cmp"
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/broker"
	"github.com/warren-operator/warren/internal/sweep"
	"github.com/warren-operator/warren/internal/topology"
	"github.com/warren-operator/warren/internal/vhost"
)

// jobPlace is the queue of a job. It is the zero value until that is known.
type jobPlace struct {
	address address
	queue   string
	// workQueue is set if queue is the parking queue of that one.
	workQueue string
}

func (p jobPlace) key() vhost.Key { return vhost.Key(p.address) }

// pinnedPlace reads the place from the status. A job keeps to it, whatever becomes of the object that named it.
func pinnedPlace(obj jobObject) jobPlace {
	status := obj.JobStatus()
	if status.QueueName == "" {
		return jobPlace{}
	}
	return jobPlace{address: addressOf(obj.GetNamespace(), status.BrokerRef, status.Vhost), queue: status.QueueName}
}

// allowJob is asked about every name that a job touches: its target, its archive and each destination.
func (c *core) allowJob(ctx context.Context, obj jobObject, at address, use sweep.Use, name string) error {
	located, problem, err := c.locate(ctx, at)
	if err = cmp.Or(err, verdictError(problem)); err != nil {
		return err
	}
	g, err := c.gate(ctx, located, obj.GetNamespace())
	switch {
	case err != nil:
	case use == sweep.WriteExchange:
		err = g.Name("the destination exchange", name)
	case use == sweep.WriteQueue:
		err = g.queue(ctx, "the destination", name)
	default:
		err = g.queue(ctx, "the target", name)
	}
	if denied, _ := splitDenial(err); denied != nil {
		return sweep.Fail(v1alpha1.ReasonAccessDenied, "%v", denied)
	} else if err != nil || use == sweep.WriteExchange {
		return err
	}
	return g.notMigrating(ctx, name)
}

// notMigrating keeps jobs off a queue that is being replaced. They would miss the messages in its buffers, and still say Complete.
func (g gate) notMigrating(ctx context.Context, queue string) error {
	var holders v1alpha1.ExpiringQueueList
	err := g.listHolders(ctx, &holders, queue)
	for i := range holders.Items {
		if holder := &holders.Items[i]; holder.Status.Migration != nil && holder.QueueName() == queue {
			return sweep.Fail(v1alpha1.ReasonQueueBusy, "%s is replacing queue %q", refOf(kindExpiringQueue, holder), queue)
		}
	}
	return err
}

// placeJob finds the queue that a job's spec means, and checks that the job may use it.
func (c *core) placeJob(ctx context.Context, obj jobObject, pinned jobPlace) (jobPlace, error) {
	place, err := c.namedPlace(ctx, obj)
	if pinned.queue != "" {
		if place.queue == pinned.queue {
			pinned.workQueue = place.workQueue
		}
		place, err = pinned, nil
	}
	if err != nil {
		return pinned, err
	}
	at, problem, err := c.locate(ctx, place.address)
	if err = cmp.Or(err, verdictError(problem)); err != nil {
		return pinned, err
	}
	place.address = address(at.Key)
	if err := c.allowJob(ctx, obj, place.address, sweep.ReadQueue, place.queue); err != nil {
		return pinned, err
	}
	return place, nil
}

func (c *core) namedPlace(ctx context.Context, obj jobObject) (jobPlace, error) {
	get := func(kind, name string, into client.Object) error {
		key := types.NamespacedName{Namespace: obj.GetNamespace(), Name: name}
		err := c.Get(ctx, key, into, client.UnsafeDisableDeepCopy)
		if apierrors.IsNotFound(err) {
			return sweep.Fail(v1alpha1.ReasonTargetNotFound, "%s %s does not exist", kind, key)
		}
		return err
	}
	switch target := obj.JobSpec().Target; {
	case target.ExpiringQueue != "":
		var queue v1alpha1.ExpiringQueue
		err := get(kindExpiringQueue, target.ExpiringQueue, &queue)
		return jobPlace{address: queueAddress(&queue), queue: queue.QueueName()}, err
	case target.ParkingQueueOf != "":
		var policy v1alpha1.RetryPolicy
		err := get(kindRetryPolicy, target.ParkingQueueOf, &policy)
		if err == nil && policy.Status.ParkingQueue == "" {
			err = sweep.Fail(v1alpha1.ReasonTargetNotFound, "RetryPolicy %s/%s has no parking queue yet", policy.Namespace, policy.Name)
		}
		return jobPlace{ownTarget(&policy).address, policy.Status.ParkingQueue, policy.Status.QueueName}, err
	default:
		return jobPlace{address: addressOf(obj.GetNamespace(), target.BrokerRef, string(target.Vhost)), queue: string(target.QueueName)}, nil
	}
}

// reach gives the way to a place's vhost while its Broker is healthy.
func (c *core) reach(ctx context.Context, place jobPlace) (sweep.Vhost, error) {
	at, problem, err := c.locate(ctx, place.address)
	if err = cmp.Or(err, verdictError(problem)); err != nil {
		return sweep.Vhost{}, err
	}
	if link := c.pool.Link(at.Broker); link != nil {
		return sweep.Vhost{Client: link.Client, Info: link.Info, Name: at.Vhost}, nil
	}
	return sweep.Vhost{}, cmp.Or(verdictError(at.brokerProblem()), sweep.Fail(v1alpha1.ReasonProgressing, "connecting to Broker %s", at.Broker))
}

func verdictError(problem *topology.Verdict) error {
	if problem == nil {
		return nil
	}
	return &broker.Error{Reason: problem.Reason, Message: problem.Message}
}

func jobDuration(field string, given v1alpha1.Duration, usual time.Duration) (time.Duration, error) {
	if given == "" {
		return usual, nil
	}
	length, err := given.Parse()
	if err != nil {
		return 0, sweep.Fail(v1alpha1.ReasonInvalidSpec, "%s: %v", field, err)
	}
	return length, nil
}
