package topology

import (
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

var readablePatterns = []struct{ pattern, matches, misses string }{
	{`orders`, "eu.orders.1", "order"},
	{`^(?!amq\.).*`, "orders", "amq.gen-1"},
	{`^(?!.*\.(dlq|parked)$)`, "orders", "orders.dlq"},
	{`(?<!\.dlq)$`, "orders", "orders.dlq"},
	{`^(?=.*eu)(?:orders|invoices)`, "orders.eu", "orders.us"},
	{`(?i)^ORDERS`, "orders.café", "invoices"},
	{`^(?i:o)rders`, "Orders", "ORDERS"},
	{`\Aorders\z`, "orders", "orders2"},
	{`^[[:alpha:]_]+[[:digit:]]{2,3}$`, "or_ders12", "orders1"},
	{`^[^[:upper:]]+$`, "orders", "Orders"},
	{`^[a-z0-9._-]+$`, "a-b.c_1", "a/b"},
	{`^[\w.-]+\d$`, "a-b.1", "a b1"},
	{`\borders\b`, "eu.orders", "eu_orders"},
	{`^\Qa.b+\E$`, "a.b+", "aXbb"},
	{`^\Qa.b`, "a.b", "aXb"},
	{`^(?<team>shop|bank)\-.*?$`, "shop-1", "shop1"},
	{`^(?>a+)b`, "aab", "aa"},
	{`^{tenant}\/`, "{tenant}/a", "tenant/a"},
	{`^caf..$`, "café", "cafe"}, // RabbitMQ matches bytes.
	{`^caf\xc3\xa9$`, "café", "cafè"},
}

func TestMatcherReadsPCRE(t *testing.T) {
	g, m := NewWithT(t), matcher{}
	for _, c := range readablePatterns {
		for name, want := range map[string]bool{c.matches: true, c.misses: false} {
			matched, known := m.matches(c.pattern, name)
			g.Expect(known).To(BeTrue(), "%s on %s", c.pattern, name)
			g.Expect(matched).To(Equal(want), "%s on %s", c.pattern, name)
		}
	}
}

func TestMatcherDoesNotGuess(t *testing.T) {
	for _, pattern := range []string{
		`^a++`, `^a*+a`, `^a?+`, `^a{1,2}+`, `a\hb`, `a\Rb`, `a\Kb`, `^\N+`, `\v`, `\X`, `(a)\g1`, `(?<n>a)(b)\1`, `(a(?1)?b)`, `(?|a|b)`,
		`(?U)a+`, `(?x) a b`, `(*UTF8)^.$`, `^[a-z-[aeiou]]`, `[[:<:]]a`, `[]a]`, `[\Qa\E]`, `a{,2}`, `a{1, 2}`, `\p{L}`, `a\E`, `(`, `[a`, `a\`,
	} {
		_, known := matcher{}.matches(pattern, "aa")
		NewWithT(t).Expect(known).To(BeFalse(), pattern)
	}
	for _, pattern := range []string{`^\w+$`, `^[[:alpha:]]+`, `(?i)É`} {
		_, known := matcher{}.matches(pattern, "café")
		NewWithT(t).Expect(known).To(BeFalse(), pattern)
	}
}

func TestMatcherGivesUpOnEndlessBacktracking(t *testing.T) {
	_, known := matcher{}.matches(`^(a+)+$`, strings.Repeat("a", 60)+"b")
	NewWithT(t).Expect(known).To(BeFalse())
}

// On printable ASCII, package regexp means the same as PCRE by all that both it and the matcher take.
func FuzzMatcherAgreesWithRegexp(f *testing.F) {
	for _, c := range readablePatterns {
		f.Add(c.pattern, c.matches)
		f.Add(c.pattern, c.misses)
	}
	printable := regexp.MustCompile(`^[ -~]*$`)
	leadingZero := regexp.MustCompile(`[{,]0[0-9]`) // No count to package regexp.
	f.Fuzz(func(t *testing.T, pattern, name string) {
		matched, known := matcher{}.matches(pattern, name)
		reference, err := regexp.Compile(pattern)
		if known && err == nil && printable.MatchString(pattern+name) && !leadingZero.MatchString(pattern) {
			NewWithT(t).Expect(matched).To(Equal(reference.MatchString(name)))
		}
	})
}

func TestPolicySuitsQueueType(t *testing.T) {
	for _, c := range []struct {
		applyTo, key    string
		before4         bool
		classic, quorum bool
	}{
		{"all", KeyMessageTTL, false, true, true},
		{"exchanges", KeyMessageTTL, false, false, false},
		{"streams", KeyMaxLengthBytes, false, false, false},
		{"classic_queues", KeyMessageTTL, false, true, false},
		{"queues", KeyDeliveryLimit, false, false, true},
		{"queues", "ha-mode", true, true, false},
		{"queues", "max-age", false, false, false},
		{"queues", "queue-leader-locator", true, false, true},
		{"queues", "queue-leader-locator", false, true, true},
	} {
		g, policy := NewWithT(t), Policy{ApplyTo: c.applyTo, Definition: Table{c.key: Int(1)}}
		g.Expect(policy.suits(Classic, c.before4)).To(Equal(c.classic), "%+v", c)
		g.Expect(policy.suits(Quorum, c.before4)).To(Equal(c.quorum), "%+v", c)
	}
}
