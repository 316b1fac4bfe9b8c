# Every target sets up what it needs. docs/development.md is the manual.
.DEFAULT_GOAL := help

# The oldest versions that Warren is tested on. The newest are the defaults in test/stack.
COMPAT_RABBITMQ_VERSION   ?= 3.13.7
COMPAT_KUBERNETES_VERSION ?= 1.30.3
GOLANGCI_LINT_VERSION     ?= 2.12.2

# Specs mostly wait on the broker's timers, so more of them run at once than there are cores.
PROCS        ?= 8
FOCUS        ?=
LABELS       ?=
SUITES       ?= ./test/e2e
GINKGO_FLAGS ?=
BENCH_FLAGS  ?=

# Through the environment, a spec's name may hold quotes.
export FOCUS LABELS

UNIT_PACKAGES = $(filter-out $(shell go list $(SUITES)),$(shell go list ./...))
RUN_SUITES    = bin/ginkgo --procs=$(PROCS) --keep-going --timeout=20m \
	$(if $(FOCUS),--focus="$$FOCUS") $(if $(LABELS),--label-filter="$$LABELS") $(GINKGO_FLAGS) $(SUITES)

.PHONY: help
help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

.PHONY: build
build: ## Build the operator as bin/warren
	go build -o bin/warren .

.PHONY: generate
generate: bin/controller-gen bin/crd-ref-docs ## Write the deep-copy code, CRDs, roles, their copies and the API reference
	bin/controller-gen object crd:allowDangerousTypes=true rbac:roleName=warren \
		paths=./api/... paths=./controllers/... paths=. \
		output:crd:artifacts:config=config/crd/bases output:rbac:artifacts:config=config/rbac
	hack/derive-config.sh
	bin/crd-ref-docs --log-level=ERROR --source-path=api --renderer=markdown --output-path=docs/api.md \
		--config=hack/api-reference/config.yaml --templates-dir=hack/api-reference/templates

.PHONY: test
test: test-unit test-e2e ## Run every test

.PHONY: test-unit
test-unit: ## Run all tests but the end-to-end suite
	go test $(UNIT_PACKAGES)

.PHONY: test-e2e
test-e2e: bin/ginkgo ## Run the end-to-end suite in parallel; FOCUS=regexp picks specs
	$(RUN_SUITES)

.PHONY: test-compat
test-compat: ## Run the tests that depend on the versions on the oldest RabbitMQ and Kubernetes
	WARREN_RABBITMQ_VERSION=$(COMPAT_RABBITMQ_VERSION) WARREN_KUBERNETES_VERSION=$(COMPAT_KUBERNETES_VERSION) \
		$(MAKE) --no-print-directory test LABELS='!any-version'

.PHONY: demo
demo: ## Apply the samples to a local stack and show what the broker does
	go run ./hack/demo

.PHONY: dev
dev: ## Run a local stack and the operator until Ctrl-C
	go run ./hack/dev

.PHONY: bench
bench: ## Run the benchmarks; BENCH_FLAGS=-help lists the options
	go run ./test/bench $(BENCH_FLAGS)

.PHONY: lint
lint: bin/golangci-lint-$(GOLANGCI_LINT_VERSION) ## Run go vet and golangci-lint on all code, tests included
	go vet ./...
	$< run

.PHONY: verify-generated
verify-generated: ## Fail if `make generate` changes a file
	@hack/verify-generated.sh

bin/controller-gen bin/crd-ref-docs bin/ginkgo: hack/tools/go.mod hack/tools/go.sum
	@mkdir -p bin
	go -C hack/tools build -o ../../$@ $$(go -C hack/tools list tool | grep '/$(@F)$$')
	@touch $@

# $(call conda-install,PROGRAM,PACKAGE) makes the target a link to a program from conda-forge.
define conda-install
@mkdir -p bin
rm -rf $@.env
micromamba create --quiet --yes --prefix $(CURDIR)/$@.env --override-channels --channel conda-forge $(2)
ln -sf $(@F).env/bin/$(1) $@
endef

# conda-forge's build installs in seconds, where compiling takes minutes.
bin/golangci-lint-$(GOLANGCI_LINT_VERSION):
ifneq ($(shell command -v micromamba),)
	$(call conda-install,golangci-lint,golangci-lint=$(GOLANGCI_LINT_VERSION))
else
	GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION)
	mv bin/golangci-lint $@
endif

-include hack/*.mk
