package otlpjson

import (
	"bytes"
	"encoding/binary"

	"github.com/otelsink/otelsink/internal/jsontext"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/wire"
)

// A Reader turns OTLP/JSON into OTLP protobuf by the table, and validates
// it on the way, so that its output needs no scan. The zero value is ready for use.
type Reader struct {
	jsontext.Reader
	payload      *otlp.Payload
	failedSignal otlp.Signal // the signal that a failure now would be of
	out          []byte
	limit        int // of out
	maxDepth     int
	path         otlp.Path
	start        int       // of the document
	trail        []*member // the fields that lead to the cursor
	bad          []badItem // those of the resources being read

	items     int
	unknown   int    // keys that the table does not have
	stray     string // the first such key that seems to be a misspelt OTLP one
	irregular bool   // out needs the normaliser

	base64IDs  bool   // only an ID of the proper length may be hex, as records have base64
	lastRecord []byte // kept for its memory
}

// deferred is a value under a legacy key, to be read if no current key gave one.
type deferred struct {
	f   *member
	key string
	pos int
}

// limitPerDeferred is how much of the limit each deferred value counts for.
const limitPerDeferred = 256

// fits fails if the size is past the limit on the reader's output.
func (r *Reader) fits(size int) bool {
	if size > r.limit {
		r.Err = otlp.Outgrown("the JSON as protobuf", r.limit)
	}
	return size <= r.limit
}

// object appends the fields of the object at the cursor.
func (r *Reader) object(m *object, depth int) bool {
	if depth > r.maxDepth {
		r.Err = otlp.TooDeep(r.maxDepth)
		return false
	}
	if r.Peek() != '{' && m.Message == otlp.AnyValue {
		return r.plainValue(m, depth)
	}
	var seen uint64
	return r.fields(m, &seen, depth, false)
}

// fields reads the keys that are OTLP's, and then, if there are any, the others.
// wrapped says that the object is the wrapper of m's oneof.
func (r *Reader) fields(m *object, seen *uint64, depth int, wrapped bool) bool {
	var legacy []deferred
	next, start, strays := 0, r.Pos, false
	for more := r.Open('{', '}'); more; more = r.More('}') {
		if f := r.plainKey(m, next); f != nil {
			next = int(f.Index) + 1
			if !r.member(f, seen, depth) {
				return false
			}
			continue
		}
		name, ok := r.Key()
		if !ok {
			return false
		}
		switch key := m.byKey[string(name)]; {
		case key.member == nil:
			strays, ok = true, r.Skip()
		case key.legacy:
			legacy = append(legacy, deferred{key.member, string(name), r.Pos})
			ok = r.fits(len(legacy)*limitPerDeferred) && r.Skip()
		default:
			ok = r.member(key.member, seen, depth)
		}
		if !ok {
			return false
		}
	}
	if r.Err != nil || legacy != nil && !r.readDeferred(legacy, seen, depth) {
		return false
	}
	return !strays || r.readStrays(m, start, seen, depth, wrapped)
}

// plainKey reads a key and its colon if they are written as OTLP prescribes.
// Senders keep to the schema's order, so the search starts at the field next.
func (r *Reader) plainKey(m *object, next int) *member {
	r.Peek()
	if len(r.Data)-r.Pos < 8 {
		return nil
	}
	head := binary.LittleEndian.Uint64(r.Data[r.Pos:])
	for range m.members {
		if next >= len(m.members) {
			next = 0
		}
		if f := m.members[next]; head&f.headMask == f.head && r.Take(f.quoted) {
			return f
		}
		next++
	}
	return nil
}

func (r *Reader) readDeferred(legacy []deferred, seen *uint64, depth int) bool {
	end, current := r.Pos, *seen
	for _, d := range legacy {
		r.Pos = d.pos
		if current&d.f.Bit != 0 {
			r.payload.NoteUnknown([]byte(d.key), r.parent)
		} else if !r.member(d.f, seen, depth) {
			return false
		}
	}
	r.Pos = end
	return true
}

// member appends the value at the cursor as f, and adds f to seen if it had one.
func (r *Reader) member(f *member, seen *uint64, depth int) bool {
	if r.Peek() == 'n' && r.Take("null") {
		return true
	}
	before := len(r.out)
	if f.List || f.Packed {
		if !r.elementList(f, depth) {
			return false
		}
	} else if !r.value(f, depth) {
		r.path = append(r.path, otlp.Step{Name: f.name, Index: -1})
		return false
	}
	if len(r.out) > before {
		r.irregular = r.irregular || *seen&f.Rivals != 0 || f.Dropped
		*seen |= f.Bit
	}
	return r.fits(len(r.out))
}

func (r *Reader) elementList(f *member, depth int) bool {
	index, start := -1, 0
	for more := r.Open('[', ']'); more; more = r.More(']') {
		index++
		if index == 0 && f.Packed {
			r.out, start = wire.Open(r.out, f.Tag)
		}
		if !r.element(f, index, depth) || !r.fits(len(r.out)) {
			break
		}
	}
	if r.Err != nil {
		r.path = append(r.path, otlp.Step{Name: f.name, Index: index})
		return false
	}
	if start > 0 {
		r.out = wire.Close(r.out, start)
	}
	return true
}

func (r *Reader) element(f *member, index, depth int) bool {
	switch {
	case f.Msg == otlp.KeyValue && depth+2 <= r.maxDepth && r.plainAttribute(f):
		return true
	case f.Packed:
		return r.number(f)
	case f.Kind != otlp.KindMessage || r.Peek() != 'n' || !r.Take("null"):
		switch {
		case f.Role == otlp.RoleItem:
			return r.item(f, index, depth)
		case f.Nest == 0:
			return r.envelope(f, index)
		}
		return r.value(f, depth)
	case f.Msg != otlp.AnyValue:
		return true
	case depth+f.Nest > r.maxDepth:
		r.Err = otlp.TooDeep(r.maxDepth)
		return false
	}
	// A null among an array's values keeps its place, as an empty value.
	r.out = wire.AppendBytes(r.out, f.Tag, "")
	return true
}

// value appends one value with its tag.
func (r *Reader) value(f *member, depth int) bool {
	switch f.Kind {
	case otlp.KindMessage:
		var start int
		r.out, start = wire.Open(r.out, f.Tag)
		r.trail = append(r.trail, f)
		if !r.object(f.object, depth+f.Nest) {
			return false
		}
		r.trail = r.trail[:len(r.trail)-1]
		r.out = wire.Close(r.out, start)
		return true
	case otlp.KindString, otlp.KindBytes, otlp.KindID:
		if r.Peek() != '"' {
			return r.unquoted(f)
		}
		text, ok := r.Quoted()
		if !ok {
			return false
		}
		if f.Kind != otlp.KindString {
			return r.binary(f, text)
		}
		r.irregular = r.irregular || !wire.ValidText(text)
		r.out = wire.AppendBytes(r.out, f.Tag, text)
		return true
	default:
		before, start := len(r.out), r.Pos
		r.out = wire.AppendVarint(r.out, f.Tag)
		return r.number(f) || r.oddNumber(f, before, start)
	}
}

// These stand around the key of an attribute whose value is a string.
const attributeOpening, stringOpening = `{"key":"`, `","value":{"stringValue":"`

// plainAttribute reads an attribute that is written without spaces or escapes
// and has a string for its value. It does nothing if the next one is not such.
func (r *Reader) plainAttribute(f *member) bool {
	b, ok := bytes.CutPrefix(r.Data[r.Pos:], []byte(attributeOpening))
	if !ok {
		return false
	}
	key := b[:jsontext.PlainLength(b)]
	b = b[len(key):]
	if len(b) < len(stringOpening) || string(b[:len(stringOpening)]) != stringOpening {
		return false
	}
	b = b[len(stringOpening):]
	text := b[:jsontext.PlainLength(b)]
	const closing, framing = `"}}`, 6
	size := len(key) + len(text) + framing
	b = b[len(text):]
	if size >= 0x80 || len(b) < len(closing) || string(b[:len(closing)]) != closing {
		return false
	}
	out := append(wire.AppendVarint(r.out, f.Tag), byte(size), otlp.KeyTag, byte(len(key)))
	out = append(append(out, key...), otlp.ValueTag, byte(len(text)+2), otlp.StringTag, byte(len(text)))
	r.out = append(out, text...)
	r.irregular = r.irregular || !wire.ValidText(r.out[len(r.out)-size:])
	r.Pos = len(r.Data) - len(b) + len(closing)
	return true
}
