package condition

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/otelsink/otelsink/internal/header"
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
		if k, b := otlp.KeyAndValue(c.Value); string(k) == key {
			last, found = b, true
		}
	}
	return last, found
}

// forCEL copies the value out of the subject.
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
		entries := map[string]ref.Val{}
		for c := wire.Elements(v.bytes, v.bits); c.Next(); {
			key, b := otlp.KeyAndValue(c.Value)
			entries[string(key)] = typed(b).forCEL()
		}
		return newMap(entries)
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

// A nullMap has null under each key that it lacks. It is walked in the order of
// its keys, so that neither a result nor a cost depends on chance.
type nullMap struct {
	traits.Mapper
	entries map[string]ref.Val
	keys    traits.Lister // made on the first walk
}

func newMap(entries map[string]ref.Val) *nullMap {
	return &nullMap{Mapper: types.NewDynamicMap(types.DefaultTypeAdapter, entries), entries: entries}
}

func (m *nullMap) Find(key ref.Val) (ref.Val, bool) {
	name, isText := key.(types.String)
	if v, found := m.entries[string(name)]; found && isText {
		return v, true
	}
	return types.NullValue, true
}

func (m *nullMap) Get(key ref.Val) ref.Val {
	v, _ := m.Find(key)
	return v
}

func (m *nullMap) Iterator() traits.Iterator {
	if m.keys == nil {
		m.keys = types.NewStringList(types.DefaultTypeAdapter, slices.Sorted(maps.Keys(m.entries)))
	}
	return m.keys.Iterator()
}

// A headerMap has its names in lower case, and finds them in any.
type headerMap struct{ *nullMap }

func newHeaderMap(headers map[string]string) headerMap {
	entries := make(map[string]ref.Val, len(headers))
	for name := range headers {
		lower := strings.ToLower(name)
		entries[lower] = types.String(header.Get(headers, lower))
	}
	return headerMap{newMap(entries)}
}

func lowered(key ref.Val) ref.Val {
	if name, ok := key.(types.String); ok {
		return types.String(strings.ToLower(string(name)))
	}
	return key
}

func (m headerMap) Find(key ref.Val) (ref.Val, bool) { return m.nullMap.Find(lowered(key)) }
func (m headerMap) Get(key ref.Val) ref.Val          { return m.nullMap.Get(lowered(key)) }
func (m headerMap) Contains(key ref.Val) ref.Val     { return m.nullMap.Contains(lowered(key)) }
