// Package telemetry sets up the sink's own traces and metrics.
package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// defaultRatio is Numaflow's, so that one block of settings serves both containers.
const defaultRatio = 0.001

// Tracing is what the standard OTEL_* variables ask for. The variables that it
// does not name (headers, certificates, time-outs, batching, the resource) are
// read from the process's environment by the OpenTelemetry SDK.
type Tracing struct {
	// Disabled is OTEL_SDK_DISABLED.
	Disabled bool
	Sampler  sdktrace.Sampler
	// ParentBased says that Sampler obeys an unsampled parent.
	ParentBased bool
	// IgnoreW3C and IgnoreB3 say which headers OTEL_PROPAGATORS leaves out.
	IgnoreW3C, IgnoreB3 bool

	export  bool // an OTLP endpoint is set, and exporting is not turned off
	useHTTP bool // the protocol is http/protobuf and not gRPC
}

// TracingFromEnv reads the variables. As the specification asks, a value that
// is not understood draws a warning and the default.
func TracingFromEnv(getenv func(string) string, log *slog.Logger) Tracing {
	get := func(name string) string { return strings.ToLower(strings.TrimSpace(getenv(name))) }
	ignore := func(name, allowed string) {
		log.Warn("a tracing variable is ignored", "name", name, "value", getenv(name), "allowed", allowed)
	}
	t := Tracing{Disabled: get("OTEL_SDK_DISABLED") == "true"}

	t.export = cmp.Or(get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"), get("OTEL_EXPORTER_OTLP_ENDPOINT")) != ""
	if slices.Contains(knownNames(getenv, log, "OTEL_TRACES_EXPORTER", "otlp", "none"), "none") {
		t.export = false
	}
	if names := knownNames(getenv, log, "OTEL_PROPAGATORS", "tracecontext", "baggage", "b3", "b3multi", "none"); len(names) > 0 {
		chosen := func(name string) bool { return slices.Contains(names, name) && !slices.Contains(names, "none") }
		t.IgnoreW3C = !chosen("tracecontext")
		// The specification has either B3 propagator read both forms.
		t.IgnoreB3 = !chosen("b3") && !chosen("b3multi")
	}
	for _, name := range []string{"OTEL_EXPORTER_OTLP_PROTOCOL", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"} {
		switch protocol := get(name); protocol {
		case "":
		case "grpc", "http/protobuf":
			t.useHTTP = protocol != "grpc"
		default:
			ignore(name, "grpc, http/protobuf")
		}
	}

	ratio := defaultRatio
	if arg := get("OTEL_TRACES_SAMPLER_ARG"); arg != "" {
		if r, err := strconv.ParseFloat(arg, 64); err == nil && r >= 0 && r <= 1 {
			ratio = r
		} else {
			ignore("OTEL_TRACES_SAMPLER_ARG", "a number from 0 to 1")
		}
	}
	roots := map[string]sdktrace.Sampler{
		"always_on": sdktrace.AlwaysSample(), "always_off": sdktrace.NeverSample(), "traceidratio": sdktrace.TraceIDRatioBased(ratio),
	}
	root, parentBased := strings.CutPrefix(cmp.Or(get("OTEL_TRACES_SAMPLER"), "parentbased_traceidratio"), "parentbased_")
	if roots[root] == nil {
		ignore("OTEL_TRACES_SAMPLER", "always_on, always_off or traceidratio, each with or without parentbased_")
		root, parentBased = "traceidratio", true
	}
	t.Sampler, t.ParentBased = roots[root], parentBased
	if parentBased {
		t.Sampler = sdktrace.ParentBased(t.Sampler)
	}
	return t
}

// knownNames returns the allowed names in a variable's comma-separated list,
// and warns once if it holds others.
func knownNames(getenv func(string) string, log *slog.Logger, variable string, allowed ...string) []string {
	var known, unknown []string
	for name := range strings.SplitSeq(strings.ToLower(getenv(variable)), ",") {
		name = strings.TrimSpace(name)
		if slices.Contains(allowed, name) {
			known = append(known, name)
		} else if name != "" {
			unknown = append(unknown, name)
		}
	}
	if len(unknown) > 0 {
		log.Warn("a name in a tracing variable is ignored",
			"name", variable, "value", strings.Join(unknown, ","), "allowed", strings.Join(allowed, ", "))
	}
	return known
}

// Exporter returns the OTLP exporter, or nil where no endpoint is set. It does
// not wait for the collector.
func (t Tracing) Exporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	switch {
	case t.Disabled || !t.export:
		return nil, nil
	case t.useHTTP:
		return otlptracehttp.New(ctx)
	}
	return otlptracegrpc.New(ctx)
}

// Provider returns a provider for the named service, which OTEL_SERVICE_NAME
// overrides. Spans go to the OTLP exporter and to each of the others, always
// through a queue that drops them when it is full, so that a slow collector
// never holds up a write. It returns nil if spans would go nowhere. Shutdown
// flushes the queues.
func (t Tracing) Provider(ctx context.Context, service string, others ...sdktrace.SpanExporter) (*sdktrace.TracerProvider, error) {
	otlp, err := t.Exporter(ctx)
	if err != nil {
		return nil, fmt.Errorf("OTLP trace exporter: %w", err)
	}
	if otlp != nil {
		others = append(others, otlp)
	}
	if t.Disabled || len(others) == 0 {
		return nil, nil
	}
	// A malformed OTEL_RESOURCE_ATTRIBUTES still gives the rest, and the SDK reports it.
	res, _ := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", service)),
		resource.WithTelemetrySDK(), resource.WithFromEnv())
	var queues fanOut
	for _, exporter := range others {
		queues = append(queues, sdktrace.NewBatchSpanProcessor(exporter))
	}
	return sdktrace.NewTracerProvider(sdktrace.WithSampler(t.Sampler), sdktrace.WithResource(res), sdktrace.WithSpanProcessor(queues)), nil
}
