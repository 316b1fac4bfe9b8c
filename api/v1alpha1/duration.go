package v1alpha1

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// MaxDuration is the longest TTL or expiry that RabbitMQ takes.
const MaxDuration = 3650 * day

// Parse gives the length of the duration.
func (d Duration) Parse() (time.Duration, error) {
	days, rest, hasDays := strings.Cut(string(d), "d")
	if !hasDays {
		days, rest = "0", days
	} else if rest == "" {
		rest = "0s"
	}
	wholeDays, dayErr := strconv.ParseUint(days, 10, 16)
	length, err := time.ParseDuration(rest)
	if dayErr != nil || err != nil || rest == "0" || strings.ContainsAny(rest, "+-") {
		return 0, fmt.Errorf("%q is not a duration such as 500ms, 10s, 1h30m or 7d", d)
	}
	if length%time.Millisecond != 0 {
		return 0, fmt.Errorf("%s is not a whole number of milliseconds, which RabbitMQ counts in", d)
	}
	if length > MaxDuration || time.Duration(wholeDays)*day > MaxDuration-length {
		return 0, fmt.Errorf("%s is longer than the ten years that RabbitMQ allows", d)
	}
	return time.Duration(wholeDays)*day + length, nil
}

// FormatDuration spells a length in whole milliseconds as a Duration.
func FormatDuration(length time.Duration) Duration {
	var text strings.Builder
	for _, unit := range []struct {
		length time.Duration
		name   string
	}{{day, "d"}, {time.Hour, "h"}, {time.Minute, "m"}, {time.Second, "s"}, {time.Millisecond, "ms"}} {
		if count := length / unit.length; count > 0 {
			fmt.Fprintf(&text, "%d%s", count, unit.name)
			length %= unit.length
		}
	}
	if text.Len() == 0 {
		return "0s"
	}
	return Duration(text.String())
}
