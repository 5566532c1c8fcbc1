package tracectx

import (
	"bytes"
	"context"
	"encoding/hex"
	"strings"

	"go.opentelemetry.io/contrib/propagators/b3"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/otelsink/otelsink/internal/header"
)

// Metadata is a message's sys_metadata. The SystemMetadata of numaflow-go's
// sinks, maps and transformers all implement it.
type Metadata interface {
	Value(group, key string) []byte
}

// The groups of sys_metadata in which Numaflow passes a W3C trace context.
const (
	// GroupUDF holds the platform's span around this call, if it is sampled.
	GroupUDF = "tracing_udf"
	// GroupVertex holds the vertex's span, sampled or not.
	GroupVertex = "tracing"
)

// The names of the W3C headers.
const (
	Traceparent = "traceparent"
	Tracestate  = "tracestate"
)

var w3c = propagation.TraceContext{}

// Formats is a set of the header formats that can carry a trace's context.
type Formats uint8

// The formats.
const (
	// W3C is traceparent and tracestate.
	W3C Formats = 1 << iota
	// B3 is the single b3 header and the X-B3 headers.
	B3
)

var readers = [...]struct {
	format     Formats
	propagator propagation.TextMapPropagator
}{{W3C, w3c}, {B3, b3.New()}}

// Parent returns the first valid context among sys_metadata's tracing_udf and
// tracing groups, a traceparent header, and B3 headers in either form. Header
// names may be in any case. A garbled context is passed over.
//
// The link is a header's context where the parent is in another trace. Either
// result is invalid where there is none, and either argument may be nil.
func Parent(metadata Metadata, headers map[string]string) (parent, link trace.SpanContext) {
	return findParent(metadata, headers, 0)
}

func findParent(metadata Metadata, headers map[string]string, ignored Formats) (parent, link trace.SpanContext) {
	if metadata != nil {
		for _, group := range [...]string{GroupUDF, GroupVertex} {
			if value := metadata.Value(group, Traceparent); len(value) > 0 {
				parent = fromGroup(value, metadata.Value(group, Tracestate))
				if parent.IsValid() {
					break
				}
			}
		}
	}
	if len(headers) == 0 || !mayHoldContext(headers) {
		return parent, link
	}
	for _, reader := range readers {
		if ignored&reader.format != 0 {
			continue
		}
		switch found := extract(reader.propagator, headerCarrier(headers)); {
		case !found.IsValid():
		case !parent.IsValid():
			parent = found
		case found.TraceID() != parent.TraceID():
			return parent, found
		}
	}
	return parent, link
}

// fromGroup leaves all to the propagator except what Numaflow sends with every
// message: no tracestate, and a traceparent that AppendTraceparent would write.
func fromGroup(traceparent, tracestate []byte) trace.SpanContext {
	if len(tracestate) == 0 && len(traceparent) == TraceparentLength {
		cfg := trace.SpanContextConfig{Remote: true, TraceFlags: trace.TraceFlags(traceparent[54] & 3)}
		_, _ = hex.Decode(cfg.TraceID[:], traceparent[3:35]) // a fault shows in the comparison
		_, _ = hex.Decode(cfg.SpanID[:], traceparent[36:52])
		var again [TraceparentLength]byte
		if span := trace.NewSpanContext(cfg); bytes.Equal(AppendTraceparent(again[:0], span), traceparent) {
			return span
		}
	}
	return extract(w3c, &groupCarrier{string(traceparent), string(tracestate)})
}

func extract(p propagation.TextMapPropagator, carrier propagation.TextMapCarrier) trace.SpanContext {
	return trace.SpanContextFromContext(p.Extract(context.Background(), carrier))
}

// mayHoldContext saves most messages the propagators' many look-ups.
func mayHoldContext(headers map[string]string) bool {
	for name := range headers {
		if strings.EqualFold(name, Traceparent) || strings.EqualFold(name, "b3") || strings.EqualFold(name, "x-b3-traceid") {
			return true
		}
	}
	return false
}

type groupCarrier struct{ traceparent, tracestate string }

func (c *groupCarrier) Get(key string) string {
	if key == Traceparent {
		return c.traceparent
	}
	return c.tracestate
}
func (*groupCarrier) Set(string, string) {}
func (*groupCarrier) Keys() []string     { return nil }

type headerCarrier map[string]string

func (c headerCarrier) Get(key string) string { return header.Get(c, key) }
func (headerCarrier) Set(string, string)      {}
func (headerCarrier) Keys() []string          { return nil }

// Headers calls set with traceparent, and with tracestate if there is any, so
// that a reader of an outgoing record or request continues from the given span.
// It does nothing for an invalid context.
func Headers(span trace.SpanContext, set func(name, value string)) {
	if !span.IsValid() {
		return
	}
	set(Traceparent, string(AppendTraceparent(nil, span)))
	if state := span.TraceState().String(); state != "" {
		set(Tracestate, state)
	}
}

// TraceparentLength is the number of bytes that AppendTraceparent appends.
const TraceparentLength = 55

// AppendTraceparent appends a valid context as a W3C traceparent. Unlike the
// propagator it allocates nothing, which matters once for every message.
func AppendTraceparent(dst []byte, span trace.SpanContext) []byte {
	traceID, spanID := span.TraceID(), span.SpanID()
	flags := [1]byte{byte(span.TraceFlags() & (trace.FlagsSampled | trace.FlagsRandom))}
	dst = append(hex.AppendEncode(append(dst, "00-"...), traceID[:]), '-')
	return hex.AppendEncode(append(hex.AppendEncode(dst, spanID[:]), '-'), flags[:])
}
