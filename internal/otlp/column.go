package otlp

import (
	"strings"

	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// This file says how fields become columns, which table rows and conditions share.

// NoRecordedValue is the flag of a data point that has no measurements.
const NoRecordedValue = uint64(metricspb.DataPointFlags_DATA_POINT_FLAGS_NO_RECORDED_VALUE_MASK)

// renamed gives a field's column by "Message.field" or "field". For a message
// that is flattened it gives the prefix of its columns, and "-" is for a field
// whose columns are derived.
var renamed = map[string]protoreflect.Name{
	"start_time_unix_nano": "start_time", "end_time_unix_nano": "end_time",
	"time_unix_nano": "time", "observed_time_unix_nano": "observed_time",
	"as_double": "value", "as_int": "value_int", "quantile_values": "quantiles",
	"status": "status_", "positive": "positive_", "negative": "negative_", "Buckets.bucket_counts": "counts",
	"gauge": "", "sum": "", "histogram": "", "exponential_histogram": "", "summary": "", "data_points": "",
	"HistogramDataPoint.sum": "sum", "ExponentialHistogramDataPoint.sum": "sum", "SummaryDataPoint.sum": "sum",
	"HistogramDataPoint.bucket_counts": "-", "explicit_bounds": "-", "severity_number": "-",
}

// besideMeasurements holds the fields that a point keeps when it has no recorded value.
var besideMeasurements = map[protoreflect.Name]bool{
	"attributes": true, "start_time_unix_nano": true, "time_unix_nano": true, "flags": true, "exemplars": true,
}

// ColumnName returns a field's own name, or what renamed has for it.
func ColumnName(f *Field) protoreflect.Name {
	own := f.Desc.Name()
	for _, key := range []protoreflect.Name{f.Desc.ContainingMessage().Name() + "." + own, own} {
		if name, ok := renamed[string(key)]; ok {
			return name
		}
	}
	return own
}

// IsMeasurement reports whether NoRecordedValue voids a field of a data point.
func IsMeasurement(f *Field) bool { return !besideMeasurements[f.Desc.Name()] }

// IsTime reports whether a field holds nanoseconds since 1970.
func IsTime(f *Field) bool { return strings.HasSuffix(string(f.Desc.Name()), "_unix_nano") }

// ZeroCounts reports whether an absent number is a measured zero. That is so
// except in a time, in flags and in counts of what was dropped.
func ZeroCounts(f *Field) bool {
	name := string(f.Desc.Name())
	isNumber := f.Kind >= KindBool && !f.Packed && !IsTime(f)
	return isNumber && !f.Presence && name != "flags" && !strings.HasPrefix(name, "dropped_")
}

// ShortNames gives an enum's names without the part that they all begin with.
func ShortNames(enum protoreflect.EnumDescriptor) []string {
	values := enum.Values()
	zero := string(values.Get(0).Name())
	shared := strings.LastIndexByte(zero, '_') + 1
	names := make([]string, values.Len())
	for i := range names {
		names[values.Get(i).Number()] = string(values.Get(i).Name()[shared:]) // OTLP numbers them without gaps
	}
	return names
}
