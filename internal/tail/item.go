package tail

import (
	"encoding/hex"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"google.golang.org/protobuf/proto"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output"
	"github.com/otelsink/otelsink/internal/terminal"
	tablev1 "github.com/otelsink/otelsink/proto/otelsink/table/v1"
	otelv1 "github.com/otelsink/otelsink/proto/redpanda/otel/v1"
)

// An Item is a span, a metric, a log or a row, as read from Kafka.
type Item struct {
	Signal otlp.Signal
	// Source is the item alone, in some encoding. It is equal for items that were written alike.
	Source []byte

	message proto.Message // a redpanda.otel.v1 record, or a row
	cfg     *output.Config
	spell   speller
}

// JSON returns the item on one line, as the json format writes it, safe for a terminal.
func (it *Item) JSON() (string, error) {
	line, err := it.spell(it, it.cfg)
	return terminal.SafeJSON(string(line)), err
}

// Line says where the item is and what it holds, safe for a terminal.
func (it *Item) Line(in *kgo.Record) string { return line(in, describe(it.message)) }

func line(in *kgo.Record, text string) string {
	place := fmt.Sprintf("%s[%d]@%d", in.Topic, in.Partition, in.Offset)
	return terminal.Safe(fmt.Sprintf("%-19s %s", place, text))
}

// Name returns the name of a span or a metric.
func (it *Item) Name() string {
	if m, ok := it.message.(interface{ GetName() string }); ok {
		return m.GetName()
	}
	return ""
}

func (it *Item) service() string {
	switch m := it.message.(type) {
	case interface{ GetResource() *otelv1.Resource }:
		return serviceOf(m.GetResource())
	case interface{ GetServiceName() string }:
		return m.GetServiceName()
	}
	return ""
}

// traceID returns the trace of a span or a log, in hex.
func (it *Item) traceID() string {
	switch m := it.message.(type) {
	case interface{ GetTraceId() []byte }:
		return hex.EncodeToString(m.GetTraceId())
	case interface{ GetTraceId() string }:
		return m.GetTraceId()
	}
	return ""
}

// span returns the item's line of a waterfall, if it is a span.
func (it *Item) span() (s Span, ok bool) {
	var failed bool
	switch m := it.message.(type) {
	case *otelv1.Span:
		const statusError = 2
		s.ID, s.Parent = hex.EncodeToString(m.GetSpanId()), hex.EncodeToString(m.GetParentSpanId())
		s.Start, s.End = time.Unix(0, int64(m.GetStartTimeUnixNano())), time.Unix(0, int64(m.GetEndTimeUnixNano()))
		failed = m.GetStatus().GetCode() == statusError
	case *tablev1.SpanRow:
		s.ID, s.Parent = m.GetSpanId(), m.GetParentSpanId()
		s.Start, s.End = m.GetStartTime().AsTime(), m.GetEndTime().AsTime()
		failed = m.GetStatusCode() == "ERROR"
	default:
		return s, false
	}
	return Span{clip(s.ID), clip(s.Parent), clip(it.Name()), clip(it.service()), s.Start, s.End, failed}, true
}
