package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

// site is a namespace with a Broker, and a vhost of the same name.
type site struct {
	k8s       client.WithWatch
	namespace string
	vhost     *stack.Vhost
	// user is the one in the Broker's Secret.
	user stack.User
}

// onNewSite calls use, and then deletes the vhost so that its queues do not weigh on the next measurement.
func (b *bench) onNewSite(ctx context.Context, use func(*site) error) error {
	namespace, err := b.Kubernetes.NewNamespace(ctx, "bench")
	if err != nil {
		return err
	}
	s := &site{k8s: b.Kubernetes.Client, namespace: namespace, vhost: b.RabbitMQ.Vhost(namespace)}
	secret, err := b.CreateSecret(ctx, namespace, s.vhost)
	if err != nil {
		return err
	}
	s.user = stack.User{Name: string(secret.Data["username"]), Password: string(secret.Data["password"])}
	err = s.k8s.Create(ctx, &v1alpha1.Broker{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: v1alpha1.DefaultBrokerName},
		Spec: v1alpha1.BrokerSpec{
			SecretRef:    v1alpha1.SecretReference{Name: secret.Name},
			DefaultVhost: v1alpha1.Name(s.vhost.Name),
		},
	})
	if err != nil {
		return err
	}
	return errors.Join(use(s), s.vhost.Delete())
}

// withOperator runs an operator for the site, and returns its peak memory.
func (b *bench) withOperator(ctx context.Context, s *site, use func(*stack.Operator) error) (int64, error) {
	operator, err := b.StartOperator(ctx, stack.WatchNamespaces(s.namespace))
	if err != nil {
		return 0, err
	}
	defer operator.Close()
	if err := use(operator); err != nil {
		return 0, err
	}
	return operator.PeakMemory()
}

// timeToReady is the time from calling start until count objects of the list's
// kind are Ready. start returns when its own work is done.
func (s *site) timeToReady(ctx context.Context, list client.ObjectList, count int, start func(context.Context) error) (time.Duration, error) {
	group, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	var took time.Duration
	group.Go(func() error { return start(ctx) })
	group.Go(func() error {
		ready := map[string]bool{}
		// The API server ends a watch that falls behind. A new one starts with every object.
		for len(ready) < count {
			if err := s.watchReady(ctx, list, ready, count); err != nil {
				return fmt.Errorf("with %d of %d objects Ready: %w", len(ready), count, err)
			}
		}
		took = time.Since(began)
		return nil
	})
	err := group.Wait()
	return took, err
}

func (s *site) watchReady(ctx context.Context, list client.ObjectList, ready map[string]bool, count int, options ...client.ListOption) error {
	changes, err := s.k8s.Watch(ctx, list,
		append(options, &client.ListOptions{Namespace: s.namespace, Raw: &metav1.ListOptions{ResourceVersion: "0"}})...)
	if err != nil {
		return err
	}
	defer changes.Stop()
	for change := range changes.ResultChan() {
		if change.Type == watch.Error {
			break
		}
		if object := change.Object.(client.Object); isReady(object) {
			ready[object.GetName()] = true
		}
		if len(ready) == count {
			break
		}
	}
	return ctx.Err()
}

// warrenObject is any of Warren's kinds.
type warrenObject interface {
	client.Object
	CommonStatus() *v1alpha1.CommonStatus
}

func isReady(object client.Object) bool {
	if ours, isOurs := object.(warrenObject); isOurs {
		status := ours.CommonStatus()
		return status.ObservedGeneration == object.GetGeneration() && meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady)
	}
	conditions, _, _ := unstructured.NestedSlice(object.(*unstructured.Unstructured).Object, "status", "conditions")
	return slices.ContainsFunc(conditions, func(condition any) bool {
		fields, _ := condition.(map[string]any)
		return fields["type"] == v1alpha1.ConditionReady && fields["status"] == "True"
	})
}

// awaitReady waits for one object, which must exist.
func (s *site) awaitReady(ctx context.Context, list client.ObjectList, name string) error {
	return s.watchReady(ctx, list, map[string]bool{}, 1, client.MatchingFields{"metadata.name": name})
}

// markReady makes the two API writes that any operator must make for an object, around its work on the broker.
func (s *site) markReady(ctx context.Context, object warrenObject, work func() error) error {
	before := object.DeepCopyObject().(client.Object)
	object.SetFinalizers([]string{v1alpha1.Finalizer})
	if err := s.k8s.Patch(ctx, object, client.MergeFrom(before)); err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	status := object.CommonStatus()
	status.ObservedGeneration = object.GetGeneration()
	meta.SetStatusCondition(&status.Conditions, metav1.Condition{
		Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonInSync,
	})
	return s.k8s.Status().Update(ctx, object)
}

// onChannels is inParallel with an AMQP channel for each call in flight.
func onChannels[Item any](vhost *stack.Vhost, items []Item, work func(*amqp.Channel, Item) error) error {
	connection, err := vhost.Dial()
	if err != nil {
		return err
	}
	defer connection.Close()
	channels := make(chan *amqp.Channel, concurrency)
	for range concurrency {
		channel, err := connection.Channel()
		if err != nil {
			return err
		}
		channels <- channel
	}
	return inParallel(items, func(item Item) error {
		channel := <-channels
		defer func() { channels <- channel }()
		return work(channel, item)
	})
}

// inParallel calls work for each item, concurrency at a time.
func inParallel[Item any](items []Item, work func(Item) error) error {
	var group errgroup.Group
	group.SetLimit(concurrency)
	for _, item := range items {
		group.Go(func() error { return work(item) })
	}
	return group.Wait()
}
