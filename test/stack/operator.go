package stack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Operator is the real binary, run as a user that has only the shipped roles.
// Running, Signal, Kill, Stop and Log come from its latest Process.
type Operator struct {
	*Process

	binary      string
	args        []string
	dir         string
	metricsPort int
	healthPort  int
}

func (s *Stack) buildOperator(ctx context.Context) (err error) {
	if prebuilt := os.Getenv("WARREN_OPERATOR_BINARY"); prebuilt != "" {
		s.OperatorBinary, err = filepath.Abs(prebuilt)
		return err
	}
	if s.buildDir, err = os.MkdirTemp("", "warren-build-"); err != nil {
		return err
	}
	s.OperatorBinary = filepath.Join(s.buildDir, "warren")
	_, err = run(exec.CommandContext(ctx, "go", "-C", RepoPath("."), "build", "-o", s.OperatorBinary, "."))
	return err
}

// StartOperator starts an operator with extra flags and waits until it is ready. The caller closes it.
func (s *Stack) StartOperator(ctx context.Context, flags ...string) (*Operator, error) {
	for _, flag := range flags {
		if namespace, found := strings.CutPrefix(flag, leaseNamespaceFlag); found {
			if err := s.Kubernetes.allowLeaderElection(ctx, namespace); err != nil {
				return nil, err
			}
		}
	}
	return s.startOperatorAs(ctx, s.Kubernetes.OperatorKubeconfig, flags)
}

func (s *Stack) startOperatorAs(ctx context.Context, kubeconfig string, flags []string) (*Operator, error) {
	o := &Operator{binary: s.OperatorBinary}
	err := ReservePorts(&o.metricsPort, &o.healthPort)
	if err != nil {
		return nil, err
	}
	if o.dir, err = os.MkdirTemp("", "warren-operator-"); err != nil {
		return nil, err
	}
	o.args = append([]string{
		"--kubeconfig=" + kubeconfig,
		"--metrics-bind-address=" + Address(o.metricsPort),
		"--metrics-secure=false",
		"--health-probe-bind-address=" + Address(o.healthPort),
	}, flags...)
	if err := o.Start(ctx); err != nil {
		return nil, errors.Join(err, o.Close())
	}
	return o, nil
}

// WatchNamespaces is the flag that limits an operator to namespaces.
func WatchNamespaces(namespaces ...string) string {
	return "--watch-namespaces=" + strings.Join(namespaces, ",")
}

// Start starts a stopped or killed operator again, and waits until it is ready.
func (o *Operator) Start(ctx context.Context) error {
	if o.Process != nil && o.Running() {
		return errors.New("the operator is running already")
	}
	process, err := StartProcess(o.dir, nil, o.binary, o.args...)
	if err != nil {
		return err
	}
	o.Process = process
	return o.await(ctx, func() error { return o.Probe("/readyz") })
}

// Restart stops the operator gracefully and starts it again.
func (o *Operator) Restart(ctx context.Context) error {
	if err := o.Stop(); err != nil {
		return err
	}
	return o.Start(ctx)
}

// Close kills the operator and removes its log.
func (o *Operator) Close() error {
	if o.Process != nil {
		o.Kill()
	}
	return os.RemoveAll(o.dir)
}

// LogPath is the file that holds the log.
func (o *Operator) LogPath() string {
	return o.logPath
}

// Probe fails unless /healthz or /readyz answers 200.
func (o *Operator) Probe(path string) error {
	_, err := fetch(o.healthPort, path)
	return err
}

// MetricsAddress is the host:port of the metrics endpoint.
func (o *Operator) MetricsAddress() string {
	return Address(o.metricsPort)
}

// Metrics scrapes the operator, and returns the metric families by name.
func (o *Operator) Metrics() (map[string]*dto.MetricFamily, error) {
	text, err := fetch(o.metricsPort, "/metrics")
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(strings.NewReader(text))
}

// APIRequests counts this run's requests to the API server, by HTTP method.
// Unlike resource versions, it shows writes that changed nothing.
func (o *Operator) APIRequests() (map[string]int, error) {
	metrics, err := o.Metrics()
	if err != nil {
		return nil, err
	}
	family, found := metrics["rest_client_requests_total"]
	if !found {
		return nil, errors.New("the operator exports no rest_client_requests_total")
	}
	requests := map[string]int{}
	for _, series := range family.GetMetric() {
		for _, label := range series.GetLabel() {
			if label.GetName() == "method" {
				requests[label.GetValue()] += int(series.GetCounter().GetValue())
			}
		}
	}
	return requests, nil
}

func fetch(port int, path string) (string, error) {
	response, err := httpClient.Get("http://" + Address(port) + path)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("GET %s: %s: %s", path, response.Status, body)
	}
	return string(body), err
}
