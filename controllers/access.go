package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/access"
	"github.com/warren-operator/warren/internal/topology"
)

// byHeldQueue indexes objects by the queues that their status says they hold.
const byHeldQueue = "heldQueue"

// labelCache holds the labels of namespaces for a fraction of a poll. They are
// read by name, so that the operator needs no right to list or watch namespaces.
type labelCache struct {
	mutex   sync.Mutex
	entries map[string]labelEntry
}

type labelEntry struct {
	labels  map[string]string
	expires time.Time
}

func (c *core) namespaceLabels(ctx context.Context, name string, lifetime time.Duration) (map[string]string, error) {
	cache := &c.labels
	cache.mutex.Lock()
	entry := cache.entries[name]
	cache.mutex.Unlock()
	if time.Now().Before(entry.expires) {
		return entry.labels, nil
	}
	var namespace corev1.Namespace
	if err := c.uncached.Get(ctx, client.ObjectKey{Name: name}, &namespace); apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		return nil, access.Deny("the operator cannot read the labels of namespace %q, which the Broker's spec.access needs", name)
	} else if err != nil {
		return nil, err
	}
	cache.mutex.Lock()
	defer cache.mutex.Unlock()
	if cache.entries == nil {
		cache.entries = map[string]labelEntry{}
	}
	maps.DeleteFunc(cache.entries, func(_ string, old labelEntry) bool { return time.Now().After(old.expires) })
	cache.entries[name] = labelEntry{namespace.Labels, time.Now().Add(lifetime)}
	return namespace.Labels, nil
}

// gate checks the names that the objects of one namespace touch at one location.
// Each check returns an *access.Denial, or another error if it cannot tell.
type gate struct {
	*core
	access.Grant
	at        location
	namespace string
}

func (c *core) gate(ctx context.Context, at location, namespace string) (gate, error) {
	g := gate{core: c, at: at, namespace: namespace}
	var labels map[string]string
	var err error
	if access.NeedsLabels(at.broker, namespace) {
		if labels, err = c.namespaceLabels(ctx, namespace, pollIntervalOf(at.broker)/10); err != nil {
			return g, err
		}
	}
	g.Grant, err = access.For(at.broker, namespace, labels, at.Vhost)
	return g, err
}

// splitDenial tells a refusal from a failure to check.
func splitDenial(err error) (denied, failure error) {
	if _, isDenial := errors.AsType[*access.Denial](err); isDenial {
		return err, nil
	}
	return nil, err
}

func heldQueueKey(at address, queue string) string {
	return fmt.Sprintf("%s/%q/%s", at.Broker, at.Vhost, queue)
}

func queuesHeldByQueue(obj *v1alpha1.ExpiringQueue) []string {
	if obj.Status.Declared == nil {
		return nil
	}
	keys := []string{heldQueueKey(queueAddress(obj), obj.QueueName())}
	if migration := obj.Status.Migration; migration != nil {
		for _, buffer := range migration.Buffers {
			keys = append(keys, heldQueueKey(queueAddress(obj), buffer))
		}
	}
	return keys
}

func queuesHeldByRetry(obj *v1alpha1.RetryPolicy) []string {
	status := &obj.Status
	if status.ParkingQueue == "" {
		return nil
	}
	var keys []string
	for _, queue := range slices.Concat([]string{status.QueueName, status.ParkingQueue}, status.WaitQueues, status.Draining) {
		keys = append(keys, heldQueueKey(ownTarget(obj).address, queue))
	}
	return keys
}

// queue checks a queue whose messages a job or a RetryPolicy reaches: its name, and that no other namespace holds it.
func (g gate) queue(ctx context.Context, what, name string) error {
	if err := g.Name(what, name); err != nil {
		return err
	}
	var queues v1alpha1.ExpiringQueueList
	if err := g.listHolders(ctx, &queues, name); err != nil {
		return err
	}
	for i := range queues.Items {
		if err := g.ownsHolder(what, name, kindExpiringQueue, &queues.Items[i]); err != nil {
			return err
		}
	}
	// An ExpiringQueue's hold on a queue outweighs a RetryPolicy's.
	if len(queues.Items) > 0 {
		return nil
	}
	return g.notRetriedElsewhere(ctx, what, name, true)
}

// notRetriedElsewhere checks that the queue is no part of another namespace's retries, nor, if asked, their target.
func (g gate) notRetriedElsewhere(ctx context.Context, what, name string, orTarget bool) error {
	var policies v1alpha1.RetryPolicyList
	err := g.listHolders(ctx, &policies, name)
	for i := range policies.Items {
		if policy := &policies.Items[i]; orTarget || policy.Status.QueueName != name {
			err = cmp.Or(err, g.ownsHolder(what, name, kindRetryPolicy, policy))
		}
	}
	return err
}

func (g gate) listHolders(ctx context.Context, list client.ObjectList, queue string) error {
	return g.List(ctx, list, client.MatchingFields{byHeldQueue: heldQueueKey(address(g.at.Key), queue)}, client.UnsafeDisableDeepCopy)
}

func (g gate) ownsHolder(what, name, kind string, holder client.Object) error {
	if holder.GetNamespace() == g.namespace {
		return nil
	}
	return access.Deny("%s %q is held by %s, and only objects of that namespace may reach it", what, name, refOf(kind, holder))
}

// checkQueueClaim checks every name that an ExpiringQueue can reach.
func (c *core) checkQueueClaim(ctx context.Context, at location, namespace string, claim *topology.QueueClaim) error {
	g, err := c.gate(ctx, at, namespace)
	if err != nil {
		return err
	}
	// The names that Warren derives from the queue's start with it, and so with its prefix.
	err = g.Name("queue", claim.Name)
	if claim.Stored.Declared == nil {
		err = cmp.Or(err, g.notRetriedElsewhere(ctx, "queue", claim.Name, false))
	}
	for i := range claim.Bindings {
		binding := &claim.Bindings[i]
		err = cmp.Or(err, g.Source(fmt.Sprintf("bindings[%d].exchange", i), binding.Source))
		if g.Name("", binding.Source) != nil {
			binding.ExchangeType = "" // bindFrom allows a binding, and no declaration.
		}
	}
	if path := claim.DeadLetter; path != nil {
		err = cmp.Or(err, g.Name("deadLetter.exchange", path.Exchange))
		if path.Queue != "" {
			err = cmp.Or(err, g.Name("deadLetter.queueName", path.Queue))
		}
	}
	exchange, key := topology.Argument(topology.KeyDeadLetterExchange), topology.Argument(topology.KeyDeadLetterRoutingKey)
	if raw := claim.Arguments[exchange]; raw != "" {
		err = cmp.Or(err, g.Name("the argument "+exchange, raw.Text()))
	} else if claim.Arguments[key] != "" && claim.DeadLetter == nil {
		err = cmp.Or(err, g.LooseRoutingKey("the argument "+key))
	}
	return err
}

// checkRetryClaim checks every name that a RetryPolicy can reach.
func (c *core) checkRetryClaim(ctx context.Context, at location, namespace string, claim *topology.RetryClaim) error {
	g, err := c.gate(ctx, at, namespace)
	if err == nil {
		err = g.queue(ctx, "the target", claim.Target)
	}
	if parking := cmp.Or(claim.ParkingQueue, claim.Stored.ParkingQueue); err == nil && parking != "" {
		err = g.queue(ctx, "the parking queue", parking)
	}
	return err
}
