package controllers

import (
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/topology"
)

// maxNoteBytes is the most that the API server takes in an Event's note.
const maxNoteBytes = 1024

// eventRecorder tells of something in an Event and in the log. The log also serves a namespace that takes no more Events.
type eventRecorder struct {
	recorder events.EventRecorder
	log      logr.Logger
}

func (e eventRecorder) normal(ref topology.Ref, reason, note string) {
	e.record(ref, corev1.EventTypeNormal, reason, note)
}

func (e eventRecorder) warn(ref topology.Ref, reason, note string) {
	e.record(ref, corev1.EventTypeWarning, reason, note)
}

func (e eventRecorder) record(ref topology.Ref, eventType, reason, note string) {
	e.log.Info(reason, "object", ref.String(), "note", note)
	// The recorder folds Events that differ in their note alone, so the action carries the note's digest.
	e.recorder.Eventf(metadataOf(ref), nil, eventType, reason, reason+"-"+topology.Digest(note), "%s", shorten(note, maxNoteBytes))
}

// Applied implements vhost.Cluster.
func (c *core) Applied(cause topology.Cause, step *topology.Step) {
	switch {
	case cause.Drift != "":
		c.driftRepairsOf(cause.Ref).Inc()
		c.events.warn(cause.Ref, v1alpha1.ReasonDriftRepaired, cause.Drift)
	case step.Action == topology.DeleteQueue || step.Action == topology.DeleteIdleQueue:
		c.events.normal(cause.Ref, v1alpha1.ReasonDeleted, "deleted"+strings.TrimPrefix(step.String(), "delete"))
	case step.Action == topology.ReplaceQueue:
		c.events.normal(cause.Ref, v1alpha1.ReasonMigrating, "replaced"+strings.TrimPrefix(step.String(), "replace"))
	}
}

func shorten(text string, limit int) string {
	const more = "..."
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(more)], "") + more
}

func refOf(kind string, object metav1.Object) topology.Ref {
	return topology.Ref{
		Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName(),
		UID: string(object.GetUID()), Generation: object.GetGeneration(),
	}
}

func nameOf(ref topology.Ref) types.NamespacedName {
	return types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}
}

func metadataOf(ref topology.Ref) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: ref.Kind},
		ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name, UID: types.UID(ref.UID)},
	}
}
