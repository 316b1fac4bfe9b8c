package faults_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// exchange routes to every queue of this suite, by the queue's name.
const exchange = "events"

type queueSpec = v1alpha1.ExpiringQueueSpec

// object is one of any Warren kind.
type object interface {
	client.Object
	CommonStatus() *v1alpha1.CommonStatus
}

func (t *tenant) newQueue(name string, spec queueSpec) *v1alpha1.ExpiringQueue {
	spec.Bindings = append(spec.Bindings,
		v1alpha1.Binding{Exchange: exchange, ExchangeType: v1alpha1.ExchangeDirect, RoutingKey: v1alpha1.RoutingKey(name)})
	return &v1alpha1.ExpiringQueue{ObjectMeta: t.meta(name), Spec: spec}
}

func (t *tenant) newRetryPolicy(queue string, intervals ...v1alpha1.Interval) *v1alpha1.RetryPolicy {
	return &v1alpha1.RetryPolicy{ObjectMeta: t.meta(queue), Spec: v1alpha1.RetryPolicySpec{
		Target: v1alpha1.RetryTarget{ExpiringQueue: queue}, Intervals: intervals,
	}}
}

func (t *tenant) newPurge(name, queue string, match v1alpha1.MessageMatch) *v1alpha1.MessagePurgeJob {
	return &v1alpha1.MessagePurgeJob{ObjectMeta: t.meta(name), Spec: v1alpha1.MessagePurgeJobSpec{
		JobSpec: v1alpha1.JobSpec{Target: v1alpha1.JobTarget{ExpiringQueue: queue}, Match: match},
	}}
}

// newReplay sends every message of a queue back to where it came from.
func (t *tenant) newReplay(name, queue string, ratePerSecond int32) *v1alpha1.MessageReplayJob {
	return &v1alpha1.MessageReplayJob{ObjectMeta: t.meta(name), Spec: v1alpha1.MessageReplayJobSpec{
		JobSpec: v1alpha1.JobSpec{
			Target: v1alpha1.JobTarget{QueueName: v1alpha1.QueueName(queue)}, Match: v1alpha1.MessageMatch{All: true},
		},
		RatePerSecond: &ratePerSecond,
	}}
}

func (t *tenant) create(objects ...client.Object) {
	GinkgoHelper()
	for _, object := range objects {
		Expect(t.k8s.Create(ctx, object)).To(Succeed())
	}
}

// createReady creates all the objects, and then waits for each.
func (t *tenant) createReady(objects ...object) {
	GinkgoHelper()
	for _, object := range objects {
		t.create(object)
	}
	t.awaitReady(objects...)
}

func (t *tenant) refresh(object client.Object) error {
	return t.k8s.Get(ctx, client.ObjectKeyFromObject(object), object)
}

// edit stores what change does to the object.
func (t *tenant) edit(object client.Object, change func()) error {
	before := object.DeepCopyObject().(client.Object)
	change()
	return t.k8s.Patch(ctx, object, client.MergeFrom(before))
}

// readiness gives the Ready condition of the object's present generation. It is empty while there is none.
func readiness(o object) metav1.Condition {
	ready := meta.FindStatusCondition(o.CommonStatus().Conditions, v1alpha1.ConditionReady)
	if ready == nil || o.CommonStatus().ObservedGeneration != o.GetGeneration() {
		return metav1.Condition{}
	}
	return *ready
}

// readinessOf reads the object again, for Eventually and Consistently.
func (t *tenant) readinessOf(o object) func() (metav1.Condition, error) {
	return func() (metav1.Condition, error) {
		err := t.refresh(o)
		return readiness(o), err
	}
}

func (t *tenant) awaitReady(objects ...object) {
	GinkgoHelper()
	for _, o := range objects {
		Eventually(t.readinessOf(o)).Should(HaveField("Status", metav1.ConditionTrue), func() string { return describe(o) })
	}
}

func (t *tenant) awaitReason(o object, reason string) {
	GinkgoHelper()
	Eventually(t.readinessOf(o)).Should(HaveField("Reason", reason), func() string { return describe(o) })
}

func (t *tenant) awaitGone(object client.Object) {
	GinkgoHelper()
	Eventually(t.refresh).WithArguments(object).Should(MatchError(apierrors.IsNotFound, "NotFound"), "%s is still there", object.GetName())
}

// remove deletes objects, and waits until their finalizers have let them go.
func (t *tenant) remove(objects ...client.Object) {
	GinkgoHelper()
	for _, object := range objects {
		Expect(t.k8s.Delete(ctx, object)).To(Succeed())
	}
	for _, object := range objects {
		t.awaitGone(object)
	}
}

func describe(o object) string {
	ready := readiness(o)
	return fmt.Sprintf("%T %s: Ready=%s %s: %s", o, o.GetName(), ready.Status, ready.Reason, ready.Message)
}
