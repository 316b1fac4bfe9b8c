package e2e_test

import (
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gcustom"
	"github.com/onsi/gomega/types"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// The condition matchers take an object of any Warren kind. They ignore a status
// that speaks of an earlier generation, so they can follow an edit directly.

func beReady() types.GomegaMatcher {
	return haveCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, "")
}

// beInSync is beReady for a queue that has not expired.
func beInSync() types.GomegaMatcher {
	return And(
		haveCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReasonInSync),
		Not(haveCondition(v1alpha1.ConditionExpired, metav1.ConditionTrue, "")),
	)
}

func beExpired() types.GomegaMatcher {
	return And(
		haveCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReasonExpired),
		haveCondition(v1alpha1.ConditionExpired, metav1.ConditionTrue, ""),
	)
}

func beSuspended() types.GomegaMatcher {
	return haveCondition(v1alpha1.ConditionReady, metav1.ConditionUnknown, v1alpha1.ReasonSuspended)
}

// beWaiting matches an object that is not ready and will recover by itself.
func beWaiting(reason string) types.GomegaMatcher {
	return And(
		haveCondition(v1alpha1.ConditionReady, metav1.ConditionFalse, reason),
		haveCondition(v1alpha1.ConditionReconciling, metav1.ConditionTrue, reason),
	)
}

// beStalled matches an object that needs a person.
func beStalled(reason string) types.GomegaMatcher {
	return And(
		haveCondition(v1alpha1.ConditionReady, metav1.ConditionFalse, reason),
		haveCondition(v1alpha1.ConditionStalled, metav1.ConditionTrue, reason),
	)
}

// say matches an object whose Ready message holds a text.
func say(text string) types.GomegaMatcher {
	return WithTransform(func(object client.Object) *metav1.Condition {
		return condition(object, v1alpha1.ConditionReady)
	}, And(Not(BeNil()), HaveField("Message", ContainSubstring(text))))
}

// haveCondition accepts any reason if reason is empty.
func haveCondition(conditionType string, status metav1.ConditionStatus, reason string) types.GomegaMatcher {
	type summary struct {
		Generation int64
		Status     v1alpha1.CommonStatus
	}
	matcher := gcustom.MakeMatcher(func(object summary) (bool, error) {
		found := meta.FindStatusCondition(object.Status.Conditions, conditionType)
		return object.Status.ObservedGeneration == object.Generation &&
			found != nil && found.Status == status && (reason == "" || found.Reason == reason), nil
	}).WithTemplate(`Expected generation {{.Actual.Generation}} {{.To}} have {{.Data}}. `+
		`Generation {{.Actual.Status.ObservedGeneration}} has:`+
		`{{range .Actual.Status.Conditions}}{{"\n  "}}{{.Type}}={{.Status}} {{.Reason}}: {{.Message}}{{end}}`,
		conditionType+"="+string(status)+" "+reason)
	return WithTransform(func(object client.Object) summary {
		return summary{object.GetGeneration(), statusOf(object)}
	}, matcher)
}

// haveSetting matches an ExpiringQueue whose status lists a setting.
func haveSetting(name, value string, source v1alpha1.SettingSource) types.GomegaMatcher {
	return HaveField("Status.Settings", ContainElement(v1alpha1.Setting{Name: name, Value: value, Source: source}))
}

// comeFrom matches a stack.Binding.
func comeFrom(exchange, routingKey string) types.GomegaMatcher {
	return And(HaveField("Source", exchange), HaveField("RoutingKey", routingKey))
}

// define matches a stack.Policy with a key.
func define[Value int | string](key string, value Value) types.GomegaMatcher {
	return HaveField("Definition", HaveKeyWithValue(key, value))
}

func condition(object client.Object, conditionType string) *metav1.Condition {
	return meta.FindStatusCondition(statusOf(object).Conditions, conditionType)
}

func statusOf(object client.Object) v1alpha1.CommonStatus {
	var common struct {
		Status v1alpha1.CommonStatus `json:"status"`
	}
	fields := must(runtime.DefaultUnstructuredConverter.ToUnstructured(object))
	Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &common)).To(Succeed())
	return common.Status
}
