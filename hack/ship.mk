# The image and the release archives. docs/install.md is the manual.

CHART    = config/helm/warren
VERSION ?= $(shell sed -n 's/^appVersion: //p' $(CHART)/Chart.yaml)

CONTAINER_TOOL  ?= docker
IMAGE           ?= warren
IMAGE_PLATFORMS ?= linux/amd64,linux/arm64
IMAGE_FLAGS     ?=
DIST_PLATFORMS  ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

HELM_VERSION ?= 4.2.0
HELM         ?= $(or $(shell command -v helm),bin/helm)

# timetzdata lets a job's expression name a time zone where the system has no zone files.
GO_BUILD = CGO_ENABLED=0 go build -trimpath -tags timetzdata -ldflags '-s -w'

.PHONY: image
image: ## Build the image IMAGE:VERSION for this machine's architecture
	$(CONTAINER_TOOL) build $(IMAGE_FLAGS) --tag $(IMAGE):$(VERSION) .

.PHONY: image-push
image-push: ## Build the image for amd64 and arm64, and push it as IMAGE:VERSION
	$(if $(findstring /,$(IMAGE)),,$(error Name your repository: make image-push IMAGE=registry.example.com/warren))
ifeq ($(notdir $(firstword $(CONTAINER_TOOL))),podman)
	@# A list that is left from an earlier build would keep its old images.
	! $(CONTAINER_TOOL) manifest exists $(IMAGE):$(VERSION) || $(CONTAINER_TOOL) manifest rm $(IMAGE):$(VERSION)
	@# Podman 4.3 leaves BUILDPLATFORM empty in FROM.
	$(CONTAINER_TOOL) build $(IMAGE_FLAGS) --platform $(IMAGE_PLATFORMS) --manifest $(IMAGE):$(VERSION) \
		--build-arg BUILDPLATFORM=$$($(CONTAINER_TOOL) info --format '{{.Host.OS}}/{{.Host.Arch}}') .
	$(CONTAINER_TOOL) manifest push --all $(IMAGE):$(VERSION) docker://$(IMAGE):$(VERSION)
else
	$(CONTAINER_TOOL) buildx build $(IMAGE_FLAGS) --platform $(IMAGE_PLATFORMS) --tag $(IMAGE):$(VERSION) --push .
endif

.PHONY: dist
dist: $(filter bin/helm,$(HELM)) ## Write archives of the operator and the plugin, and the chart package, to dist/
	rm -rf dist
	set -e; for platform in $(DIST_PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; \
		GOOS=$$os GOARCH=$$arch $(GO_BUILD) -o dist/stage/ . ./cmd/kubectl-warren; \
		cp LICENSE dist/stage; \
		for program in warren kubectl-warren; do \
			tar -czf dist/$${program}_$(VERSION)_$${os}_$$arch.tar.gz -C dist/stage $$program LICENSE; \
		done; \
	done
	rm -r dist/stage
	$(HELM) package $(CHART) --version $(VERSION) --app-version $(VERSION) --destination dist
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) *.tar.gz *.tgz >SHA256SUMS

bin/helm:
	$(if $(shell command -v micromamba),,$(error Put helm or micromamba on the PATH))
	$(call conda-install,helm,kubernetes-helm=$(HELM_VERSION))
