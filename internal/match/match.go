// Package match says which messages a job means. It does no I/O, and its
// errors repeat nothing of a message's body or headers.
package match

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warren-operator/warren/api/v1alpha1"
)

// Matcher is a compiled match. It is safe for concurrent use.
type Matcher struct {
	tests      []func(*amqp.Delivery) bool
	expression *expression
}

// Compile checks a match and prepares it. olderThan counts back from now.
// A fault in the expression is an *InvalidExpression.
func Compile(spec v1alpha1.MessageMatch, now time.Time) (*Matcher, error) {
	m := &Matcher{}
	if len(spec.MessageIDs) > 0 {
		m.tests = append(m.tests, hasID(spec.MessageIDs))
	}
	for _, header := range spec.Headers {
		m.tests = append(m.tests, func(message *amqp.Delivery) bool {
			text, isText := headerText(message.Headers[header.Name])
			return isText && text == header.Value
		})
	}
	if spec.RoutingKey != nil {
		pattern := words(string(*spec.RoutingKey))
		m.tests = append(m.tests, func(message *amqp.Delivery) bool { return topicMatches(pattern, words(message.RoutingKey)) })
	}
	if spec.OlderThan != "" {
		age, err := spec.OlderThan.Parse()
		if err != nil {
			return nil, fmt.Errorf("match.olderThan: %w", err)
		}
		cutoff := now.Add(-age)
		m.tests = append(m.tests, func(message *amqp.Delivery) bool {
			return hasTimestamp(message) && message.Timestamp.Before(cutoff)
		})
	}
	if spec.Expression != "" {
		var err error
		if m.expression, err = compileExpression(spec.Expression); err != nil {
			return nil, err
		}
	}
	if m.All() && !spec.All {
		return nil, errors.New("the match is empty: say which messages are meant, or ask for all")
	}
	return m, nil
}

// All reports whether every message matches, so that none need be looked at.
func (m *Matcher) All() bool { return len(m.tests) == 0 && m.expression == nil }

// Matches reports whether a message is meant. The expression sees only messages that pass every other test.
func (m *Matcher) Matches(message *amqp.Delivery) (bool, error) {
	for _, holds := range m.tests {
		if !holds(message) {
			return false, nil
		}
	}
	if m.expression == nil {
		return true, nil
	}
	return m.expression.holds(message)
}

func hasID(ids []string) func(*amqp.Delivery) bool {
	wanted := make(map[string]bool, len(ids))
	for _, id := range ids {
		wanted[id] = id != "" // An absent ID is no ID to match.
	}
	return func(message *amqp.Delivery) bool { return wanted[message.MessageId] }
}

// hasTimestamp takes zero for none, as some clients send it so.
func hasTimestamp(message *amqp.Delivery) bool { return message.Timestamp.Unix() > 0 }

// words splits a routing key as a topic exchange does, to which the empty key has no word.
func words(key string) []string {
	if key == "" {
		return nil
	}
	return strings.Split(key, ".")
}

// topicMatches goes back to the latest # alone, so it takes at most len(pattern) * len(key) steps.
func topicMatches(pattern, key []string) bool {
	p, k, afterHash, retryAt := 0, 0, -1, 0
	for k < len(key) {
		switch {
		case p < len(pattern) && pattern[p] == "#":
			p++
			afterHash, retryAt = p, k
		case p < len(pattern) && (pattern[p] == "*" || pattern[p] == key[k]):
			p, k = p+1, k+1
		case afterHash >= 0:
			retryAt++
			p, k = afterHash, retryAt
		default:
			return false
		}
	}
	return !slices.ContainsFunc(pattern[p:], func(word string) bool { return word != "#" })
}
