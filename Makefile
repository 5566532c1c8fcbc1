# `make` formats, vets, lints and runs the tests under the race detector.
# Linting needs golangci-lint v2; .ci/run pins the version.

GOLANGCI_LINT ?= golangci-lint
DOCKER ?= docker
IMAGE ?= otelsink
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
INTEGRATION = ./integration/... ./internal/testkit/kafkatest/... ./internal/testkit/registrytest
# The packages whose tests take their broker from SINKTEST_BROKERS.
ON_ANY_BROKER = $(sort $(dir $(shell grep -rlwF --include='*_test.go' sinktest.New ./cmd ./examples ./internal ./pkg)))

.PHONY: all fmt vet lint test race integration interop fuzz bench profile generate build image
.NOTPARALLEL:

all: fmt vet lint race

fmt:
	go fmt ./...
	cd bench && go fmt ./...

vet:
	go vet ./...
	go vet -tags integration $(INTEGRATION)
	go vet -tags cpuprofile ./cmd/sink
	cd bench && go vet ./...
	go vet -tags image ./cmd/sink

lint:
	$(GOLANGCI_LINT) run ./...
	$(GOLANGCI_LINT) run --build-tags integration $(INTEGRATION)
	cd bench && $(GOLANGCI_LINT) run ./...
	$(GOLANGCI_LINT) run --build-tags image ./cmd/sink

test:
	go test ./...

race:
	go test -race -short ./...
	cd bench && go test ./internal/agreement

# Runs on Apache Kafka, and so needs Java 17 or later and Maven. With
# NUMAFLOW_BINARY set, it runs the examples on Numaflow too, which needs root.
integration:
	go test -count=1 -p 1 -timeout 30m -tags integration $(INTEGRATION)
	go run ./internal/testkit/kafkatest/withkafka go test -count=1 $(ON_ANY_BROKER)

# Runs real Python senders and readers against sinkdev; needs Python 3.11 or later.
interop:
	interop/run

# Runs each fuzz target in turn. A finding lands in its package's testdata.
FUZZTIME ?= 10m
fuzz:
	go test ./pkg/convert -run '^$$' -fuzz '^FuzzProtobuf$$' -fuzztime $(FUZZTIME) -fuzzminimizetime 10x
	go test ./pkg/convert -run '^$$' -fuzz '^FuzzJSON$$' -fuzztime $(FUZZTIME) -fuzzminimizetime 10x
	go test ./pkg/sinker -run '^$$' -fuzz '^FuzzRequest$$' -fuzztime $(FUZZTIME) -fuzzminimizetime 10x
	go test ./internal/input -run '^$$' -fuzz '^FuzzUnwrap$$' -fuzztime $(FUZZTIME) -fuzzminimizetime 10x
	go test ./internal/input/zipkin -run '^$$' -fuzz '^FuzzZipkin$$' -fuzztime $(FUZZTIME) -fuzzminimizetime 10x
	go test ./internal/input/jaeger -run '^$$' -fuzz '^FuzzJaeger$$' -fuzztime $(FUZZTIME) -fuzzminimizetime 10x
	go test ./internal/input/logs -run '^$$' -fuzz '^FuzzLogs$$' -fuzztime $(FUZZTIME) -fuzzminimizetime 10x
	go test ./internal/input/records -run '^$$' -fuzz '^FuzzRecords$$' -fuzztime $(FUZZTIME) -fuzzminimizetime 10x
	go test ./internal/source/cut -run '^$$' -fuzz '^FuzzCut$$' -fuzztime $(FUZZTIME) -fuzzminimizetime 10x

# Measures everything and rewrites the tables in docs. Run it on an idle machine.
bench:
	cd bench && go test ./wholepod -run '^$$' -bench . -benchtime 1x -timeout 30m -args -publish
	cd bench && go run . -publish

# The image is compiled with this profile, which is of generated inputs only. It is not
# named default.pgo, because every test would then compile all of its packages again.
profile:
	cd bench && dir=$$(mktemp -d) && go run . -rounds 1 -profile $$dir -run '^(100 items|1 item).*/otelsink[^/]*$$' && \
		go tool pprof -proto $$dir/* >../cmd/sink/cpu.pgo && rm -r $$dir

generate:
	go generate ./proto
	go test ./internal/config ./internal/telemetry -count=1 -run '^TestDocsTables$$' -update

build:
	go build -trimpath -ldflags '-X github.com/otelsink/otelsink/internal/config.version=$(VERSION)' -o bin/ ./cmd/...

# Builds the container image for this machine's architecture.
image:
	$(DOCKER) build --build-arg VERSION=$(VERSION) -t $(IMAGE) .
