package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/spf13/cobra"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/jsonl"
	"github.com/warren-operator/warren/internal/sweep"
	"github.com/warren-operator/warren/internal/topology"
)

type loadFlags struct {
	targetFlags
	exchangeFlags
	uriFlags
	file   string
	dryRun bool
}

func (p *plugin) loadCommand() *cobra.Command {
	var f loadFlags
	command := &cobra.Command{
		Use:   "load QUEUE -f FILE",
		Short: "Publish the messages of a JSON Lines file",
		Long: `Publish the messages of a JSON Lines file, such as export writes.

The whole file is checked before anything is published, and the broker confirms each message.
Loaded into a queue, a message keeps its routing key and reaches no other queue.`,
		Example: `  kubectl warren load orders -f fixed.jsonl

  # Publish some of the messages to an exchange
  jq -c 'select(.headers.tenant == "acme")' parked.jsonl | kubectl warren load --to-exchange events -f -

  # Only check the file
  kubectl warren load -f fixed.jsonl --dry-run`,
		RunE: func(command *cobra.Command, args []string) error { return p.load(command, &f, args) },
	}
	command.Flags().SortFlags = false
	command.Flags().StringVarP(&f.file, "filename", "f", "", "The `file` to read, or - for standard input")
	_ = command.MarkFlagRequired("filename")
	f.targetFlags.register(p, command)
	f.exchangeFlags.register(command)
	f.uriFlags.register(command)
	command.Flags().BoolVar(&f.dryRun, "dry-run", false, "Check the file and publish nothing")
	return command
}

func (p *plugin) load(command *cobra.Command, f *loadFlags, args []string) error {
	ctx := command.Context()
	key, err := f.newKey(command)
	target := v1alpha1.JobTarget{Vhost: v1alpha1.Name(f.vhost), BrokerRef: f.brokerRef()}
	switch {
	case err != nil:
	case f.exchange != "" && (len(args) > 0 || f.queueName != "" || f.parked):
		err = errors.New("name a queue or --to-exchange, not both")
	case f.exchange == "" && !f.dryRun:
		target, err = f.target(args)
	}
	if err != nil {
		return err
	}
	input, err := checkInput(ctx, f.file)
	if err != nil {
		return fmt.Errorf("nothing was published: %w", err)
	}
	defer input.close()
	result := transfer{File: f.file, Messages: int64(len(input.lines))}
	if f.dryRun {
		return p.output.result(result, fmt.Sprintf("%s holds %s and no fault.", input.name, messages(result.Messages)))
	}

	at, err := p.locate(ctx, target)
	if err != nil {
		return err
	}
	vhost, err := p.reach(ctx, &f.uriFlags, at)
	if err != nil {
		return err
	}
	to, kind := topology.ToQueue(at.queue), "queue"
	if f.exchange != "" {
		to, kind = topology.ToExchange(f.exchange), "exchange"
	}
	loader, err := sweep.NewLoader(ctx, vhost, to, key)
	if err != nil {
		return explainDial(err)
	}
	defer loader.Close()
	if err := input.publish(ctx, loader); err != nil {
		return err
	}
	result.Vhost, result.Queue, result.Exchange = vhost.Name, at.queue, f.exchange
	return p.output.result(result, fmt.Sprintf("Published %s to %s %q.", messages(loader.Confirmed), kind, to.Name))
}

// checkedInput is a private copy of the input: a pipe cannot be read twice, and a file could change after its check.
type checkedInput struct {
	name string
	copy *os.File
	// lines holds the line number of each message.
	lines []int
}

func checkInput(ctx context.Context, path string) (_ *checkedInput, err error) {
	input, source := &checkedInput{name: "standard input"}, os.Stdin
	if path != standardStream {
		if source, err = os.Open(path); err != nil {
			return nil, err
		}
		defer source.Close()
		input.name = path
	}
	if input.copy, err = os.CreateTemp("", "warren-load-*"); err != nil {
		return nil, err
	}
	os.Remove(input.copy.Name()) // Where an open file can be removed, not even a kill leaves it behind.
	// A read of a silent pipe cannot be cancelled, so Ctrl-C leaves it behind.
	checked := make(chan error, 1)
	go func() {
		checked <- jsonl.Read(io.TeeReader(source, input.copy), func(line int, _ *amqp.Delivery) error {
			input.lines = append(input.lines, line)
			return nil
		})
	}()
	select {
	case err = <-checked:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err == nil {
		_, err = input.copy.Seek(0, io.SeekStart)
	}
	if err != nil {
		input.close()
		return nil, fmt.Errorf("%s: %w", input.name, err)
	}
	return input, nil
}

func (c *checkedInput) close() {
	c.copy.Close()
	os.Remove(c.copy.Name())
}

func (c *checkedInput) publish(ctx context.Context, loader *sweep.Loader) error {
	bar, total, sent := progress{label: "Publishing"}, int64(len(c.lines)), int64(0)
	defer bar.clear()
	err := jsonl.Read(c.copy, func(_ int, message *amqp.Delivery) error {
		bar.show(sent, total)
		sent++
		return loader.Send(message)
	})
	if err = cmp.Or(loader.Flush(), err); loader.InOrder == total {
		return nil
	}
	line := c.lines[loader.InOrder]
	err = fmt.Errorf("%s: line %d: %w\nThe broker has confirmed the %s before that line", c.name, line, cmp.Or(context.Cause(ctx), err), messages(loader.InOrder))
	if later := sent - loader.InOrder - 1; later > 0 {
		return fmt.Errorf("%w, and %d of the %d that were sent after it", err, loader.Confirmed-loader.InOrder, later)
	}
	return fmt.Errorf("%w, and none was sent after it", err)
}
