package sdkexport

import (
	"fmt"

	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"google.golang.org/protobuf/encoding/protowire"
)

// Metrics writes a payload of metrics.
func (e *Encoder) Metrics(rm *metricdata.ResourceMetrics) {
	for _, sm := range rm.ScopeMetrics {
		e.group(rm.Resource, sm.Scope, true, true)
		for _, m := range sm.Metrics {
			item := e.openItem("metric", m.Name)
			e.text(metricName, m.Name)
			e.text(metricDescription, m.Description)
			e.text(metricUnit, m.Unit)
			e.closeItem(item, e.aggregation(m.Data))
		}
	}
	e.endGroups()
}

func (e *Encoder) aggregation(data metricdata.Aggregation) error {
	switch a := data.(type) {
	case metricdata.Gauge[int64]:
		e.close(points(e, metricGauge, a.DataPoints, numberPoint))
	case metricdata.Gauge[float64]:
		e.close(points(e, metricGauge, a.DataPoints, numberPoint))
	case metricdata.Sum[int64]:
		return e.closeTemporal(points(e, metricSum, a.DataPoints, numberPoint), a.Temporality, a.IsMonotonic)
	case metricdata.Sum[float64]:
		return e.closeTemporal(points(e, metricSum, a.DataPoints, numberPoint), a.Temporality, a.IsMonotonic)
	case metricdata.Histogram[int64]:
		return e.closeTemporal(points(e, metricHistogram, a.DataPoints, histogramPoint), a.Temporality, false)
	case metricdata.Histogram[float64]:
		return e.closeTemporal(points(e, metricHistogram, a.DataPoints, histogramPoint), a.Temporality, false)
	case metricdata.ExponentialHistogram[int64]:
		return e.closeTemporal(points(e, metricExponential, a.DataPoints, exponentialPoint), a.Temporality, false)
	case metricdata.ExponentialHistogram[float64]:
		return e.closeTemporal(points(e, metricExponential, a.DataPoints, exponentialPoint), a.Temporality, false)
	case metricdata.Summary:
		e.close(points(e, metricSummary, a.DataPoints, summaryPoint))
	default:
		return fmt.Errorf("unknown aggregation %T", data)
	}
	return nil
}

// points opens an aggregation and writes its data points.
func points[P any](e *Encoder, n protowire.Number, all []P, write func(*fields, *P)) int {
	aggregation := e.open(n)
	for i := range all {
		point := e.open(dataPoints)
		write(&e.fields, &all[i])
		e.close(point)
	}
	return aggregation
}

// closeTemporal ends a sum or a histogram.
func (e *Encoder) closeTemporal(start int, t metricdata.Temporality, monotonic bool) error {
	defer e.close(start)
	const delta, cumulative = 1, 2 // The SDK numbers these the other way round.
	switch t {
	case metricdata.DeltaTemporality:
		e.varint(dataTemporality, delta)
	case metricdata.CumulativeTemporality:
		e.varint(dataTemporality, cumulative)
	default:
		return fmt.Errorf("unknown temporality %v", t)
	}
	e.varint(dataMonotonic, protowire.EncodeBool(monotonic))
	return nil
}
