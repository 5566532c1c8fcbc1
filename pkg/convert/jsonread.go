package convert

import "encoding/binary"

// A jsonReader turns OTLP/JSON into OTLP protobuf by the table, and validates
// it on the way, so that its output needs no scan.
type jsonReader struct {
	jsonText
	out      []byte
	limit    int // of out
	maxDepth int
	path     path
	start    int // of the document

	items     int
	unknown   int    // keys that the table does not have
	stray     string // the first such key that seems to be a misspelt OTLP one
	irregular bool   // out needs the normaliser
}

// deferred is a value under a legacy key, to be read if no current key gave one.
type deferred struct {
	f   *field
	pos int
}

// limitPerDeferred is how much of the limit each deferred value counts for.
const limitPerDeferred = 256

// fits fails if the size is past the limit on the reader's output.
func (r *jsonReader) fits(size int) bool {
	if size > r.limit {
		r.err = outgrown("the JSON as protobuf", r.limit)
	}
	return size <= r.limit
}

// object appends the fields of the object at the cursor.
func (r *jsonReader) object(m *message, depth int) bool {
	if depth > r.maxDepth {
		r.err = tooDeep(r.maxDepth)
		return false
	}
	var seen uint64
	var legacy []deferred
	var lost loss
	next, start := 0, r.pos
	for more := r.open('{', '}'); more; more = r.more('}') {
		if f := r.plainKey(m, next); f != nil {
			if next = int(f.index) + 1; !r.member(f, &seen, depth) {
				return false
			}
			continue
		}
		name, ok := r.key()
		if !ok {
			return false
		}
		switch key := m.byKey[string(name)]; {
		case key.field == nil:
			if r.noteUnknown(name); lost.err == nil {
				lost = r.lossAt(m, name, start == r.start)
			}
			ok = r.skip()
		case key.legacy:
			legacy = append(legacy, deferred{key.field, r.pos})
			ok = r.fits(len(legacy)*limitPerDeferred) && r.skip()
		default:
			ok = r.member(key.field, &seen, depth)
		}
		if !ok {
			return false
		}
	}
	if r.err != nil || legacy != nil && !r.readDeferred(legacy, &seen, depth) {
		return false
	}
	if lost.err != nil && seen&lost.unless == 0 {
		r.pos, r.err = lost.pos, lost.err
		return false
	}
	return true
}

// plainKey reads a key and its colon if they are written as OTLP prescribes.
// Senders keep to the schema's order, so the search starts at the field next.
func (r *jsonReader) plainKey(m *message, next int) *field {
	if r.peek(); len(r.data)-r.pos < 8 {
		return nil
	}
	head := binary.LittleEndian.Uint64(r.data[r.pos:])
	for range m.fields {
		if next >= len(m.fields) {
			next = 0
		}
		if f := m.fields[next]; head&f.headMask == f.head && r.take(f.members[0]) {
			return f
		}
		next++
	}
	return nil
}

func (r *jsonReader) readDeferred(legacy []deferred, seen *uint64, depth int) bool {
	end, current := r.pos, *seen
	for _, d := range legacy {
		if r.pos = d.pos; current&d.f.bit == 0 && !r.member(d.f, seen, depth) {
			return false
		}
	}
	r.pos = end
	return true
}

// member appends the value at the cursor as f, and adds f to seen if it had one.
func (r *jsonReader) member(f *field, seen *uint64, depth int) bool {
	if r.peek() == 'n' && r.take("null") {
		return true
	}
	before := len(r.out)
	if f.list || f.packed {
		if !r.list(f, depth) {
			return false
		}
	} else if !r.value(f, depth) {
		r.path = append(r.path, step{f.name, -1})
		return false
	}
	if len(r.out) > before {
		r.irregular = r.irregular || *seen&f.rivals != 0 || f.dropped
		*seen |= f.bit
	}
	return r.fits(len(r.out))
}

func (r *jsonReader) list(f *field, depth int) bool {
	index, start := -1, 0
	for more := r.open('[', ']'); more; more = r.more(']') {
		if index++; index == 0 && f.packed {
			r.out, start = openField(r.out, f.tag)
		}
		if !r.element(f, depth) || !r.fits(len(r.out)) {
			break
		}
	}
	if r.err != nil {
		r.path = append(r.path, step{f.name, index})
		return false
	}
	if start > 0 {
		r.out = closeField(r.out, start)
	}
	return true
}

func (r *jsonReader) element(f *field, depth int) bool {
	switch {
	case f.msg == keyValue && depth+2 <= r.maxDepth && r.plainAttribute(f):
		return true
	case f.packed:
		return r.number(f)
	case f.kind != kindMessage || r.peek() != 'n' || !r.take("null"):
		return r.value(f, depth)
	case f.msg != anyValue:
		return true
	case depth+f.nest > r.maxDepth:
		r.err = tooDeep(r.maxDepth)
		return false
	}
	// A null among an array's values keeps its place, as an empty value.
	r.out = appendBytes(r.out, f.tag, nil)
	return true
}

// value appends one value with its tag.
func (r *jsonReader) value(f *field, depth int) bool {
	switch f.kind {
	case kindMessage:
		if f.role == roleItem {
			r.items++
		}
		var start int
		r.out, start = openField(r.out, f.tag)
		if !r.object(f.msg, depth+f.nest) {
			return false
		}
		r.out = closeField(r.out, start)
		return true
	case kindString, kindBytes, kindID:
		if r.peek() != '"' {
			return r.expected("a string")
		}
		text, ok := r.quoted()
		if !ok {
			return false
		}
		if f.kind != kindString {
			return r.binary(f, text)
		}
		r.irregular = r.irregular || !validText(text)
		r.out = appendBytes(r.out, f.tag, text)
		return true
	default:
		r.out = appendVarint(r.out, f.tag)
		return r.number(f)
	}
}
