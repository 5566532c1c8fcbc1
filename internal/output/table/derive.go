package table

import (
	"math"
	"strconv"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/wire"
)

// deriver returns the function for the columns that no single field of a
// message gives, or nil.
func deriver(from, to *otlp.Message) func(w *Protobuf, dst, b []byte) []byte {
	switch from.Desc.Name() {
	case "Span":
		return deriveDuration(from.Field("start_time_unix_nano"), from.Field("end_time_unix_nano"), to.Field("duration_ns"))
	case "LogRecord":
		return deriveSeverity(from, to)
	case "Gauge", "Sum", "Histogram", "ExponentialHistogram", "Summary":
		return deriveType(from, to.Field("type"))
	case "NumberDataPoint", "Exemplar":
		source, column := from.Field("as_int"), to.Field("value")
		return func(_ *Protobuf, dst, b []byte) []byte {
			if v, ok := wire.FindNumber(b, source.Tag); ok {
				dst = wire.AppendNumberField(dst, column.Tag, math.Float64bits(float64(int64(v))))
			}
			return dst
		}
	case "HistogramDataPoint":
		return deriveBuckets(from.Field("explicit_bounds"), from.Field("bucket_counts"), to.Field("buckets"))
	}
	return nil
}

func deriveDuration(startField, endField, column *otlp.Field) func(*Protobuf, []byte, []byte) []byte {
	return func(w *Protobuf, dst, b []byte) []byte {
		start, _ := wire.FindNumber(b, startField.Tag)
		end, _ := wire.FindNumber(b, endField.Tag)
		switch {
		case start == 0 || end == 0:
			return dst
		case end >= start:
			return w.number(dst, endField, column, end-start)
		case start-end > math.MaxInt64:
			w.noteSpecial(column, -1, strconv.AppendUint(append(w.digits[:0], '-'), start-end, 10))
			return dst
		}
		return wire.AppendNumberField(dst, column.Tag, end-start)
	}
}

func deriveType(data *otlp.Message, column *otlp.Field) func(*Protobuf, []byte, []byte) []byte {
	var name []byte
	for _, f := range otlp.Shapes[otlp.Metrics].Item.Fields {
		if f.Msg == data {
			name = []byte(f.Desc.Name())
		}
	}
	return func(_ *Protobuf, dst, _ []byte) []byte { return wire.AppendBytes(dst, column.Tag, name) }
}

// deriveBuckets pairs a histogram's bounds with its counts. There should be one
// count more; if not, the shorter list leaves its half of a bucket absent.
func deriveBuckets(boundsField, countsField, column *otlp.Field) func(*Protobuf, []byte, []byte) []byte {
	sources := [...]*otlp.Field{boundsField, countsField}
	columns := [...]*otlp.Field{column.Msg.Field("upper_bound"), column.Msg.Field("count")}
	return func(w *Protobuf, dst, b []byte) []byte {
		lists := [...][]byte{wire.Find(b, boundsField.Tag), wire.Find(b, countsField.Tag)}
		for i := 0; len(lists[0])+len(lists[1]) > 0 && !w.full(dst); i++ {
			var start int
			dst, start = wire.Open(dst, column.Tag)
			w.list, w.index = column, i
			for half, list := range lists {
				if len(list) > 0 {
					v, end := wire.NumberAt(sources[half].Wire, list, 0)
					dst, lists[half] = w.number(dst, sources[half], columns[half], v), list[end:]
				}
			}
			dst, w.list = wire.Close(dst, start), nil
		}
		return dst
	}
}
