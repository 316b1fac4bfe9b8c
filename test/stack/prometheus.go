package stack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/prometheus/common/model"
)

var prometheusServer = Tool{Program: "prometheus", Packages: []string{"prometheus=2.34.0"}, Probe: []string{"--version"}}

// Prometheus is a server that scrapes one operator every second.
type Prometheus struct {
	process *Process
	dir     string
	port    int
}

const prometheusConfig = `
global: {scrape_interval: 1s}
scrape_configs:
- {job_name: warren, static_configs: [{targets: [%q]}]}
`

// StartPrometheus starts a server and waits until it is ready. The caller closes it.
func StartPrometheus(ctx context.Context, operator *Operator) (*Prometheus, error) {
	dir, err := os.MkdirTemp("", "warren-prometheus-")
	if err != nil {
		return nil, err
	}
	p := &Prometheus{dir: dir}
	if err := p.start(ctx, operator.MetricsAddress()); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *Prometheus) start(ctx context.Context, target string) error {
	program, err := prometheusServer.Path(ctx)
	if err != nil {
		return err
	}
	config := filepath.Join(p.dir, "prometheus.yml")
	if err := errors.Join(ReservePorts(&p.port), os.WriteFile(config, fmt.Appendf(nil, prometheusConfig, target), 0o600)); err != nil {
		return err
	}
	if p.process, err = StartProcess(p.dir, nil, program, "--config.file="+config, "--web.listen-address="+Address(p.port)); err != nil {
		return err
	}
	return p.process.await(ctx, func() error {
		_, err := fetch(p.port, "/-/ready")
		return err
	})
}

// Query evaluates PromQL at the present time.
func (p *Prometheus) Query(expression string) (model.Vector, error) {
	body, err := fetch(p.port, "/api/v1/query?query="+url.QueryEscape(expression))
	if err != nil {
		return nil, err
	}
	var reply struct {
		Data struct{ Result model.Vector }
	}
	err = json.Unmarshal([]byte(body), &reply)
	return reply.Data.Result, err
}

// Close kills the server and removes its data.
func (p *Prometheus) Close() error {
	if p.process != nil {
		p.process.Kill()
	}
	return os.RemoveAll(p.dir)
}

// unpackPromtool needs no root: it keeps package lists of its own, and installs nothing.
// Older releases of Debian and Ubuntu have promtool in the package prometheus.
const unpackPromtool = `
mkdir -p lists/partial
apt="apt-get -qq -o Dir::State::Lists=$PWD/lists -o Dir::Cache=$PWD"
$apt update || true
$apt download promtool || $apt download prometheus
dpkg-deb --extract prom*.deb .
`

// Promtool returns the promtool on the PATH, or else Debian's, since conda-forge has none.
func Promtool(ctx context.Context) (string, error) {
	if path, err := exec.LookPath("promtool"); err == nil {
		return path, nil
	}
	dir, err := cacheDir("debian")
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "promtool")
	if exists(path) {
		return path, nil
	}
	unpack := exec.CommandContext(ctx, "sh", "-ec", unpackPromtool)
	if unpack.Dir, err = os.MkdirTemp(dir, "unpack-"); err != nil {
		return "", err
	}
	defer os.RemoveAll(unpack.Dir)
	if _, err := run(unpack); err != nil {
		return "", fmt.Errorf("put promtool on the PATH, as it could not be had through apt-get: %w", err)
	}
	return path, os.Rename(filepath.Join(unpack.Dir, "usr/bin/promtool"), path)
}
