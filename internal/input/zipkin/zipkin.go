// Package zipkin reads Zipkin's v2 spans with the Collector's translator. No error
// of the libraries is passed on, as those quote values.
package zipkin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/openzipkin/zipkin-go/model"
	"github.com/openzipkin/zipkin-go/proto/zipkin_proto3"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/input/translated"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/wire"
)

// Format is a list of v2 spans, as JSON or as protobuf.
var Format = input.Format{Name: "zipkin", New: func() input.Decoder { return decoder{} }, Weight: translated.Weight}

// These are the tags of ListOfSpans.spans and Span.trace_id.
const spansTag, traceIDTag = 0x0a, 0x0a

type decoder struct{}

// Decode tries JSON first, as the first byte of protobuf is also a line feed.
func (decoder) Decode(p *otlp.Payload, doc input.Document) *otlp.Error {
	if !json.Valid(doc.Bytes) {
		return readProtobuf(p, doc.Bytes)
	}
	var list []json.RawMessage
	if json.Unmarshal(doc.Bytes, &list) != nil {
		return notAList()
	}
	for i, text := range list {
		if e := addJSON(p, text); e != nil {
			return inSpan(e, i)
		}
	}
	return nil
}

func addJSON(p *otlp.Payload, text []byte) *otlp.Error {
	if isV1(text) {
		return otlp.Errorf(otlp.ReasonMalformed, "the span is in Zipkin's v1 JSON, and only v2 is read")
	}
	var span model.SpanModel
	if span.UnmarshalJSON(text) != nil {
		return notASpan()
	}
	return add(p, &span)
}

// isV1 reports whether a span has its tags or endpoints where v2 would not read them.
func isV1(text []byte) bool {
	if !bytes.Contains(text, []byte(`"binaryAnnotations"`)) && !bytes.Contains(text, []byte(`"endpoint"`)) {
		return false
	}
	type annotation struct{ Endpoint *struct{} }
	var span struct{ BinaryAnnotations, Annotations []annotation }
	if json.Unmarshal(text, &span) != nil {
		return false
	}
	return len(span.BinaryAnnotations) > 0 || slices.ContainsFunc(span.Annotations, func(a annotation) bool { return a.Endpoint != nil })
}

func readProtobuf(p *otlp.Payload, list []byte) *otlp.Error {
	for i := 0; len(list) > 0; i++ {
		tag, span, n := nextField(list)
		if n <= 0 || tag != spansTag {
			return notAList()
		}
		if e := addProtobuf(p, span); e != nil {
			return inSpan(e, i)
		}
		list = list[n:]
	}
	return nil
}

func addProtobuf(p *otlp.Payload, span []byte) *otlp.Error {
	// Zipkin allows a trace ID of 8 bytes, but the parser wants 16.
	const shortID = 8
	list, start := wire.Open(nil, spansTag)
	for len(span) > 0 {
		tag, value, n := nextField(span)
		switch {
		case n <= 0:
			return notASpan()
		case tag == traceIDTag && len(value) == shortID:
			list = wire.AppendBytes(list, tag, append(make([]byte, shortID, 2*shortID), value...))
		default:
			list = append(list, span[:n]...)
		}
		span = span[n:]
	}
	spans, err := zipkin_proto3.ParseSpans(wire.Close(list, start), false)
	if err != nil {
		return notASpan()
	}
	return add(p, spans[0])
}

// nextField is wire.ConsumeField for bytes that have not been checked. If the field
// is not whole, n is negative.
func nextField(b []byte) (tag uint64, value []byte, n int) {
	if _, _, n := protowire.ConsumeField(b); n < 0 {
		return 0, nil, n
	}
	return wire.ConsumeField(b)
}

func notAList() *otlp.Error {
	return otlp.Errorf(otlp.ReasonMalformed, "the payload is not a whole list of Zipkin v2 spans, in JSON or in protobuf")
}

func notASpan() *otlp.Error {
	return otlp.Errorf(otlp.ReasonMalformed, "not a Zipkin v2 span: an ID or an annotation's time is missing or invalid, or a field has the wrong type")
}

func inSpan(e *otlp.Error, index int) *otlp.Error {
	e.Signal, e.Path = otlp.Traces, fmt.Sprintf("spans[%d]", index)
	return e
}
