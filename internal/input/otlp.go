package input

import (
	"bytes"

	"github.com/otelsink/otelsink/internal/input/otlpjson"
	"github.com/otelsink/otelsink/internal/otlp"
)

// OTLP is the format of OTLP requests, as JSON or as protobuf.
var OTLP = Format{Name: "otlp", New: func() Decoder { return new(otlpDecoder) }}

type otlpDecoder struct{ json otlpjson.Reader }

// Decode reads JSON or protobuf. Protobuf begins with 0x0A, a line feed, and its
// next byte can be '{', so what looks like JSON and is not may still be protobuf.
// The reverse cannot happen: protobuf with an item holds the tag 0x12, which JSON
// allows nowhere.
func (d *otlpDecoder) Decode(p *otlp.Payload, doc Document) *otlp.Error {
	if !otlpjson.LooksLikeJSON(doc.Bytes) {
		return p.AddProtobuf(doc.Bytes, doc.Whole)
	}
	before := p.Mark()
	jsonErr := d.json.Read(p, doc.Bytes)
	if jsonErr == nil || jsonErr.Reason == otlp.ReasonPayloadTooLarge {
		return jsonErr
	}
	// Protobuf that begins with an unknown field can look like JSON too.
	const scopesTag = 0x12
	usual, scopes := doc.Bytes[0] == '\n', bytes.IndexByte(doc.Bytes, scopesTag) >= 0
	if !usual && !scopes {
		return jsonErr
	}
	p.Undo(before)
	if e := p.AddProtobuf(doc.Bytes, doc.Whole); e == nil || usual && scopes {
		return e
	}
	return jsonErr
}
