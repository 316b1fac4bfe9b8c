package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/match"
)

// selectionFlags say which messages of which queue a job means, and how it gets at them.
type selectionFlags struct {
	targetFlags
	ids, headers                         []string
	routingKey, olderThan, expression    string
	all                                  bool
	limit, abortAbove                    int64
	skipErrors, whileConsumed, republish bool
	timeout                              string
}

func (f *selectionFlags) register(p *plugin, command *cobra.Command) {
	f.targetFlags.register(p, command)
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&f.ids, "id", nil, "Match this message `ID`; repeat it for more")
	flags.StringArrayVar(&f.headers, "header", nil, "Match a header, as `NAME=VALUE`; repeat it for more, which must all hold")
	flags.StringVar(&f.routingKey, "routing-key", "", "Match the routing key with a topic `pattern`, such as 'order.*'")
	flags.StringVar(&f.olderThan, "older-than", "", "Match a timestamp older than this `duration`, such as 1h or 7d")
	flags.StringVarP(&f.expression, "expression", "e", "", "Match by `CEL`, such as 'json.order_id == 123'")
	flags.BoolVar(&f.all, "all", false, "Match every message")
	flags.Int64Var(&f.limit, "limit", 0, "Act on no more than the first so many matches")
	flags.Int64Var(&f.abortAbove, "abort-above", 0, "Do nothing if more than so many match")
	flags.BoolVar(&f.skipErrors, "skip-errors", false, "Pass over a message on which the expression fails")
	flags.BoolVar(&f.whileConsumed, "while-consumed", false, "Do not wait for the queue's consumers to leave")
	flags.BoolVar(&f.republish, "republish", false, "Copy the messages that stay to the tail of the queue, in place of holding them")
	flags.StringVar(&f.timeout, "timeout", "", "Fail after this `duration` without progress (default 15m)")
}

// spec checks all that can be checked without the cluster.
func (f *selectionFlags) spec(command *cobra.Command, args []string) (v1alpha1.JobSpec, error) {
	given := command.Flags().Changed
	spec := v1alpha1.JobSpec{Timeout: v1alpha1.Duration(f.timeout)}
	var err error
	if spec.Target, err = f.target(args); err != nil {
		return spec, err
	}
	if spec.Match, err = f.match(given); err != nil {
		return spec, err
	}
	if given("timeout") {
		if _, err := spec.Timeout.Parse(); err != nil {
			return spec, fmt.Errorf("--timeout: %w", err)
		}
	}
	if given("limit") {
		if spec.Limit = &f.limit; f.limit < 1 {
			return spec, errors.New("--limit must be at least 1")
		}
	}
	if given("abort-above") {
		if spec.AbortAbove = &f.abortAbove; f.abortAbove < 0 {
			return spec, errors.New("--abort-above must not be negative")
		}
	}
	if f.skipErrors {
		spec.OnError = v1alpha1.OnErrorSkip
	}
	if f.whileConsumed {
		spec.WhileConsumed = v1alpha1.WhileConsumedProceed
	}
	if f.republish {
		spec.Survivors = v1alpha1.SurvivorsRepublish
	}
	return spec, nil
}

func (f *selectionFlags) match(given func(flag string) bool) (v1alpha1.MessageMatch, error) {
	m := v1alpha1.MessageMatch{MessageIDs: f.ids, OlderThan: v1alpha1.Duration(f.olderThan), Expression: f.expression, All: f.all}
	// An unset shell variable must not widen the match.
	for flag, value := range map[string]string{"older-than": f.olderThan, "expression": f.expression} {
		if given(flag) && value == "" {
			return m, fmt.Errorf("--%s is empty", flag)
		}
	}
	for _, id := range f.ids {
		if id == "" || strings.ContainsAny(id, "\r\n") {
			return m, fmt.Errorf("--id %q is empty or has a line break: give each ID its own --id", id)
		}
	}
	for _, header := range f.headers {
		name, value, hasValue := strings.Cut(header, "=")
		if name == "" || !hasValue {
			return m, fmt.Errorf("--header %q must be NAME=VALUE", header)
		}
		m.Headers = append(m.Headers, v1alpha1.HeaderMatch{Name: name, Value: value})
	}
	if given("routing-key") {
		m.RoutingKey = new(v1alpha1.RoutingKey(f.routingKey))
	}
	if narrowed := len(m.MessageIDs)+len(m.Headers) > 0 || m.RoutingKey != nil || m.OlderThan != "" || m.Expression != ""; narrowed == m.All {
		return m, errors.New("say which messages are meant: either --all, or any of --id, --header, --routing-key, --older-than and --expression")
	}
	_, err := match.Compile(m, time.Now())
	return m, err
}
