package validation_test

import "slices"

func init() {
	with := func(fields string) string { return "{secretRef: {name: rabbitmq}, " + fields + "}" }
	rule := func(fields string) string { return "access: [{namespaceSelector: {}, " + fields + "}]" }

	kinds["Broker"] = cases{
		accepted: []change{
			{spec: with("")},
			{spec: with("tlsSecretRef: {name: tls}, defaultVhost: shop, pollInterval: 1s, owner: prod-1")},
			{spec: with("pollInterval: 1000ms")},
			{spec: with(rule(`vhosts: [shop], namePrefixes: [shop., "{namespace}."], bindFrom: [events]`))},
			{from: with(""), spec: with("defaultVhost: /")},
			{from: with(""), spec: "{secretRef: {name: other}, pollInterval: 1m}"},
		},
		refused: slices.Concat(
			badDurations(with("pollInterval: %s"), "spec.pollInterval"),
			badNames(with("defaultVhost: %s"), "spec.defaultVhost"),
			badNames(with(rule("vhosts: [%s]")), "spec.access[].vhosts[]"),
			badNames(with(rule("bindFrom: [%s]")), "spec.access[].bindFrom[]"),
			[]refusal{
				refuse(with(rule(`namePrefixes: ["{team}."]`)), "spec.access[].namePrefixes[]", "no braces but for one {namespace}"),
				refuse(with(rule("namePrefixes: []")), "spec.access[].namePrefixes", "at least 1"),
				refuse(with("access: [{vhosts: [shop]}]"), "spec.access[].namespaceSelector", "Required"),
				refuse("{}", "spec.secretRef", "Required"),
				refuse(with("pollInterval: 999ms"), "spec.pollInterval", "pollInterval must be at least 1s"),
				refuse(with("pollInterval: 0s"), "spec.pollInterval", "pollInterval must be at least 1s"),
				refuse(with(`defaultVhost: ""`), "spec.defaultVhost", "write / for RabbitMQ's default vhost"),
				refuse(with("owner: Prod.1"), "spec.owner", "write owner with lower-case letters, digits and hyphens"),
				refuseEdit(with(""), with("defaultVhost: shop"), "spec.defaultVhost", "defaultVhost is immutable"),
				refuseEdit(with("defaultVhost: shop"), with(""), "spec.defaultVhost", "defaultVhost is immutable"),
			},
		),
	}
}
