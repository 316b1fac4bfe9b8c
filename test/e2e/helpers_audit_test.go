package e2e_test

import (
	"fmt"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// audit records every version of every Warren object in a namespace. At the end
// of the spec it checks what must hold in all specs, and explains a failure.
type audit struct {
	namespace string
	// secrets must appear in no log, Event or object.
	secrets []string
	logs    []string

	watches   []watch.Interface
	recording sync.WaitGroup
	mutex     sync.Mutex
	versions  []*unstructured.Unstructured
}

func startAudit(namespace string) *audit {
	GinkgoHelper()
	a := &audit{namespace: namespace}
	DeferCleanup(a.finish)
	for kind := range k8s.Scheme().KnownTypes(v1alpha1.GroupVersion) {
		if !strings.HasSuffix(kind, "List") {
			continue
		}
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
		// Version 0 starts from the API server's cache, which need not catch up with etcd first.
		changes := must(k8s.Watch(ctx, list,
			&client.ListOptions{Namespace: namespace, Raw: &metav1.ListOptions{ResourceVersion: "0"}}))
		a.watches = append(a.watches, changes)
		a.recording.Go(func() { a.record(changes) })
	}
	return a
}

func (a *audit) record(changes watch.Interface) {
	for change := range changes.ResultChan() {
		if object, ok := change.Object.(*unstructured.Unstructured); ok && change.Type != watch.Error {
			object.SetManagedFields(nil)
			a.mutex.Lock()
			a.versions = append(a.versions, object)
			a.mutex.Unlock()
		}
	}
}

func (a *audit) finish() {
	for _, changes := range a.watches {
		changes.Stop()
	}
	a.recording.Wait()

	// Ginkgo prints the GinkgoWriter only if the spec fails.
	log, events := strings.Join(a.logs, "\n"), a.events()
	GinkgoWriter.Printf("Operator log:\n%s\nEvents:\n%s\nReady conditions:\n", log, events)
	var objects strings.Builder
	for _, object := range a.versions {
		objects.Write(must(yaml.Marshal(object)))
		if ready := condition(object, v1alpha1.ConditionReady); ready != nil {
			GinkgoWriter.Printf("%s %s, generation %d: %s %s: %s\n",
				object.GetKind(), object.GetName(), ready.ObservedGeneration, ready.Status, ready.Reason, ready.Message)
		}
	}

	for _, secret := range a.secrets {
		Expect(log).NotTo(ContainSubstring(secret), "the log holds a secret")
		Expect(events).NotTo(ContainSubstring(secret), "an Event holds a secret")
		Expect(objects.String()).NotTo(ContainSubstring(secret), "a status holds a secret")
	}
	Expect(log).NotTo(MatchRegexp(`(?m)^panic:|Observed a panic|DATA RACE`))
	Expect(log).NotTo(ContainSubstring(`is forbidden: User`), "the shipped ClusterRole lacks a right")
	for _, object := range a.versions {
		expectKstatusToAgree(object)
	}
}

func (a *audit) events() string {
	var events eventsv1.EventList
	Expect(k8s.List(ctx, &events, client.InNamespace(a.namespace))).To(Succeed())
	var text strings.Builder
	for _, event := range events.Items {
		fmt.Fprintf(&text, "%s %s: %s %s: %s\n", event.Regarding.Kind, event.Regarding.Name, event.Type, event.Reason, event.Note)
	}
	return text.String()
}

// expectKstatusToAgree checks that tools which read kstatus, such as Helm and
// Flux, draw the same conclusion as a person who reads Ready.
func expectKstatusToAgree(object *unstructured.Unstructured) {
	shown := string(must(yaml.Marshal(object)))
	verdict := must(kstatus.Compute(object)).Status
	status := statusOf(object)
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	reconciling := meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReconciling)
	stalled := meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStalled)

	switch {
	case object.GetDeletionTimestamp() != nil:
		Expect(verdict).To(Equal(kstatus.TerminatingStatus), shown)
		return
	case status.ObservedGeneration != object.GetGeneration():
		Expect(verdict).To(Equal(kstatus.InProgressStatus), shown)
		return
	}

	Expect(ready).NotTo(BeNil(), shown)
	Expect(ready.ObservedGeneration).To(Equal(status.ObservedGeneration), shown)
	switch ready.Status {
	case metav1.ConditionTrue:
		Expect(verdict).To(Equal(kstatus.CurrentStatus), shown)
	case metav1.ConditionFalse:
		Expect(ready.Message).NotTo(BeEmpty(), shown)
		Expect(reconciling).NotTo(Equal(stalled), "exactly one of Reconciling and Stalled must be true in\n%s", shown)
		want := kstatus.InProgressStatus
		if stalled {
			want = kstatus.FailedStatus
		}
		Expect(verdict).To(Equal(want), shown)
	case metav1.ConditionUnknown:
		Expect(ready.Reason).To(Equal(v1alpha1.ReasonSuspended), shown)
		Expect(stalled).To(BeFalse(), shown)
	}
}
