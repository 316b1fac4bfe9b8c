package topology

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"
)

func TestPatternSpelling(t *testing.T) {
	for pattern, names := range map[string][]string{
		`^orders$`:                {"orders", "orders"},
		`^orders\.(eu|us)$`:       {"orders.us", "orders.eu"},
		`^a(|b(|c))$`:             {"a", "ab", "abc"},
		`^(\$|\(a\|b\)|\.\*|\\)$`: {"$", "(a|b)", ".*", `\`},
		`^caf(è|é)$`:              {"café", "cafè"},
	} {
		NewWithT(t).Expect(Pattern(names)).To(Equal(pattern))
	}
}

func TestParsePatternRefusesWhatPatternWouldNotWrite(t *testing.T) {
	for _, pattern := range []string{
		"", "^", "orders", "^orders", ".*", "^.*$", "^a.b$", "^(b|a)$", "^(a|a)$", "^(ab|ac)$", "^a|b$", "^(a$", "^a)$", `^a\$`, `^\d$`,
		"^" + strings.Repeat("a", MaxPatternBytes) + "$",
	} {
		_, exact := ParsePattern(pattern)
		NewWithT(t).Expect(exact).To(BeFalse(), pattern)
	}
}

// FuzzPattern takes one name a line.
func FuzzPattern(f *testing.F) {
	f.Add("orders\norders.eu\norders.us", "ordersXeu")
	f.Add("a\nab\nabc\nb", "ac")
	f.Add("(\n)\n|\n\\\n^\n$\n[a]\na{2}\n\\Q\n #", "aa")
	f.Add("café\ncafè\n队列\n🐇", "caf")
	f.Add(strings.Repeat(".", MaxNameBytes), ".")
	f.Fuzz(func(t *testing.T, lines, other string) {
		names := slices.Compact(slices.Sorted(slices.Values(strings.FieldsFunc(lines, func(r rune) bool { return r == '\n' }))))
		if len(names) == 0 || !utf8.ValidString(lines) || !utf8.ValidString(other) || len(Pattern(names)) > MaxPatternBytes {
			t.Skip()
		}
		g, pattern := NewWithT(t), Pattern(names)
		expression := regexp.MustCompile(pattern)
		g.Expect(expression.MatchString(other)).To(Equal(slices.Contains(names, other)))
		for i, name := range names {
			_, lastSize := utf8.DecodeLastRuneInString(name)
			for _, probe := range []string{name, name + "x", "x" + name, name[:len(name)-lastSize]} {
				g.Expect(expression.MatchString(probe)).To(Equal(slices.Contains(names, probe)), "%s on %q", pattern, probe)
			}
			// Trimming a policy never checks the length.
			if rest := slices.Delete(slices.Clone(names), i, i+1); len(rest) > 0 {
				g.Expect(len(Pattern(rest))).To(BeNumerically("<=", len(pattern)))
			}
		}
		parsed, exact := ParsePattern(pattern)
		g.Expect(exact).To(BeTrue())
		g.Expect(parsed).To(Equal(names))
	})
}

func FuzzParsePattern(f *testing.F) {
	for _, seed := range []string{`^a(|b)$`, `^(a|b)c$`, `^((|$`, `^)|(\$`, `^\\$`, "^(\xff|\xfe)$"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		names, exact := ParsePattern(pattern)
		if !exact || !utf8.ValidString(pattern) {
			return
		}
		NewWithT(t).Expect(names).To(HaveEach(Satisfy(regexp.MustCompile(pattern).MatchString)))
	})
}
