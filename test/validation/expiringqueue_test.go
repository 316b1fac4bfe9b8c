package validation_test

import (
	"slices"
	"strings"
)

func init() {
	const sizeMessage = "write a size as bytes or with a suffix: 1048576, 500M or 1Gi"

	kinds["ExpiringQueue"] = cases{
		accepted: []change{
			{spec: "null"},
			{spec: "{messageTTL: 0s, expires: 500ms}"},
			{spec: "{messageTTL: 1h30m, expires: 2999d}"},
			{spec: "{queueName: " + strings.Repeat("é", 127) + "x}"},
			{spec: "{maxLength: 0, maxLengthBytes: 1048576}"},
			{spec: "{maxLengthBytes: 1.5Gi, overflow: reject-publish-dlx, maxPriority: 10}"},
			{spec: "{type: quorum, durable: true, autoDelete: false, deliveryLimit: 3, overflow: reject-publish}"},
			{spec: "{deadLetter: {queueName: failed}}"},
			{spec: `{deadLetter: {exchange: "", queueName: failed}}`},
			{spec: "{deadLetter: {exchange: dlx, exchangeType: direct, routingKey: failed, queueName: failed}}"},
			{spec: "{bindings: [{exchange: events, exchangeType: headers, arguments: {x-match: all, size: 7}}]}"},
			{spec: "{arguments: {x-consumer-timeout: 60000}}"},
			{name: "amq.renamed", spec: "{queueName: renamed}"},
			{name: "spelled-out", from: "{}", spec: "{queueName: spelled-out, brokerRef: {name: default}}"},
		},
		refused: slices.Concat(
			badDurations("{messageTTL: %s}", "spec.messageTTL"),
			badDurations("{expires: %s}", "spec.expires"),
			badNames("{vhost: %s}", "spec.vhost"),
			badQueueNames("{queueName: %s}", "spec.queueName"),
			badNames("{deadLetter: {exchange: %s}}", "spec.deadLetter.exchange"),
			badNames("{deadLetter: {exchange: dlx, routingKey: %s}}", "spec.deadLetter.routingKey"),
			badQueueNames("{deadLetter: {queueName: %s}}", "spec.deadLetter.queueName"),
			badNames("{bindings: [{exchange: %s}]}", "spec.bindings[].exchange"),
			badNames("{bindings: [{exchange: events, routingKey: %s}]}", "spec.bindings[].routingKey"),
			[]refusal{
				refuse("{expireWhen: UnusedAndEmpty}", "spec", "expireWhen: UnusedAndEmpty needs expires"),
				{change{name: "amq.orders", spec: "{}"}, "", "start with amq.: set spec.queueName"},
				refuse("{expires: 0s}", "spec.expires", "expires must be longer than zero"),
				refuse("{maxLengthBytes: -1}", "spec.maxLengthBytes", sizeMessage),
				refuse(`{maxLengthBytes: "1e1.5"}`, "spec.maxLengthBytes", sizeMessage),
				refuse("{maxLengthBytes: 500m}", "spec.maxLengthBytes", sizeMessage),
				refuse(`{bindings: [{exchange: ""}]}`, "spec.bindings[]", "every queue is bound to the default exchange already"),

				refuse("{type: quorum, maxPriority: 5}", "spec", "quorum queues take no maxPriority"),
				refuse("{type: quorum, durable: false}", "spec", "quorum queues are always durable"),
				refuse("{type: quorum, autoDelete: true}", "spec", "quorum queues cannot be auto-deleted"),
				refuse("{type: quorum, overflow: reject-publish-dlx}", "spec", "quorum queues do not support reject-publish-dlx"),
				refuse("{type: classic, deliveryLimit: 3}", "spec", "only quorum queues take a deliveryLimit"),

				refuse("{deadLetter: {}}", "spec.deadLetter", "give deadLetter an exchange, a queueName or both"),
				refuse(`{deadLetter: {exchange: ""}}`, "spec.deadLetter", "the default exchange needs a queueName or a routingKey"),
				refuse(`{deadLetter: {exchange: "", queueName: a, routingKey: b}}`, "spec.deadLetter", "the default exchange routes by queue name"),
				refuse(`{deadLetter: {exchange: "", queueName: a, exchangeType: topic}}`, "spec.deadLetter", "the default exchange has no type to choose"),
				refuse("{deadLetter: {exchangeType: direct, queueName: a}}", "spec.deadLetter", "a direct exchange needs a routingKey"),

				refuseEdit("{queueName: a}", "{queueName: b}", "", "queueName is immutable"),
				refuseEdit("{}", "{queueName: b}", "", "queueName is immutable"),
				refuseEdit("{queueName: a}", "null", "", "queueName is immutable"),
				refuseEdit("{vhost: a}", "{vhost: b}", "spec", "vhost is immutable"),
				refuseEdit("{}", "{vhost: b}", "spec", "vhost is immutable"),
				refuseEdit("{vhost: a}", "null", "spec", "vhost is immutable"),
				refuseEdit("{}", "{brokerRef: {name: other}}", "spec.brokerRef", "brokerRef is immutable"),
				refuseEdit("{brokerRef: {name: other}}", "{}", "spec.brokerRef", "brokerRef is immutable"),
			},
		),
	}
}
