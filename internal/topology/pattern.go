package topology

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// MaxPatternBytes is the longest pattern that every supported RabbitMQ takes.
// Late releases of 4.2 and 4.3 refuse longer ones.
const MaxPatternBytes = 1024

// Pattern gives a regular expression that matches the given names and no
// other. Shared prefixes stand once, because a policy write costs the broker
// time in proportion to the length of all patterns.
func Pattern(names []string) string {
	sorted := slices.Compact(slices.Sorted(slices.Values(names)))
	var pattern strings.Builder
	pattern.WriteByte('^')
	writeChoices(&pattern, sorted, 0)
	pattern.WriteByte('$')
	return pattern.String()
}

// writeChoices writes what follows the first done bytes of the sorted names.
func writeChoices(pattern *strings.Builder, names []string, done int) {
	first, last := names[0], names[len(names)-1]
	shared := done
	for shared < len(first) && firstRune(first[shared:]) == firstRune(last[shared:]) {
		shared += len(firstRune(first[shared:]))
	}
	pattern.WriteString(regexp.QuoteMeta(first[done:shared]))
	if len(names) == 1 {
		return
	}
	separator := byte('(')
	for len(names) > 0 {
		count := 1
		for count < len(names) && firstRune(names[count][shared:]) == firstRune(names[0][shared:]) {
			count++
		}
		pattern.WriteByte(separator)
		writeChoices(pattern, names[:count], shared)
		names, separator = names[count:], '|'
	}
	pattern.WriteByte(')')
}

func firstRune(s string) string {
	_, size := utf8.DecodeRuneInString(s)
	return s[:size]
}

// ParsePattern gives the sorted names that Pattern made a pattern from. It
// reports false for a pattern that Pattern would not have written.
func ParsePattern(pattern string) ([]string, bool) {
	if len(pattern) < len("^$") || len(pattern) > MaxPatternBytes {
		return nil, false
	}
	var names []string
	var name []byte
	var groups []int // The length of name where each open group began.
	open := true     // Whether name is a choice that has not been listed yet.
	endChoice := func() {
		if open {
			names = append(names, string(name))
		}
	}
	for i := 1; i < len(pattern)-1; i++ {
		switch char := pattern[i]; {
		case char == '\\':
			i++
			name = append(name, pattern[i])
		case char == '(':
			groups = append(groups, len(name))
		case char == '|' && len(groups) > 0:
			endChoice()
			name, open = name[:min(len(name), groups[len(groups)-1])], true
		case char == ')' && len(groups) > 0:
			endChoice()
			groups, open = groups[:len(groups)-1], false
		default:
			name = append(name, char)
		}
	}
	endChoice()
	if len(names) == 0 || Pattern(names) != pattern {
		return nil, false
	}
	return names, true
}
