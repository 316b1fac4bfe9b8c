package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// maxCounts bounds the jobs that one look at a namespace creates.
const maxCounts = 20

type statusFlags struct {
	allNamespaces bool
	countTimeout  time.Duration
}

func (p *plugin) statusCommand() *cobra.Command {
	var f statusFlags
	command := &cobra.Command{
		Use:   "status [QUEUE]",
		Short: "Show queues with their settings, bindings, retries and parked messages",
		Long: `Show queues with their settings, bindings, retries and parked messages, and the next step when something is wrong.

QUEUE is the name of an ExpiringQueue, of a RetryPolicy or of a queue on the broker.
Parked messages are counted by a short-lived dry-run job, which takes no message.`,
		Example: `  kubectl warren status orders

  # Every queue in the cluster, without creating a job
  kubectl warren status -A --count-timeout 0 -o json`,
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: p.completeQueues,
		RunE: func(command *cobra.Command, args []string) error { return p.status(command.Context(), &f, args) },
	}
	command.Flags().BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "Show the queues of every namespace")
	command.Flags().DurationVar(&f.countTimeout, "count-timeout", operatorPatience, "How long to wait for the number of parked messages; 0 does not count them")
	return command
}

func (p *plugin) status(ctx context.Context, f *statusFlags, args []string) error {
	if err := p.connect(); err != nil {
		return err
	}
	scope, where := client.InNamespace(p.namespace), "namespace "+p.namespace
	if f.allNamespaces {
		scope, where = metav1.NamespaceAll, "any namespace"
	}
	var queues v1alpha1.ExpiringQueueList
	var policies v1alpha1.RetryPolicyList
	if err := p.k8s.List(ctx, &queues, scope); err != nil {
		return err
	}
	if err := p.k8s.List(ctx, &policies, scope); err != nil {
		return err
	}
	reports := reportQueues(queues.Items, policies.Items)
	if len(args) == 1 {
		if reports = slices.DeleteFunc(reports, func(r *queueReport) bool { return !r.answersTo(args[0]) }); len(reports) == 0 {
			return fmt.Errorf("no ExpiringQueue or RetryPolicy in %s has the name or the queue %q", where, args[0])
		}
	}
	if p.countParked(ctx, reports, f.countTimeout); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if p.output != "" {
		return p.output.print(statusReport{reports})
	}
	if len(reports) == 0 {
		note("There is no ExpiringQueue or RetryPolicy in %s.", where)
	}
	return printTrees(os.Stdout, reports)
}

// countParked fills in each parking queue's count, or why it is unknown.
func (p *plugin) countParked(ctx context.Context, reports []*queueReport, timeout time.Duration) {
	var parked []*retryReport
	for _, report := range reports {
		for _, retry := range report.Retries {
			if retry.Parking != nil {
				parked = append(parked, retry)
			}
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the operator gave no count within %s", timeout))
	defer cancel()
	var counting errgroup.Group
	for _, retry := range parked {
		switch {
		case timeout <= 0:
			retry.Parking.Unknown = "not counted"
		case len(parked) > maxCounts:
			retry.Parking.Unknown = "name one queue to have them counted"
		default:
			counting.Go(func() error {
				count, err := p.depth(ctx, retry.namespace, retry.Name)
				switch {
				case err == nil:
					retry.Parking.Messages = &count
				case apierrors.IsForbidden(err):
					retry.Parking.Unknown = "counting takes a dry-run MessagePurgeJob, which you may not create or read here"
				default:
					retry.Parking.Unknown = err.Error()
				}
				return nil
			})
		}
	}
	_ = counting.Wait() // Each failure is in its report.
}

// depth asks the operator how many messages are ready in a parking queue. No status holds that, as it moves all the time.
func (p *plugin) depth(ctx context.Context, namespace, policy string) (int64, error) {
	count := purgeJob(v1alpha1.MessagePurgeJobSpec{JobSpec: v1alpha1.JobSpec{
		Target: v1alpha1.JobTarget{ParkingQueueOf: policy}, Match: v1alpha1.MessageMatch{All: true},
		DryRun: true, WhileConsumed: v1alpha1.WhileConsumedProceed,
	}})
	count.Namespace = namespace
	if err := p.create(ctx, count, "count"); err != nil {
		return 0, err
	}
	defer p.discard(ctx, count)
	err := p.await(ctx, count, func(ready metav1.Condition) error {
		if ready.Reason != "" && ready.Reason != v1alpha1.ReasonProgressing {
			return errors.New(ready.Message)
		}
		return nil
	})
	return count.Status.Matched, err
}
