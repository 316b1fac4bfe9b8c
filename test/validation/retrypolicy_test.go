package validation_test

import (
	"slices"
	"strings"
)

func init() {
	with := func(fields string) string { return "{target: {expiringQueue: orders}, " + fields + "}" }
	intervals := func(count int) string { return with("intervals: [" + strings.Repeat("1s, ", count) + "]") }
	const badInterval = "write each interval as whole numbers with units"

	kinds["RetryPolicy"] = cases{
		accepted: []change{
			{spec: with("")},
			{spec: with("maxAttempts: 10, initialInterval: 5s, multiplier: 3.0, maxInterval: 5m")},
			{spec: with("multiplier: 1.5, onExhausted: KeepRetrying, onExpired: Park, parking: {queueName: p, messageTTL: 14d}")},
			{spec: intervals(49)},
			{spec: "{target: {queueName: orders, vhost: shop, brokerRef: {name: other}}}"},
			{from: with("maxAttempts: 5"), spec: with("intervals: [10s, 1m, 7d]")},
		},
		refused: slices.Concat(
			badDurations(with("initialInterval: %s"), "spec.initialInterval"),
			badDurations(with("maxInterval: %s"), "spec.maxInterval"),
			badDurations(with("parking: {messageTTL: %s}"), "spec.parking.messageTTL"),
			badQueueNames(with("parking: {queueName: %s}"), "spec.parking.queueName"),
			badQueueNames("{target: {queueName: %s}}", "spec.target.queueName"),
			badNames("{target: {queueName: orders, vhost: %s}}", "spec.target.vhost"),
			[]refusal{
				refuse("{target: {}}", "spec.target", "either an expiringQueue or a queueName"),
				refuse("{target: {expiringQueue: a, queueName: b}}", "spec.target", "either an expiringQueue or a queueName"),
				refuse("{target: {expiringQueue: a, vhost: b}}", "spec.target", "brings its own vhost and brokerRef"),
				refuse(with("intervals: [1s], multiplier: 2"), "spec", "intervals is the whole schedule"),
				refuse(with(`intervals: ["30"]`), "spec.intervals[]", badInterval),
				refuse(with("intervals: [1s, 0s]"), "spec.intervals[]", badInterval),
				refuse(intervals(50), "spec.intervals", "at most 49"),
				refuse(with("initialInterval: 0s"), "spec.initialInterval", "initialInterval must be longer than zero"),
				refuse(with("maxInterval: 0s"), "spec.maxInterval", "maxInterval must be longer than zero"),
				refuse(with("maxAttempts: 51"), "spec.maxAttempts", "less than or equal to 50"),
				refuse(with("multiplier: 0.5"), "spec.multiplier", "greater than or equal to 1"),
				refuseEdit(with(""), "{target: {expiringQueue: other}}", "spec.target", "target is immutable"),
			},
		),
	}
}
