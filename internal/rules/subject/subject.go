// Package subject is what a rule looks at: a span, a log or a data point, with all
// that surrounds it, as regular OTLP bytes.
package subject

import "github.com/otelsink/otelsink/internal/otlp"

// A Part is one of a subject's messages.
type Part uint8

// The parts, from the outside in.
const (
	// Resource is a message such as ResourceSpans, with its resource and schema URL but no scopes.
	Resource Part = iota
	// Scope is a message such as ScopeSpans, with its scope and schema URL but no items.
	Scope
	// Metric is a Metric with its data, such as a Sum, but without any point.
	Metric
	// Item is a Span, a LogRecord or a data point.
	Item
)

// A Subject is as the rules before have left it. It is valid for one call.
type Subject struct {
	Signal otlp.Signal
	// Resource and Scope are the same pointers for as long as their content is.
	Resource, Scope *otlp.Envelope
	// Metric is nil for the other signals. Data is its field that holds points, if any.
	Metric []byte
	Data   *otlp.Field
	// Item is the fields of a Message. That is nil for a metric which has no point.
	Item    []byte
	Message *otlp.Message
	// Headers are the Numaflow message's, with names in any case.
	Headers map[string]string
}
