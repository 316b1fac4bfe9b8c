# The fault suite. docs/failure-modes.md says what it does.
FAULTS       ?= 200
CHURN        ?= 20m
# Each process runs a stack of its own, and the long specs mostly wait.
FAULTS_PROCS ?= 3
SEED         ?=

RUN_FAULTS = WARREN_OPERATOR_BINARY=$(CURDIR)/bin/warren bin/ginkgo --tags=faults $(if $(SEED),--seed=$(SEED)) $(GINKGO_FLAGS)

.PHONY: test-faults
test-faults: build bin/ginkgo ## Run the long fault suite; SEED=n repeats a run, LABELS=name picks specs
	go build -race -o bin/warren-race .
	$(RUN_FAULTS) -v --procs=$(FAULTS_PROCS) --timeout=2h --label-filter='$(or $(LABELS),!short || ledger)' ./test/faults -- \
		-faults=$(FAULTS) -churn=$(CHURN) -race-operator=$(CURDIR)/bin/warren-race

# A fixed seed gives every change the same faults to face.
.PHONY: test-faults-short
test-faults-short: SEED = 1
test-faults-short: build bin/ginkgo ## Run one fault of each kind, and the planted loss
	$(RUN_FAULTS) --procs=2 --timeout=20m --label-filter=short ./test/faults
