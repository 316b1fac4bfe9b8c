package v1alpha1

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestDurationParse(t *testing.T) {
	for text, want := range map[Duration]time.Duration{
		"0s": 0, "500ms": 500 * time.Millisecond, "90s": 90 * time.Second, "1h30m": 90 * time.Minute,
		"7d": 168 * time.Hour, "1d1ms": 24*time.Hour + time.Millisecond, "3650d": MaxDuration,
	} {
		NewWithT(t).Expect(text.Parse()).To(Equal(want), string(text))
	}
}

func TestDurationParseRefuses(t *testing.T) {
	for message, texts := range map[string][]Duration{
		"such as 500ms": {"", "0", "30", "1d0", "d", "1h1d", "1d1d", "-1s", "+1d", "1d-1h", "1.5d", "1w", "10 s", "99999999999h"},
		"ten years":     {"3651d", "3650d1ms", "65535d", "87601h", "2999d9999h999999m"},
		"whole number":  {"1us", "1.5ms"},
	} {
		for _, text := range texts {
			NewWithT(t).Expect(text.Parse()).Error().To(MatchError(ContainSubstring(message)), string(text))
		}
	}
}

func TestFormatDuration(t *testing.T) {
	for want, length := range map[Duration]time.Duration{
		"0s": 0, "1s500ms": 1500 * time.Millisecond, "2m15s": 135 * time.Second, "1d1h": 25 * time.Hour, "3650d": MaxDuration,
	} {
		NewWithT(t).Expect(FormatDuration(length)).To(Equal(want))
	}
}

func FuzzDurationRoundTrip(f *testing.F) {
	for _, seed := range []string{"0s", "1d2h3m4s5ms", "3650d", "99999999999ms", "1.5h", "65535d2562047h"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		length, err := Duration(text).Parse()
		if err != nil {
			t.Skip()
		}
		g := NewWithT(t)
		g.Expect(length).To(And(BeNumerically(">=", 0), BeNumerically("<=", MaxDuration)))
		g.Expect(FormatDuration(length).Parse()).To(Equal(length))
	})
}
