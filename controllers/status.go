package controllers

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/topology"
)

const maxMessageBytes = 4096

// object is any of Warren's kinds.
type object interface {
	client.Object
	CommonStatus() *v1alpha1.CommonStatus
}

// setVerdict turns a verdict into kstatus conditions.
func setVerdict(obj object, verdict topology.Verdict) {
	obj.CommonStatus().ObservedGeneration = obj.GetGeneration()
	ready := metav1.ConditionFalse
	switch verdict.State {
	case topology.Ready:
		ready = metav1.ConditionTrue
	case topology.Suspended:
		ready = metav1.ConditionUnknown
	}
	setCondition(obj, v1alpha1.ConditionReady, ready, verdict)
	flagCondition(obj, v1alpha1.ConditionReconciling, verdict.State == topology.Waiting, verdict)
	flagCondition(obj, v1alpha1.ConditionStalled, verdict.State == topology.Stalled, verdict)
}

func setCondition(obj object, conditionType string, status metav1.ConditionStatus, verdict topology.Verdict) {
	meta.SetStatusCondition(&obj.CommonStatus().Conditions, metav1.Condition{
		Type: conditionType, Status: status, ObservedGeneration: obj.GetGeneration(),
		Reason: verdict.Reason, Message: shorten(verdict.Message, maxMessageBytes),
	})
}

// flagCondition sets a condition that is present only while it is true.
func flagCondition(obj object, conditionType string, holds bool, verdict topology.Verdict) {
	if holds {
		setCondition(obj, conditionType, metav1.ConditionTrue, verdict)
	} else {
		meta.RemoveStatusCondition(&obj.CommonStatus().Conditions, conditionType)
	}
}

// readyCondition returns the Ready condition, or an empty one.
func readyCondition(obj object) metav1.Condition {
	if ready := meta.FindStatusCondition(obj.CommonStatus().Conditions, v1alpha1.ConditionReady); ready != nil {
		return *ready
	}
	return metav1.Condition{}
}

// quietReasons pass too quickly, or are too usual, to be worth an Event.
var quietReasons = []string{v1alpha1.ReasonProgressing, v1alpha1.ReasonDeleting, v1alpha1.ReasonMigrating}

// writeStatus writes the status if it differs from that of before, and tells of a new reason in an Event.
// A new object that is ready at once gets no Event, which would be a third write for each.
func (c *core) writeStatus(ctx context.Context, kind string, before, obj object) error {
	if equality.Semantic.DeepEqual(before, obj) {
		return nil
	}
	if err := c.Status().Update(ctx, obj); err != nil {
		return ignoreStale(err)
	}
	was, is := readyCondition(before), readyCondition(obj)
	switch {
	case was.Reason == is.Reason || slices.Contains(quietReasons, is.Reason):
	case is.Status == metav1.ConditionFalse:
		c.events.warn(refOf(kind, obj), is.Reason, is.Message)
	case was.Reason != "" && !slices.Contains(quietReasons, was.Reason) || is.Reason == v1alpha1.ReasonExpired:
		c.events.normal(refOf(kind, obj), is.Reason, is.Message)
	}
	return nil
}

// setFinalizer adds or removes Warren's finalizer. It patches, because an update would write the spec as well.
func (c *core) setFinalizer(ctx context.Context, obj client.Object, present bool) error {
	finalizers := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		Finalizers: slices.Clone(obj.GetFinalizers()), ResourceVersion: obj.GetResourceVersion(),
	}}
	patch := client.MergeFromWithOptions(finalizers.DeepCopy(), client.MergeFromWithOptimisticLock{})
	change := controllerutil.RemoveFinalizer
	if present {
		change = controllerutil.AddFinalizer
	}
	if !change(finalizers, v1alpha1.Finalizer) {
		return nil
	}
	data, err := patch.Data(finalizers)
	if err != nil {
		return err
	}
	return ignoreStale(c.Patch(ctx, obj, client.RawPatch(patch.Type(), data)))
}

// ignoreStale drops the error of a write from an outdated cache. The event that updates the cache brings another reconcile.
func ignoreStale(err error) error {
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}
