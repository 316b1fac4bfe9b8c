package controllers

import (
	"cmp"
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/topology"
	"github.com/warren-operator/warren/internal/vhost"
)

// The cache's indexes.
const (
	byBroker  = "broker"
	byAddress = "address"
)

// address is where an object says that its queue is. An empty vhost is the Broker's default.
type address vhost.Key

func addressOf(namespace string, ref v1alpha1.BrokerReference, vhostName string) address {
	return address{
		Broker: types.NamespacedName{Namespace: cmp.Or(ref.Namespace, namespace), Name: cmp.Or(ref.Name, v1alpha1.DefaultBrokerName)},
		Vhost:  vhostName,
	}
}

func (a address) String() string { return a.Broker.String() + "/" + a.Vhost }

// location is an address whose Broker exists.
type location struct {
	vhost.Key
	broker *v1alpha1.Broker
}

// locate finds the Broker of an address. The verdict is set if there is none.
func (c *core) locate(ctx context.Context, at address) (location, *topology.Verdict, error) {
	broker := &v1alpha1.Broker{}
	err := c.Get(ctx, at.Broker, broker, client.UnsafeDisableDeepCopy)
	switch {
	case apierrors.IsNotFound(err):
		return location{}, new(topology.Wait(v1alpha1.ReasonBrokerNotFound, "Broker %s does not exist", at.Broker)), nil
	case err != nil && strings.Contains(err.Error(), "unknown namespace"): // The cache has no type for this error.
		return location{}, new(topology.Stall(v1alpha1.ReasonAccessDenied,
			"Broker %s is in a namespace that this operator does not watch", at.Broker)), nil
	case err != nil:
		return location{}, nil, err
	}
	return location{vhost.Key{Broker: at.Broker, Vhost: cmp.Or(at.Vhost, string(broker.Spec.DefaultVhost))}, broker}, nil, nil
}

// brokerProblem passes on why the Broker is not ready. Its objects wait, also when it is stalled.
func (l location) brokerProblem() *topology.Verdict {
	if ready := readyCondition(l.broker); ready.Status == metav1.ConditionFalse {
		return new(topology.Wait(ready.Reason, "Broker %s: %s", l.Broker, ready.Message))
	}
	return nil
}

// addresses lists the ways in which objects can mean this location. An object
// moves from the first to the second when its status pins the vhost, so one
// that is read in this order is never missed.
func (l location) addresses() []address {
	if l.Vhost == string(l.broker.Spec.DefaultVhost) {
		return []address{{Broker: l.Broker}, address(l.Key)}
	}
	return []address{address(l.Key)}
}

// is reports whether an address means this location.
func (l location) is(at address) bool { return slices.Contains(l.addresses(), at) }

// index adds an index to the cache of one kind.
func index[Kind any, Pointer interface {
	*Kind
	client.Object
}](ctx context.Context, manager ctrl.Manager, name string, keys func(Pointer) []string) error {
	return manager.GetFieldIndexer().IndexField(ctx, Pointer(new(Kind)), name, func(obj client.Object) []string { return keys(obj.(Pointer)) })
}
