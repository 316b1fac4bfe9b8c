package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/test/stack"
)

const source, destination = "orders", "replayed"

// jobWork is one job on a backlog. It is timed on a classic and on a quorum queue.
type jobWork struct {
	backlog
	// replay moves the matches to another queue, in place of removing them.
	replay bool
	// byBody matches with an expression over JSON, in place of a header.
	byBody bool
	// maxMemory, if set, fails the case when the operator needs more.
	maxMemory int64
}

func purge(ctx context.Context, b *bench) ([]result, error) {
	return b.timeJobs(ctx,
		jobWork{backlog: backlog{b.size(10_000), 1 << 10, 100}},
		jobWork{backlog: backlog{b.size(100_000), 1 << 10, 100}},
		jobWork{backlog: backlog{b.size(100_000), 1 << 10, 100}, byBody: true},
		jobWork{backlog: backlog{b.size(100_000), 1 << 10, 2}})
}

func replay(ctx context.Context, b *bench) ([]result, error) {
	return b.timeJobs(ctx, jobWork{backlog: backlog{b.size(100_000), 1 << 10, 1}, replay: true})
}

func purgeMillion(ctx context.Context, b *bench) ([]result, error) {
	return b.timeJobs(ctx, jobWork{backlog: backlog{b.size(1_000_000), 1 << 10, 100}, maxMemory: 200 << 20})
}

func largeMessages(ctx context.Context, b *bench) ([]result, error) {
	return b.timeJobs(ctx, jobWork{backlog: backlog{b.size(100), 16 << 20, 2}, replay: true, maxMemory: 320 << 20})
}

func (b *bench) timeJobs(ctx context.Context, works ...jobWork) ([]result, error) {
	var rows []result
	for _, work := range works {
		for _, queueType := range []string{"classic", "quorum"} {
			row := result{work: work.describe(queueType)}
			if err := b.onNewSite(ctx, func(s *site) error { return b.timeJob(ctx, s, work, queueType, &row) }); err != nil {
				return nil, fmt.Errorf("%s: %w", row.work, err)
			}
			rows = append(rows, row)
		}
	}
	return rows, nil
}

func (w jobWork) describe(queueType string) string {
	verb, by := "Purge", ""
	if w.replay {
		verb = "Replay"
	}
	if w.byBody {
		by = ", by JSON"
	}
	return fmt.Sprintf("%s %d%% of %d x %d KiB, %s%s (floor: a drain)", verb, 100/w.every, w.count, w.size>>10, queueType, by)
}

// timeJob times a plain drain of the backlog, and then the job on the same, from its creation to Complete.
func (b *bench) timeJob(ctx context.Context, s *site, work jobWork, queueType string, row *result) error {
	arguments := stack.Table{"x-queue-type": queueType}
	if err := errors.Join(s.vhost.DeclareQueue(source, arguments), s.vhost.DeclareQueue(destination, arguments), work.fill(s.vhost)); err != nil {
		return err
	}
	began := time.Now()
	if err := work.drain(s.vhost, source, func(int) bool { return true }); err != nil {
		return fmt.Errorf("the floor: %w", err)
	}
	row.floor = time.Since(began)

	operator, err := b.StartOperator(ctx, stack.WatchNamespaces(s.namespace))
	if err != nil {
		return err
	}
	defer operator.Close()
	if err := work.fill(s.vhost); err != nil {
		return err
	}
	job, status := work.object(s.namespace)
	began = time.Now()
	if err := s.k8s.Create(ctx, job); err != nil {
		return err
	}
	err = wait.PollUntilContextCancel(ctx, 20*time.Millisecond, false, func(ctx context.Context) (bool, error) {
		err := s.k8s.Get(ctx, client.ObjectKeyFromObject(job), job)
		return status.Phase.Ended(), err
	})
	if row.warren = time.Since(began); err != nil || status.Phase != v1alpha1.JobComplete {
		return errors.Join(fmt.Errorf("the job did not complete: %v", status.Conditions), err)
	}

	if row.peakMemory, err = operator.PeakMemory(); err != nil {
		return err
	}
	if work.maxMemory > 0 && row.peakMemory > work.maxMemory {
		return fmt.Errorf("the operator took %d MiB, and may take %d", row.peakMemory>>20, work.maxMemory>>20)
	}
	return errors.Join(
		work.drain(s.vhost, source, func(number int) bool { return !work.matches(number) }),
		work.drain(s.vhost, destination, func(number int) bool { return work.replay && work.matches(number) }))
}

func (w jobWork) object(namespace string) (client.Object, *v1alpha1.JobStatus) {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: "bench"}
	spec := v1alpha1.JobSpec{Target: v1alpha1.JobTarget{QueueName: source}}
	switch {
	case w.every == 1:
		spec.Match.All = true
	case w.byBody:
		spec.Match.Expression = "json.doomed"
	default:
		spec.Match.Headers = []v1alpha1.HeaderMatch{{Name: "doomed", Value: "true"}}
	}
	if w.replay {
		job := &v1alpha1.MessageReplayJob{ObjectMeta: meta, Spec: v1alpha1.MessageReplayJobSpec{
			JobSpec: spec, To: &v1alpha1.ReplayDestination{QueueName: destination},
		}}
		return job, job.JobStatus()
	}
	job := &v1alpha1.MessagePurgeJob{ObjectMeta: meta, Spec: v1alpha1.MessagePurgeJobSpec{JobSpec: spec}}
	return job, job.JobStatus()
}
