package sdkexport

import (
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/sdk/instrumentation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// Spans writes a payload of spans.
func (e *Encoder) Spans(spans []sdktrace.ReadOnlySpan) {
	for _, s := range spans {
		if s != nil {
			res, scope := s.Resource(), s.InstrumentationScope()
			e.group(res, scope, res != nil, scope != instrumentation.Scope{})
			e.span(s)
		}
	}
	e.endGroups()
}

func (e *Encoder) span(s sdktrace.ReadOnlySpan) {
	item := e.openItem("span", s.Name())
	own, parent := s.SpanContext(), s.Parent()
	e.spanContext(&own)
	if id := parent.SpanID(); id.IsValid() {
		e.bytes(spanParentID, id[:])
	}
	e.text(spanName, s.Name())
	if kind := s.SpanKind(); kind >= trace.SpanKindInternal && kind <= trace.SpanKindConsumer {
		e.varint(spanKind, uint64(kind)) // numbered as in OTLP
	}
	e.time(spanStart, s.StartTime())
	e.time(spanEnd, s.EndTime())
	e.attributes(spanAttributes, s.Attributes())
	e.count(spanDroppedAttributes, s.DroppedAttributes())
	for _, event := range s.Events() {
		at := e.open(spanEvents)
		e.time(eventTime, event.Time)
		e.text(eventName, event.Name)
		e.attributes(eventAttributes, event.Attributes)
		e.count(eventDropped, event.DroppedAttributeCount)
		e.close(at)
	}
	e.count(spanDroppedEvents, s.DroppedEvents())
	for _, link := range s.Links() {
		at := e.open(spanLinks)
		e.spanContext(&link.SpanContext)
		e.attributes(linkAttributes, link.Attributes)
		e.count(linkDropped, link.DroppedAttributeCount)
		e.fixed32(linkFlags, flagBits(link.SpanContext.TraceFlags(), link.SpanContext.IsRemote()))
		e.close(at)
	}
	e.count(spanDroppedLinks, s.DroppedLinks())
	e.status(s.Status())
	e.fixed32(spanFlags, flagBits(own.TraceFlags(), parent.IsRemote()))
	e.closeItem(item, nil)
}

// spanContext writes the fields that begin both a span and a link.
func (e *Encoder) spanContext(sc *trace.SpanContext) {
	traceID, spanID := sc.TraceID(), sc.SpanID()
	e.bytes(spanTraceID, traceID[:])
	e.bytes(spanSpanID, spanID[:])
	e.text(spanTraceState, sc.TraceState().String())
}

func (e *Encoder) status(status sdktrace.Status) {
	at := e.open(spanStatus)
	e.text(statusMessage, status.Description)
	const ok, failed = 1, 2 // The API numbers these the other way round.
	switch status.Code {
	case codes.Ok:
		e.varint(statusCode, ok)
	case codes.Error:
		e.varint(statusCode, failed)
	}
	e.close(at)
}

func flagBits(flags trace.TraceFlags, remote bool) uint32 {
	const hasIsRemote, isRemote = 0x100, 0x200
	if remote {
		return uint32(flags) | hasIsRemote | isRemote
	}
	return uint32(flags) | hasIsRemote
}
