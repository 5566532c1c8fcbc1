package exporter

import (
	"context"

	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/sdk/instrumentation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/otelsink/otelsink/internal/otlp"
)

// A TraceExporter writes one record per span, and keeps each trace on one
// partition. It is safe for concurrent use.
type TraceExporter struct{ core *core }

var _ sdktrace.SpanExporter = (*TraceExporter)(nil)

// NewTraceExporter checks the options and does not touch the network. The
// caller, or the SDK, must call Shutdown.
func NewTraceExporter(opts ...Option) (*TraceExporter, error) {
	c, err := newCore(otlp.Traces, ErrShutdown, opts)
	if err != nil {
		return nil, err
	}
	return &TraceExporter{c}, nil
}

// ExportSpans blocks until Kafka has acknowledged the spans, or returns why not.
func (x *TraceExporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	return x.core.export(ctx, func(e *encoder) { e.spans(spans) })
}

// ForceFlush waits until the exports under way have returned, or ctx ends. The
// exporter holds nothing back between exports.
func (x *TraceExporter) ForceFlush(ctx context.Context) error { return x.core.flush(ctx) }

// Shutdown refuses further exports, waits for unacknowledged records until ctx
// or the exporter's timeout ends, and closes the connections. Later calls do nothing.
func (x *TraceExporter) Shutdown(ctx context.Context) error { return x.core.shutdown(ctx) }

func (e *encoder) spans(spans []sdktrace.ReadOnlySpan) {
	for _, s := range spans {
		if s != nil {
			res, scope := s.Resource(), s.InstrumentationScope()
			e.group(res, scope, res != nil, scope != instrumentation.Scope{})
			e.span(s)
		}
	}
	e.endGroups()
}

func (e *encoder) span(s sdktrace.ReadOnlySpan) {
	item := e.openItem("span", s.Name())
	own, parent := s.SpanContext(), s.Parent()
	e.spanContext(&own)
	if id := parent.SpanID(); id.IsValid() {
		e.bytes(4, id[:])
	}
	e.text(5, s.Name())
	if kind := s.SpanKind(); kind >= trace.SpanKindInternal && kind <= trace.SpanKindConsumer {
		e.varint(6, uint64(kind)) // numbered as in OTLP
	}
	e.time(7, s.StartTime())
	e.time(8, s.EndTime())
	e.attributes(9, s.Attributes())
	e.count(10, s.DroppedAttributes())
	for _, event := range s.Events() {
		at := e.open(11)
		e.time(1, event.Time)
		e.text(2, event.Name)
		e.attributes(3, event.Attributes)
		e.count(4, event.DroppedAttributeCount)
		e.close(at)
	}
	e.count(12, s.DroppedEvents())
	for _, link := range s.Links() {
		at := e.open(13)
		e.spanContext(&link.SpanContext)
		e.attributes(4, link.Attributes)
		e.count(5, link.DroppedAttributeCount)
		e.fixed32(6, spanFlags(link.SpanContext.TraceFlags(), link.SpanContext.IsRemote()))
		e.close(at)
	}
	e.count(14, s.DroppedLinks())
	e.status(s.Status())
	e.fixed32(16, spanFlags(own.TraceFlags(), parent.IsRemote()))
	e.closeItem(item, nil)
}

// spanContext writes the fields that begin both a span and a link.
func (e *encoder) spanContext(sc *trace.SpanContext) {
	traceID, spanID := sc.TraceID(), sc.SpanID()
	e.bytes(1, traceID[:])
	e.bytes(2, spanID[:])
	e.text(3, sc.TraceState().String())
}

func (e *encoder) status(status sdktrace.Status) {
	at := e.open(15)
	e.text(2, status.Description)
	switch status.Code { // the API and OTLP number these the other way round
	case codes.Ok:
		e.varint(3, 1)
	case codes.Error:
		e.varint(3, 2)
	}
	e.close(at)
}

func spanFlags(flags trace.TraceFlags, remote bool) uint32 {
	const hasIsRemote, isRemote = 0x100, 0x200
	if remote {
		return uint32(flags) | hasIsRemote | isRemote
	}
	return uint32(flags) | hasIsRemote
}
