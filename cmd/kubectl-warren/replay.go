package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// exchangeFlags send messages to an exchange.
type exchangeFlags struct{ exchange, exchangeKey string }

func (f *exchangeFlags) register(command *cobra.Command) {
	command.Flags().StringVar(&f.exchange, "to-exchange", "", "Send the messages to this `exchange`")
	command.Flags().StringVar(&f.exchangeKey, "to-routing-key", "", "With --to-exchange: the routing `key` (default: each message's own)")
}

// newKey is nil if each message keeps its own.
func (f *exchangeFlags) newKey(command *cobra.Command) (*string, error) {
	switch given := command.Flags().Changed; {
	case f.exchange == "" && (given("to-exchange") || given("to-routing-key")):
		return nil, errors.New("give --to-exchange the name of an exchange")
	case given("to-routing-key"):
		return &f.exchangeKey, nil
	default:
		return nil, nil
	}
}

type replayFlags struct {
	selectionFlags
	confirmFlags
	exchangeFlags
	toQueue string
	rate    int32
	copy    bool
}

func (p *plugin) replayCommand() *cobra.Command {
	var f replayFlags
	command := &cobra.Command{
		Use:   "replay QUEUE",
		Short: "Send chosen messages back to where they failed, or elsewhere",
		Long: `Send chosen messages to the queue that each failed in or was archived from, or elsewhere.

A dry run counts the matches first. Once you confirm, a MessageReplayJob sends no more than that many.`,
		Example: `  # Give all parked messages fresh attempts, 50 a second
  kubectl warren replay orders --parked --all --rate 50

  # Restore a message from an archive
  kubectl warren replay --queue-name orders.removed --id 6389503c-0281-412e-82cb-e92c97281b59

  # Copy ten messages to another queue
  kubectl warren replay orders --all --limit 10 --copy --to-queue orders.debug`,
		RunE: func(command *cobra.Command, args []string) error {
			replay, err := f.action(command, args)
			if err != nil {
				return err
			}
			return p.confirmAndRun(command.Context(), &f.confirmFlags, replay)
		},
	}
	f.selectionFlags.register(p, command)
	command.Flags().StringVar(&f.toQueue, "to-queue", "", "Send the messages to this `queue` alone, by its name on the broker")
	f.exchangeFlags.register(command)
	command.MarkFlagsMutuallyExclusive("to-queue", "to-exchange")
	command.Flags().Int32Var(&f.rate, "rate", 0, "Send no more than so many messages in a second")
	command.Flags().BoolVar(&f.copy, "copy", false, "Leave the messages in their queue as well")
	f.confirmFlags.register(command)
	return command
}

func (f *replayFlags) action(command *cobra.Command, args []string) (action, error) {
	spec, err := f.spec(command, args)
	if err != nil {
		return action{}, err
	}
	key, err := f.newKey(command)
	if err != nil {
		return action{}, err
	}
	replay, verb, to := replayJob(v1alpha1.MessageReplayJobSpec{JobSpec: spec, Copy: f.copy}), "Move", "where each came from"
	switch {
	case f.toQueue != "":
		replay.Spec.To, to = &v1alpha1.ReplayDestination{QueueName: v1alpha1.QueueName(f.toQueue)}, fmt.Sprintf("queue %q", f.toQueue)
	case command.Flags().Changed("to-queue"):
		return action{}, errors.New("give --to-queue the name of a queue")
	case f.exchange != "":
		replay.Spec.To = &v1alpha1.ReplayDestination{Exchange: v1alpha1.Name(f.exchange), RoutingKey: (*v1alpha1.RoutingKey)(key)}
		to = fmt.Sprintf("exchange %q", f.exchange)
	}
	if command.Flags().Changed("rate") {
		if replay.Spec.RatePerSecond = &f.rate; f.rate < 1 {
			return action{}, errors.New("--rate must be at least 1")
		}
	}
	if f.copy {
		verb = "Copy"
	}
	return action{replay, "replay", func(count, queue string) string {
		return fmt.Sprintf("%s %s from %s to %s?", verb, count, queue, to)
	}}, nil
}
