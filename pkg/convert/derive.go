package convert

import (
	"math"
	"strconv"
)

// deriver returns the function for the columns that no single field of a
// message gives, or nil.
func deriver(from, to *message) func(w *rowWriter, dst, b []byte) []byte {
	switch from.desc.Name() {
	case "Span":
		return deriveDuration(from.field("start_time_unix_nano"), from.field("end_time_unix_nano"), to.field("duration_ns"))
	case "LogRecord":
		source, column := from.field("severity_number"), to.field("severity_number")
		return func(w *rowWriter, dst, b []byte) []byte {
			v, _ := findNumber(b, source)
			return w.number(dst, source, column, v)
		}
	case "Gauge", "Sum", "Histogram", "ExponentialHistogram", "Summary":
		return deriveType(from, to.field("type"))
	case "NumberDataPoint", "Exemplar":
		source, column := from.field("as_int"), to.field("value")
		return func(_ *rowWriter, dst, b []byte) []byte {
			if v, ok := findNumber(b, source); ok {
				dst = appendNumberField(dst, column, math.Float64bits(float64(int64(v))))
			}
			return dst
		}
	case "HistogramDataPoint":
		return deriveBuckets(from.field("explicit_bounds"), from.field("bucket_counts"), to.field("buckets"))
	}
	return nil
}

func deriveDuration(startField, endField, column *field) func(*rowWriter, []byte, []byte) []byte {
	return func(w *rowWriter, dst, b []byte) []byte {
		start, _ := findNumber(b, startField)
		end, _ := findNumber(b, endField)
		switch {
		case start == 0 || end == 0:
			return dst
		case end >= start:
			return w.number(dst, endField, column, end-start)
		case start-end > math.MaxInt64:
			w.noteSpecial(column, -1, strconv.AppendUint(append(w.digits[:0], '-'), start-end, 10))
			return dst
		}
		return appendNumberField(dst, column, end-start)
	}
}

func deriveType(data *message, column *field) func(*rowWriter, []byte, []byte) []byte {
	var name []byte
	for _, f := range shapes[Metrics].item.fields {
		if f.msg == data {
			name = []byte(f.desc.Name())
		}
	}
	return func(_ *rowWriter, dst, _ []byte) []byte { return appendBytes(dst, column.tag, name) }
}

// deriveBuckets pairs a histogram's bounds with its counts. There should be one
// count more; if not, the shorter list leaves its half of a bucket absent.
func deriveBuckets(boundsField, countsField, column *field) func(*rowWriter, []byte, []byte) []byte {
	sources := [...]*field{boundsField, countsField}
	columns := [...]*field{column.msg.field("upper_bound"), column.msg.field("count")}
	return func(w *rowWriter, dst, b []byte) []byte {
		lists := [...][]byte{find(b, boundsField), find(b, countsField)}
		for i := 0; len(lists[0])+len(lists[1]) > 0 && !w.full(dst); i++ {
			var start int
			dst, start = openField(dst, column.tag)
			w.list, w.index = column, i
			for half, list := range lists {
				if len(list) > 0 {
					v, end := numberAt(sources[half].wire, list, 0)
					dst, lists[half] = w.number(dst, sources[half], columns[half], v), list[end:]
				}
			}
			dst, w.list = closeField(dst, start), nil
		}
		return dst
	}
}
