package e2e_test

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/warren-operator/warren/api/v1alpha1"
)

var _ = Describe("Argo CD", anyVersion, func() {
	It("sees the health of each kind in each state, as kstatus does", func() {
		s := newEmptyScenario()
		s.connect(rabbitMQ.Plain)
		everything := v1alpha1.MessageMatch{All: true}
		orders := v1alpha1.JobTarget{ExpiringQueue: "orders"}
		queue := s.createQueue("orders", queueSpec{})
		retry := s.createRetry("orders", waits("1s"))
		purge, replay := s.createBothJobs("complete", v1alpha1.JobSpec{Target: v1alpha1.JobTarget{ParkingQueueOf: "orders"}, Match: everything})
		const unread = "Waiting for Warren to read this spec"

		By("new")
		awaitHealth("Progressing", unread, s.broker, queue, retry, purge, replay)

		By("ready and complete")
		s.startOperator()
		awaitHealth("Healthy", "Connected: ", s.broker)
		awaitHealth("Healthy", "InSync: ", queue, retry)
		awaitHealth("Healthy", "NothingMatched: ", purge, replay)
		Expect(s.healthsSoFar()).NotTo(ContainElement("Degraded"))

		By("expired, waiting, stalled and failed")
		expired := s.createQueue("expired", queueSpec{Expires: "2s"})
		waitingQueue := s.createQueue("unbound", queueSpec{Bindings: []v1alpha1.Binding{{Exchange: "missing"}}})
		waitingBroker := create(s.newBroker("waiting", "missing"))
		waitingRetry := create(&v1alpha1.RetryPolicy{ObjectMeta: s.meta("waiting"), Spec: retrySpec{Target: v1alpha1.RetryTarget{ExpiringQueue: "missing"}}})
		waitingPurge, waitingReplay := s.createBothJobs("waiting", v1alpha1.JobSpec{Target: v1alpha1.JobTarget{ExpiringQueue: "missing"}, Match: everything})
		rivalQueue := s.createQueue("rival", queueSpec{QueueName: "orders"})
		rivalRetry := create(&v1alpha1.RetryPolicy{ObjectMeta: s.meta("rival"), Spec: retry.Spec})
		stalledBroker := create(s.newBroker("stalled", create(&corev1.Secret{ObjectMeta: s.meta("empty")}).Name))
		failedPurge, failedReplay := s.createBothJobs("failed", v1alpha1.JobSpec{Target: orders, Match: v1alpha1.MessageMatch{Expression: "json.id =="}})
		awaitHealth("Healthy", "Expired: ", expired)
		awaitHealth("Progressing", "ExchangeNotFound: ", waitingQueue)
		awaitHealth("Progressing", "SecretNotFound: ", waitingBroker)
		awaitHealth("Progressing", "TargetNotFound: ", waitingRetry, waitingPurge, waitingReplay)
		awaitHealth("Degraded", "Conflict: ", rivalQueue, rivalRetry)
		awaitHealth("Degraded", "InvalidSecret: ", stalledBroker)
		awaitHealth("Degraded", "InvalidExpression: ", failedPurge, failedReplay)

		By("stale and deleting, whatever the last status said")
		s.operator.Kill()
		edit(s.broker, func() { s.broker.Spec.PollInterval = "2s" })
		edit(queue, func() { queue.Spec.Suspend = true })
		edit(retry, func() { retry.Spec.Suspend = true })
		edit(rivalQueue, func() { rivalQueue.Spec.MessageTTL = "1h" })
		edit(replay, func() { replay.Spec.RatePerSecond = new(int32(5)) })
		awaitHealth("Progressing", unread, s.broker, queue, retry, rivalQueue, replay)
		deleted := []client.Object{expired, rivalRetry, waitingPurge, waitingReplay}
		for _, object := range deleted {
			Expect(k8s.Delete(ctx, object)).To(Succeed())
		}
		awaitHealth("Progressing", "Deleting", deleted...)

		By("suspended")
		Expect(s.operator.Start(ctx)).To(Succeed())
		awaitHealth("Suspended", "Suspended: ", queue, retry)
		awaitHealth("Healthy", "", s.broker, replay)
		Eventually(s.healthsSoFar).Should(ConsistOf("Progressing", "Healthy", "Degraded", "Suspended"))
	})

	DescribeTable("never sees the example Degraded, and finds no difference afterwards",
		func(inWaves bool) {
			s, t := newEmptyScenario(), newTerminal(servers.Kubernetes)
			s.startOperator()
			t.export("NAMESPACE", s.namespace)
			// The example's Broker takes the default vhost, which no spec can have to itself.
			manifests := strings.Replace(t.run("for file in examples/argocd/shop/*; do echo ---; cat $file; done"),
				"  secretRef:", "  defaultVhost: "+s.vhost.Name+"\n  pollInterval: 1s\n  secretRef:", 1)
			t.export("MANIFESTS", manifests)
			const kubectl = `printf %s "$MANIFESTS" | kubectl --namespace "$NAMESPACE" `
			waves := syncWaves(must(objectsIn(manifests)))
			Expect(waves).To(HaveLen(4))

			if !inWaves {
				t.run(kubectl + "apply --server-side -f -")
			}
			create(s.newSecret("rabbitmq", rabbitMQ.Plain))
			for _, wave := range waves {
				for _, object := range wave {
					object.SetNamespace(s.namespace)
					Expect(k8s.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("kubectl"))).To(Succeed())
				}
				for _, object := range wave {
					if object.GroupVersionKind().Group == v1alpha1.GroupVersion.Group {
						awaitHealth("Healthy", "", object)
					}
				}
			}

			Expect(t.run(kubectl + "diff --server-side -f -")).To(BeEmpty())
			Expect(s.healthsSoFar()).To(ConsistOf("Progressing", "Healthy"))
		},
		Entry("synced in waves", true),
		Entry("applied all at once, before its Secret", false),
	)
})

func (s *scenario) createBothJobs(name string, spec v1alpha1.JobSpec) (*v1alpha1.MessagePurgeJob, *v1alpha1.MessageReplayJob) {
	GinkgoHelper()
	return create(&v1alpha1.MessagePurgeJob{ObjectMeta: s.meta(name), Spec: v1alpha1.MessagePurgeJobSpec{JobSpec: spec}}),
		create(&v1alpha1.MessageReplayJob{ObjectMeta: s.meta(name), Spec: v1alpha1.MessageReplayJobSpec{JobSpec: spec}})
}

// syncWaves groups objects in the order in which Argo CD applies them.
func syncWaves(objects []*unstructured.Unstructured) [][]*unstructured.Unstructured {
	byNumber := map[int][]*unstructured.Unstructured{}
	for _, object := range objects {
		number := 0
		if text, found := object.GetAnnotations()["argocd.argoproj.io/sync-wave"]; found {
			number = must(strconv.Atoi(text))
		}
		byNumber[number] = append(byNumber[number], object)
	}
	var waves [][]*unstructured.Unstructured
	for _, number := range slices.Sorted(maps.Keys(byNumber)) {
		waves = append(waves, byNumber[number])
	}
	return waves
}

// argoHealth is what a health check returns.
type argoHealth struct{ Status, Message string }

// awaitHealth waits until Argo CD would show each object with a status, and a message that starts so.
func awaitHealth(status, message string, objects ...client.Object) {
	GinkgoHelper()
	for _, object := range objects {
		live := &unstructured.Unstructured{}
		live.SetGroupVersionKind(must(k8s.GroupVersionKindFor(object)))
		Eventually(func() (argoHealth, error) {
			if err := k8s.Get(ctx, client.ObjectKeyFromObject(object), live); err != nil {
				return argoHealth{}, err
			}
			return healthOf(live), nil
		}).Should(And(HaveField("Status", status), HaveField("Message", HavePrefix(message))), "%s %s", live.GetKind(), object.GetName())
	}
}

// healthsSoFar lists each status that some version of some object in the scenario had.
func (s *scenario) healthsSoFar() []string {
	GinkgoHelper()
	s.audit.mutex.Lock()
	versions := slices.Clone(s.audit.versions)
	s.audit.mutex.Unlock()
	seen := map[string]bool{}
	for _, object := range versions {
		seen[healthOf(object).Status] = true
	}
	return slices.Collect(maps.Keys(seen))
}

// kstatusFor says what kstatus may find for each health. It has no word for suspended.
var kstatusFor = map[string][]kstatus.Status{
	"Healthy":     {kstatus.CurrentStatus},
	"Degraded":    {kstatus.FailedStatus},
	"Progressing": {kstatus.InProgressStatus, kstatus.TerminatingStatus},
	"Suspended":   {kstatus.InProgressStatus},
}

// healthOf runs the script that the shipped patch has for the object's kind, and checks that
// kstatus agrees. Like Argo CD, it uses gopher-lua without the standard libraries.
func healthOf(object *unstructured.Unstructured) argoHealth {
	GinkgoHelper()
	var patch corev1.ConfigMap
	Expect(yaml.UnmarshalStrict([]byte(repoFile("config/argocd/argocd-cm-patch.yaml")), &patch)).To(Succeed())
	key := "resource.customizations.health." + object.GroupVersionKind().Group + "_" + object.GetKind()
	Expect(patch.Data).To(HaveKey(key))

	vm := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer vm.Close()
	lua.OpenBase(vm)
	vm.SetGlobal("obj", luaValue(vm, object.Object))
	Expect(vm.DoString(patch.Data[key])).To(Succeed())
	result := vm.CheckTable(-1)
	health := argoHealth{Status: lua.LVAsString(result.RawGetString("status")), Message: lua.LVAsString(result.RawGetString("message"))}

	Expect(kstatusFor[health.Status]).To(ContainElement(must(kstatus.Compute(object)).Status), "Argo CD shows %v for %v", health, object)
	return health
}

// luaValue converts a value of an unstructured object.
func luaValue(vm *lua.LState, value any) lua.LValue {
	switch value := value.(type) {
	case map[string]any:
		table := vm.NewTable()
		for key, field := range value {
			table.RawSetString(key, luaValue(vm, field))
		}
		return table
	case []any:
		table := vm.NewTable()
		for _, item := range value {
			table.Append(luaValue(vm, item))
		}
		return table
	case string:
		return lua.LString(value)
	case int64:
		return lua.LNumber(value)
	case float64:
		return lua.LNumber(value)
	case bool:
		return lua.LBool(value)
	default:
		return lua.LNil
	}
}
