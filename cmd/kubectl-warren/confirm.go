package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// The values of --dry-run.
const (
	dryRunNone   = "none"
	dryRunServer = "server"
	dryRunClient = "client"
)

// confirmFlags are what purge and replay share beyond the selection.
type confirmFlags struct {
	yes          bool
	dryRun, name string
}

func (f *confirmFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVarP(&f.yes, "yes", "y", false, "Do not ask after the dry run")
	flags.StringVar(&f.dryRun, "dry-run", dryRunNone, "server counts the matches and stops; client prints the job's manifest")
	flags.Lookup("dry-run").NoOptDefVal = dryRunServer
	flags.StringVar(&f.name, "name", "", "The job's name (default: a new one)")
	completeWords(command, "dry-run", dryRunNone, dryRunServer, dryRunClient)
}

// action is a job that the user is to confirm, and the words for it.
type action struct {
	job     job
	purpose string
	// question takes the number of messages and the queue.
	question func(count, queue string) string
}

// confirmAndRun counts the matches, asks, and runs the job on no more than that many.
func (p *plugin) confirmAndRun(ctx context.Context, f *confirmFlags, a action) error {
	spec := a.job.JobSpec()
	switch {
	case f.dryRun == dryRunClient:
		// kubectl apply and Argo CD need a name, and a job of a name that has run before does nothing.
		a.job.SetName(cmp.Or(f.name, nameStem(a.purpose, spec.Target)+time.Now().UTC().Format("20060102-150405")))
		a.job.SetNamespace(p.givenNamespace())
		return p.output.print(a.job)
	case f.dryRun != dryRunNone && f.dryRun != dryRunServer:
		return errors.New("--dry-run must be none, server or client")
	case f.dryRun == dryRunNone && !f.yes && !isTerminal(os.Stdin):
		return errors.New("there is no terminal to ask on: add --yes, or --dry-run to only count the matches")
	}
	at, err := p.locate(ctx, spec.Target)
	if err != nil {
		return err
	}

	trial, err := p.dryRun(ctx, a.job)
	count, amount := trial.JobStatus().Matched, ""
	if spec.Limit != nil {
		count = min(count, *spec.Limit)
	}
	uncountable := failedWith(err, v1alpha1.ReasonDeliveryLimitFixed) || failedWith(err, v1alpha1.ReasonQueueTooDeep)
	switch {
	case uncountable && spec.Survivors == v1alpha1.SurvivorsRepublish && spec.Limit != nil && f.dryRun == dryRunNone:
		note("No dry run can count the matches in this queue without harm.")
		count, amount = *spec.Limit, "up to "
	case ctx.Err() != nil:
		return errors.New("interrupted in the dry run, so nothing was changed")
	case err != nil:
		return fmt.Errorf("the dry run failed, so nothing was changed: %w", err)
	case f.dryRun == dryRunServer || count == 0:
		return p.printJob(trial, summarize(trial.JobStatus(), count))
	default:
		note("%s", summarize(trial.JobStatus(), count))
	}
	queue := fmt.Sprintf("queue %q in vhost %q", at.queue, cmp.Or(trial.JobStatus().Vhost, at.vhost))
	if !f.yes && !ask(ctx, a.question(amount+messages(count), queue)) {
		return errors.New("not confirmed, so nothing was changed")
	}

	// Matches that have come since the dry run are behind those that it counted, and stay.
	spec.Limit = &count
	a.job.SetName(f.name)
	return p.run(ctx, a)
}

// dryRun counts a job's matches with a job of its own, which it deletes.
func (p *plugin) dryRun(ctx context.Context, original job) (job, error) {
	trial := original.DeepCopyObject().(job)
	spec := trial.JobSpec()
	spec.DryRun, spec.Survivors = true, ""
	if spec.Match.All {
		spec.Limit = nil // The broker's own count will do, and no message is taken.
	}
	if err := p.create(ctx, trial, "dry-run"); err != nil {
		return trial, err
	}
	defer p.discard(ctx, trial)
	return trial, p.follow(ctx, trial, "Counting")
}

func summarize(status *v1alpha1.JobStatus, count int64) string {
	text := fmt.Sprintf("Dry run: selected %d of %s in queue %q.", count, messages(status.ReadyAtStart), status.QueueName)
	if ids := status.SampleIDs; len(ids) > 0 {
		text += " First IDs: " + strings.Join(ids[:min(len(ids), 5)], ", ") + "."
	}
	if status.Errors > 0 {
		text += fmt.Sprintf(" The expression failed on %d.", status.Errors)
	}
	if status.UnackedAtStart > 0 {
		text += fmt.Sprintf(" Consumers hold %d more.", status.UnackedAtStart)
	}
	if status.RedeliveriesSpent > 0 {
		text += fmt.Sprintf(" The look has spent a redelivery of %d.", status.RedeliveriesSpent)
	}
	return text
}

// run creates a confirmed job and follows it. A job that has ended stays, as the record of what was done.
func (p *plugin) run(ctx context.Context, a action) error {
	if err := p.create(ctx, a.job, a.purpose); err != nil {
		return err
	}
	name := a.job.GetName()
	note("Created job %s. Ctrl-C stops it.", name)
	err := p.follow(ctx, a.job, "Working")
	status := a.job.JobStatus()
	_, refused := errors.AsType[*jobFailure](err)
	switch {
	case err == nil:
		return p.printJob(a.job, fmt.Sprintf("Job %s: %s.", name, readyOf(&status.CommonStatus).Message))
	case status.Phase.Ended() && p.output != "":
		return errors.Join(err, p.printJob(a.job, ""))
	case !status.Phase.Ended() && (refused || ctx.Err() != nil) && p.discard(ctx, a.job):
		return fmt.Errorf("job %s is deleted, which stops it. What it has done stays done, and all other messages stay in the queue: %w", name, err)
	default:
		return err
	}
}

func (p *plugin) printJob(j job, sentence string) error {
	// The client empties the kind when it reads an object.
	kind, err := p.k8s.GroupVersionKindFor(j)
	if err != nil {
		return err
	}
	j.GetObjectKind().SetGroupVersionKind(kind)
	j.SetManagedFields(nil)
	return p.output.result(j, sentence)
}
