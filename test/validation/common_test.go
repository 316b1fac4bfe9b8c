package validation_test

import (
	"fmt"
	"strings"
)

// These make the cases for a field of one of the shared types. spec has a %s where the value goes.

func badDurations(spec, field string) []refusal {
	var refusals []refusal
	for _, value := range []string{`30`, `"30"`, `""`, `1.5s`, `-1s`, `10 s`, `30m1h`, `1w`, `3000d`} {
		refusals = append(refusals, refuse(fmt.Sprintf(spec, value), field, "units, largest first: 500ms, 10s, 1h30m or 7d"))
	}
	return refusals
}

// badNames serves names and routing keys.
func badNames(spec, field string) []refusal {
	return []refusal{
		// 128 characters pass maxLength, but take 256 bytes.
		refuse(fmt.Sprintf(spec, strings.Repeat("é", 128)), field, "RabbitMQ allows at most 255 bytes of UTF-8"),
		refuse(fmt.Sprintf(spec, `"orders\n"`), field, "remove the line break or other control character"),
	}
}

func badQueueNames(spec, field string) []refusal {
	return append(badNames(spec, field),
		refuse(fmt.Sprintf(spec, "amq.orders"), field, "RabbitMQ reserves queue names that start with amq.: choose another"))
}
