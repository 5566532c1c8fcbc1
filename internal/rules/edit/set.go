package edit

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/rules/subject"
	"github.com/otelsink/otelsink/internal/wire"
)

// A setting is an attribute to set.
type setting struct {
	key, value []byte
	keyValue   []byte
	// found says that the message being edited has the key.
	found bool
}

// Set returns editors that give attributes to the resource, the scope, and the span,
// log or point. A value is a string, a bool, an int, an int64, a uint64 or a float64.
func Set(resource, scope, attributes map[string]any) (func() *Editor, error) {
	if len(resource)+len(scope)+len(attributes) == 0 {
		return nil, errors.New("give one or more attributes under resource, scope or attributes")
	}
	var all [subject.Item + 1][]setting
	for part, values := range []map[string]any{subject.Resource: resource, subject.Scope: scope, subject.Item: attributes} {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if key == "" || !utf8.ValidString(key) {
				return nil, errors.New("a key must be text, and not empty")
			}
			value := encodeScalar(values[key])
			if value == nil {
				return nil, fmt.Errorf("the value of %q must be text, a 64-bit number, true or false; put it in quotes to make it text", key)
			}
			keyValue := wire.AppendBytes(wire.AppendBytes(nil, otlp.AttributeKey.Tag, key), otlp.AttributeValue.Tag, value)
			all[part] = append(all[part], setting{key: []byte(key), value: value, keyValue: keyValue})
		}
	}
	return func() *Editor {
		e := &Editor{}
		for part := range all {
			e.settings[part] = slices.Clone(all[part])
		}
		return e
	}, nil
}

// encodeScalar returns an AnyValue, or nil if v cannot be one.
func encodeScalar(v any) []byte {
	switch v := v.(type) {
	case string:
		if utf8.ValidString(v) {
			return wire.AppendBytes(nil, stringValue.Tag, v)
		}
	case bool:
		var bit uint64
		if v {
			bit = 1
		}
		return wire.AppendNumberField(nil, otlp.AnyValue.Field("bool_value").Tag, bit)
	case int:
		return encodeScalar(int64(v))
	case uint64:
		if v <= math.MaxInt64 {
			return encodeScalar(int64(v))
		}
	case int64:
		return wire.AppendNumberField(nil, otlp.AnyValue.Field("int_value").Tag, uint64(v))
	case float64:
		return wire.AppendNumberField(nil, otlp.AnyValue.Field("double_value").Tag, math.Float64bits(v))
	}
	return nil
}

// set gives attributes to the message at src[from:to], or to the resource or scope in it.
func (e *Editor) set(settings []setting, m *otlp.Message, from, to int) {
	for _, f := range m.Fields {
		switch {
		case f.Role == otlp.RoleShared:
			e.setInside(settings, f, from, to)
		case f.Msg == otlp.KeyValue:
			e.setInList(settings, f.Tag, from, to)
		}
	}
}

// setInside adds the resource or scope if there is none.
func (e *Editor) setInside(settings []setting, shared *otlp.Field, from, to int) {
	for from < to {
		tag, start, end := wire.FieldAt(e.src, from)
		if tag == shared.Tag {
			at := field{from, start, end}
			opened := e.open(at)
			e.set(settings, shared.Msg, start, end)
			e.close(at, opened)
			return
		}
		from = end
	}
	e.cut(to, to)
	var start int
	e.dst, start = wire.Open(e.dst, shared.Tag)
	e.set(settings, shared.Msg, to, to)
	e.dst = wire.Close(e.dst, start)
}

// setInList replaces a key's first value in its place, and removes any later ones.
func (e *Editor) setInList(settings []setting, list uint64, from, to int) {
	for from < to {
		tag, start, end := wire.FieldAt(e.src, from)
		if tag == list {
			e.overwrite(settings, list, field{from, start, end})
		}
		from = end
	}
	for i := range settings {
		s := &settings[i]
		if !s.found {
			e.cut(to, to)
			e.dst = wire.AppendBytes(e.dst, list, s.keyValue)
		}
		s.found = false
	}
}

func (e *Editor) overwrite(settings []setting, list uint64, at field) {
	key, value := otlp.KeyAndValue(e.src[at.start:at.end])
	for i := range settings {
		s := &settings[i]
		if !bytes.Equal(key, s.key) {
			continue
		}
		if s.found {
			e.cut(at.tag, at.end)
		} else if !bytes.Equal(value, s.value) {
			e.cut(at.tag, at.end)
			e.dst = wire.AppendBytes(e.dst, list, s.keyValue)
		}
		s.found = true
	}
}
