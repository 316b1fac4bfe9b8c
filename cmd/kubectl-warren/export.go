package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// standardStream is the file name for standard input or output.
const standardStream = "-"

// transfer is the result of an export or a load.
type transfer struct {
	File     string `json:"file"`
	Messages int64  `json:"messages"`
	Vhost    string `json:"vhost,omitempty"`
	Queue    string `json:"queue,omitempty"`
	Exchange string `json:"exchange,omitempty"`
}

type exportFlags struct {
	selectionFlags
	uriFlags
	file      string
	overwrite bool
}

func (p *plugin) exportCommand() *cobra.Command {
	var f exportFlags
	command := &cobra.Command{
		Use:   "export QUEUE -f FILE",
		Short: "Save chosen messages as JSON Lines",
		Long: `Save chosen messages as JSON Lines, one message on each line. They stay in their queue.

A MessageReplayJob copies them to a temporary queue, which this command reads and deletes.`,
		Example: `  kubectl warren export orders --parked --all -f parked.jsonl

  # Look at five messages
  kubectl warren export orders --header tenant=acme --limit 5 -f - | jq .`,
		RunE: func(command *cobra.Command, args []string) error {
			spec, err := f.spec(command, args)
			if err != nil {
				return err
			}
			return p.export(command.Context(), &f, spec)
		},
	}
	command.Flags().StringVarP(&f.file, "filename", "f", "", "The `file` to write, or - for standard output")
	_ = command.MarkFlagRequired("filename")
	command.Flags().BoolVar(&f.overwrite, "overwrite", false, "Replace the file if it exists")
	f.selectionFlags.register(p, command)
	f.uriFlags.register(command)
	return command
}

func (p *plugin) export(ctx context.Context, f *exportFlags, spec v1alpha1.JobSpec) error {
	if f.file == standardStream && p.output != "" {
		return errors.New("with -f -, the messages are the output: remove --output")
	}
	file, err := createOutput(f.file, f.overwrite)
	if err != nil {
		return err
	}
	defer file.abandon()
	at, err := p.locate(ctx, spec.Target)
	if err != nil {
		return err
	}
	vhost, err := p.reach(ctx, &f.uriFlags, at)
	if err != nil {
		return err
	}
	copies, err := openCopyQueue(ctx, vhost, at.queue)
	if err != nil {
		return explainDial(err)
	}
	defer copies.close()

	if spec.Target.QueueName != "" {
		spec.Target.Vhost = v1alpha1.Name(vhost.Name) // It may have come from --uri.
	}
	copying := replayJob(v1alpha1.MessageReplayJobSpec{
		JobSpec: spec, Copy: true, To: &v1alpha1.ReplayDestination{QueueName: v1alpha1.QueueName(copies.name)},
	})
	if err := p.create(ctx, copying, "export"); err != nil {
		return err
	}
	defer p.discard(ctx, copying)

	group, groupCtx := errgroup.WithContext(ctx)
	total := make(chan int64, 1)
	group.Go(func() error { return copies.writeTo(groupCtx, file, total) })
	group.Go(func() error {
		err := p.follow(groupCtx, copying, "Exporting")
		if err == nil {
			total <- copying.Status.Replayed
		}
		return err
	})
	if err = group.Wait(); err == nil {
		err = file.commit()
	}
	if err != nil {
		return fmt.Errorf("the export is given up, and the messages stay in their queue: %w", err)
	}

	status := copying.Status
	if status.Errors+status.UnackedAtStart+status.RedeliveriesSpent > 0 {
		note("The job %s.", readyOf(&status.CommonStatus).Message)
	}
	sentence := fmt.Sprintf("Exported %s from queue %q", messages(status.Replayed), at.queue)
	if f.file == standardStream {
		note("%s.", sentence)
		return nil
	}
	return p.output.result(transfer{File: f.file, Messages: status.Replayed, Vhost: vhost.Name, Queue: at.queue}, sentence+" to "+f.file+".")
}
