package numaflowtest

import (
	"context"
	"fmt"
	"maps"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/otelsink/otelsink/internal/header"
)

// Scope is the instrumentation scope of the stand-in's spans.
const Scope = "github.com/otelsink/otelsink/internal/testkit/numaflowtest"

// Topology is how Numaflow lays out a source, a map and a sink.
type Topology string

// The topologies, spelled as in span names.
const (
	MonoVertex Topology = "monovertex"
	Pipeline   Topology = "pipeline"
)

// The names of a Pipeline's vertices.
const (
	SourceVertex = "in"
	MapVertex    = "map"
	SinkVertex   = "out"
)

// Platform plays Numaflow's half of a message's trace, through a source, a map
// and a sink. It has no real source or inter-step buffer, so those spans are
// nearly instant. It is safe for concurrent use.
type Platform struct {
	// Provider makes and samples the spans. With nil, tracing is off and
	// messages get neither tracing group.
	Provider trace.TracerProvider
	// Topology defaults to MonoVertex.
	Topology Topology
	// Name is the MonoVertex's or the Pipeline's.
	Name string
	// Map is the map UDF, such as [MapSocket]'s. With nil, messages pass unchanged.
	Map func(context.Context, Message) (Message, error)
}

// Environ gives the variables by which a container of the vertex knows where it
// runs. A MonoVertex ignores the argument.
func (p Platform) Environ(vertex string) []string {
	if p.Topology == Pipeline {
		return []string{"NUMAFLOW_PIPELINE_NAME=" + p.Name, "NUMAFLOW_VERTEX_NAME=" + vertex}
	}
	return []string{"NUMAFLOW_MONO_VERTEX_NAME=" + p.Name}
}

// Carry takes a message from the source to write, which is usually
// [Client.Write] and whose results it returns. One sink.write span covers the
// whole call, retries included. Headers are never rewritten.
func (p Platform) Carry(ctx context.Context, m Message, write func(context.Context, []Message) ([]Result, error)) ([]Result, error) {
	v := p.enter(upstream(m.Headers), SourceVertex, m.ID)
	defer func() { v.root.End() }()
	v.start("source.dispatch", trace.SpanKindConsumer).End()

	v = v.next(MapVertex)
	span := v.start("map", trace.SpanKindClient)
	var err error
	if p.Map != nil {
		m, err = p.Map(ctx, v.stamp(m, span))
	}
	span.End()
	if err != nil {
		return nil, fmt.Errorf("the map: %w", err)
	}

	v = v.next(SinkVertex)
	span = v.start("sink.write", trace.SpanKindClient)
	defer span.End()
	return write(ctx, []Message{v.stamp(m, span)})
}

// visit is one message's stay in one vertex.
type visit struct {
	platform Platform
	id       string
	tracer   trace.Tracer
	common   trace.SpanStartOption
	root     trace.Span
}

func (p Platform) enter(parent trace.SpanContext, vertex, id string) visit {
	pipeline := p.Name
	if p.Topology != Pipeline {
		p.Topology, pipeline, vertex = MonoVertex, "default", p.Name
	}
	v := visit{platform: p, id: id, tracer: noop.Tracer{}, common: trace.WithAttributes(
		attribute.String("messaging.system", "numaflow"),
		attribute.String("messaging.message.id", id),
		attribute.String("numaflow.topology", string(p.Topology)),
		attribute.String("numaflow.pipeline.name", pipeline),
		attribute.String("numaflow.vertex.name", vertex),
	)}
	if p.Provider != nil {
		v.tracer = p.Provider.Tracer(Scope)
	}
	v.root = v.span(parent, "numaflow.vertex.process", string(p.Topology)+".process", trace.SpanKindInternal)
	return v
}

// next crosses a Pipeline's inter-step buffer. A MonoVertex has none.
func (v visit) next(vertex string) visit {
	if v.platform.Topology == MonoVertex {
		return v
	}
	v.start("isb.write", trace.SpanKindProducer).End()
	v.root.End()
	v = v.platform.enter(v.root.SpanContext(), vertex, v.id)
	v.start("isb.read", trace.SpanKindConsumer).End()
	return v
}

func (v visit) start(operation string, kind trace.SpanKind) trace.Span {
	return v.span(v.root.SpanContext(), "numaflow."+string(v.platform.Topology)+"."+operation, operation, kind)
}

func (v visit) span(parent trace.SpanContext, name, operation string, kind trace.SpanKind) trace.Span {
	_, span := v.tracer.Start(trace.ContextWithSpanContext(context.Background(), parent), name,
		trace.WithSpanKind(kind), v.common, trace.WithAttributes(attribute.String("messaging.operation.name", operation)))
	return span
}

// stamp gives a copy of the message with the vertex's span in "tracing" and,
// only if it is sampled, the span around the call in "tracing_udf".
func (v visit) stamp(m Message, call trace.Span) Message {
	if v.platform.Provider == nil {
		return m
	}
	groups := map[string]map[string][]byte{}
	maps.Copy(groups, m.SysMetadata)
	groups["tracing"] = group(v.root.SpanContext())
	delete(groups, "tracing_udf")
	if call.SpanContext().IsSampled() {
		groups["tracing_udf"] = group(call.SpanContext())
	}
	m.SysMetadata = groups
	return m
}

// group always has tracestate, with zero length where there is none.
func group(c trace.SpanContext) map[string][]byte {
	return map[string][]byte{
		"traceparent": fmt.Appendf(nil, "00-%s-%s-%s", c.TraceID(), c.SpanID(), c.TraceFlags()&trace.FlagsSampled),
		"tracestate":  []byte(c.TraceState().String()),
	}
}

// upstream reads headers as Numaflow's source does, which is narrower than the
// sink's way: a traceparent wins even if malformed or empty, and of B3 only the
// multi-header form counts.
func upstream(headers map[string]string) trace.SpanContext {
	get := func(name string) string { return header.Get(headers, name) }
	carrier := propagation.MapCarrier{"traceparent": get("traceparent"), "tracestate": get("tracestate")}
	_, hasTraceparent := header.Lookup(headers, "traceparent")
	if id := get("x-b3-traceid"); !hasTraceparent && id != "" {
		flags := "00"
		if sampled := get("x-b3-sampled"); sampled == "1" || sampled == "true" || get("x-b3-flags") == "1" {
			flags = "01"
		}
		carrier = propagation.MapCarrier{"traceparent": fmt.Sprintf("00-%032s-%s-%s", id, get("x-b3-spanid"), flags)}
	}
	return trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), carrier))
}
