package validation_test

import (
	"fmt"
	"slices"
	"strings"
)

// job gives a spec with a valid target and match, and more fields.
func job(more string) string {
	return "{target: {queueName: orders}, match: {all: true}, " + more + "}"
}

func jobOn(target string) string { return "{match: {all: true}, target: " + target + "}" }

func jobFor(match string) string { return "{target: {queueName: orders}, match: " + match + "}" }

// jobCases are those that both kinds of job share, with the kind's own.
func jobCases(accepted []change, refused ...[]refusal) cases {
	const immutable = "a job's spec is immutable"
	longestIDs := jobFor("{messageIDs: [" + strings.Repeat("6389503c-0281-412e-82cb-e92c97281b59, ", 10_000) + "]}")
	shared := slices.Concat(
		badQueueNames(jobOn("{queueName: %s}"), "spec.target.queueName"),
		badNames(jobOn("{queueName: orders, vhost: %s}"), "spec.target.vhost"),
		badNames(jobFor("{routingKey: %s}"), "spec.match.routingKey"),
		badDurations(jobFor("{olderThan: %s}"), "spec.match.olderThan"),
		badDurations(job("timeout: %s"), "spec.timeout"),
		[]refusal{
			refuse("null", "spec", "Required value"),
			refuse(jobOn("{}"), "spec.target", "exactly one of expiringQueue, parkingQueueOf and queueName"),
			refuse(jobOn("{expiringQueue: a, queueName: b}"), "spec.target", "exactly one of"),
			refuse(jobOn("{parkingQueueOf: a, vhost: b}"), "spec.target", "vhost and brokerRef go with queueName"),
			refuse(jobFor("{}"), "spec.match", "an empty match is refused"),
			refuse(jobFor("{all: false, expression: null}"), "spec.match", "an empty match is refused"),
			refuse(jobFor("{messageIDs: []}"), "spec.match.messageIDs", "at least 1 items"),
			refuse(jobFor(`{messageIDs: [""]}`), "spec.match.messageIDs[]", "at least 1 chars"),
			refuse(jobFor("{headers: [{name: tenant, value: null}]}"), "spec.match.headers[].value", "Required value"),
			refuse(job("limit: 0"), "spec.limit", "greater than or equal to 1"),
			refuse(job("timeout: 0m0s"), "spec.timeout", "a timeout of zero would end the job at once"),
			refuse(job("dryRun: true, survivors: Republish"), "spec", "a dry run changes nothing"),
			refuseEdit(jobOn("{queueName: a}"), jobOn("{queueName: b}"), "spec", immutable),
			refuseEdit(jobFor("{messageIDs: [a]}"), jobFor("{messageIDs: [a, b]}"), "spec", immutable),
			refuseEdit(job("limit: 1"), job("limit: 2"), "spec", immutable),
		},
	)
	for _, field := range []string{
		"dryRun: true", "limit: 1", "abortAbove: 0", "onError: Skip", "whileConsumed: Proceed", "survivors: Republish", "timeout: 1m",
	} {
		shared = append(shared, refuseEdit(job(field), job(""), "spec", immutable), refuseEdit(job(""), job(field), "spec", immutable))
	}
	return cases{
		accepted: append(accepted,
			change{spec: jobOn("{expiringQueue: orders}")},
			change{spec: jobOn("{parkingQueueOf: orders}")},
			change{spec: jobOn("{queueName: orders, vhost: shop, brokerRef: {name: main, namespace: rabbit}}")},
			change{spec: jobFor(`{headers: [{name: tenant, value: ""}], routingKey: "", olderThan: 7d, expression: "true"}`)},
			change{spec: job("onError: Skip, limit: 1, abortAbove: 0, whileConsumed: Proceed, survivors: Republish, timeout: 10s")},
			change{from: longestIDs, spec: longestIDs},
		),
		refused: slices.Concat(append(refused, shared)...),
	}
}

func init() {
	kinds["MessagePurgeJob"] = jobCases(
		[]change{{spec: job("archive: {queueName: removed, messageTTL: 7d}")}},
		badQueueNames(job("archive: {queueName: %s}"), "spec.archive.queueName"),
		badDurations(job("archive: {queueName: removed, messageTTL: %s}"), "spec.archive.messageTTL"),
		[]refusal{
			refuse(job("archive: {queueName: removed, messageTTL: 0s}"), "spec.archive.messageTTL", "a messageTTL of zero would archive nothing"),
			refuse(job("archive: {queueName: orders}"), "spec", "the archive must be another queue than the target"),
			refuseEdit(job("archive: {queueName: removed}"), job(""), "spec", "immutable"),
		},
	)

	to := func(destination string) string { return job(fmt.Sprintf("to: {%s}", destination)) }
	kinds["MessageReplayJob"] = jobCases(
		[]change{
			{spec: to("queueName: next")},
			{spec: to(`exchange: events, routingKey: ""`)},
			{from: job("copy: false, ratePerSecond: 1"), spec: job("ratePerSecond: 100")},
			{from: job("ratePerSecond: 1"), spec: job("")},
		},
		badQueueNames(to("queueName: %s"), "spec.to.queueName"),
		badNames(to("exchange: %s"), "spec.to.exchange"),
		badNames(to("exchange: events, routingKey: %s"), "spec.to.routingKey"),
		[]refusal{
			refuse(to(""), "spec.to", "exactly one of queueName and exchange"),
			refuse(to("queueName: a, exchange: b"), "spec.to", "exactly one of queueName and exchange"),
			refuse(to("queueName: a, routingKey: b"), "spec.to", "routingKey goes with exchange"),
			refuse(to(`exchange: ""`), "spec.to", "in place of the default exchange, give queueName"),
			refuse(job("ratePerSecond: 0"), "spec.ratePerSecond", "greater than or equal to 1"),
			refuseEdit(to("queueName: a"), to("queueName: b"), "spec", "immutable but for ratePerSecond"),
			refuseEdit(job("copy: true"), job(""), "spec", "immutable but for ratePerSecond"),
		},
	)
}
