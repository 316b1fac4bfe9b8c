package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/warren-operator/warren/api/v1alpha1"
	"github.com/warren-operator/warren/internal/match"
)

// node is a line of a tree.
type node struct {
	text     string
	children []*node
}

// add appends a child. Every text goes through here or through printTrees, and so holds no escape sequence.
func (n *node) add(format string, args ...any) *node {
	for i, arg := range args {
		if text, isText := arg.(string); isText {
			args[i] = match.Printable(text)
		}
	}
	child := &node{text: match.Printable(fmt.Sprintf(format, args...))}
	n.children = append(n.children, child)
	return child
}

func (n *node) printChildren(out io.Writer, indent string) {
	for i, child := range n.children {
		branch, below := "├── ", "│   "
		if i == len(n.children)-1 {
			branch, below = "└── ", "    "
		}
		fmt.Fprintln(out, indent+branch+child.text)
		child.printChildren(out, indent+below)
	}
}

func printTrees(out io.Writer, reports []*queueReport) error {
	var forest node
	for _, report := range reports {
		forest.addQueue(report)
	}
	buffered := bufio.NewWriter(out)
	for i, tree := range forest.children {
		if i > 0 {
			fmt.Fprintln(buffered)
		}
		fmt.Fprintln(buffered, tree.text)
		tree.printChildren(buffered, "")
	}
	return buffered.Flush()
}

func (n *node) addObject(title string, h *health) *node {
	object := n.add("%s: %s", title, h.State)
	if h.State == stateReady {
		return object
	}
	if h.Reason != "" && h.Reason != h.State {
		object.text += " (" + match.Printable(h.Reason) + ")"
	}
	object.add("Why:  %s", h.Message)
	object.add("Next: %s", h.NextStep)
	return object
}

func (n *node) addQueue(r *queueReport) {
	var tree *node
	if r.Health != nil {
		tree = n.addObject("ExpiringQueue "+r.Namespace+"/"+r.Name, r.Health)
	} else {
		tree = n.add("Queue %q: no ExpiringQueue in namespace %s", r.Queue, r.Namespace)
	}
	vhost := "the default vhost"
	if r.Vhost != "" {
		vhost = fmt.Sprintf("vhost %q", r.Vhost)
	}
	tree.add("%s %q in %s of Broker %s", strings.TrimSpace(r.Type+" queue"), r.Queue, vhost, r.Broker)
	if r.Migration != nil {
		migration := tree.add("Migration: %s", r.Migration.Phase)
		for _, buffer := range r.Migration.Buffers {
			migration.add("buffer %q", buffer)
		}
	}
	if len(r.Settings) > 0 {
		tree.add("Settings").addSettings(r)
	}
	if len(r.Bindings) > 0 {
		// Only Ready says that the spec's bindings were read back from the broker.
		title := "Bindings"
		if r.Health.State != stateReady {
			title = "Bindings, as the spec asks"
		}
		tree.add("%s", title).addBindings(r.Bindings)
	}
	for _, retry := range r.Retries {
		tree.addRetry(retry)
	}
}

func (n *node) addSettings(r *queueReport) {
	var nameWidth, valueWidth int
	for _, setting := range r.Settings {
		nameWidth, valueWidth = max(nameWidth, len(setting.Name)), max(valueWidth, len(setting.Value))
	}
	for _, setting := range r.Settings {
		source := string(setting.Source)
		if setting.Source == v1alpha1.SourcePolicy && r.Policy != "" {
			source += " " + match.Printable(r.Policy)
		}
		n.add("%-*s  %-*s  from %s", nameWidth, setting.Name, valueWidth, cmp.Or(setting.Value, `""`), source)
	}
}

func (n *node) addBindings(bindings []v1alpha1.Binding) {
	for _, binding := range bindings {
		line := n.add("exchange %q", binding.Exchange)
		if binding.RoutingKey != "" {
			line.text += fmt.Sprintf(", key %q", binding.RoutingKey)
		}
		if binding.Arguments != nil {
			line.text += ", arguments " + match.Printable(string(binding.Arguments.Raw))
		}
	}
}

var fates = map[v1alpha1.Fate]string{
	v1alpha1.FatePark: "park the message", v1alpha1.FateDrop: "drop the message", v1alpha1.FateKeepRetrying: "keep retrying with the last wait",
}

func (n *node) addRetry(r *retryReport) {
	tree := n.addObject("RetryPolicy "+r.Name, r.Health)
	for i, step := range r.Ladder {
		tree.add("after attempt %d: wait %s in %q", i+1, step.Wait, step.Queue)
	}
	for _, queue := range r.Draining {
		tree.add("draining %q, from an earlier schedule", queue)
	}
	if r.Parking == nil {
		return
	}
	tree.add("after attempt %d: %s", len(r.Ladder)+1, fates[r.OnExhausted])
	if r.Guarantee != "" {
		tree.add("Guarantee: %s", r.Guarantee)
	}
	count := r.Parking.Messages
	if count == nil {
		tree.add("Parked in %q: unknown (%s)", r.Parking.Queue, r.Parking.Unknown)
	} else if parked := tree.add("Parked in %q: %s", r.Parking.Queue, messages(*count)); *count > 0 {
		parked.add("Look:  kubectl warren export -n %s %s --parked --all -f parked.jsonl", r.namespace, r.Name)
		parked.add("Retry: kubectl warren replay -n %s %s --parked --all", r.namespace, r.Name)
	}
}
