package sinker

import (
	"errors"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/pkg/tracectx"
)

// retryCount returns how often Numaflow has sent a message before.
func retryCount(metadata tracectx.Metadata) int {
	text := metadata.Value("sink", "retry_count")
	if len(text) == 0 {
		return 0
	}
	n, _ := strconv.Atoi(string(text))
	return n
}

// trace starts the message's span, and puts its context on the records.
func (s *Sinker) trace(m *delivery.Message, metadata tracectx.Metadata, retries int) {
	onward, span := s.tracer.Begin(tracectx.Message{ID: m.ID, Headers: m.Headers, Metadata: metadata})
	if onward.IsValid() {
		h := new(struct {
			headers     [1]kgo.RecordHeader
			traceparent [tracectx.TraceparentLength]byte
		})
		h.headers[0] = kgo.RecordHeader{Key: tracectx.Traceparent, Value: tracectx.AppendTraceparent(h.traceparent[:0], onward)}
		m.RecordHeaders = h.headers[:]
		if state := onward.TraceState(); state.Len() > 0 {
			m.RecordHeaders = append(m.RecordHeaders, kgo.RecordHeader{Key: tracectx.Tracestate, Value: []byte(state.String())})
		}
	}
	if span != nil {
		m.Watcher = &spanEnder{span, retries}
	}
}

// A spanEnder ends a span when its own message is done, not the whole batch.
type spanEnder struct {
	span    trace.Span
	retries int
}

// Finished implements delivery.Watcher.
func (e *spanEnder) Finished(r *delivery.Result) {
	attributes := append(make([]attribute.KeyValue, 0, 5),
		attribute.Int("otelsink.record_count", r.Records), attribute.Int("otelsink.retry_count", e.retries))
	if r.Signal != otlp.Auto {
		attributes = append(attributes, attribute.String("otelsink.signal", r.Signal.String()))
	}
	if r.Topic != "" {
		attributes = append(attributes, attribute.String("messaging.destination.name", r.Topic))
	}
	switch {
	case r.Outcome == delivery.Failed:
		attributes = append(attributes, attribute.String("error.type", errorType(r.Err)))
		e.span.SetStatus(codes.Error, errorText(r.Err))
	case r.Rejection != nil:
		// The reason alone: the sentence can name a service from the payload.
		attributes = append(attributes, attribute.String("error.type", string(r.Rejection.Reason)))
		e.span.SetStatus(codes.Error, "input that cannot be written: "+string(r.Rejection.Reason))
	}
	e.span.SetAttributes(attributes...)
	e.span.End()
}

// errorType sorts a failure into one of a few kinds.
func errorType(err error) string {
	if errors.Is(err, delivery.ErrTimeout) {
		return "timeout"
	}
	if refusal, ok := errors.AsType[*kerr.Error](err); ok {
		return refusal.Message
	}
	return "write_failed"
}
