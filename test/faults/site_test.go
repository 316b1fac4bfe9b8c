// Package faults_test attacks the promises that no message is lost and that no status lies.
// Its specs kill servers, so each starts a stack of its own. `make test-faults` runs it.
package faults_test

import (
	"context"
	"flag"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

// patience is how long to wait for something that has no bound of its own, on a loaded machine.
const patience = 3 * time.Minute

var (
	faultCount   = flag.Int("faults", 200, "Faults in the long run on one node. The run on three nodes has a fifth as many.")
	churnTime    = flag.Duration("churn", 20*time.Minute, "Length of the churn.")
	raceOperator = flag.String("race-operator", "", "Operator built with -race, for the specs that ask for it.")

	ctx = context.Background()
)

// must fails the spec on an error, and otherwise returns the value.
func must[Value any](value Value, err error) Value {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// site is a stack that one spec, or one ordered group, has to itself.
type site struct {
	*stack.Stack
	// passwords must appear in no log.
	passwords []string
}

func newSite() *site {
	GinkgoHelper()
	// A dead letter that meets a queue which is still starting would otherwise be held for three minutes.
	GinkgoT().Setenv("RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS", "-rabbit dead_letter_worker_publisher_confirm_timeout 10000")
	s := &site{Stack: must(stack.Start(ctx))}
	DeferCleanup(func() error {
		showOnFailure("Broker log", s.RabbitMQ.Log())
		return s.Stop()
	})
	return s
}

// detectRaces has every later operator run under the race detector.
func (s *site) detectRaces() *site {
	GinkgoHelper()
	Expect(*raceOperator).To(BeARegularFile(), "pass -race-operator, as `make test-faults` does")
	s.OperatorBinary = *raceOperator
	return s
}

func (s *site) formCluster() *stack.Cluster {
	GinkgoHelper()
	cluster := must(stack.FormCluster(ctx, s.RabbitMQ))
	DeferCleanup(cluster.Close)
	return cluster
}

// startOperator starts an operator whose log is checked when the spec ends.
func (s *site) startOperator(flags ...string) *stack.Operator {
	GinkgoHelper()
	operator := must(s.StartOperator(ctx, append(flags, "--zap-log-level=debug")...))
	DeferCleanup(func() {
		log := operator.Log()
		Expect(operator.Close()).To(Succeed())
		showOnFailure("Operator log", log)
		Expect(log).NotTo(MatchRegexp(`(?m)^panic:|^fatal error:|Observed a panic|DATA RACE`))
		for _, password := range s.passwords {
			Expect(log).NotTo(ContainSubstring(password), "the log holds a password")
		}
	})
	return operator
}

// showOnFailure prints a log with the report of a failed spec. A long one is cut to its end.
func showOnFailure(title, log string) {
	const most = 1 << 20
	AddReportEntry(title, log[max(len(log)-most, 0):], ReportEntryVisibilityFailureOrVerbose)
}

// tenant is a namespace with a Broker named default, and the vhost and user of that Broker.
type tenant struct {
	site      *site
	k8s       client.Client
	namespace string
	rabbitMQ  *stack.RabbitMQ
	vhost     *stack.Vhost
	user      stack.User
	// endpoint is where the Secret sends the operator.
	endpoint stack.Endpoint
	broker   *v1alpha1.Broker
	// leaderless names the queues that bootAlone has deleted.
	leaderless []string
}

// newTenant has the test reach rabbitMQ directly, and the operator through endpoint.
func (s *site) newTenant(rabbitMQ *stack.RabbitMQ, endpoint stack.Endpoint) *tenant {
	GinkgoHelper()
	namespace := must(s.Kubernetes.NewNamespace(ctx, "faults"))
	t := &tenant{
		site: s, k8s: s.Kubernetes.Client, namespace: namespace,
		rabbitMQ: rabbitMQ, vhost: rabbitMQ.Vhost(namespace), endpoint: endpoint,
	}
	t.changePassword()
	Expect(t.vhost.Create(t.user)).To(Succeed())
	t.broker = &v1alpha1.Broker{ObjectMeta: t.meta(v1alpha1.DefaultBrokerName), Spec: v1alpha1.BrokerSpec{
		SecretRef: v1alpha1.SecretReference{Name: t.secret().Name}, DefaultVhost: v1alpha1.Name(namespace), PollInterval: "2s",
	}}
	t.create(t.secret(), t.broker)
	return t
}

// newDirectTenant has nothing between the operator and the site's broker.
func (s *site) newDirectTenant() *tenant {
	GinkgoHelper()
	return s.newTenant(s.RabbitMQ, s.RabbitMQ.Plain)
}

// changePassword changes the password on RabbitMQ, and not in the Secret.
func (t *tenant) changePassword() {
	GinkgoHelper()
	Eventually(func() (err error) {
		t.user, err = t.rabbitMQ.PutPolicymaker(t.namespace)
		return err
	}).Should(Succeed())
	t.site.passwords = append(t.site.passwords, t.user.Password)
}

func (t *tenant) secret() *corev1.Secret {
	return t.endpoint.Secret(t.namespace, "rabbitmq", t.user)
}

// updateSecret stores the present endpoint and password.
func (t *tenant) updateSecret() {
	GinkgoHelper()
	Eventually(func() error { return t.k8s.Update(ctx, t.secret()) }).Should(Succeed())
}

func (t *tenant) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: t.namespace, Name: name}
}
