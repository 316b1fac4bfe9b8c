package controllers

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/broker"
	"github.com/warren-operator/warren/internal/topology"
	"github.com/warren-operator/warren/internal/vhost"
)

// +kubebuilder:rbac:groups=warren.dev,resources=brokers,verbs=get;list;watch
// +kubebuilder:rbac:groups=warren.dev,resources=brokers/status,verbs=update
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get

const (
	kindBroker          = "Broker"
	defaultPollInterval = 10 * time.Second
	// secretRetry is how soon a missing Secret is looked for again. It is often applied a moment after its Broker.
	secretRetry = 2 * time.Second
)

// brokerReconciler hands each Broker's Secrets to the workers, and reports their findings.
type brokerReconciler struct{ *core }

func setupBrokers(manager ctrl.Manager, c *core) error {
	return ctrl.NewControllerManagedBy(manager).
		For(&v1alpha1.Broker{}).
		WatchesRawSource(c.newWaker(kindBroker)).
		WithOptions(controller.Options{MaxConcurrentReconciles: reconcilesAtOnce}).
		Complete(brokerReconciler{c})
}

func (r brokerReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	obj := &v1alpha1.Broker{}
	if err := r.Get(ctx, request.NamespacedName, obj); apierrors.IsNotFound(err) || r.inOtherShard(ctx, obj) {
		r.pool.Remove(request.NamespacedName)
		return ctrl.Result{}, nil
	} else if err != nil {
		return ctrl.Result{}, err
	}
	before := obj.DeepCopy()
	settings, problem, err := r.settings(ctx, obj)
	if err != nil {
		return ctrl.Result{}, err
	}
	next := ctrl.Result{RequeueAfter: settings.PollInterval}
	if problem != nil {
		r.pool.Disconnect(request.NamespacedName)
		setVerdict(obj, *problem)
		next.RequeueAfter = min(settings.PollInterval, secretRetry)
	} else if health := r.pool.Connect(request.NamespacedName, settings); health != nil {
		setHealth(obj, health)
	} else {
		return next, nil // The first look at the broker wakes this reconciler.
	}
	obj.Status.Owner = settings.Owner
	if err := r.writeStatus(ctx, kindBroker, before, obj); err != nil {
		return ctrl.Result{}, err
	}
	return next, nil
}

func setHealth(obj *v1alpha1.Broker, health *vhost.Health) {
	if health.Info.Version != "" {
		obj.Status.Version, obj.Status.ClusterName = health.Info.Version, health.Info.ClusterName
	}
	verdict := topology.Verdict{State: topology.Waiting, Reason: health.Reason, Message: health.Message}
	switch health.Reason {
	case "":
		verdict = topology.Verdict{State: topology.Ready, Reason: v1alpha1.ReasonConnected, Message: "connected to RabbitMQ " + health.Info.Version}
	case v1alpha1.ReasonUnsupportedVersion:
		verdict.State = topology.Stalled
	}
	setVerdict(obj, verdict)
}

func pollIntervalOf(obj *v1alpha1.Broker) time.Duration {
	if poll, err := obj.Spec.PollInterval.Parse(); err == nil {
		return max(poll, time.Second)
	}
	return defaultPollInterval
}

// settings reads a Broker's Secrets from the API server. They are read at each
// poll and not watched, so that the operator holds no other Secret and needs no right to list any.
func (c *core) settings(ctx context.Context, obj *v1alpha1.Broker) (vhost.Settings, *topology.Verdict, error) {
	settings := vhost.Settings{
		DefaultVhost: string(obj.Spec.DefaultVhost), PollInterval: pollIntervalOf(obj),
		Owner: cmp.Or(obj.Spec.Owner, topology.Digest(c.Installation, obj.Namespace, obj.Name)),
	}
	var data [2]map[string][]byte
	for i, ref := range []*v1alpha1.SecretReference{&obj.Spec.SecretRef, obj.Spec.TLSSecretRef} {
		if ref == nil {
			continue
		}
		secret := &corev1.Secret{Data: map[string][]byte{}}
		err := c.uncached.Get(ctx, types.NamespacedName{Namespace: obj.Namespace, Name: ref.Name}, secret)
		if apierrors.IsNotFound(err) {
			return settings, new(topology.Wait(v1alpha1.ReasonSecretNotFound, "Secret %s/%s does not exist", obj.Namespace, ref.Name)), nil
		} else if err != nil {
			return settings, nil, err
		}
		data[i] = secret.Data
	}
	var err error
	if settings.Endpoint, err = broker.NewEndpoint(data[0], data[1]); err != nil {
		return settings, new(topology.Stall(v1alpha1.ReasonInvalidSecret,
			"cannot use Secret %s/%s: %v", obj.Namespace, obj.Spec.SecretRef.Name, err)), nil
	}
	settings.Revision = topology.Digest(fmt.Sprint(data, settings.PollInterval), settings.DefaultVhost, settings.Owner)
	return settings, nil, nil
}
