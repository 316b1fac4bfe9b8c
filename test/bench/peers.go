package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

// peers holds the paths of other programs that do the same work. Each is optional.
type peers struct {
	topologyOperator, topologyCRDs, messageOps string
}

func (p *peers) bindFlags() {
	flag.StringVar(&p.topologyOperator, "topology-operator", "", "`path` of a messaging-topology-operator binary to compare with")
	flag.StringVar(&p.topologyCRDs, "topology-crds", "", "`paths` of its CRDs and of RabbitmqCluster's, separated by commas")
	flag.StringVar(&p.messageOps, "message-ops", "", "`path` of a rabbitmq-message-ops binary to compare with")
}

func timesWarren(peer, warren time.Duration) string {
	return fmt.Sprintf("%.1f times Warren's", peer.Seconds()/warren.Seconds())
}

// queuesBesidePeer times Warren and then, if it is given, messaging-topology-operator.
func (b *bench) queuesBesidePeer(ctx context.Context, what string, queues []sampleQueue) ([]result, error) {
	warren, err := b.queuesToReady(ctx, what, queues, false)
	rows := []result{warren}
	if err != nil || b.peers.topologyOperator == "" {
		return rows, err
	}
	if _, err := envtest.InstallCRDs(b.Kubernetes.Config, envtest.CRDInstallOptions{Paths: strings.Split(b.peers.topologyCRDs, ",")}); err != nil {
		return nil, fmt.Errorf("-topology-crds: %w", err)
	}
	workerCounts := []int{1, concurrency} // It ships with one.
	if queues[0].applyAs == v1alpha1.ApplyAsPolicy {
		workerCounts = workerCounts[1:] // Each run takes minutes, and the broker is the limit.
	}
	for _, workers := range workerCounts {
		row := result{work: fmt.Sprintf("  messaging-topology-operator, %d at once", workers), floor: warren.floor}
		err := b.onNewSite(ctx, func(s *site) error {
			return b.timeTopologyOperator(ctx, s, queues, workers, &row)
		})
		if err != nil {
			return nil, err
		}
		row.note = timesWarren(row.warren, warren.warren)
		rows = append(rows, row)
	}
	return rows, nil
}

// fields is an object of a kind that has no Go type here.
type fields = map[string]any

func (b *bench) timeTopologyOperator(ctx context.Context, s *site, queues []sampleQueue, workers int, row *result) error {
	const apiVersion = "rabbitmq.com/v1beta1"
	secret := b.RabbitMQ.Plain.Secret(s.namespace, "peer", s.user)
	secret.Labels = map[string]string{"rabbitmq.com/topology-operator": "true"}
	create := func(kind string, q sampleQueue, spec fields) error {
		spec["name"], spec["vhost"], spec["rabbitmqClusterReference"] = q.name, s.vhost.Name, fields{"connectionSecret": fields{"name": secret.Name}}
		return s.k8s.Create(ctx, &unstructured.Unstructured{Object: fields{
			"apiVersion": apiVersion, "kind": kind, "metadata": fields{"namespace": s.namespace, "name": q.objectName}, "spec": spec,
		}})
	}
	kinds := []string{"Queue"}
	if queues[0].applyAs == v1alpha1.ApplyAsPolicy {
		kinds = append(kinds, "Policy")
	}
	err := errors.Join(s.k8s.Create(ctx, secret), inParallel(queues, func(q sampleQueue) error {
		if len(kinds) == 1 {
			return create("Queue", q, fields{"durable": true, "arguments": fields{"x-message-ttl": q.ttl.Milliseconds(), "x-max-length": q.maxLength}})
		}
		return errors.Join(create("Queue", q, fields{"durable": true}), create("Policy", q, fields{
			"pattern": "^" + regexp.QuoteMeta(q.name) + "$", "applyTo": "queues",
			"definition": fields{"message-ttl": q.ttl.Milliseconds(), "max-length": q.maxLength},
		}))
	}))
	dir, dirErr := os.MkdirTemp("", "warren-peer-")
	if err = errors.Join(err, dirErr); err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	began := time.Now()
	peer, err := stack.StartProcess(dir, []string{
		"ENABLE_WEBHOOKS=false", "OPERATOR_NAMESPACE=" + s.namespace, "OPERATOR_SCOPE_NAMESPACE=" + s.namespace,
		fmt.Sprint("MAX_CONCURRENT_RECONCILES=", workers),
	}, b.peers.topologyOperator, "--kubeconfig="+b.Kubernetes.Kubeconfig, "--health-probe-bind-address=0", "--metrics-bind-address=0")
	if err != nil {
		return err
	}
	defer peer.Kill()
	for _, kind := range kinds {
		list := &unstructured.UnstructuredList{Object: fields{"apiVersion": apiVersion, "kind": kind + "List"}}
		if _, err := s.timeToReady(ctx, list, len(queues), func(context.Context) error { return nil }); err != nil {
			return err
		}
	}
	row.warren = time.Since(began)
	if row.peakMemory, err = peer.PeakMemory(); err != nil {
		return err
	}
	_, err = verify(s.vhost, queues)
	return err
}

// purgeBesidePeer does nothing unless rabbitmq-message-ops is given.
func purgeBesidePeer(ctx context.Context, b *bench) (rows []result, err error) {
	if b.peers.messageOps == "" {
		return nil, nil
	}
	work := jobWork{backlog: backlog{b.size(10_000), 1 << 10, 100}}
	for _, queueType := range []string{"classic", "quorum"} {
		warren, peer := result{work: work.describe(queueType)}, result{work: "  rabbitmq-message-ops"}
		err := errors.Join(
			b.onNewSite(ctx, func(s *site) error { return b.timeJob(ctx, s, work, queueType, &warren) }),
			b.onNewSite(ctx, func(s *site) (err error) {
				peer.warren, err = b.timeMessageOps(ctx, s, work.backlog, queueType)
				return err
			}))
		if err != nil {
			return nil, err
		}
		peer.floor, peer.note = warren.floor, timesWarren(peer.warren, warren.warren)
		rows = append(rows, warren, peer)
	}
	return rows, nil
}

func (b *bench) timeMessageOps(ctx context.Context, s *site, work backlog, queueType string) (time.Duration, error) {
	err := errors.Join(s.vhost.DeclareQueue(source, stack.Table{"x-queue-type": queueType}), work.fill(s.vhost))
	if err != nil {
		return 0, err
	}
	time.Sleep(6 * time.Second) // It goes by the statistics.
	began := time.Now()
	output, err := exec.CommandContext(ctx, b.peers.messageOps, "--endpoint", s.vhost.URL(), "--http-api-endpoint", b.RabbitMQ.Plain.ManagementURL(),
		"--queue", source, "--filter", "headers.doomed == true", "purge").CombinedOutput()
	took := time.Since(began)
	if err != nil {
		return 0, fmt.Errorf("rabbitmq-message-ops: %w: %s", err, output)
	}
	return took, work.drain(s.vhost, source, func(number int) bool { return !work.matches(number) })
}
