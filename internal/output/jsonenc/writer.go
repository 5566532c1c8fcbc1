package jsonenc

import (
	"bytes"
	"encoding/hex"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/otelsink/otelsink/internal/jsontext"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/wire"
)

// A Writer turns regular protobuf bytes into protojson by the table, with
// enums as numbers. Members come in the schema's order whatever the wire's, so
// equal content gives equal text.
//
// Every member and element is followed by a comma, and closing an object or a
// list overwrites the last one.
type Writer struct {
	slots []wire.Region // a stack, with a frame for each open object

	// The last of the values that tend to repeat, with their text.
	times [4]struct {
		value uint64
		text  literal
	}
	bounds, boundsText []byte
	minute             int64 // in seconds since 1970
	minuteText         literal

	// While counting, text is thrown away as it piles up. JSON can be many times
	// the size of its source, and a record that is too large is never needed.
	counting bool
	counted  int
	scratch  []byte
}

// countedPiece is about how much text is held while counting.
const countedPiece = 64 << 10

// StartCount returns a buffer to write to and then pass to Count. It holds the
// byte that would come before.
func (w *Writer) StartCount(before byte) []byte {
	w.counting, w.counted = true, 0
	return append(w.scratch[:0], before)
}

// Count returns the number of bytes written since StartCount.
func (w *Writer) Count(dst []byte) int {
	w.counting, w.scratch = false, dst
	return w.counted + len(dst) - 1
}

// dropCounted keeps only the last byte of what is being counted, once there is a lot.
func (w *Writer) dropCounted(dst []byte) []byte {
	if !w.counting || len(dst) < countedPiece {
		return dst
	}
	w.counted += len(dst) - 1
	return append(dst[:0], dst[len(dst)-1])
}

// escaped appends the inside of a string.
func (w *Writer) escaped(dst, s []byte) []byte {
	for ; w.counting && len(s) > countedPiece; s = s[countedPiece:] {
		dst = w.dropCounted(jsontext.AppendEscaped(dst, s[:countedPiece]))
	}
	return jsontext.AppendEscaped(dst, s)
}

// Object appends a message.
func (w *Writer) Object(dst []byte, t *Table, b []byte) []byte {
	return jsontext.CloseWith(w.Members(append(dst, '{'), t, b), '}')
}

// Members appends the fields of a message, each followed by a comma.
func (w *Writer) Members(dst []byte, t *Table, b []byte) []byte {
	base := len(w.slots)
	w.slots = slices.Grow(w.slots, len(t.members))[:base+len(t.members)]
	slots := w.slots[base:]
	for present := t.message.Index(b, slots); present != 0; present &= present - 1 {
		i := bits.TrailingZeros64(present)
		dst = w.Member(dst, &t.members[i], slots[i].Of(b))
	}
	w.slots = w.slots[:base]
	return dst
}

// Member appends a field from its slot, unless it has its default value.
func (w *Writer) Member(dst []byte, f *Member, value []byte) []byte {
	name := &f.name
	switch {
	case f.isMap:
		dst = append(name.appendTo(dst), '{')
		for c := wire.Elements(value, f.Tag); c.Next(); {
			key, text := otlp.KeyAndValue(c.Value)
			dst = append(w.escaped(append(w.escaped(append(w.dropCounted(dst), '"'), key), `":"`...), text), `",`...)
		}
		dst = jsontext.CloseWith(dst, '}')
	case f.List:
		dst = append(name.appendTo(dst), '[')
		for c := wire.Elements(value, f.Tag); c.Next(); {
			dst = w.dropCounted(dst)
			if f.Msg == otlp.KeyValue {
				dst = append(w.attribute(dst, f.table, c.Value), ',')
			} else {
				dst = append(w.delimited(dst, f, c.Value), ',')
			}
		}
		dst = jsontext.CloseWith(dst, ']')
	case len(value) == 0 && !f.Presence:
		return dst
	case f.Packed:
		dst = w.numbers(name.appendTo(dst), f, value)
	case f.Wire == protowire.BytesType:
		dst = w.delimited(name.appendTo(dst), f, value)
	default:
		v, _ := wire.NumberAt(f.Wire, value, 0)
		if !f.Presence && otlp.IsZero(f.Kind, v) {
			return dst
		}
		dst = name.appendTo(dst)
		if f.Kind == otlp.KindFixed64 && v > largestCount {
			dst = w.time(dst, f, v)
		} else {
			dst = appendJSONNumber(dst, f, v)
		}
	}
	return append(dst, ',')
}

// largestCount is a guess at what tells a count from a time in nanoseconds. A
// wrong guess costs only speed.
const largestCount = 1 << 40

// time appends a large number. A metric's points often share their times.
func (w *Writer) time(dst []byte, f *Member, v uint64) []byte {
	last := &w.times[int(f.Index)%len(w.times)]
	if last.value != v {
		last.value, last.text.length = v, len(appendJSONNumber(last.text.bytes[:0], f, v))
	}
	return last.text.appendTo(dst)
}

// numbers appends a list of numbers. A histogram's points share their bounds.
func (w *Writer) numbers(dst []byte, f *Member, value []byte) []byte {
	const mostBoundsBytes = 1 << 10
	isBounds := f.Kind == otlp.KindDouble && len(value) <= mostBoundsBytes && !w.counting
	if isBounds && bytes.Equal(value, w.bounds) {
		return append(dst, w.boundsText...)
	}
	start := len(dst)
	dst = append(dst, '[')
	for i := 0; i < len(value); {
		var v uint64
		v, i = wire.NumberAt(f.Wire, value, i)
		dst = append(appendJSONNumber(w.dropCounted(dst), f, v), ',')
	}
	dst = jsontext.CloseWith(dst, ']')
	if isBounds {
		w.bounds, w.boundsText = append(w.bounds[:0], value...), append(w.boundsText[:0], dst[start:]...)
	}
	return dst
}

func (w *Writer) delimited(dst []byte, f *Member, value []byte) []byte {
	switch f.Kind {
	case otlp.KindMessage:
		if f.Msg == Timestamp {
			return w.timestamp(dst, value)
		}
		if f.table.flat {
			return appendFlat(dst, f.table, value)
		}
		return w.Object(dst, f.table, value)
	case otlp.KindString:
		return append(w.escaped(append(dst, '"'), value), '"')
	}
	if f.hex {
		return append(hex.AppendEncode(append(dst, '"'), value), '"')
	}
	return jsontext.AppendBase64(dst, value)
}

// appendFlat is a shortcut for Object. The row writer gives these fields in the
// schema's order, so they need no index.
func appendFlat(dst []byte, t *Table, b []byte) []byte {
	dst = append(dst, '{')
	for i := 0; i < len(b); {
		tag, at := wire.VarintAt(b, i)
		f := &t.members[t.message.Lookup(tag).Index]
		var v uint64
		v, i = wire.NumberAt(f.Wire, b, at)
		dst = append(appendJSONNumber(f.name.appendTo(dst), f, v), ',')
	}
	return jsontext.CloseWith(dst, '}')
}

// Timestamp is the one well-known type that rows have. JSON has it as text.
var (
	Timestamp        = otlp.TableOf(&timestamppb.Timestamp{})
	TimestampSeconds = Timestamp.Field("seconds")
	TimestampNanos   = Timestamp.Field("nanos")
)

// timestamp appends RFC 3339 text. Most times share their minute with the last.
func (w *Writer) timestamp(dst, b []byte) []byte {
	seconds, _ := wire.FindNumber(b, TimestampSeconds.Tag)
	nanos, _ := wire.FindNumber(b, TimestampNanos.Tag)
	t := time.Unix(int64(seconds), int64(nanos)).UTC()
	second := t.Second()
	if minute := t.Unix() - int64(second); minute != w.minute || w.minuteText.length == 0 {
		w.minute = minute
		w.minuteText.length = len(t.AppendFormat(w.minuteText.bytes[:0], time.RFC3339)) - len("00Z")
	}
	dst = append(w.minuteText.appendTo(append(dst, '"')), '0'+byte(second/10), '0'+byte(second%10))
	if t.Nanosecond() != 0 {
		// A leading 1 keeps the fraction's zeros, and then makes way for the point.
		point := len(dst)
		dst = jsontext.AppendUint(dst, 1e9+uint64(t.Nanosecond()))
		dst[point] = '.'
		dst = bytes.TrimRight(dst, "0")
	}
	return append(dst, `Z"`...)
}

// attribute appends a regular KeyValue.
func (w *Writer) attribute(dst []byte, t *Table, b []byte) []byte {
	key, value, ok := otlp.SplitAttribute(b)
	if !ok || len(key) == 0 {
		return w.Object(dst, t, b)
	}
	dst = jsontext.AppendEscaped(append(dst, `{"key":"`...), key)
	if otlp.IsShortString(value) {
		return append(jsontext.AppendEscaped(t.beforeString.appendTo(dst), value[2:]), `"}}`...)
	}
	tag, start, end := wire.FieldAt(value, 0)
	member := t.Member(otlp.AttributeValue).table.Member(otlp.AnyValue.Lookup(tag))
	dst = w.Member(append(dst, `","value":{`...), member, value[start:end])
	return append(jsontext.CloseWith(dst, '}'), '}')
}

func appendJSONNumber(dst []byte, f *Member, v uint64) []byte {
	switch f.Kind {
	case otlp.KindBool:
		return strconv.AppendBool(dst, v != 0)
	case otlp.KindEnum, otlp.KindInt32:
		return jsontext.AppendInt(dst, int64(int32(v)))
	case otlp.KindSint32:
		return jsontext.AppendInt(dst, otlp.DecodeSint32(v))
	case otlp.KindUint32, otlp.KindFixed32:
		return jsontext.AppendUint(dst, v&math.MaxUint32)
	case otlp.KindInt64, otlp.KindSfixed64:
		if f.bare {
			return jsontext.AppendInt(dst, int64(v))
		}
		return append(jsontext.AppendInt(append(dst, '"'), int64(v)), '"')
	case otlp.KindUint64, otlp.KindFixed64:
		return append(jsontext.AppendUint(append(dst, '"'), v), '"')
	}
	if f.bare {
		return jsontext.AppendDecimal(dst, math.Float64frombits(v))
	}
	return jsontext.AppendDoubleValue(dst, math.Float64frombits(v))
}
