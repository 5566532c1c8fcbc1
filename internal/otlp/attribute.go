package otlp

import (
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/otelsink/otelsink/internal/wire"
)

// Attributes are most of the messages in a payload, and nearly all have one
// form: a short key and one scalar value. Each reader and writer has a shortcut
// for that form, and leaves every other to the table. BenchmarkConvert shows
// what they save.
//
//	KeyValue { 1: key, 2: AnyValue { 1: string_value, or another one field } }
var (
	KeyValue       = TableOf(&commonpb.KeyValue{})
	AnyValue       = TableOf(&commonpb.AnyValue{})
	AttributeKey   = KeyValue.Field("key")
	AttributeValue = KeyValue.Field("value")
)

// The tags of that form.
const (
	KeyTag    = 1<<3 | byte(protowire.BytesType)
	ValueTag  = 2<<3 | byte(protowire.BytesType)
	StringTag = KeyTag
)

// SplitAttribute takes apart a KeyValue that is a key and a value that is not
// empty, in either order, each under 128 bytes. It does not trust b.
func SplitAttribute(b []byte) (key, value []byte, ok bool) {
	if len(b) < 4 {
		return nil, nil, false
	}
	second := 2 + int(b[1])
	if second+2 > len(b) || second+2+int(b[second+1]) != len(b) || b[1]|b[second+1] >= 0x80 {
		return nil, nil, false
	}
	key, value = b[2:second], b[second+2:]
	if b[0] == ValueTag {
		return value, key, b[second] == KeyTag && len(key) >= 2
	}
	return key, value, b[0] == KeyTag && b[second] == ValueTag && len(value) >= 2
}

// IsShortString reports whether a value from splitAttribute is just a string.
func IsShortString(value []byte) bool { return value[0] == StringTag && int(value[1]) == len(value)-2 }

// isPlainAttribute reports whether b is a valid and regular attribute of the
// usual form.
func isPlainAttribute(b []byte) bool {
	key, value, ok := SplitAttribute(b)
	if !ok {
		return false
	}
	if IsShortString(value) {
		return wire.IsASCII(b) // its tags and lengths are below 0x80 too
	}
	f := AnyValue.byTag[value[0]]
	return f != nil && f.Wire != protowire.BytesType && !f.Dropped &&
		wire.NumberLength(f.Wire, value[1:]) == len(value)-1 && wire.IsASCII(key)
}

// KeyAndValue takes apart a regular KeyValue, or an entry of a map.
func KeyAndValue(b []byte) (key, value []byte) {
	if key, value, ok := SplitAttribute(b); ok {
		return key, value
	}
	return wire.Find(b, AttributeKey.Tag), wire.Find(b, AttributeValue.Tag)
}
