package main

import (
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/otelsink/otelsink/internal/tail"
	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
)

// waterfall prints the earliest trace among the spans as a tree, with each
// span's duration and its place in time. With no spans it prints nothing.
func (p *printer) waterfall(spans tracetest.SpanStubs) {
	if len(spans) == 0 {
		return
	}
	slices.SortStableFunc(spans, func(a, b tracetest.SpanStub) int { return a.StartTime.Compare(b.StartTime) })
	id := spans[0].SpanContext.TraceID()
	var drawing tail.Waterfall
	for _, s := range spans {
		if s.SpanContext.TraceID() == id {
			drawing.Add(tail.Span{
				ID: s.SpanContext.SpanID().String(), Parent: s.Parent.SpanID().String(),
				Name: label(s), Maker: maker(s), Start: s.StartTime, End: s.EndTime, Failed: s.Status.Code == codes.Error,
			})
		}
	}
	p.note("")
	p.note("One message's trace, %s:", id)
	for _, line := range drawing.Lines() {
		p.note("%s", line)
	}
}

// label names a span and, if it is a vertex's own, the vertex.
func label(s tracetest.SpanStub) string {
	if s.SpanKind != trace.SpanKindInternal {
		return s.Name
	}
	attributes := attribute.NewSet(s.Attributes...)
	vertex, _ := attributes.Value("numaflow.vertex.name")
	return s.Name + " (" + vertex.AsString() + ")"
}

func maker(s tracetest.SpanStub) string {
	if s.InstrumentationScope.Name == numaflowtest.Scope {
		return "stand-in"
	}
	return "otelsink"
}
