package topology

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/dlclark/regexp2"
)

const (
	// matchTimeout ends a pattern that backtracks without end.
	matchTimeout = time.Second
	// maxCachedMatches bounds what is remembered for one pattern while queues come and go.
	maxCachedMatches = 100_000
)

// skippedFor lists the keys for which RabbitMQ skips a whole policy on a queue type.
var skippedFor = map[string][]string{
	Classic: {
		"max-age", "stream-max-segment-size-bytes", "initial-cluster-size", KeyDeliveryLimit,
		KeyDeadLetterStrategy, "max-in-memory-length", "max-in-memory-bytes", "target-group-size",
		"selector-fields", "selector-field-max-bytes",
	},
	Quorum: {
		"max-age", "stream-max-segment-size-bytes", "initial-cluster-size", "max-priority", "queue-mode",
		"single-active-consumer", "ha-mode", "ha-params", "ha-sync-mode", "ha-promote-on-shutdown",
		"ha-promote-on-failure", "queue-master-locator", "selector-fields", "selector-field-max-bytes",
	},
}

func applyToFor(queueType string) string { return queueType + "_queues" }

// suits reports whether the policy can apply to queues of a type.
func (p *Policy) suits(queueType string, oldBroker bool) bool {
	if p.ApplyTo != "all" && p.ApplyTo != "queues" && p.ApplyTo != applyToFor(queueType) {
		return false
	}
	if oldBroker && queueType == Classic && p.Definition["queue-leader-locator"] != "" {
		return false
	}
	return !slices.ContainsFunc(skippedFor[queueType], func(key string) bool { return p.Definition[key] != "" })
}

// matcher evaluates other people's patterns. They are PCRE and often use
// lookahead, which package regexp lacks.
type matcher map[string]*compiledPattern

type compiledPattern struct {
	// expression is nil when the pattern cannot be evaluated.
	expression *regexp2.Regexp
	// asciiOnly is true when it can be evaluated for ASCII names alone.
	asciiOnly bool
	matches   map[string]bool
}

func compilePattern(pattern string) *compiledPattern {
	compiled := &compiledPattern{matches: map[string]bool{}, asciiOnly: needsTables.MatchString(pattern)}
	if translated, readable := translatePCRE(pattern); readable {
		if expression, err := regexp2.Compile(translated, regexp2.RE2); err == nil {
			expression.MatchTimeout = matchTimeout
			compiled.expression = expression
		}
	}
	return compiled
}

func beyondASCII(r rune) bool { return r > unicode.MaxASCII }

// matches reports whether the pattern matches the name, and whether that could be told.
func (m matcher) matches(pattern, name string) (matched, known bool) {
	compiled := m[pattern]
	if compiled == nil {
		compiled = compilePattern(pattern)
		m[pattern] = compiled
	}
	if compiled.expression == nil || compiled.asciiOnly && strings.ContainsFunc(name, beyondASCII) {
		return false, false
	}
	if matched, cached := compiled.matches[name]; cached {
		return matched, true
	}
	matched, err := compiled.expression.MatchRunes(bytesAsRunes(name))
	if err != nil {
		compiled.expression = nil
		return false, false
	}
	if len(compiled.matches) >= maxCachedMatches {
		clear(compiled.matches)
	}
	compiled.matches[name] = matched
	return matched, true
}

// forgetUnused drops the patterns that no policy has any more.
func (m matcher) forgetUnused(snapshot *Snapshot) {
	used := map[string]bool{}
	for _, policy := range slices.Concat(snapshot.Policies, snapshot.OperatorPolicies) {
		used[policy.Pattern] = true
	}
	for pattern := range m {
		if !used[pattern] {
			delete(m, pattern)
		}
	}
}

// strongest finds the policies of the highest priority that apply to a queue.
// The policies come sorted by falling priority. unreadable is one that might apply instead.
func (p *pass) strongest(policies []*Policy, name, queueType string) (tied []*Policy, unreadable *Policy) {
	for _, policy := range policies {
		if len(tied) > 0 && policy.Priority < tied[0].Priority {
			break
		}
		if !policy.suits(queueType, p.snapshot.Before4) {
			continue
		}
		switch matched, known := p.matcher.matches(policy.Pattern, name); {
		case !known:
			unreadable = policy
		case matched:
			tied = append(tied, policy)
		}
	}
	return tied, unreadable
}
