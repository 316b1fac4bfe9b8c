package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/warren-operator/warren/api/v1alpha1"
)

type purgeFlags struct {
	selectionFlags
	confirmFlags
	archive, archiveTTL string
}

func (p *plugin) purgeCommand() *cobra.Command {
	var f purgeFlags
	command := &cobra.Command{
		Use:   "purge QUEUE",
		Short: "Remove chosen messages from a queue",
		Long: `Remove chosen messages from a queue.

A dry run counts the matches first. Once you confirm, a MessagePurgeJob removes no more than that many.`,
		Example: `  # Remove one message
  kubectl warren purge orders --id 6389503c-0281-412e-82cb-e92c97281b59

  # Remove a tenant's parked messages, and keep copies for a week
  kubectl warren purge orders --parked --header tenant=acme --archive orders.removed --archive-ttl 7d

  # Print the manifest, for Git
  kubectl warren purge orders -e 'json.order_id == 123' --dry-run=client -o yaml`,
		RunE: func(command *cobra.Command, args []string) error {
			purge, err := f.action(command, args)
			if err != nil {
				return err
			}
			return p.confirmAndRun(command.Context(), &f.confirmFlags, purge)
		},
	}
	f.selectionFlags.register(p, command)
	command.Flags().StringVar(&f.archive, "archive", "", "Keep a copy of each removed message in this `queue`")
	command.Flags().StringVar(&f.archiveTTL, "archive-ttl", "", "Keep each copy for this `duration` (default: for ever)")
	f.confirmFlags.register(command)
	return command
}

func (f *purgeFlags) action(command *cobra.Command, args []string) (action, error) {
	spec, err := f.spec(command, args)
	if err != nil {
		return action{}, err
	}
	purge, fate := purgeJob(v1alpha1.MessagePurgeJobSpec{JobSpec: spec}), "for good"
	if f.archive != "" {
		purge.Spec.Archive = &v1alpha1.Archive{QueueName: v1alpha1.QueueName(f.archive), MessageTTL: v1alpha1.Duration(f.archiveTTL)}
		fate = fmt.Sprintf("to the archive %q", f.archive)
	} else if command.Flags().Changed("archive") || f.archiveTTL != "" {
		return action{}, errors.New("give --archive the name of a queue")
	}
	if f.archiveTTL != "" {
		if _, err := purge.Spec.Archive.MessageTTL.Parse(); err != nil {
			return action{}, fmt.Errorf("--archive-ttl: %w", err)
		}
	}
	return action{purge, "purge", func(count, queue string) string {
		return fmt.Sprintf("Remove %s from %s %s?", count, queue, fate)
	}}, nil
}
