package input

import (
	"github.com/otelsink/otelsink/internal/otlp"
)

// maxLayers bounds compression and framing around one another.
const maxLayers = 4

// Decompress returns a body without its compression, and the body itself if it has
// none. It leaves any framing. The encoding is the value of EncodingHeader, or empty.
// A result of more than limit bytes is refused with ReasonPayloadTooLarge.
func Decompress(body []byte, encoding string, limit int) ([]byte, *otlp.Error) {
	r := NewReader(Config{Limits: otlp.Limits{MaxPayloadBytes: limit}.WithDefaults()})
	if len(body) > r.Payload.MaxPayloadBytes {
		return nil, r.tooLarge()
	}
	layer := 0
	if c := codecByName(encoding, body); c != nil {
		inner, e := r.inflate(c, body, layer)
		switch {
		case e == nil:
			body, layer = inner, 1
		case e.Reason == otlp.ReasonPayloadTooLarge && !looksPlain(body):
			return nil, e
		}
	}
	body, _, e := r.decompress(body, layer)
	return body, e
}

// readBody reads a payload whose header may name a compression that has no magic
// bytes. A map step leaves that header stale, so the payload is read as it is
// unless it proves to be so compressed.
func (r *Reader) readBody(data []byte, encoding string) *otlp.Error {
	c := codecByName(encoding, data)
	if c == nil {
		return r.unwrap(data, 0, true)
	}
	inner, e := r.inflate(c, data, 0)
	compressed := e == nil || e.Reason == otlp.ReasonPayloadTooLarge
	if e == nil {
		e = r.unwrap(inner, 1, true)
	}
	if e == nil || e.Reason == otlp.ReasonInterrupted || compressed && !looksPlain(data) {
		return e
	}
	r.restart()
	if plainErr := r.unwrap(data, 0, true); plainErr == nil || !compressed {
		return plainErr
	}
	return e
}

// unwrap removes compression and framing, and reads what is inside.
func (r *Reader) unwrap(data []byte, layer int, whole bool) *otlp.Error {
	data, layer, e := r.decompress(data, layer)
	if e != nil {
		return e
	}
	framing := r.format.Framings.of(data)
	switch {
	case framing == 0:
		return r.decode(data, whole)
	case layer == maxLayers:
		return tooManyLayers()
	case framing == LengthPrefixed:
		return r.readLengthPrefixed(data, layer)
	case framing == VarintDelimited:
		return r.readDelimited(data, layer)
	default:
		return r.readFirehose(data, layer)
	}
}

// decompress removes each compression that magic bytes show, and returns the layer reached.
func (r *Reader) decompress(data []byte, layer int) ([]byte, int, *otlp.Error) {
	for c := codecByMagic(data); c != nil; c = codecByMagic(data) {
		if layer == maxLayers {
			return nil, layer, tooManyLayers()
		}
		inner, err := r.inflate(c, data, layer)
		if err != nil && err.Reason == otlp.ReasonMalformed && c == zlibCodec && looksPlain(data) {
			break // Text and protobuf can begin with zlib's two bytes.
		}
		if err != nil {
			return nil, layer, err
		}
		data, layer = inner, layer+1
	}
	return data, layer, nil
}

// decode hands one document to the format.
func (r *Reader) decode(data []byte, whole bool) *otlp.Error {
	r.size += len(data)
	if r.size > r.Payload.MaxPayloadBytes {
		return r.tooLarge()
	}
	weight := max(r.format.Weight, 1)
	if limit := r.Payload.MaxPayloadBytes / weight; r.size > limit {
		return otlp.Errorf(otlp.ReasonPayloadTooLarge,
			"the payload is over %d bytes after any decompression, the limit for %s (1/%d of MAX_PAYLOAD_BYTES)", limit, r.format.Name, weight)
	}
	if e := r.mayGrowTo(r.size * weight); e != nil {
		return e
	}
	return r.decoder.Decode(&r.Payload, Document{Bytes: data, Whole: whole, EventTime: r.eventTime})
}

func tooManyLayers() *otlp.Error {
	return otlp.Errorf(otlp.ReasonMalformed, "the payload has more than %d layers of compression and framing", maxLayers)
}

func (r *Reader) tooLarge() *otlp.Error {
	return otlp.Errorf(otlp.ReasonPayloadTooLarge,
		"the payload is over %d bytes after any decompression, the limit (MAX_PAYLOAD_BYTES, which by default follows the container's memory)", r.Payload.MaxPayloadBytes)
}
