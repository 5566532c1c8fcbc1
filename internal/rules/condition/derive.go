package condition

import (
	"math"

	"github.com/google/cel-go/common/types/ref"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/wire"
	tablev1 "github.com/otelsink/otelsink/proto/otelsink/table/v1"
)

// derive adds the columns that no single field of m gives.
func (r readers) derive(m *otlp.Message) {
	switch m.Desc.Name() {
	case "Span":
		r.add("duration_ns", durationReader(m.Field("start_time_unix_nano"), m.Field("end_time_unix_nano")))
	case "LogRecord":
		r.deriveSeverity(m.Field("severity_number"), m.Field("severity_text"))
	case "Metric":
		for _, data := range dataFields() {
			name := textOrNull([]byte(data.Desc.Name()))
			r.add("type", flattened(data, func([]byte) value { return name }))
		}
	case "NumberDataPoint", "Exemplar":
		exact := r["value_int"]
		r.add("value", func(b []byte) value {
			if v := exact(b); v.kind == integer {
				return value{kind: double, bits: math.Float64bits(float64(int64(v.bits)))}
			}
			return value{}
		})
	case "HistogramDataPoint":
		r.add("buckets", bucketsReader(m.Field("explicit_bounds"), m.Field("bucket_counts")))
	}
}

func durationReader(startField, endField *otlp.Field) reader {
	return func(b []byte) value {
		start, _ := wire.FindNumber(b, startField.Tag)
		end, _ := wire.FindNumber(b, endField.Tag)
		if start == 0 || end == 0 || max(start, end)-min(start, end) > math.MaxInt64 {
			return value{}
		}
		return value{kind: integer, bits: end - start}
	}
}

// deriveSeverity differs from a row in that an unspecified severity is null.
func (r readers) deriveSeverity(numberField, textField *otlp.Field) {
	severity := func(b []byte) value {
		n, _ := wire.FindNumber(b, numberField.Tag)
		if otlp.IsZero(numberField.Kind, n) {
			n = otlp.SeverityOfText(wire.Find(b, textField.Tag))
		}
		if n == 0 {
			return value{}
		}
		return number(numberField.Kind, n)
	}
	nameOf := enumNames(otlp.SeverityNames)
	r.add("severity_number", severity)
	r.add("severity", func(b []byte) value {
		if v := severity(b); v.kind != null {
			return nameOf(v.bits)
		}
		return value{}
	})
}

// bucketsReader pairs a histogram's bounds with its counts, as the fields of a row's bucket.
func bucketsReader(boundsField, countsField *otlp.Field) reader {
	bucket := otlp.TableOf(&tablev1.MetricRow_Bucket{})
	bound, count := bucket.Field("upper_bound"), bucket.Field("count")
	fields := readersOf(bucket)
	return listReader(func(b []byte) (buckets []ref.Val) {
		bounds, counts := unpack(b, boundsField), unpack(b, countsField)
		for i := range max(len(bounds), len(counts)) {
			var pair []byte
			if i < len(bounds) {
				pair = wire.AppendNumberField(pair, bound.Tag, bounds[i])
			}
			if i < len(counts) && counts[i] <= math.MaxInt64 {
				pair = wire.AppendNumberField(pair, count.Tag, counts[i])
			}
			buckets = append(buckets, &element{fields: fields, bytes: pair})
		}
		return buckets
	})
}
