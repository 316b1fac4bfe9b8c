package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

// timeToReady is the time from calling start until count ExpiringQueues are
// Ready. They must exist already. start returns when its own work is done.
func (s *site) timeToReady(ctx context.Context, count int, start func(context.Context) error) (time.Duration, error) {
	group, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	var took time.Duration
	group.Go(func() error { return start(ctx) })
	group.Go(func() error {
		ready := map[string]bool{}
		// The API server ends a watch that falls behind. A new one starts with every object.
		for len(ready) < count {
			if err := s.watchReady(ctx, ready, count); err != nil {
				return fmt.Errorf("with %d of %d queues Ready: %w", len(ready), count, err)
			}
		}
		took = time.Since(began)
		return nil
	})
	err := group.Wait()
	return took, err
}

func (s *site) watchReady(ctx context.Context, ready map[string]bool, count int) error {
	changes, err := s.k8s.Watch(ctx, &v1alpha1.ExpiringQueueList{},
		&client.ListOptions{Namespace: s.namespace, Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	if err != nil {
		return err
	}
	defer changes.Stop()
	for change := range changes.ResultChan() {
		if change.Type == watch.Error {
			break
		}
		queue := change.Object.(*v1alpha1.ExpiringQueue)
		if meta.IsStatusConditionTrue(queue.Status.Conditions, v1alpha1.ConditionReady) {
			ready[queue.Name] = true
		}
		if len(ready) == count {
			break
		}
	}
	return ctx.Err()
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
