// Package access is the one place that says which names an object may touch.
package access

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/warren-operator/warren/api/v1alpha1"
)

const (
	// reservedPrefix starts the names of what Warren makes for itself.
	reservedPrefix = "warren."
	namespaceToken = "{namespace}"
)

// Denial says what was refused, and by which rule.
type Denial struct{ message string }

func (d *Denial) Error() string { return d.message }

// Deny makes a Denial.
func Deny(format string, args ...any) error { return &Denial{fmt.Sprintf(format, args...)} }

// Grant is what the objects of one namespace may touch in one vhost. The zero Grant allows nothing.
type Grant struct {
	// own is true in the Broker's own namespace, which may touch anything.
	own bool
	// anyName is true if a rule has no prefixes.
	anyName  bool
	prefixes []string
	bindFrom []v1alpha1.Name
	// rules names the rules that the Grant comes from, for messages.
	rules string
}

// NeedsLabels reports whether For will look at the labels of the namespace.
func NeedsLabels(broker *v1alpha1.Broker, namespace string) bool {
	return namespace != broker.Namespace && len(broker.Spec.Access) > 0
}

// For gives what a namespace with these labels may touch in a vhost of the Broker. Rules add up.
func For(broker *v1alpha1.Broker, namespace string, namespaceLabels map[string]string, vhost string) (Grant, error) {
	if namespace == broker.Namespace {
		return Grant{own: true, anyName: true}, nil
	}
	var grant Grant
	var selecting, granting []string
	for i, rule := range broker.Spec.Access {
		// A selector that does not parse selects nothing.
		selector, err := metav1.LabelSelectorAsSelector(&rule.NamespaceSelector)
		if err != nil || !selector.Matches(labels.Set(namespaceLabels)) {
			continue
		}
		name := fmt.Sprintf("spec.access[%d]", i)
		selecting = append(selecting, name)
		vhosts := rule.Vhosts
		if len(vhosts) == 0 {
			vhosts = []v1alpha1.Name{broker.Spec.DefaultVhost}
		}
		if !slices.Contains(vhosts, v1alpha1.Name(vhost)) {
			continue
		}
		granting = append(granting, name)
		grant.anyName = grant.anyName || len(rule.NamePrefixes) == 0
		grant.bindFrom = append(grant.bindFrom, rule.BindFrom...)
		for _, prefix := range rule.NamePrefixes {
			grant.prefixes = append(grant.prefixes, strings.ReplaceAll(string(prefix), namespaceToken, namespace))
		}
	}
	of := fmt.Sprintf(" of Broker %s/%s", broker.Namespace, broker.Name)
	switch {
	case len(selecting) == 0:
		return Grant{}, Deny("no rule in spec.access%s selects namespace %q", of, namespace)
	case len(granting) == 0:
		return Grant{}, Deny("vhost %q is not among the vhosts in %s%s", vhost, strings.Join(selecting, ", "), of)
	}
	grant.rules = strings.Join(granting, ", ") + of
	return grant, nil
}

// Name checks a queue or an exchange that is declared, changed, read or sent to. what says which use it is.
func (g Grant) Name(what, name string) error {
	hasPrefix := slices.ContainsFunc(g.prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	switch {
	case g.own:
		return nil
	case strings.HasPrefix(name, reservedPrefix):
		return Deny("%s %q starts with %q, which no rule in spec.access can grant", what, name, reservedPrefix)
	case g.anyName || hasPrefix:
		return nil
	case name == "":
		return Deny("%s is the default exchange, which reaches every queue and so is refused under the namePrefixes in %s", what, g.rules)
	default:
		return Deny("%s %q starts with none of the namePrefixes %q in %s", what, name, g.prefixes, g.rules)
	}
}

// Source checks an exchange that a queue is bound to.
func (g Grant) Source(what, exchange string) error {
	err := g.Name(what, exchange)
	switch {
	case err == nil || strings.HasPrefix(exchange, reservedPrefix):
		return err
	case slices.Contains(g.bindFrom, v1alpha1.Name(exchange)):
		return nil
	default:
		return Deny("%v, and is not in bindFrom", err)
	}
}

// LooseRoutingKey checks a dead-letter routing key that comes without an
// exchange. It would steer dead letters through whichever exchange someone else's policy sets.
func (g Grant) LooseRoutingKey(what string) error {
	if g.anyName {
		return nil
	}
	return Deny("%s without a dead-letter exchange is refused under the namePrefixes in %s", what, g.rules)
}
