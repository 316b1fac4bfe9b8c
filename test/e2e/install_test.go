package e2e_test

import (
	"crypto/tls"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

const (
	warrenChart     = "config/helm/warren"
	systemNamespace = "warren-system"
)

var _ = Describe("Installing", func() {
	It("works from the chart's package, updates the CRDs on upgrade, and keeps them on uninstall", func() {
		t := newEmptyCluster()
		t.export("DIR", GinkgoT().TempDir())
		operator, _ := t.install(systemNamespace, "warren", `
			helm package `+warrenChart+` --destination "$DIR"
			cd "$DIR"
			helm install warren warren-*.tgz --namespace warren-system --create-namespace --wait`)
		vhost := t.useEveryKind()
		t.expectRestrictedPods()

		By("serving metrics to those who may read them, and to nobody else")
		t.run(`
			kubectl create serviceaccount prometheus
			kubectl create serviceaccount bystander
			kubectl create clusterrolebinding prometheus --clusterrole warren-metrics-reader --serviceaccount default:prometheus`)
		Eventually(scrapeStatus).WithArguments(operator, must(t.cluster.Token(ctx, "default", "prometheus"))).Should(Equal(http.StatusOK))
		Expect(scrapeStatus(operator, must(t.cluster.Token(ctx, "default", "bystander")))).To(Equal(http.StatusForbidden))
		Expect(scrapeStatus(operator, "")).To(Equal(http.StatusUnauthorized))
		Expect(scrapeStatus(operator, "forged")).To(Equal(http.StatusUnauthorized))

		By("upgrading to a chart whose CRD has another short name")
		next := filepath.Join(GinkgoT().TempDir(), "warren")
		Expect(os.CopyFS(next, os.DirFS(stack.RepoPath(warrenChart)))).To(Succeed())
		const crd = "/generated/crds/warren.dev_brokers.yaml"
		renamed := strings.Replace(repoFile(warrenChart+crd), "- wb\n", "- upgraded\n", 1)
		Expect(os.WriteFile(next+crd, []byte(renamed), 0o600)).To(Succeed())
		t.run("helm upgrade warren " + next + " --namespace warren-system --wait")
		Expect(t.run("kubectl get crd brokers.warren.dev -o jsonpath={.spec.names.shortNames}")).To(Equal(`["upgraded"]`))

		Expect(operator.Stop()).To(Succeed())
		t.run("helm uninstall warren --namespace warren-system")
		t.expectOnlyTheOperatorGone(vhost)

		By("installing again, which takes the kept CRDs back")
		t.run("helm install warren " + warrenChart + " --namespace warren-system")
	})

	It("works with kustomize, and keeps the CRDs on uninstall", anyVersion, func() {
		t := newEmptyCluster()
		operator, _ := t.install(systemNamespace, "warren", "kubectl apply -k config/default")
		vhost := t.useEveryKind()

		Expect(operator.Stop()).To(Succeed())
		t.run("kubectl delete -k config/manager")
		t.expectOnlyTheOperatorGone(vhost)
	})

	It("serves named namespaces with no rights elsewhere, as the same installation", anyVersion, func() {
		s := newScenario()
		s.readyQueue("before", fullSpec())
		policies := must(s.warrenPolicies())
		s.operator.Kill()

		t, release := newTerminal(servers.Kubernetes), "warren-"+s.namespace
		home, team := must(servers.Kubernetes.NewNamespace(ctx, "home")), must(servers.Kubernetes.NewNamespace(ctx, "team"))
		t.install(home, release, fmt.Sprintf(`helm install %s %s --namespace %s --wait \
			--set 'watchNamespaces={%s,%s}' --set crds.install=false --set userRoles.install=false`,
			release, warrenChart, home, s.namespace, team))

		s.readyQueue("after", queueSpec{})
		Expect(s.warrenPolicies()).To(Equal(policies))

		By("reading a namespace's labels for an access rule")
		edit(s.broker, func() {
			s.broker.Spec.Access = []v1alpha1.AccessRule{{
				NamespaceSelector: metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: team}},
			}}
		})
		guest := s.newQueue("guest", queueSpec{BrokerRef: v1alpha1.BrokerReference{Namespace: s.namespace}})
		guest.Namespace = team
		await(create(guest), beReady())

		t.export("OPERATOR", "system:serviceaccount:"+home+":"+release)
		can := func(what string) string {
			return strings.TrimSpace(t.run(`kubectl auth can-i --as "$OPERATOR" ` + what + " || true"))
		}
		Expect(can("get secrets -n " + team)).To(Equal("yes"))
		for _, what := range []string{
			"get secrets -n " + home, "get secrets -n kube-system", "list secrets -n " + team,
			"list expiringqueues -A", "get namespaces/default -n default", "create leases -n " + team,
		} {
			Expect(can(what)).To(Equal("no"), what)
		}
	})
})

var _ = Describe("The manifests", anyVersion, func() {
	var t *terminal
	BeforeEach(func() { t = newTerminal(servers.Kubernetes) })
	render := func(flags string) string {
		GinkgoHelper()
		return t.run("helm template warren " + warrenChart + " --namespace warren-system " + flags)
	}

	It("are the same from the chart and from kustomize", func() {
		t.run("helm lint --strict " + warrenChart)
		fromChart := comparableObjects(render(
			"--set metrics.serviceMonitor.enabled=true,metrics.prometheusRule.enabled=true,metrics.dashboard.enabled=true"))
		fromKustomize := comparableObjects(t.run("kubectl kustomize config/default; echo ---; kubectl kustomize config/monitoring"))
		delete(fromKustomize, "Namespace /warren-system")

		Expect(slices.Sorted(maps.Keys(fromKustomize))).To(Equal(slices.Sorted(maps.Keys(fromChart))))
		for name, object := range fromChart {
			Expect(fromKustomize[name]).To(Equal(object), name)
		}
	})

	It("need nothing cluster-wide when the values ask for that", func() {
		objects := must(objectsIn(render(
			"--set 'watchNamespaces={shop}',installationID=shop,crds.install=false,userRoles.install=false,metrics.secure=false")))
		Expect(objects).To(HaveEach(HaveField("GetNamespace()", BeElementOf("shop", systemNamespace))))
	})

	It("carry each value to the pod", func() {
		digest := "sha256:" + strings.Repeat("0", 64)
		var deployment appsv1.Deployment
		Expect(yaml.UnmarshalStrict([]byte(render(`--show-only templates/deployment.yaml --values - <<EOF
image: {repository: "registry.example.com:5000/warren", digest: "`+digest+`"}
replicas: 1
brokerSelector: "shard in (a, b)"
installationID: "0123"
extraArgs: [--deletion-timeout=1m]
extraEnv: [{name: NO_PROXY, value: .svc}]
imagePullSecrets: [{name: pull}]
podLabels: {team: platform}
podAnnotations: {note: "1"}
priorityClassName: high
nodeSelector: {pool: system}
tolerations: [{key: system, operator: Exists}]
affinity: {podAntiAffinity: {}}
topologySpreadConstraints: [{maxSkew: 2, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]
metrics: {enabled: false}
EOF`)), &deployment)).To(Succeed())

		Expect(deployment.Spec.Template).To(And(
			HaveField("Labels", And(HaveKeyWithValue("team", "platform"), HaveLen(3))),
			HaveField("Annotations", HaveKeyWithValue("note", "1")),
			HaveField("Spec.ImagePullSecrets", ConsistOf(HaveField("Name", "pull"))),
			HaveField("Spec.PriorityClassName", "high"),
			HaveField("Spec.NodeSelector", HaveKeyWithValue("pool", "system")),
			HaveField("Spec.Tolerations", ConsistOf(HaveField("Key", "system"))),
			HaveField("Spec.Affinity.PodAntiAffinity", Not(BeNil())),
			HaveField("Spec.TopologySpreadConstraints", ConsistOf(HaveField("TopologyKey", "zone"))),
		))
		Expect(deployment.Spec.Template.Spec.Containers).To(ConsistOf(And(
			HaveField("Image", "registry.example.com:5000/warren@"+digest),
			HaveField("Env", ConsistOf(HaveField("Name", "NO_PROXY"))),
			HaveField("Args", ContainElements("--broker-selector=shard in (a, b)", "--installation-id=0123", "--deletion-timeout=1m")),
			HaveField("Args", Not(ContainElement(HavePrefix("--metrics")))),
		)))
	})

	DescribeTable("refuse a wrong value and name it",
		func(values, named string) {
			Expect(t.try("helm template warren " + warrenChart + " --set " + values)).Error().To(MatchError(ContainSubstring(named)))
		},
		Entry("a misspelled key", "replicaCount=3", "replicaCount"),
		Entry("one namespace in place of a list", "watchNamespaces=shop", "watchNamespaces"),
		Entry("an empty namespace, which would mean all", "'watchNamespaces={}'", "watchNamespaces"),
		Entry("a tag in the repository", "image.repository=example.com/warren:1", "repository"),
		Entry("an installation ID that YAML reads as a number", "installationID=123", "installationID"),
		Entry("a ServiceMonitor without metrics", "metrics.enabled=false,metrics.serviceMonitor.enabled=true", "metrics.enabled=true"),
	)

	It("let viewers see every kind, and editors write neither Brokers nor jobs", func() {
		var kinds []string
		for _, file := range must(filepath.Glob(stack.RepoPath("config/crd/bases/*.yaml"))) {
			kinds = append(kinds, strings.TrimSuffix(strings.TrimPrefix(filepath.Base(file), "warren.dev_"), ".yaml"))
		}
		aggregated := map[string][]rbacv1.PolicyRule{}
		for document := range strings.SplitSeq(repoFile("config/rbac/user_roles.yaml"), "\n---\n") {
			var role rbacv1.ClusterRole
			Expect(yaml.UnmarshalStrict([]byte(document), &role)).To(Succeed())
			for label := range role.Labels {
				into := strings.TrimPrefix(label, "rbac.authorization.k8s.io/aggregate-to-")
				aggregated[into] = append(aggregated[into], role.Rules...)
			}
		}
		Expect(aggregated).To(HaveLen(2))
		Expect(aggregated["view"]).To(ConsistOf(And(
			HaveField("Resources", ConsistOf(kinds)), HaveField("Verbs", ConsistOf("get", "list", "watch")))))
		Expect(aggregated["edit"]).To(ConsistOf(HaveField("Resources", ConsistOf("expiringqueues", "retrypolicies"))))
	})
})

// useEveryKind has the installed operator serve an object of each kind in the namespace default.
// It leaves two messages in the queue orders of the vhost that it returns.
func (t *terminal) useEveryKind() *stack.Vhost {
	GinkgoHelper()
	s := newEmptyScenario()
	secret, broker := s.newSecret("rabbitmq", rabbitMQ.Plain), s.newBroker(v1alpha1.DefaultBrokerName, "rabbitmq")
	for _, object := range []client.Object{secret, broker} {
		object.SetNamespace(metav1.NamespaceDefault)
		Expect(t.cluster.Client.Create(ctx, object)).To(Succeed())
	}
	t.run(`
		kubectl apply -f config/samples/orders_retry.yaml
		kubectl wait warren --all --for condition=Ready --timeout 60s`)
	Expect(s.vhost.Fill("orders", 3)).To(Succeed())
	t.run(`kubectl apply -f - <<EOF
apiVersion: warren.dev/v1alpha1
kind: MessagePurgeJob
metadata: {name: first}
spec: {target: {expiringQueue: orders}, match: {all: true}, limit: 1}
---
apiVersion: warren.dev/v1alpha1
kind: MessageReplayJob
metadata: {name: parked}
spec: {target: {parkingQueueOf: orders}, match: {all: true}}
EOF
		kubectl wait mpj/first mrj/parked --for condition=Complete --timeout 90s`)
	Eventually(s.depth("orders")).Should(Equal(2))
	return s.vhost
}

func (t *terminal) expectOnlyTheOperatorGone(vhost *stack.Vhost) {
	GinkgoHelper()
	Expect(t.run(`kubectl get -A -o name -l app.kubernetes.io/name=warren \
		deployments,services,serviceaccounts,pdb,roles,rolebindings,clusterroles,clusterrolebindings`)).To(BeEmpty())
	Expect(t.run("kubectl get crds -o jsonpath='{.items[*].metadata.deletionTimestamp}'")).To(BeEmpty())
	Expect(strings.Fields(t.run("kubectl get warren -o name"))).To(HaveLen(5))
	Expect(vhost.Depth("orders")).To(Equal(2))
}

// expectRestrictedPods asks the API server's own Pod Security admission.
func (t *terminal) expectRestrictedPods() {
	GinkgoHelper()
	t.run("kubectl label namespace warren-system pod-security.kubernetes.io/enforce=restricted")
	var deployment appsv1.Deployment
	Expect(t.cluster.Client.Get(ctx, client.ObjectKey{Namespace: systemNamespace, Name: "warren"}, &deployment)).To(Succeed())
	admit := func(spec corev1.PodSpec) error {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: systemNamespace, Name: "warren"}, Spec: spec}
		return t.cluster.Client.Create(ctx, pod, client.DryRunAll)
	}
	lax := *deployment.Spec.Template.Spec.DeepCopy()
	lax.SecurityContext = nil
	Eventually(admit).WithArguments(lax).Should(MatchError(ContainSubstring("violates PodSecurity")))
	Expect(admit(deployment.Spec.Template.Spec)).To(Succeed())
}

// scrapeStatus scrapes as the shipped ServiceMonitor does, and returns the HTTP status.
func scrapeStatus(operator *stack.Operator, token string) (int, error) {
	request := must(http.NewRequest(http.MethodGet, "https://"+operator.MetricsAddress()+"/metrics", nil))
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

// comparableObjects gives each object as YAML, by kind and name, less the marks that only a chart adds.
func comparableObjects(manifests string) map[string]string {
	GinkgoHelper()
	objects := map[string]string{}
	for _, object := range must(objectsIn(manifests)) {
		labels := object.GetLabels()
		delete(labels, "app.kubernetes.io/version")
		delete(labels, "app.kubernetes.io/managed-by")
		object.SetLabels(labels)
		object.SetAnnotations(nil)
		objects[object.GetKind()+" "+object.GetNamespace()+"/"+object.GetName()] = string(must(yaml.Marshal(object)))
	}
	return objects
}
