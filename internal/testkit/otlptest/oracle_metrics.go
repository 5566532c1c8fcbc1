package otlptest

import (
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	"google.golang.org/protobuf/proto"

	otelv1 "github.com/otelsink/otelsink/proto/redpanda/otel/v1"
)

func splitMetrics(request *metricspb.MetricsData) (records []proto.Message) {
	for _, rm := range request.ResourceMetrics {
		resource := copyResource(rm.Resource)
		for _, sm := range rm.ScopeMetrics {
			scope := copyScope(sm.Scope)
			for _, m := range sm.Metrics {
				record := &otelv1.Metric{
					Resource: resource, ResourceSchemaUrl: rm.SchemaUrl, Scope: scope, ScopeSchemaUrl: sm.SchemaUrl,
					Name: m.Name, Description: m.Description, Unit: m.Unit, Metadata: each(m.Metadata, copyKeyValue),
				}
				copyData(record, m)
				records = append(records, record)
			}
		}
	}
	return records
}

func copyData(out *otelv1.Metric, m *metricspb.Metric) {
	switch d := m.Data.(type) {
	case *metricspb.Metric_Gauge:
		out.Data = &otelv1.Metric_Gauge{Gauge: &otelv1.Gauge{DataPoints: each(d.Gauge.DataPoints, copyNumberPoint)}}
	case *metricspb.Metric_Sum:
		out.Data = &otelv1.Metric_Sum{Sum: &otelv1.Sum{
			DataPoints: each(d.Sum.DataPoints, copyNumberPoint), IsMonotonic: d.Sum.IsMonotonic,
			AggregationTemporality: otelv1.AggregationTemporality(d.Sum.AggregationTemporality),
		}}
	case *metricspb.Metric_Histogram:
		out.Data = &otelv1.Metric_Histogram{Histogram: &otelv1.Histogram{
			DataPoints:             each(d.Histogram.DataPoints, copyHistogramPoint),
			AggregationTemporality: otelv1.AggregationTemporality(d.Histogram.AggregationTemporality),
		}}
	case *metricspb.Metric_ExponentialHistogram:
		out.Data = &otelv1.Metric_ExponentialHistogram{ExponentialHistogram: &otelv1.ExponentialHistogram{
			DataPoints:             each(d.ExponentialHistogram.DataPoints, copyExponentialPoint),
			AggregationTemporality: otelv1.AggregationTemporality(d.ExponentialHistogram.AggregationTemporality),
		}}
	case *metricspb.Metric_Summary:
		out.Data = &otelv1.Metric_Summary{Summary: &otelv1.Summary{DataPoints: each(d.Summary.DataPoints, copySummaryPoint)}}
	}
}

func copyNumberPoint(p *metricspb.NumberDataPoint) *otelv1.NumberDataPoint {
	out := &otelv1.NumberDataPoint{
		Attributes: each(p.Attributes, copyKeyValue), StartTimeUnixNano: p.StartTimeUnixNano, TimeUnixNano: p.TimeUnixNano,
		Exemplars: each(p.Exemplars, copyExemplar), Flags: p.Flags,
	}
	switch v := p.Value.(type) {
	case *metricspb.NumberDataPoint_AsDouble:
		out.Value = &otelv1.NumberDataPoint_AsDouble{AsDouble: v.AsDouble}
	case *metricspb.NumberDataPoint_AsInt:
		out.Value = &otelv1.NumberDataPoint_AsInt{AsInt: v.AsInt}
	}
	return out
}

func copyHistogramPoint(p *metricspb.HistogramDataPoint) *otelv1.HistogramDataPoint {
	return &otelv1.HistogramDataPoint{
		Attributes: each(p.Attributes, copyKeyValue), StartTimeUnixNano: p.StartTimeUnixNano, TimeUnixNano: p.TimeUnixNano,
		BucketCounts: p.BucketCounts, ExplicitBounds: p.ExplicitBounds,
		Count: p.Count, Sum: p.Sum, Min: p.Min, Max: p.Max, Exemplars: each(p.Exemplars, copyExemplar), Flags: p.Flags,
	}
}

func copyExponentialPoint(p *metricspb.ExponentialHistogramDataPoint) *otelv1.ExponentialHistogramDataPoint {
	return &otelv1.ExponentialHistogramDataPoint{
		Attributes: each(p.Attributes, copyKeyValue), StartTimeUnixNano: p.StartTimeUnixNano, TimeUnixNano: p.TimeUnixNano,
		Scale: p.Scale, ZeroCount: p.ZeroCount, ZeroThreshold: p.ZeroThreshold,
		Positive: copyBuckets(p.Positive), Negative: copyBuckets(p.Negative),
		Count: p.Count, Sum: p.Sum, Min: p.Min, Max: p.Max, Exemplars: each(p.Exemplars, copyExemplar), Flags: p.Flags,
	}
}

func copyBuckets(b *metricspb.ExponentialHistogramDataPoint_Buckets) *otelv1.ExponentialHistogramDataPoint_Buckets {
	if b == nil {
		return nil
	}
	return &otelv1.ExponentialHistogramDataPoint_Buckets{Offset: b.Offset, BucketCounts: b.BucketCounts}
}

func copySummaryPoint(p *metricspb.SummaryDataPoint) *otelv1.SummaryDataPoint {
	return &otelv1.SummaryDataPoint{
		Attributes: each(p.Attributes, copyKeyValue), StartTimeUnixNano: p.StartTimeUnixNano, TimeUnixNano: p.TimeUnixNano,
		Count: p.Count, Sum: p.Sum, QuantileValues: each(p.QuantileValues, copyQuantile), Flags: p.Flags,
	}
}

func copyQuantile(q *metricspb.SummaryDataPoint_ValueAtQuantile) *otelv1.SummaryDataPoint_ValueAtQuantile {
	return &otelv1.SummaryDataPoint_ValueAtQuantile{Quantile: q.Quantile, Value: q.Value}
}

func copyExemplar(e *metricspb.Exemplar) *otelv1.Exemplar {
	out := &otelv1.Exemplar{
		FilteredAttributes: each(e.FilteredAttributes, copyKeyValue),
		TimeUnixNano:       e.TimeUnixNano, SpanId: spanID(e.SpanId), TraceId: traceID(e.TraceId),
	}
	switch v := e.Value.(type) {
	case *metricspb.Exemplar_AsDouble:
		out.Value = &otelv1.Exemplar_AsDouble{AsDouble: v.AsDouble}
	case *metricspb.Exemplar_AsInt:
		out.Value = &otelv1.Exemplar_AsInt{AsInt: v.AsInt}
	}
	return out
}
