package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// These work on Kubernetes objects of any kind, and update the object that they are given.

func create[Object client.Object](object Object) Object {
	GinkgoHelper()
	Expect(k8s.Create(ctx, object)).To(Succeed())
	return object
}

// edit stores what change does to the object.
func edit(object client.Object, change func()) {
	GinkgoHelper()
	before := object.DeepCopyObject().(client.Object)
	change()
	Expect(k8s.Patch(ctx, object, client.MergeFrom(before))).To(Succeed())
}

// latest reads an object again, for Eventually and Consistently.
func latest(object client.Object) func() (client.Object, error) {
	return func() (client.Object, error) {
		return object, k8s.Get(ctx, client.ObjectKeyFromObject(object), object)
	}
}

// await waits until an object meets all the matchers.
func await(object client.Object, matchers ...types.GomegaMatcher) {
	GinkgoHelper()
	Eventually(latest(object)).Should(And(matchers...))
}

// remove deletes objects and waits until their finalizers have let them go.
func remove(objects ...client.Object) {
	GinkgoHelper()
	for _, object := range objects {
		Expect(k8s.Delete(ctx, object)).To(Succeed())
	}
	for _, object := range objects {
		awaitGone(object)
	}
}

func awaitGone(object client.Object) {
	GinkgoHelper()
	Eventually(func() error {
		_, err := latest(object)()
		return err
	}).Should(MatchError(apierrors.IsNotFound, "NotFound"), "%s is still there", object.GetName())
}

// eventNotes lists the notes of an object's Events with one reason, for Eventually and Consistently.
func eventNotes(object client.Object, reason string) func() ([]string, error) {
	return func() ([]string, error) {
		var events eventsv1.EventList
		err := k8s.List(ctx, &events, client.InNamespace(object.GetNamespace()))
		var notes []string
		for _, event := range events.Items {
			if event.Regarding.UID == object.GetUID() && event.Reason == reason {
				notes = append(notes, event.Note)
			}
		}
		return notes, err
	}
}
