// Package records reads redpanda.otel.v1 records, the sink's own or those of
// Redpanda's exporter, back into OTLP.
package records

import (
	"encoding/binary"
	"encoding/json"

	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/input/otlpjson"
	"github.com/otelsink/otelsink/internal/otlp"
)

// Format is a record of any signal: JSON in either spelling or protobuf, with or
// without a schema registry's prefix.
var Format = input.Format{Name: "records", New: func() input.Decoder { return new(decoder) }}

// The registry's prefix is a zero, with which neither JSON nor protobuf can begin,
// and a schema ID of four bytes.
const prefixMagic, prefixLength = 0, 5

type decoder struct{ json otlpjson.Reader }

// Decode asks no registry, as a record's structure says all that its schema would.
func (d *decoder) Decode(p *otlp.Payload, doc input.Document) *otlp.Error {
	value := doc.Bytes
	if len(value) == 0 {
		return nil // This is how a tombstone arrives.
	}
	framed := value[0] == prefixMagic
	if framed {
		if len(value) <= prefixLength {
			return badPrefix()
		}
		value = value[prefixLength:]
	}
	if isJSON(value) {
		return d.json.ReadRecords(p, value)
	}
	if framed {
		record, ok := skipMessageIndexes(value)
		if !ok {
			return badPrefix()
		}
		value = record
	}
	return p.AddRecord(value)
}

// isJSON tells the encodings apart. Protobuf never begins with '{', but it does begin
// with a line feed and then '{' when its resource has 123 bytes.
func isJSON(value []byte) bool {
	return value[0] == '{' || otlpjson.LooksLikeJSON(value) && json.Valid(value)
}

// skipMessageIndexes removes the path to the message in its schema's file, which
// ends the prefix of protobuf. It is a count and that many indexes, as signed varints.
func skipMessageIndexes(value []byte) (_ []byte, ok bool) {
	count, n := binary.Varint(value)
	for ; n > 0 && count > 0; count-- {
		value = value[n:]
		_, n = binary.Varint(value)
	}
	if n <= 0 || count < 0 {
		return nil, false
	}
	return value[n:], true
}

func badPrefix() *otlp.Error {
	return otlp.Errorf(otlp.ReasonMalformed, "the payload begins with a zero byte, but not with a schema registry's whole prefix")
}
