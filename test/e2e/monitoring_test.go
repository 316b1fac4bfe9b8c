package e2e_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

var _ = Describe("Metrics", func() {
	DescribeTable("count a queue's messages, waiting and parked ones too, and go with their objects", func(queueType v1alpha1.QueueType) {
		s := newScenario()
		queue, retry := s.retriedOrders(queueSpec{Type: queueType}, waits("1h"))
		Expect(s.vhost.Fill("orders", 9)).To(Succeed())
		s.rejectOne("orders")
		Expect(s.vhost.Fill("orders.parked", 3)).To(Succeed())
		s.consume("orders", 2)

		const orders = `name="orders",namespace="NS",queue="orders"`
		Eventually(s.warrenSeries).Should(ContainElements(
			`warren_queue_messages{`+orders+`,state="ready",vhost="NS"} 6`,
			`warren_queue_messages{`+orders+`,state="unacked",vhost="NS"} 2`,
			`warren_retry_waiting_messages{`+orders+`,vhost="NS"} 1`,
			`warren_retry_parked_messages{`+orders+`,vhost="NS"} 3`,
			`warren_object_status{kind="ExpiringQueue",name="orders",namespace="NS",reason="InSync",state="Ready"} 1`,
			`warren_object_status{kind="RetryPolicy",name="orders",namespace="NS",reason="InSync",state="Ready"} 1`,
		))

		edit(retry, func() { retry.Spec.Suspend = true }) // Or its deletion would wait for the waiting message.
		Eventually(s.warrenSeries).Should(ContainElement(
			`warren_object_status{kind="RetryPolicy",name="orders",namespace="NS",reason="Suspended",state="Suspended"} 1`))
		remove(retry, queue)
		Eventually(s.warrenSeries).ShouldNot(ContainElement(ContainSubstring(`name="orders"`)))
	}, bothTypes)

	It("count drift repairs, latency and errors, and show no depth that is not known", anyVersion, func() {
		s, proxy := newProxiedScenario()
		queue := s.readyQueue("orders", queueSpec{})
		const broker = `name="default",namespace="NS"`
		Eventually(s.warrenSeries).Should(And(
			ContainElements(
				`warren_broker_up{`+broker+`} 1`,
				HavePrefix(`warren_broker_request_duration_seconds{`+broker+`,operation="read"}`),
				`warren_broker_request_duration_seconds{`+broker+`,operation="write"} 1`,
				HavePrefix("warren_queue_messages"),
			),
			Not(ContainElement(MatchRegexp(`^warren_(drift_repairs|broker_errors)_total.* [1-9]`))),
		))

		Expect(s.vhost.DeleteQueue("orders")).To(Succeed())
		Eventually(s.warrenSeries).Should(ContainElement(`warren_drift_repairs_total{kind="ExpiringQueue",name="orders",namespace="NS"} 1`))

		proxy.Cut()
		Eventually(s.warrenSeries).Should(And(
			ContainElements(
				`warren_broker_up{`+broker+`} 0`,
				HavePrefix(`warren_broker_errors_total{`+broker+`,reason="BrokerUnreachable"}`),
				`warren_object_status{kind="Broker",`+broker+`,reason="BrokerUnreachable",state="Reconciling"} 1`,
			),
			Not(ContainElement(HavePrefix("warren_queue_messages"))),
			Not(ContainElement(ContainSubstring(`state="Ready"`))),
		))

		remove(queue, s.broker)
		Eventually(s.warrenSeries).Should(BeEmpty())
		Consistently(s.warrenSeries).Should(BeEmpty())
	})

	It("count jobs and their messages", anyVersion, func() {
		s := newScenario()
		s.readyQueue("orders", queueSpec{})
		s.readyQueue("copies", queueSpec{})
		Expect(s.vhost.Fill("orders", 5)).To(Succeed())
		spec := v1alpha1.JobSpec{Target: v1alpha1.JobTarget{ExpiringQueue: "orders"}, Match: v1alpha1.MessageMatch{All: true}}
		replay := create(&v1alpha1.MessageReplayJob{ObjectMeta: s.meta("copy"), Spec: v1alpha1.MessageReplayJobSpec{
			JobSpec: spec, To: &v1alpha1.ReplayDestination{QueueName: "copies"}, Copy: true}})
		await(replay, beReady())
		spec.Limit = new(int64(2))
		purge := create(&v1alpha1.MessagePurgeJob{ObjectMeta: s.meta("two"), Spec: v1alpha1.MessagePurgeJobSpec{JobSpec: spec}})
		spec.Match = v1alpha1.MessageMatch{Expression: "json.id =="}
		failedPurge, failedReplay := s.createBothJobs("garbled", spec)
		spec.Target.ExpiringQueue, spec.Match = "missing", v1alpha1.MessageMatch{All: true}
		waitingPurge, waitingReplay := s.createBothJobs("waiting", spec)

		Eventually(s.warrenSeries).Should(ContainElements(
			`warren_jobs{kind="MessagePurgeJob",namespace="NS",state="Complete"} 1`,
			`warren_jobs{kind="MessagePurgeJob",namespace="NS",state="Failed"} 1`,
			`warren_jobs{kind="MessageReplayJob",namespace="NS",state="Running"} 1`,
			`warren_job_messages{kind="MessagePurgeJob",name="two",namespace="NS",result="removed"} 2`,
			`warren_job_messages{kind="MessageReplayJob",name="copy",namespace="NS",result="scanned"} 5`,
			`warren_job_messages{kind="MessageReplayJob",name="copy",namespace="NS",result="matched"} 5`,
			`warren_job_messages{kind="MessageReplayJob",name="copy",namespace="NS",result="replayed"} 5`,
			`warren_object_status{kind="MessagePurgeJob",name="garbled",namespace="NS",reason="InvalidExpression",state="Stalled"} 1`,
		))

		remove(purge, replay, failedPurge, failedReplay, waitingPurge, waitingReplay)
		Eventually(s.warrenSeries).ShouldNot(ContainElement(ContainSubstring(`Job"`)))
	})

	It("come from the leader alone", anyVersion, func() {
		s := newEmptyScenario()
		s.connect(rabbitMQ.Plain)
		elect := []string{"--leader-elect", "--leader-election-namespace=" + s.namespace}
		s.startOperator(elect...)
		Eventually(s.warrenSeries).ShouldNot(BeEmpty())
		s.startOperator(elect...)
		Consistently(s.warrenSeries).Should(BeEmpty())
	})
})

var _ = Describe("The alerts and the dashboard", anyVersion, func() {
	It("pass promtool's tests, which cover every alert", func() {
		t := newTerminal(servers.Kubernetes)
		t.export("PROMTOOL", must(stack.Promtool(ctx)))
		Expect(t.run(`"$PROMTOOL" test rules config/monitoring/alerts_test.yaml`)).To(ContainSubstring("SUCCESS"))
		for name := range alertExpressions() {
			Expect(repoFile("config/monitoring/alerts_test.yaml")).To(ContainSubstring("- alertname: " + name + "\n"))
			Expect(repoFile("docs/monitoring.md")).To(ContainSubstring("`" + name + "`"))
		}
	})

	It("find data for every query in a Prometheus that scrapes the operator", func() {
		s := newEmptyScenario()
		s.connect(rabbitMQ.Plain)
		prometheus := must(stack.StartPrometheus(ctx, s.startOperator("--leader-elect", "--leader-election-namespace="+s.namespace)))
		DeferCleanup(prometheus.Close)

		// One of each thing that an alert looks for.
		s.retriedOrders(queueSpec{}, waits("1s"))
		s.readyQueue("drifting", queueSpec{})
		Expect(s.vhost.DeleteQueue("drifting")).To(Succeed())
		s.createQueue("rival", queueSpec{QueueName: "orders"})
		s.createQueue("unbound", queueSpec{Bindings: []v1alpha1.Binding{{Exchange: "missing"}}})
		s.createBothJobs("garbled", v1alpha1.JobSpec{
			Target: v1alpha1.JobTarget{ExpiringQueue: "orders"}, Match: v1alpha1.MessageMatch{Expression: "json.id =="}})
		stopped := must(rabbitMQ.NewProxy())
		DeferCleanup(stopped.Close)
		stopped.Cut()
		create(s.newBroker("down", create(s.newSecret("down", stopped.Endpoint)).Name))

		queries := dashboardQueries(s.namespace)
		for _, expression := range alertExpressions() {
			queries = append(queries, expression)
		}
		for _, query := range queries {
			Expect(prometheus.Query(query)).Error().NotTo(HaveOccurred(), query)
			Expect(seriesSelector.FindAllString(query, -1)).NotTo(BeEmpty(), query)
			for _, selector := range seriesSelector.FindAllString(query, -1) {
				Eventually(prometheus.Query).WithArguments(selector).ShouldNot(BeEmpty(), "%s in %s", selector, query)
			}
		}
		for _, query := range dashboardQueries(s.namespace) {
			Eventually(prometheus.Query).WithArguments(query).ShouldNot(BeEmpty(), query)
		}
		for name := range must(s.operator.Metrics()) {
			if strings.HasPrefix(name, "warren_") {
				Expect(repoFile("docs/monitoring.md")).To(ContainSubstring("`" + name + "`"))
			}
		}
	})
})

// seriesSelector finds the metrics in PromQL, with their label matchers. Two underscores tell a metric from a function.
var seriesSelector = regexp.MustCompile(`\b(warren_\w+|[a-z]+(_[a-z]+){2,})(\{[^}]*\})?`)

// warrenSeries scrapes the operator's own metrics, one line each. The scenario's
// namespace and vhost read NS, and a histogram has its count as its value.
func (s *scenario) warrenSeries() ([]string, error) {
	families, err := s.operator.Metrics()
	var lines []string
	for name, family := range families {
		if !strings.HasPrefix(name, "warren_") {
			continue
		}
		for _, series := range family.GetMetric() {
			var labels []string
			for _, label := range series.GetLabel() {
				labels = append(labels, fmt.Sprintf("%s=%q", label.GetName(), strings.ReplaceAll(label.GetValue(), s.namespace, "NS")))
			}
			value := series.GetGauge().GetValue() + series.GetCounter().GetValue() + float64(series.GetHistogram().GetSampleCount())
			lines = append(lines, fmt.Sprintf("%s{%s} %g", name, strings.Join(labels, ","), value))
		}
	}
	return lines, err
}

// alertExpressions gives each alert's PromQL, by its name.
func alertExpressions() map[string]string {
	GinkgoHelper()
	var file struct {
		Groups []struct {
			Rules []struct{ Alert, Expr string }
		}
	}
	Expect(yaml.Unmarshal([]byte(repoFile("config/monitoring/alerts.yaml")), &file)).To(Succeed())
	expressions := map[string]string{}
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			expressions[rule.Alert] = rule.Expr
		}
	}
	Expect(expressions).NotTo(BeEmpty())
	return expressions
}

// dashboardQueries gives each panel's PromQL, with the variables filled in as Grafana would.
func dashboardQueries(namespace string) []string {
	GinkgoHelper()
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	Expect(json.Unmarshal([]byte(repoFile("config/monitoring/dashboard.json")), &dashboard)).To(Succeed())
	Expect(dashboard.Panels).NotTo(BeEmpty())
	variables := strings.NewReplacer("$namespace", namespace, "$__rate_interval", "1m")
	var queries []string
	for _, panel := range dashboard.Panels {
		Expect(panel.Targets).NotTo(BeEmpty(), panel.Title)
		for _, target := range panel.Targets {
			queries = append(queries, variables.Replace(target.Expr))
		}
	}
	return queries
}
