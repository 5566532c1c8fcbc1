package main

import (
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
)

const barWidth = 24

// waterfall prints the earliest trace among the spans as a tree, with each
// span's duration and its place in time. With no spans it prints nothing.
func (p *printer) waterfall(spans tracetest.SpanStubs) {
	if len(spans) == 0 {
		return
	}
	slices.SortStableFunc(spans, func(a, b tracetest.SpanStub) int { return a.StartTime.Compare(b.StartTime) })
	id, start, total := spans[0].SpanContext.TraceID(), spans[0].StartTime, time.Nanosecond
	spans = slices.DeleteFunc(spans, func(s tracetest.SpanStub) bool { return s.SpanContext.TraceID() != id })
	for _, s := range spans {
		total = max(total, s.EndTime.Sub(start))
	}
	column := func(t time.Time) int { return int(t.Sub(start) * barWidth / total) }

	var branch func(parent trace.SpanID, indent string)
	branch = func(parent trace.SpanID, indent string) {
		for _, s := range spans {
			if s.Parent.SpanID() != parent {
				continue
			}
			from := min(column(s.StartTime), barWidth-1)
			bar := strings.Repeat(" ", from) + strings.Repeat("=", max(column(s.EndTime)-from, 1))
			p.note("%-44s %9.3f ms |%-*s| %s", indent+label(s), s.EndTime.Sub(s.StartTime).Seconds()*1000, barWidth, bar, maker(s))
			branch(s.SpanContext.SpanID(), indent+"  ")
		}
	}
	p.note("")
	p.note("One message's trace, %s:", id)
	branch(spans[0].Parent.SpanID(), "  ")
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
	switch {
	case s.InstrumentationScope.Name == numaflowtest.Scope:
		return "stand-in"
	case s.Status.Code == codes.Error:
		return "otelsink, failed"
	}
	return "otelsink"
}
