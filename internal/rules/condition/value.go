package condition

import (
	"math"
	"slices"
	"time"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/wire"
)

type kind uint8

const (
	null kind = iota
	text
	boolean
	integer
	double
	timestamp
	attributeMap // bytes is a message, and bits the tag of its KeyValues
	anyValue     // bytes is an AnyValue that holds bytes, an array or a map
	list         // bytes is a message, of which elements makes the list
)

// A value borrows from the subject, so that reading one allocates nothing.
type value struct {
	kind     kind
	bits     uint64
	bytes    []byte
	elements func([]byte) []ref.Val
}

var (
	boolValue   = otlp.AnyValue.Field("bool_value")
	intValue    = otlp.AnyValue.Field("int_value")
	doubleValue = otlp.AnyValue.Field("double_value")
	arrayValue  = otlp.AnyValue.Field("array_value")
	kvlistValue = otlp.AnyValue.Field("kvlist_value")
)

// typed reads an AnyValue. An empty one is null.
func typed(b []byte) value {
	if len(b) == 0 {
		return value{}
	}
	tag, start, end := wire.FieldAt(b, 0)
	if tag == uint64(otlp.StringTag) {
		return value{kind: text, bytes: b[start:end]}
	}
	bits := func(f *otlp.Field) uint64 {
		n, _ := wire.NumberAt(f.Wire, b, start)
		return n
	}
	switch tag {
	case boolValue.Tag:
		return value{kind: boolean, bits: bits(boolValue)}
	case intValue.Tag:
		return value{kind: integer, bits: bits(intValue)}
	case doubleValue.Tag:
		return value{kind: double, bits: bits(doubleValue)}
	}
	return value{kind: anyValue, bytes: b}
}

// attribute returns the AnyValue under a key of an attributeMap. Of a repeated key the last counts.
func (v value) attribute(key string) (last []byte, found bool) {
	for c := wire.Elements(v.bytes, v.bits); c.Next(); {
		// Most keys come first and are short, and their length alone rules them out.
		if kv := c.Value; len(kv) >= 2 && kv[0] == otlp.KeyTag && kv[1] < 0x80 && int(kv[1]) != len(key) {
			continue
		}
		if k, b := otlp.KeyAndValue(c.Value); string(k) == key {
			last, found = b, true
		}
	}
	return last, found
}

// forCEL returns the value as CEL's. A map or an element still borrows from the subject.
func (v value) forCEL() ref.Val {
	switch v.kind {
	case text:
		return types.String(v.bytes)
	case boolean:
		return types.Bool(v.bits != 0)
	case integer:
		return types.Int(v.bits)
	case double:
		return types.Double(math.Float64frombits(v.bits))
	case timestamp:
		return types.Timestamp{Time: time.Unix(0, int64(v.bits)).UTC()}
	case attributeMap:
		return &nullMap{source: v}
	case anyValue:
		return nestedForCEL(v.bytes)
	case list:
		return newList(v.elements(v.bytes))
	}
	return types.NullValue
}

func nestedForCEL(b []byte) ref.Val {
	tag, start, end := wire.FieldAt(b, 0)
	switch tag {
	case kvlistValue.Tag:
		return value{kind: attributeMap, bytes: b[start:end], bits: kvlistValue.Msg.Fields[0].Tag}.forCEL()
	case arrayValue.Tag:
		var elements []ref.Val
		for c := wire.Elements(b[start:end], arrayValue.Msg.Fields[0].Tag); c.Next(); {
			elements = append(elements, typed(c.Value).forCEL())
		}
		return newList(elements)
	}
	return types.Bytes(slices.Clone(b[start:end]))
}

func newList(elements []ref.Val) traits.Lister {
	return types.NewRefValList(types.DefaultTypeAdapter, elements)
}
