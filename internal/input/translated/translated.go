// Package translated holds what the formats that use the Collector's translators share.
package translated

import (
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otelsink/otelsink/internal/otlp"
)

const (
	// Weight is these formats' input.Format.Weight. Two bytes of an empty event or
	// link become some hundreds in structs. BenchmarkLimitsOfOtherBodies measures it.
	Weight = 32
	// MaxAttributes limits one list of attributes, since the translators take
	// time in proportion to the square of its length.
	MaxAttributes = 2048
)

// TooManyAttributes returns the error for a list past MaxAttributes.
func TooManyAttributes() *otlp.Error {
	return otlp.Errorf(otlp.ReasonPayloadTooLarge, "a span has more than %d tags or fields in one list, the limit", MaxAttributes)
}

// Add adds a translator's result to a payload, under the payload's limits.
func Add(p *otlp.Payload, traces ptrace.Traces) *otlp.Error {
	request, err := new(ptrace.ProtoMarshaler).MarshalTraces(traces)
	if err != nil {
		return otlp.Errorf(otlp.ReasonMalformed, "a span cannot be written as OTLP")
	}
	p.Hint = otlp.Traces
	return p.AddProtobuf(request, false)
}
