// Package tracectx makes a user-defined container part of Numaflow's traces. It
// finds a message's parent span, starts a span under it, and gives the headers
// that carry the trace onward. It serves sinks, maps and transformers alike,
// and knows neither Kafka nor the sink API.
package tracectx

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
)

// Identity says where a container runs. In a MonoVertex, Pipeline and Vertex
// are both its name.
type Identity struct {
	MonoVertex            bool
	Pipeline, Vertex, Pod string
}

// IdentityFromEnv reads the variables that Numaflow sets. Pass os.Getenv.
func IdentityFromEnv(getenv func(string) string) Identity {
	id := Identity{Pipeline: getenv("NUMAFLOW_PIPELINE_NAME"), Vertex: getenv("NUMAFLOW_VERTEX_NAME"), Pod: getenv("NUMAFLOW_POD")}
	if name := getenv("NUMAFLOW_MONO_VERTEX_NAME"); name != "" {
		id.MonoVertex, id.Pipeline, id.Vertex = true, name, name
	}
	return id
}

// Config configures a Tracer.
type Config struct {
	// Provider makes the spans. With nil there are none, and Start only passes
	// the parent's context on.
	Provider trace.TracerProvider
	// ParentBased says that the provider never samples under an unsampled
	// parent, so that Start need not ask it about most messages.
	ParentBased bool
	// IgnoredHeaders are the formats that give neither a parent nor a link.
	// Numaflow's own spans come in sys_metadata, which is always read.
	IgnoredHeaders Formats
	// Operation names the work, such as "sink.process" or "map.process". The
	// span's name is "udf." and the operation.
	Operation string
	Identity  Identity
}

// A Message is what a Tracer needs of a Numaflow message. Any field may be zero.
type Message struct {
	ID       string
	Headers  map[string]string
	Metadata Metadata
}

// A Tracer starts one span for each message. It is safe for concurrent use.
type Tracer struct {
	tracer      trace.Tracer
	parentBased bool
	ignored     Formats
	name        string
	attributes  trace.SpanStartOption
}

// New returns a Tracer.
func New(cfg Config) *Tracer {
	topology := "pipeline"
	if cfg.Identity.MonoVertex {
		topology = "monovertex"
	}
	t := &Tracer{parentBased: cfg.ParentBased, ignored: cfg.IgnoredHeaders, name: "udf." + cfg.Operation, attributes: trace.WithAttributes(
		attribute.String("messaging.system", "numaflow"),
		attribute.String("messaging.operation.name", cfg.Operation),
		attribute.String("numaflow.topology", topology),
		attribute.String("numaflow.pipeline.name", cfg.Identity.Pipeline),
		attribute.String("numaflow.vertex.name", cfg.Identity.Vertex),
	)}
	if cfg.Provider != nil {
		t.tracer = cfg.Provider.Tracer("github.com/otelsink/otelsink/pkg/tracectx")
	}
	return t
}

// Start starts a span under the message's Parent, and returns it with a context
// that holds it. Any span already in ctx is ignored. The caller ends the span.
// Where none is recorded, the span is inert and only carries a context.
func (t *Tracer) Start(ctx context.Context, m Message) (context.Context, trace.Span) {
	onward, span := t.Begin(m)
	if span == nil {
		ctx = trace.ContextWithSpanContext(ctx, onward)
		return ctx, trace.SpanFromContext(ctx)
	}
	return trace.ContextWithSpan(ctx, span), span
}

// Begin is Start for callers that need no context.Context, and is cheaper. It
// returns the context to pass onward, and a span to end only if one is recorded.
func (t *Tracer) Begin(m Message) (onward trace.SpanContext, recorded trace.Span) {
	parent, link := findParent(m.Metadata, m.Headers, t.ignored)
	if t.tracer == nil || t.parentBased && parent.IsValid() && !parent.IsSampled() {
		return parent, nil
	}
	_, span := t.tracer.Start(trace.ContextWithSpanContext(context.Background(), parent), t.name, consumer, t.attributes)
	if !span.IsRecording() {
		return span.SpanContext(), nil
	}
	if m.ID != "" {
		span.SetAttributes(attribute.String("messaging.message.id", m.ID))
	}
	if link.IsValid() {
		span.AddLink(trace.Link{SpanContext: link})
	}
	return span.SpanContext(), span
}

var consumer = trace.WithSpanKind(trace.SpanKindConsumer)
