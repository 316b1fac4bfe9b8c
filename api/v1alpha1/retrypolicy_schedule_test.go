package v1alpha1

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// scheduleOf spells the schedule of a spec in JSON.
func scheduleOf(text string) (string, error) {
	var spec RetryPolicySpec
	if err := json.Unmarshal([]byte(text), &spec); err != nil {
		return "", err
	}
	waits, err := spec.Schedule()
	var spelled []string
	for _, wait := range waits {
		spelled = append(spelled, string(FormatDuration(wait)))
	}
	return strings.Join(spelled, " "), err
}

func TestSchedule(t *testing.T) {
	for _, c := range []struct{ spec, want string }{
		{`{}`, "1s 2s"},
		{`{"maxAttempts": 10, "initialInterval": "5s", "multiplier": 3, "maxInterval": "5m"}`, "5s 15s 45s 2m15s 5m 5m 5m 5m 5m"},
		{`{"maxAttempts": 1}`, ""},
		{`{"maxAttempts": 1, "onExhausted": "KeepRetrying"}`, "1s"},
		{`{"maxAttempts": 5, "initialInterval": "1ms", "multiplier": 1.5}`, "1ms 2ms 2ms 3ms"},
		{`{"initialInterval": "45m"}`, "45m 1h"},
		{`{"initialInterval": "1d"}`, "1d 1d"},
		{`{"maxInterval": "100ms"}`, "100ms 100ms"},
		{`{"intervals": ["1m", "10s", "7d"]}`, "1m 10s 7d"},
	} {
		NewWithT(t).Expect(scheduleOf(c.spec)).To(Equal(c.want), c.spec)
	}
}

func TestScheduleNamesTheFieldAtFault(t *testing.T) {
	for spec, message := range map[string]string{
		`{"intervals": ["1s", "2999d9999h999999m"]}`:     "intervals[1]",
		`{"initialInterval": "5"}`:                       "initialInterval",
		`{"maxInterval": "4000d"}`:                       "maxInterval",
		`{"initialInterval": "1m", "maxInterval": "1s"}`: "shorter than initialInterval",
	} {
		NewWithT(t).Expect(scheduleOf(spec)).Error().To(MatchError(ContainSubstring(message)), spec)
	}
}

func FuzzScheduleRisesWithinItsBounds(f *testing.F) {
	f.Add(int32(10), 3.0, "5s", "5m")
	f.Add(int32(50), 1000.0, "1ms", "3650d")
	f.Add(int32(50), 1.0, "2999d1ms", "2999d1ms")
	f.Fuzz(func(t *testing.T, attempts int32, multiplier float64, initial, longest string) {
		first, firstErr := Duration(initial).Parse()
		limit, limitErr := Duration(longest).Parse()
		admitted := attempts >= 2 && attempts <= 50 && multiplier >= 1 && multiplier <= 1000
		if !admitted || firstErr != nil || limitErr != nil || first > limit {
			t.Skip()
		}
		g := NewWithT(t)
		spec := RetryPolicySpec{MaxAttempts: &attempts, Multiplier: &multiplier, InitialInterval: Duration(initial), MaxInterval: Duration(longest)}
		waits, err := spec.Schedule()
		g.Expect(waits, err).To(HaveLen(int(attempts) - 1))
		g.Expect(waits[0]).To(Equal(first))
		g.Expect(slices.IsSorted(waits)).To(BeTrue())
		g.Expect(waits).To(HaveEach(Satisfy(func(wait time.Duration) bool { return wait <= limit && wait%time.Millisecond == 0 })))
	})
}
