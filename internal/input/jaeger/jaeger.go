// Package jaeger reads the protobuf span that Jaeger's Kafka topics carry, with
// the Collector's translator.
package jaeger

import (
	"slices"

	"github.com/jaegertracing/jaeger-idl/model/v1"
	translator "github.com/open-telemetry/opentelemetry-collector-contrib/pkg/translator/jaeger"

	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/input/translated"
	"github.com/otelsink/otelsink/internal/otlp"
)

// Format is one jaeger.api_v2.Span in each message.
var Format = input.Format{Name: "jaeger", New: func() input.Decoder { return decoder{} }, Weight: translated.Weight}

type decoder struct{}

// Decode passes on no error of the libraries, as those quote values.
func (decoder) Decode(p *otlp.Payload, doc input.Document) *otlp.Error {
	if len(doc.Bytes) == 0 {
		return nil
	}
	var span model.Span
	if span.Unmarshal(doc.Bytes) != nil {
		return otlp.Errorf(otlp.ReasonMalformed, "the payload is not a Jaeger span in protobuf; Jaeger's JSON and Thrift are not read")
	}
	if span.SpanID == 0 && span.TraceID == (model.TraceID{}) {
		return otlp.Errorf(otlp.ReasonMalformed, "the payload is not a Jaeger span: it has neither a trace ID nor a span ID")
	}
	if hasTooManyAttributes(&span) {
		return translated.TooManyAttributes()
	}
	// The translator orders processes at random, but here there is only one.
	traces, err := translator.ProtoToTraces([]*model.Batch{{Process: span.Process, Spans: []*model.Span{&span}}})
	if err != nil {
		return otlp.Errorf(otlp.ReasonMalformed, "the Jaeger span cannot be translated")
	}
	return translated.Add(p, traces)
}

func hasTooManyAttributes(span *model.Span) bool {
	const most = translated.MaxAttributes
	return len(span.Tags) > most || len(span.Process.GetTags()) > most ||
		slices.ContainsFunc(span.Logs, func(l model.Log) bool { return len(l.Fields) > most })
}
