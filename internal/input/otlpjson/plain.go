package otlpjson

import (
	"bytes"

	"github.com/otelsink/otelsink/internal/jsontext"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/wire"
)

// This file reads plain JSON where OTLP has an AnyValue. m is AnyValue's object.

// isPlainObject reports whether the object at start has content, and no key that
// gives an AnyValue its value.
func (r *Reader) isPlainObject(m *object, start int, wrapped bool) bool {
	plain := false
	for name := range r.keysAt(start) {
		key := fold(name)
		if r.At("null") && (key == m.wrapper || m.byFolded[key] != nil) {
			continue
		}
		if r.standsFor(m, key, 0) != nil || !wrapped && r.atChoice(m, key) {
			return false
		}
		plain = true
	}
	return plain
}

// plainValue appends the value at the cursor as the field that its JSON type suggests.
func (r *Reader) plainValue(m *object, depth int) bool {
	r.payload.Repairs++
	name := "doubleValue"
	switch c := r.Peek(); c {
	case '{':
		return r.plainContainer(m.byKey["kvlistValue"].member, depth, r.plainEntries)
	case '[':
		return r.plainContainer(m.byKey["arrayValue"].member, depth, r.elementList)
	case '"':
		name = "stringValue"
	case 't', 'f':
		name = "boolValue"
	default:
		rest := r.Data[r.Pos:]
		if number := rest[:jsontext.NumberLength(rest)]; len(number) > 0 && !bytes.ContainsAny(number, ".eE") {
			name = "intValue"
		}
	}
	return r.value(m.byKey[name].member, depth)
}

// plainContainer appends f, an array or a map, whose list readValues fills.
func (r *Reader) plainContainer(f *member, depth int, readValues func(*member, int) bool) bool {
	if depth+f.Nest > r.maxDepth {
		r.Err = otlp.TooDeep(r.maxDepth)
		return false
	}
	var start int
	r.out, start = wire.Open(r.out, f.Tag)
	if !readValues(f.object.members[0], depth+f.Nest) {
		return false
	}
	r.out = wire.Close(r.out, start)
	return true
}

// plainEntries appends each member of the object at the cursor as a KeyValue in f.
func (r *Reader) plainEntries(f *member, depth int) bool {
	depth += f.Nest
	if depth > r.maxDepth {
		r.Err = otlp.TooDeep(r.maxDepth)
		return false
	}
	for name := range r.keysAt(r.Pos) {
		var start int
		var seen uint64
		r.out, start = wire.Open(r.out, f.Tag)
		r.out = wire.AppendBytes(r.out, otlp.AttributeKey.Tag, name)
		r.irregular = r.irregular || !wire.ValidText(name)
		if !r.member(f.object.members[otlp.AttributeValue.Index], &seen, depth) {
			return false
		}
		r.out = wire.Close(r.out, start)
		if !r.fits(len(r.out)) {
			return false
		}
	}
	return r.Err == nil
}
