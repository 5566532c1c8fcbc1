# docker build --build-arg VERSION="$(git describe --tags --always)" -t otelsink .
#
# BUILDER_IMAGE needs Go, a shell and CA certificates. BASE_IMAGE needs nothing.
ARG BUILDER_IMAGE=golang:1.26
ARG BASE_IMAGE=scratch

# Go cross-compiles, so the builder runs natively whatever the target.
FROM --platform=$BUILDPLATFORM $BUILDER_IMAGE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath -pgo=cmd/sink/cpu.pgo \
    -ldflags "-s -w -X github.com/otelsink/otelsink/internal/config.version=$VERSION" \
    -o /out/sink ./cmd/sink

FROM $BASE_IMAGE
ARG VERSION
LABEL org.opencontainers.image.title=otelsink org.opencontainers.image.version=$VERSION
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /out/sink /sink
# Numeric, so that Kubernetes can verify runAsNonRoot.
USER 65532:65532
# The source receives on the first two. The others serve the metrics of the sink and the source.
EXPOSE 4317 4318 9464 9465
ENTRYPOINT ["/sink"]
