package input

import (
	"bytes"
	"cmp"

	"github.com/otelsink/otelsink/internal/input/otlpjson"
	"github.com/otelsink/otelsink/internal/otlp"
)

// OTLP is the format of OTLP requests, as JSON or as protobuf.
var OTLP = Format{
	Name:     "otlp",
	New:      func() Decoder { return new(otlpDecoder) },
	Framings: LengthPrefixed | VarintDelimited | Firehose,
}

type otlpDecoder struct{ json otlpjson.Reader }

// Decode reads a request, or says what the document is instead.
func (d *otlpDecoder) Decode(p *otlp.Payload, doc Document) *otlp.Error {
	e := d.read(p, doc)
	if e == nil {
		return nil
	}
	return cmp.Or(nameText(doc.Bytes), e)
}

// read reads JSON or protobuf. Protobuf begins with 0x0A, a line feed, and its
// next byte can be '{', so what looks like JSON and is not may still be protobuf.
// The reverse cannot happen: protobuf with an item holds the tag 0x12, which JSON
// allows nowhere.
func (d *otlpDecoder) read(p *otlp.Payload, doc Document) *otlp.Error {
	if !otlpjson.LooksLikeJSON(doc.Bytes) {
		return p.AddProtobuf(doc.Bytes, doc.Whole)
	}
	before := p.Mark()
	jsonErr := d.json.Read(p, doc.Bytes)
	if jsonErr == nil || jsonErr.Reason == otlp.ReasonPayloadTooLarge {
		return jsonErr
	}
	// Protobuf that begins with an unknown field can look like JSON too.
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
