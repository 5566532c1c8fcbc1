package otlp

import (
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	otelv1 "github.com/otelsink/otelsink/proto/redpanda/otel/v1"
)

// A Shape is one signal's envelope and item. Every signal has the same envelope
// (https://opentelemetry.io/docs/specs/otlp/):
//
//	request  { 1: repeated resources }
//	resource { 1: Resource, 2: repeated scopes, 3: schema_url }
//	scope    { 1: InstrumentationScope, 2: repeated items, 3: schema_url }
type Shape struct {
	Request         *Message
	Resources       *Field
	Resource, Scope Level
	Item            *Message
	// Record is the redpanda.otel.v1 message that holds one item with its resource and scope.
	Record *Message
}

// A Level is the resource's or the scope's part of the envelope.
type Level struct {
	Msg               *Message
	Shared, List, URL *Field
}

// Shapes is indexed by Signal.
var Shapes = [SignalSlots]*Shape{
	Traces:  newShape(&tracepb.TracesData{}, &otelv1.Span{}),
	Metrics: newShape(&metricspb.MetricsData{}, &otelv1.Metric{}),
	Logs:    newShape(&logspb.LogsData{}, &otelv1.LogRecord{}),
}

// The fields that name an item.
var (
	SpanTraceID = Shapes[Traces].Item.Field("trace_id")
	SpanSpanID  = Shapes[Traces].Item.Field("span_id")
	SpanName    = Shapes[Traces].Item.Field("name")
	MetricName  = Shapes[Metrics].Item.Field("name")
)

// MetricData is the set of a metric's fields that hold its points: gauge, sum and so on.
var MetricData = Shapes[Metrics].Item.Field("gauge").Rivals

func newShape(request, record proto.Message) *Shape {
	level := func(m *Message) Level { return Level{m, m.Fields[0], m.Contents, m.Field("schema_url")} }
	s := &Shape{Request: TableOf(request), Record: TableOf(record)}
	s.Resources = s.Request.Fields[0]
	s.Resource = level(s.Resources.Msg)
	s.Scope = level(s.Resource.List.Msg)
	s.Item = s.Scope.List.Msg
	return s
}
