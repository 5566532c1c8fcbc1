package condition

import (
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/otelsink/otelsink/internal/jsontext"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/wire"
)

// A reader gives one column from the fields of a message, as docs/tables.md has it.
type reader func([]byte) value

// readers holds a message's columns by name.
type readers map[string]reader

// add gives a column a source. Of several, the first that is not null counts.
func (r readers) add(name string, read reader) {
	earlier := r[name]
	if earlier == nil {
		r[name] = read
		return
	}
	r[name] = func(b []byte) value {
		if v := earlier(b); v.kind != null {
			return v
		}
		return read(b)
	}
}

func readersOf(m *otlp.Message) readers {
	r := readers{}
	for _, f := range m.Fields {
		switch name := string(otlp.ColumnName(f)); {
		case f.Dropped || name == "-" || name == "" && f.List:
		case name == "" || strings.HasSuffix(name, "_"):
			for inner, read := range readersOf(f.Msg) {
				r.add(name+inner, flattened(f, read))
			}
		default:
			r.add(name, fieldReader(f))
		}
	}
	r.derive(m)
	if strings.HasSuffix(string(m.Desc.Name()), "DataPoint") {
		r.heedFlags(m)
	}
	return r
}

// flattened reads a column of the message in f.
func flattened(f *otlp.Field, read reader) reader {
	absent := read(nil)
	if absent.kind != list && f.Desc.Name() != "status" { // No status means UNSET.
		absent = value{}
	}
	return func(b []byte) value {
		if inner := wire.Find(b, f.Tag); inner != nil {
			return read(inner)
		}
		return absent
	}
}

// heedFlags voids the measurements of a point that has no recorded value.
func (r readers) heedFlags(point *otlp.Message) {
	beside := map[string]bool{}
	for _, f := range point.Fields {
		beside[string(otlp.ColumnName(f))] = !otlp.IsMeasurement(f)
	}
	flagsField := point.Field("flags")
	for name, read := range r {
		if beside[name] {
			continue
		}
		void := read(nil)
		if void.kind != list {
			void = value{}
		}
		r[name] = func(b []byte) value {
			if flags, _ := wire.FindNumber(b, flagsField.Tag); flags&otlp.NoRecordedValue != 0 {
				return void
			}
			return read(b)
		}
	}
}

func fieldReader(f *otlp.Field) reader {
	switch {
	case f.Msg == otlp.KeyValue:
		return func(b []byte) value { return value{kind: attributeMap, bytes: b, bits: f.Tag} }
	case f.List:
		return elementsReader(f)
	case f.Packed:
		return countsReader(f)
	case f.Msg == otlp.AnyValue:
		return func(b []byte) value { return asText(wire.Find(b, f.Tag)) }
	case f.Kind == otlp.KindString:
		return func(b []byte) value { return textOrNull(wire.Find(b, f.Tag)) }
	case f.Kind == otlp.KindID:
		return func(b []byte) value { return id(wire.Find(b, f.Tag)) }
	case f.Kind == otlp.KindEnum:
		nameOf := enumNames(otlp.ShortNames(f.Desc.Enum()))
		return func(b []byte) value {
			n, _ := wire.FindNumber(b, f.Tag)
			return nameOf(n)
		}
	case otlp.IsTime(f):
		return func(b []byte) value {
			nanos, _ := wire.FindNumber(b, f.Tag)
			if nanos == 0 || nanos >= math.MaxInt64 {
				return value{}
			}
			return value{kind: timestamp, bits: nanos}
		}
	}
	zeroCounts := otlp.ZeroCounts(f)
	return func(b []byte) value {
		n, present := wire.FindNumber(b, f.Tag)
		if zeroCounts || present && (f.Presence || !otlp.IsZero(f.Kind, n)) {
			return number(f.Kind, n)
		}
		return value{}
	}
}

// number is null for what a row's column cannot hold.
func number(k otlp.Kind, n uint64) value {
	switch k {
	case otlp.KindBool:
		return value{kind: boolean, bits: n}
	case otlp.KindDouble:
		if !jsontext.IsFinite(math.Float64frombits(n)) {
			return value{}
		}
		return value{kind: double, bits: n}
	case otlp.KindUint64, otlp.KindFixed64:
		if n > math.MaxInt64 {
			return value{}
		}
	case otlp.KindUint32:
		n &= math.MaxUint32
	case otlp.KindEnum:
		n = uint64(int32(n))
	case otlp.KindSint32:
		n = uint64(otlp.DecodeSint32(n))
	}
	return value{kind: integer, bits: n}
}

func textOrNull(b []byte) value {
	if len(b) == 0 {
		return value{}
	}
	return value{kind: text, bytes: b}
}

// asText reads an AnyValue as text.
func asText(b []byte) value {
	if v := typed(b); v.kind == text || v.kind == null {
		return v
	}
	return value{kind: text, bytes: otlp.AppendText(nil, b, math.MaxInt)}
}

func id(b []byte) value {
	if !slices.ContainsFunc(b, func(c byte) bool { return c != 0 }) {
		return value{}
	}
	return value{kind: text, bytes: hex.AppendEncode(nil, b)}
}

// enumNames returns a function that gives an enum's name, or its digits if it has none.
func enumNames(names []string) func(uint64) value {
	texts := make([][]byte, len(names))
	for i, name := range names {
		texts[i] = []byte(name)
	}
	return func(n uint64) value {
		if uint32(n) < uint32(len(texts)) {
			return textOrNull(texts[uint32(n)])
		}
		return textOrNull(strconv.AppendInt(nil, int64(int32(n)), 10))
	}
}

func listReader(elements func([]byte) []ref.Val) reader {
	return func(b []byte) value { return value{kind: list, bytes: b, elements: elements} }
}

func elementsReader(f *otlp.Field) reader {
	fields := readersOf(f.Msg)
	return listReader(func(b []byte) (elements []ref.Val) {
		for c := wire.Elements(b, f.Tag); c.Next(); {
			elements = append(elements, &element{fields: fields, bytes: c.Value})
		}
		return elements
	})
}

// countsReader gives -1 for a count past int64, since an element cannot be null.
func countsReader(f *otlp.Field) reader {
	return listReader(func(b []byte) (counts []ref.Val) {
		for _, n := range unpack(b, f) {
			counts = append(counts, max(types.Int(n), -1))
		}
		return counts
	})
}

func unpack(b []byte, f *otlp.Field) (numbers []uint64) {
	packed := wire.Find(b, f.Tag)
	for at := 0; at < len(packed); {
		var n uint64
		n, at = wire.NumberAt(f.Wire, packed, at)
		numbers = append(numbers, n)
	}
	return numbers
}
