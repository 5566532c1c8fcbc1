package otlptest

import (
	"fmt"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/otelsink/otelsink/pkg/convert"
)

const (
	epoch      = 1_767_225_600_000_000_000 // 2026-01-01 in Unix nanoseconds
	schemaURL  = "https://opentelemetry.io/schemas/1.37.0"
	cumulative = metricspb.AggregationTemporality_AGGREGATION_TEMPORALITY_CUMULATIVE
)

var (
	services = []string{"checkout", "cart", "catalog", "payments", "shipping", "search", "accounts", "frontend"}
	routes   = []string{"/api/v1/orders/{id}", "/api/v1/cart/items", "/api/v1/products/{id}", "/api/v1/search", "/healthz"}
	methods  = []string{"GET", "GET", "GET", "POST", "PUT", "DELETE"}
)

// Workload returns a realistic request of n items, the same for the same seed.
// It has one scope and one resource (12 attributes, one of 64).
//
// Spans have 10 attributes; 15% have an event and 2% a link; a trace has 1 to
// 9 spans. Logs have a body of about 150 bytes and 6 attributes. Metrics are
// 40% sums, 30% gauges, 20% histograms, 5% exponential histograms and 5%
// summaries, with 1 to 5 points of 3 attributes each.
func Workload(signal convert.Signal, seed uint64, n int) proto.Message {
	w := workload{newRandom(signal, seed)}
	return w.request(signal, n, w.resource())
}

type workload struct{ random }

func (w workload) request(signal convert.Signal, n int, resource *resourcepb.Resource) proto.Message {
	scope := &commonpb.InstrumentationScope{Name: "go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp", Version: "0.63.0"}
	request := NewRequest(signal)
	switch request := request.(type) {
	case *tracepb.TracesData:
		request.ResourceSpans = []*tracepb.ResourceSpans{{
			Resource: resource, SchemaUrl: schemaURL,
			ScopeSpans: []*tracepb.ScopeSpans{{Scope: scope, Spans: w.spans(n)}},
		}}
	case *metricspb.MetricsData:
		request.ResourceMetrics = []*metricspb.ResourceMetrics{{
			Resource: resource, SchemaUrl: schemaURL,
			ScopeMetrics: []*metricspb.ScopeMetrics{{Scope: scope, Metrics: repeat(n, w.metric)}},
		}}
	case *logspb.LogsData:
		request.ResourceLogs = []*logspb.ResourceLogs{{
			Resource: resource, SchemaUrl: schemaURL,
			ScopeLogs: []*logspb.ScopeLogs{{Scope: scope, LogRecords: w.logs(n)}},
		}}
	}
	return request
}

func (w workload) resource() *resourcepb.Resource {
	i := w.IntN(64)
	service := services[i%len(services)]
	return &resourcepb.Resource{Attributes: []*commonpb.KeyValue{
		text("service.name", service),
		text("service.version", fmt.Sprintf("1.%d.0", i%8)),
		text("service.instance.id", fmt.Sprintf("6f1c2a%02x-93d4-4b7e-a1c5-0e8d7b3f42%02x", i, i)),
		text("deployment.environment.name", "production"),
		text("k8s.namespace.name", "shop"),
		text("k8s.pod.name", fmt.Sprintf("%s-7d9f8b6c5-x%04d", service, i)),
		text("k8s.node.name", fmt.Sprintf("node-pool-a-%02d", i%16)),
		text("cloud.region", "eu-west-1"),
		text("telemetry.sdk.name", "opentelemetry"),
		text("telemetry.sdk.language", "go"),
		text("telemetry.sdk.version", "1.38.0"),
		integer("process.pid", 1000+i),
	}}
}

func (w workload) spans(n int) []*tracepb.Span {
	var spans []*tracepb.Span
	for len(spans) < n {
		traceID := w.bytes(16)
		var parentID []byte
		for range min(1+w.IntN(9), n-len(spans)) {
			span := w.span()
			span.TraceId, span.ParentSpanId = traceID, parentID
			spans, parentID = append(spans, span), span.SpanId
		}
	}
	return spans
}

func (w workload) span() *tracepb.Span {
	start := w.time()
	span := &tracepb.Span{
		SpanId: w.bytes(8), Flags: 0x101, Kind: tracepb.Span_SpanKind(1 + w.IntN(3)),
		Name:              pick(w.random, methods...) + " " + pick(w.random, routes...),
		StartTimeUnixNano: start, EndTimeUnixNano: start + w.Uint64N(500e6),
		Status: &tracepb.Status{Code: tracepb.Status_StatusCode(w.IntN(2))},
		Attributes: append(w.httpAttributes(),
			text("url.path", fmt.Sprintf("/api/v1/orders/%d", w.IntN(1e7))),
			text("server.address", pick(w.random, services...)+".shop.svc.cluster.local"),
			text("client.address", w.address()),
			text("user_agent.original", "Mozilla/5.0 (X11; Linux x86_64) Firefox/140.0"),
			integer("http.response.body.size", w.IntN(50_000)),
			&commonpb.KeyValue{Key: "app.cache.hit", Value: &commonpb.AnyValue{Value: &commonpb.AnyValue_BoolValue{BoolValue: w.IntN(2) == 0}}},
			&commonpb.KeyValue{Key: "app.order.total", Value: &commonpb.AnyValue{Value: &commonpb.AnyValue_DoubleValue{DoubleValue: float64(w.IntN(1e5)) / 100}}},
		),
	}
	if w.IntN(100) < 15 {
		span.Events = []*tracepb.Span_Event{{TimeUnixNano: start + 1000, Name: "exception", Attributes: []*commonpb.KeyValue{
			text("exception.type", "*net.OpError"),
			text("exception.message", "dial tcp "+w.address()+":5432: i/o timeout"),
		}}}
	}
	if w.IntN(100) < 2 {
		span.Links = []*tracepb.Span_Link{{TraceId: w.bytes(16), SpanId: w.bytes(8)}}
	}
	return span
}

// logs are in traces of the same sizes as spans are.
func (w workload) logs(n int) []*logspb.LogRecord {
	var logs []*logspb.LogRecord
	for len(logs) < n {
		traceID := w.bytes(16)
		for range min(1+w.IntN(9), n-len(logs)) {
			logs = append(logs, w.log(traceID))
		}
	}
	return logs
}

func (w workload) log(traceID []byte) *logspb.LogRecord {
	at, level := w.time(), pick(w.random, 0, 0, 0, 0, 1, 2)
	return &logspb.LogRecord{
		TimeUnixNano: at, ObservedTimeUnixNano: at + w.Uint64N(1e6),
		SeverityNumber: logspb.SeverityNumber(9 + 4*level), SeverityText: []string{"INFO", "WARN", "ERROR"}[level],
		TraceId: traceID, SpanId: w.bytes(8), Flags: 1,
		Body: stringValue(fmt.Sprintf("request %x for customer %d completed in %d ms after calling upstream %q at %s; the response was written to the cache",
			w.bytes(8), w.IntN(1e7), w.IntN(900), pick(w.random, services...), w.address())),
		Attributes: append(w.httpAttributes(),
			text("code.function.name", "shop/internal/api.(*Server).handle"),
			integer("code.line.number", w.IntN(800)),
			text("client.address", w.address()),
		),
	}
}

func (w workload) metric() *metricspb.Metric {
	m := &metricspb.Metric{Description: "Measured for each route of the HTTP server.", Unit: "s"}
	points := 1 + w.IntN(5)
	switch share := w.IntN(100); {
	case share < 40:
		m.Name, m.Unit = "requests", "{request}"
		m.Data = &metricspb.Metric_Sum{Sum: &metricspb.Sum{
			DataPoints: repeat(points, w.sumPoint), AggregationTemporality: cumulative, IsMonotonic: true,
		}}
	case share < 70:
		m.Name, m.Unit = "utilization", "1"
		m.Data = &metricspb.Metric_Gauge{Gauge: &metricspb.Gauge{DataPoints: repeat(points, w.gaugePoint)}}
	case share < 90:
		m.Name = "request.duration"
		m.Data = &metricspb.Metric_Histogram{Histogram: &metricspb.Histogram{
			DataPoints: repeat(points, w.histogramPoint), AggregationTemporality: cumulative,
		}}
	case share < 95:
		m.Name = "queue.duration"
		m.Data = &metricspb.Metric_ExponentialHistogram{ExponentialHistogram: &metricspb.ExponentialHistogram{
			DataPoints: repeat(points, w.exponentialPoint), AggregationTemporality: cumulative,
		}}
	default:
		m.Name = "upstream.duration"
		m.Data = &metricspb.Metric_Summary{Summary: &metricspb.Summary{DataPoints: repeat(points, w.summaryPoint)}}
	}
	m.Name = "shop." + pick(w.random, services...) + "." + m.Name
	return m
}

func (w workload) sumPoint() *metricspb.NumberDataPoint {
	return &metricspb.NumberDataPoint{
		Attributes: w.httpAttributes(), StartTimeUnixNano: epoch, TimeUnixNano: w.time(),
		Value: &metricspb.NumberDataPoint_AsInt{AsInt: w.Int64N(1e6)},
	}
}

func (w workload) gaugePoint() *metricspb.NumberDataPoint {
	return &metricspb.NumberDataPoint{
		Attributes: w.httpAttributes(), TimeUnixNano: w.time(),
		Value: &metricspb.NumberDataPoint_AsDouble{AsDouble: w.Float64()},
	}
}

func (w workload) histogramPoint() *metricspb.HistogramDataPoint {
	bounds := []float64{0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10}
	buckets, count := w.buckets(len(bounds) + 1)
	return &metricspb.HistogramDataPoint{
		Attributes: w.httpAttributes(), StartTimeUnixNano: epoch, TimeUnixNano: w.time(),
		Count: count, Sum: new(w.Float64() * float64(count)), Min: new(w.Float64() / 200), Max: new(10 + w.Float64()),
		BucketCounts: buckets, ExplicitBounds: bounds,
	}
}

func (w workload) exponentialPoint() *metricspb.ExponentialHistogramDataPoint {
	buckets, count := w.buckets(40)
	return &metricspb.ExponentialHistogramDataPoint{
		Attributes: w.httpAttributes(), StartTimeUnixNano: epoch, TimeUnixNano: w.time(),
		Count: count, Sum: new(w.Float64() * float64(count)), Scale: 2,
		Positive: &metricspb.ExponentialHistogramDataPoint_Buckets{Offset: -30, BucketCounts: buckets},
	}
}

func (w workload) summaryPoint() *metricspb.SummaryDataPoint {
	median := w.Float64()
	return &metricspb.SummaryDataPoint{
		Attributes: w.httpAttributes(), StartTimeUnixNano: epoch, TimeUnixNano: w.time(),
		Count: 1 + w.Uint64N(1e4), Sum: w.Float64() * 1e4,
		QuantileValues: []*metricspb.SummaryDataPoint_ValueAtQuantile{
			{Quantile: 0.5, Value: median}, {Quantile: 0.9, Value: 2 * median}, {Quantile: 0.99, Value: 5 * median},
		},
	}
}

func (w workload) buckets(n int) (buckets []uint64, total uint64) {
	for range n {
		count := w.Uint64N(500)
		buckets, total = append(buckets, count), total+count
	}
	return buckets, total
}

func (w workload) httpAttributes() []*commonpb.KeyValue {
	return []*commonpb.KeyValue{
		text("http.request.method", pick(w.random, methods...)),
		text("http.route", pick(w.random, routes...)),
		integer("http.response.status_code", pick(w.random, 200, 200, 200, 201, 404, 500)),
	}
}

func (w workload) time() uint64 { return epoch + w.Uint64N(3600e9) }

func (w workload) address() string {
	return fmt.Sprintf("10.%d.%d.%d", w.IntN(256), w.IntN(256), w.IntN(256))
}

func repeat[T any](n int, next func() T) []T {
	list := make([]T, n)
	for i := range list {
		list[i] = next()
	}
	return list
}

func stringValue(s string) *commonpb.AnyValue {
	return &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: s}}
}

func text(key, value string) *commonpb.KeyValue {
	return &commonpb.KeyValue{Key: key, Value: stringValue(value)}
}

func integer(key string, value int) *commonpb.KeyValue {
	return &commonpb.KeyValue{Key: key, Value: &commonpb.AnyValue{Value: &commonpb.AnyValue_IntValue{IntValue: int64(value)}}}
}
