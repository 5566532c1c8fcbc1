package condition

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/otelsink/otelsink/internal/header"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/wire"
)

// A nullMap has null under each key that it lacks. It is walked in the order of
// its keys, so that neither a result nor a cost depends on chance.
type nullMap struct {
	source  value // an attributeMap
	scans   int
	entries map[string]ref.Val // nil until it is needed
	keys    traits.Lister      // nil until the first walk
}

// mostScans is how often a key is looked for in the bytes before they are indexed,
// so that a loop's lookups take no longer than CEL charges for them.
const mostScans = 4

func (m *nullMap) indexed() map[string]ref.Val {
	if m.entries == nil {
		m.entries = map[string]ref.Val{}
		for c := wire.Elements(m.source.bytes, m.source.bits); c.Next(); {
			key, b := otlp.KeyAndValue(c.Value)
			m.entries[string(key)] = typed(b).forCEL()
		}
	}
	return m.entries
}

func (m *nullMap) Get(key ref.Val) ref.Val {
	name, isText := key.(types.String)
	if isText && m.entries == nil && m.scans < mostScans {
		m.scans++
		b, _ := m.source.attribute(string(name))
		return typed(b).forCEL()
	}
	if v, found := m.indexed()[string(name)]; found && isText {
		return v
	}
	return types.NullValue
}

func (m *nullMap) Iterator() traits.Iterator {
	if m.keys == nil {
		m.keys = types.NewStringList(types.DefaultTypeAdapter, slices.Sorted(maps.Keys(m.indexed())))
	}
	return m.keys.Iterator()
}

func (m *nullMap) plain() traits.Mapper {
	return types.NewDynamicMap(types.DefaultTypeAdapter, m.indexed())
}

func (m *nullMap) Find(key ref.Val) (ref.Val, bool)            { return m.Get(key), true }
func (m *nullMap) Contains(key ref.Val) ref.Val                { return m.plain().Contains(key) }
func (m *nullMap) Size() ref.Val                               { return types.Int(len(m.indexed())) }
func (m *nullMap) Equal(other ref.Val) ref.Val                 { return m.plain().Equal(other) }
func (m *nullMap) ConvertToNative(t reflect.Type) (any, error) { return m.plain().ConvertToNative(t) }
func (m *nullMap) ConvertToType(t ref.Type) ref.Val            { return m.plain().ConvertToType(t) }
func (m *nullMap) Type() ref.Type                              { return types.MapType }
func (m *nullMap) Value() any                                  { return m.indexed() }

// A headerMap has its names in lower case, and finds them in any.
type headerMap struct{ *nullMap }

func newHeaderMap(headers map[string]string) headerMap {
	entries := make(map[string]ref.Val, len(headers))
	for name := range headers {
		lower := strings.ToLower(name)
		entries[lower] = types.String(header.Get(headers, lower))
	}
	return headerMap{&nullMap{entries: entries}}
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
