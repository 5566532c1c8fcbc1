package table

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/otelsink/otelsink/internal/jsontext"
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
		return func(w *Protobuf, dst, b []byte) []byte {
			if v, ok := w.sourceNumber(b, source); ok {
				dst = wire.AppendNumberField(dst, column.Tag, math.Float64bits(float64(int64(v))))
			}
			return dst
		}
	case "HistogramDataPoint":
		return deriveBuckets(from.Field("explicit_bounds"), from.Field("bucket_counts"), to.Field("buckets"))
	}
	return nil
}

// sourceNumber returns a number of the message b that columns are being derived
// from, and whether it is present.
func (w *Protobuf) sourceNumber(b []byte, f *otlp.Field) (v uint64, present bool) {
	value := w.slots[f.Index].Of(b)
	if len(value) == 0 {
		return 0, false
	}
	v, _ = wire.NumberAt(f.Wire, value, 0)
	return v, true
}

func deriveDuration(startField, endField, column *otlp.Field) func(*Protobuf, []byte, []byte) []byte {
	return func(w *Protobuf, dst, b []byte) []byte {
		start, _ := w.sourceNumber(b, startField)
		end, _ := w.sourceNumber(b, endField)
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
		lists := [...][]byte{w.slots[boundsField.Index].Of(b), w.slots[countsField.Index].Of(b)}
		for i := 0; len(lists[0])+len(lists[1]) > 0 && !w.full(dst); i++ {
			if plain, ok := appendPlainBucket(dst, column, &columns, &lists); ok {
				dst = plain
				lists[0], lists[1] = lists[0][fixedSize:], lists[1][fixedSize:]
				continue
			}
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

// fixedSize is the size of a histogram's bound, and of its count.
const fixedSize = 8

// appendPlainBucket is a shortcut for a bucket whose columns can hold both its
// numbers. Such buckets are most of a histogram's row.
func appendPlainBucket(dst []byte, column *otlp.Field, columns *[2]*otlp.Field, lists *[2][]byte) ([]byte, bool) {
	if len(lists[0]) == 0 || len(lists[1]) == 0 {
		return dst, false
	}
	bound, count := binary.LittleEndian.Uint64(lists[0]), binary.LittleEndian.Uint64(lists[1])
	if !jsontext.IsFinite(math.Float64frombits(bound)) || count > math.MaxInt64 {
		return dst, false
	}
	dst = append(wire.AppendVarint(dst, column.Tag), 0)
	start := len(dst)
	dst = binary.LittleEndian.AppendUint64(append(dst, byte(columns[0].Tag)), bound)
	dst = wire.AppendVarint(append(dst, byte(columns[1].Tag)), count)
	dst[start-1] = byte(len(dst) - start)
	return dst, true
}
