package rules

import (
	"encoding/binary"
	"strings"

	"github.com/open-telemetry/opentelemetry-collector-contrib/pkg/sampling"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/rules/subject"
	"github.com/otelsink/otelsink/internal/wire"
)

var (
	span           = otlp.Shapes[otlp.Traces].Item
	spanTraceState = span.Field("trace_state")
	logTraceID     = otlp.Shapes[otlp.Logs].Item.Field("trace_id")
	logAttributes  = otlp.Shapes[otlp.Logs].Item.Field("attributes")
	stringValue    = otlp.AnyValue.Field("string_value")
)

// A sampler keeps the items whose 56 bits of randomness reach its threshold, as the Collector's
// does in its equalizing mode. The proportional mode would part spans from their logs, which
// have no tracestate. See https://opentelemetry.io/docs/specs/otel/trace/tracestate-probability-sampling/.
type sampler struct {
	threshold sampling.Threshold
	// state is the tracestate of a span that had none.
	state string
}

func newSampler(share float64) *sampler {
	const hexDigits = 4 // the Collector's default precision
	threshold, err := sampling.ProbabilityToThresholdWithPrecision(share, hexDigits)
	if err != nil {
		threshold = sampling.NeverSampleThreshold // The share is too small to tell from 0.
	}
	return &sampler{threshold, "ot=th:" + threshold.TValue()}
}

func (s *sampler) drops(it *subject.Subject) bool {
	switch it.Signal {
	case otlp.Traces:
		return !s.threshold.ShouldSample(spanRandomness(it.Item))
	case otlp.Logs:
		return !s.threshold.ShouldSample(logRandomness(it.Message, it.Item))
	}
	return false
}

// Edit records the threshold in a span's tracestate.
func (s *sampler) Edit(dst []byte, _ subject.Part, m *otlp.Message, b []byte, _ int) ([]byte, bool) {
	if m != span {
		return dst, false
	}
	before := wire.Find(b, spanTraceState.Tag)
	after := s.state
	if len(before) > 0 {
		after = s.updated(string(before), spanRandomness(b))
	}
	if after == string(before) {
		return dst, false
	}
	// The new field goes where an encoder would put it.
	at, rest := 0, 0
	for rest < len(b) {
		tag, _, end := wire.FieldAt(b, rest)
		if tag > spanTraceState.Tag && before == nil {
			break
		}
		rest = end
		if tag == spanTraceState.Tag {
			break
		}
		at = end
	}
	dst = wire.AppendBytes(append(dst, b[:at]...), spanTraceState.Tag, after)
	return append(dst, b[rest:]...), true
}

// updated returns a tracestate with the threshold. One that is not valid, or has no room, stays as it is.
func (s *sampler) updated(text string, randomness sampling.Randomness) string {
	state, err := sampling.NewW3CTraceState(text)
	if err != nil {
		return text
	}
	own := state.OTelValue()
	if earlier, ok := own.TValueThreshold(); ok && !earlier.ShouldSample(randomness) {
		own.ClearTValue() // That threshold did not choose the span, so its weight is not known.
	} else if own.UpdateTValueWithSampling(s.threshold) != nil {
		return text // An earlier sampler kept less.
	}
	var updated strings.Builder
	_ = state.Serialize(&updated) // A Builder never fails.
	if _, err := sampling.NewW3CTraceState(updated.String()); err != nil {
		return text
	}
	return updated.String()
}

func spanRandomness(b []byte) sampling.Randomness {
	if text := wire.Find(b, spanTraceState.Tag); len(text) > 0 {
		state, err := sampling.NewW3CTraceState(string(text))
		if given, ok := state.OTelValue().RValueRandomness(); ok && err == nil {
			return given
		}
	}
	return randomnessOf(span, b, otlp.SpanTraceID)
}

// logRandomness honours the attribute that the Collector reads in place of a span's rv.
func logRandomness(m *otlp.Message, b []byte) sampling.Randomness {
	for c := wire.Elements(b, logAttributes.Tag); c.Next(); {
		if key, value := otlp.KeyAndValue(c.Value); string(key) == "sampling.randomness" {
			if given, err := sampling.RValueToRandomness(string(wire.Find(value, stringValue.Tag))); err == nil {
				return given
			}
		}
	}
	return randomnessOf(m, b, logTraceID)
}

// randomnessOf returns the end of an item's trace ID, or of a hash if it has no proper one.
func randomnessOf(m *otlp.Message, b []byte, traceID *otlp.Field) sampling.Randomness {
	var bits uint64
	switch id := wire.Find(b, traceID.Tag); {
	case otlp.IsNoID(id):
		bits = hashContent(m, b)
	case len(id) != traceID.IDLength:
		bits = otlp.HashWith(id, 0)
	default:
		bits = binary.BigEndian.Uint64(id[len(id)-8:])
	}
	randomness, _ := sampling.UnsignedToRandomness(bits % sampling.MaxAdjustedCount) // It is in range.
	return randomness
}

// hashContent hashes a message, whatever the order of its fields and whether zeros are written,
// so that JSON and protobuf agree. It leaves out a span's tracestate, which sampling changes.
func hashContent(m *otlp.Message, b []byte) (sum uint64) {
	for i := 0; i < len(b); {
		tag, start, end := wire.FieldAt(b, i)
		f, value := m.Lookup(tag), b[start:end]
		switch {
		case f == spanTraceState:
		case f.Kind == otlp.KindMessage:
			sum += otlp.HashPair(hashContent(f.Msg, value), tag)
		case f.Wire != protowire.BytesType:
			if n, _ := wire.NumberAt(f.Wire, value, 0); n != 0 {
				sum += otlp.HashPair(n, tag)
			}
		case len(value) > 0:
			sum += otlp.HashWith(value, tag)
		}
		i = end
	}
	return sum
}
