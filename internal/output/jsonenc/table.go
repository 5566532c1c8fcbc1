// Package jsonenc writes regular protobuf bytes as JSON, by a table.
package jsonenc

import "github.com/otelsink/otelsink/internal/otlp"

// A Style is a way to spell a message.
type Style uint8

// The styles. All write enums as numbers.
const (
	Camel Style = iota // protojson
	Snake              // the same, with the schema's own field names
	Row                // Snake, with signed 64-bit integers as numbers and a point in every double
	OTLP               // Camel, with IDs in hex
)

// A Table is the JSON of one message type in one style.
type Table struct {
	message *otlp.Message
	members []Member                 // by the index of the field
	family  map[*otlp.Message]*Table // the tables that were made with it
	// beforeString is the text between a KeyValue's key and its string.
	beforeString literal
	// flat says that it is a part of a row with only optional numbers, such as a bucket.
	flat bool
}

// A Member is the JSON of one field.
type Member struct {
	otlp.Field
	name  literal // `"name":`
	table *Table  // if the field is a message
	isMap bool    // a list of entries, which JSON has as an object
	bare  bool    // a 64-bit integer has no quotes, so a double needs a decimal point
	hex   bool    // bytes are in hex, not base64
}

// NewTable returns the table of a message.
func NewTable(m *otlp.Message, style Style) *Table {
	return newTable(m, style, map[*otlp.Message]*Table{})
}

func newTable(m *otlp.Message, style Style, known map[*otlp.Message]*Table) *Table {
	if known[m] != nil {
		return known[m]
	}
	t := &Table{message: m, family: known, members: make([]Member, len(m.Fields))}
	known[m] = t
	name := func(f *otlp.Field) string {
		if style == Camel || style == OTLP {
			return `"` + f.Desc.JSONName() + `":`
		}
		return `"` + string(f.Desc.Name()) + `":`
	}
	t.beforeString = newLiteral(`","value":{` + name(otlp.AnyValue.Field("string_value")) + `"`)
	t.flat = style == Row
	for i, f := range m.Fields {
		t.flat = t.flat && f.Presence && f.Kind >= otlp.KindBool
		t.members[i] = Member{Field: *f, name: newLiteral(name(f)), isMap: f.Desc.IsMap(), bare: style == Row, hex: style == OTLP && f.Kind == otlp.KindID}
		if f.Msg != nil {
			t.members[i].table = newTable(f.Msg, style, known)
		}
	}
	return t
}

// Find returns the table of a message that the table's own contains, at any depth.
func (t *Table) Find(m *otlp.Message) *Table { return t.family[m] }

// Member returns the member of one of the table's fields.
func (t *Table) Member(f *otlp.Field) *Member { return &t.members[f.Index] }

// A literal is short text in a fixed array, which is copied whole by a few
// instructions where a string's own length would take a call.
type literal struct {
	bytes  [48]byte
	length int
}

func newLiteral(text string) (l literal) {
	l.length = len(l.bytes[:len(text)])
	copy(l.bytes[:], text)
	return l
}

func (l *literal) appendTo(dst []byte) []byte {
	n := len(dst)
	if cap(dst)-n < len(l.bytes) {
		return append(dst, l.bytes[:l.length]...)
	}
	whole := l.bytes
	*(*[len(l.bytes)]byte)(dst[n : n+len(l.bytes)]) = whole
	return dst[:n+l.length]
}
