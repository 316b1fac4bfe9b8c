package v1alpha1

import (
	"cmp"
	"fmt"
	"time"
)

const (
	defaultMaxAttempts     int32    = 3
	defaultInitialInterval Duration = "1s"
	defaultMultiplier               = 2.0
	defaultMaxInterval              = time.Hour
)

// Schedule gives the wait before each retry, in whole milliseconds.
func (s *RetryPolicySpec) Schedule() ([]time.Duration, error) {
	var waits []time.Duration
	for i, interval := range s.Intervals {
		wait, err := Duration(interval).Parse()
		if err != nil {
			return nil, fmt.Errorf("intervals[%d]: %w", i, err)
		}
		waits = append(waits, wait)
	}
	if len(waits) > 0 {
		return waits, nil
	}

	initial, err := cmp.Or(s.InitialInterval, defaultInitialInterval).Parse()
	if err != nil {
		return nil, fmt.Errorf("initialInterval: %w", err)
	}
	longest := max(defaultMaxInterval, initial)
	if s.MaxInterval != "" {
		if longest, err = s.MaxInterval.Parse(); err != nil {
			return nil, fmt.Errorf("maxInterval: %w", err)
		}
	}
	if s.InitialInterval != "" && longest < initial {
		return nil, fmt.Errorf("maxInterval %s is shorter than initialInterval %s: raise it", s.MaxInterval, s.InitialInterval)
	}
	retries := *cmp.Or(s.MaxAttempts, new(defaultMaxAttempts)) - 1
	if s.OnExhausted == FateKeepRetrying {
		retries = max(retries, 1) // There must be a last wait to repeat.
	}
	wait := float64(initial)
	for range retries {
		wait = min(wait, float64(longest))
		waits = append(waits, time.Duration(wait).Round(time.Millisecond))
		wait *= *cmp.Or(s.Multiplier, new(defaultMultiplier))
	}
	return waits, nil
}
