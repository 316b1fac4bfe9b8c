# The image holds one static binary and the public certificate authorities. It has no shell.
ARG GO_IMAGE=golang:1.26

# Go cross-compiles, so this stage runs natively for every target and needs no emulation.
FROM --platform=$BUILDPLATFORM $GO_IMAGE AS build
ARG TARGETOS
ARG TARGETARCH
WORKDIR /src
COPY . .
# Keep the flags in step with GO_BUILD in hack/ship.mk, which explains them.
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -tags timetzdata -ldflags '-s -w' -o /warren .

FROM scratch
LABEL org.opencontainers.image.title="Warren" \
      org.opencontainers.image.description="A Kubernetes operator for RabbitMQ queues and the messages in them" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /warren /src/LICENSE /
# A number, because the kubelet cannot check runAsNonRoot against a name.
USER 65532:65532
ENTRYPOINT ["/warren"]
