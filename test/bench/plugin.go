package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

// pluginBench times commands of the kubectl plugin on one site. Peak memory is the plugin's own.
type pluginBench struct {
	*bench
	site   *site
	binary string
	rows   []result
}

func plugin(ctx context.Context, b *bench) ([]result, error) {
	binary, err := stack.BuildPlugin(ctx)
	if err != nil {
		return nil, err
	}
	p := &pluginBench{bench: b, binary: binary}
	for _, part := range []func(context.Context) error{p.onMessages, p.onQueues} {
		err := b.onNewSite(ctx, func(s *site) error {
			operator, err := b.StartOperator(ctx, stack.WatchNamespaces(s.namespace))
			if err != nil {
				return err
			}
			defer operator.Close()
			p.site = s
			return part(ctx)
		})
		if err != nil {
			return nil, err
		}
	}
	return p.rows, nil
}

// time runs a command, adds its row and returns its output.
func (p *pluginBench) time(ctx context.Context, work string, floor time.Duration, args ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, p.binary, append(args, "--kubeconfig", p.Kubernetes.Kubeconfig, "-n", p.site.namespace)...)
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	row, began := result{work: "kubectl warren " + args[0] + " " + work, floor: floor}, time.Now()
	if err := command.Start(); err != nil {
		return nil, err
	}
	peak := make(chan int64, 1)
	go func() { peak <- peakMemoryOf(command.Process.Pid) }()
	if err := command.Wait(); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", args[0], err, &stderr)
	}
	row.warren = time.Since(began)
	row.peakMemory = <-peak
	p.rows = append(p.rows, row)
	return stdout.Bytes(), nil
}

// peakMemoryOf watches a process until it ends, since Linux's resource usage would count the parent's memory. Elsewhere it gives 0.
func peakMemoryOf(pid int) int64 {
	for kibibytes := int64(0); ; time.Sleep(10 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		_, peak, running := strings.Cut(string(status), "VmHWM:")
		if _, err := fmt.Sscan(peak, &kibibytes); err != nil || !running {
			return kibibytes << 10
		}
	}
}

func timeOf(work func() error) (time.Duration, error) {
	began := time.Now()
	err := work()
	return time.Since(began), err
}

// onMessages takes one backlog through export, load, purge and replay, and checks what is left of it.
func (p *pluginBench) onMessages(ctx context.Context) error {
	messages, vhost := backlog{p.size(100_000), 1 << 10, 100}, p.site.vhost
	all := func(int) bool { return true }
	const loaded = "loaded"
	declareErr := errors.Join(vhost.DeclareQueue(source, nil), vhost.DeclareQueue(loaded, nil), vhost.DeclareQueue(destination, nil))
	publish, publishErr := timeOf(func() error { return messages.fill(vhost) })
	drain, drainErr := timeOf(func() error { return messages.drain(vhost, source, all) })
	dir, dirErr := os.MkdirTemp("", "warren-bench-")
	defer os.RemoveAll(dir)
	if err := errors.Join(declareErr, publishErr, drainErr, dirErr, messages.fill(vhost)); err != nil {
		return err
	}

	file := filepath.Join(dir, "messages.jsonl")
	for _, step := range []struct {
		share, floorName string
		floor            time.Duration
		args             []string
	}{
		{"", "a drain", drain, []string{"export", "--queue-name", source, "--all", "-f", file}},
		{"", "a publish", publish, []string{"load", "--queue-name", loaded, "-f", file}},
		{"1% of ", "a drain", drain, []string{"purge", "--queue-name", loaded, "--header", "doomed=true", "--yes"}},
		{"99% of ", "a publish", publish, []string{"replay", "--queue-name", loaded, "--all", "--to-queue", destination, "--yes"}},
	} {
		work := fmt.Sprintf("%s%d x 1 KiB (floor: %s)", step.share, messages.count, step.floorName)
		if _, err := p.time(ctx, work, step.floor, step.args...); err != nil {
			return err
		}
	}
	return errors.Join(
		messages.drain(vhost, source, all),
		messages.drain(vhost, destination, func(number int) bool { return !messages.matches(number) }))
}

// onQueues adopts a vhost's queues, applies the manifests and shows their status.
func (p *pluginBench) onQueues(ctx context.Context) error {
	queues, s := sampleQueues(p.size(1000), v1alpha1.ApplyAsArguments), p.site
	declareErr := inParallel(queues, func(q sampleQueue) error {
		return s.vhost.DeclareQueue(q.name, stack.Table{"x-message-ttl": q.ttl.Milliseconds(), "x-max-length": q.maxLength})
	})
	floor, err := timeOf(func() error {
		_, queuesErr := s.vhost.Queues()
		_, bindingsErr := s.vhost.Bindings()
		return errors.Join(queuesErr, bindingsErr)
	})
	if err = errors.Join(declareErr, err); err != nil {
		return err
	}
	manifests, err := p.time(ctx, fmt.Sprintf("%d queues (floor: a list of queues and bindings)", len(queues)), floor, "adopt")
	if err == nil {
		err = p.Kubernetes.Apply(ctx, s.namespace, bytes.NewReader(manifests))
	}
	if err == nil {
		_, err = s.timeToReady(ctx, &v1alpha1.ExpiringQueueList{}, len(queues), func(context.Context) error { return nil })
	}
	if err == nil {
		floor, err = timeOf(func() error { return s.k8s.List(ctx, &v1alpha1.ExpiringQueueList{}, client.InNamespace(s.namespace)) })
	}
	if err != nil {
		return err
	}
	trees, err := p.time(ctx, fmt.Sprintf("%d queues (floor: a list of the objects)", len(queues)), floor, "status")
	if ready := bytes.Count(trees, []byte(": Ready\n")); err == nil && ready != len(queues) {
		return fmt.Errorf("status shows %d of %d queues as Ready", ready, len(queues))
	}
	return err
}
