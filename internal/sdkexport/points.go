package sdkexport

import (
	"math"

	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/otelsink/otelsink/internal/wire"
)

type number interface{ int64 | float64 }

func appendFixed64(b []byte, v uint64) []byte { return wire.AppendNumber(b, protowire.Fixed64Type, v) }

func numberPoint[N number](w *fields, p *metricdata.DataPoint[N]) {
	w.time(pointStart, p.StartTime)
	w.time(pointTime, p.Time)
	exemplars(w, numberExemplars, p.Exemplars)
	w.attributeSet(numberAttributes, p.Attributes.Iter())
	measurement(w, numberAsInt, numberAsDouble, p.Value)
}

func histogramPoint[N number](w *fields, p *metricdata.HistogramDataPoint[N]) {
	w.time(pointStart, p.StartTime)
	w.time(pointTime, p.Time)
	w.fixed64(pointCount, p.Count)
	w.putDouble(pointSum, float64(p.Sum))
	packed(w, histogramCounts, p.BucketCounts, appendFixed64)
	packed(w, histogramBounds, p.Bounds, func(b []byte, bound float64) []byte { return appendFixed64(b, math.Float64bits(bound)) })
	exemplars(w, histogramExemplars, p.Exemplars)
	w.attributeSet(histogramAttributes, p.Attributes.Iter())
	extreme(w, histogramMin, p.Min)
	extreme(w, histogramMax, p.Max)
}

func exponentialPoint[N number](w *fields, p *metricdata.ExponentialHistogramDataPoint[N]) {
	w.attributeSet(exponentialAttributes, p.Attributes.Iter())
	w.time(pointStart, p.StartTime)
	w.time(pointTime, p.Time)
	w.fixed64(pointCount, p.Count)
	w.putDouble(pointSum, float64(p.Sum))
	w.sint32(exponentialScale, p.Scale)
	w.fixed64(exponentialZeroCount, p.ZeroCount)
	buckets(w, exponentialPositive, p.PositiveBucket)
	buckets(w, exponentialNegative, p.NegativeBucket)
	exemplars(w, exponentialExemplars, p.Exemplars)
	extreme(w, exponentialMin, p.Min)
	extreme(w, exponentialMax, p.Max)
	w.double(exponentialZeroThreshold, p.ZeroThreshold)
}

func summaryPoint(w *fields, p *metricdata.SummaryDataPoint) {
	w.time(pointStart, p.StartTime)
	w.time(pointTime, p.Time)
	w.fixed64(pointCount, p.Count)
	w.double(pointSum, p.Sum)
	for _, q := range p.QuantileValues {
		at := w.open(summaryQuantiles)
		w.double(quantileRank, q.Quantile)
		w.double(quantileValue, q.Value)
		w.close(at)
	}
	w.attributeSet(summaryAttributes, p.Attributes.Iter())
}

func buckets(w *fields, n protowire.Number, b metricdata.ExponentialBucket) {
	at := w.open(n)
	w.sint32(bucketsOffset, b.Offset)
	packed(w, bucketsCounts, b.Counts, wire.AppendVarint)
	w.close(at)
}

func exemplars[N number](w *fields, n protowire.Number, all []metricdata.Exemplar[N]) {
	for _, x := range all {
		at := w.open(n)
		w.time(exemplarTime, x.Time)
		w.bytes(exemplarSpanID, x.SpanID)
		w.bytes(exemplarTraceID, x.TraceID)
		w.attributes(exemplarAttributes, x.FilteredAttributes)
		measurement(w, exemplarAsInt, exemplarAsDouble, x.Value)
		w.close(at)
	}
}

// measurement writes the value of a point or an exemplar.
func measurement[N number](w *fields, asInt, asDouble protowire.Number, v N) {
	if i, ok := any(v).(int64); ok {
		w.putNumber(asInt, protowire.Fixed64Type, uint64(i))
	} else {
		w.putDouble(asDouble, float64(v))
	}
}

func extreme[N number](w *fields, n protowire.Number, x metricdata.Extrema[N]) {
	if v, ok := x.Value(); ok {
		w.putDouble(n, float64(v))
	}
}
