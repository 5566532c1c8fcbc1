package otlptest

import (
	"fmt"
	"strings"

	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/otelsink/otelsink/pkg/convert"
	otelv1 "github.com/otelsink/otelsink/proto/redpanda/otel/v1"
)

const label = "item-%d"

// Numbered returns an OTLP protobuf payload of n items, numbered from first
// on. Its signal needs no hint. [Number] reads a number back.
func Numbered(signal convert.Signal, first, n int) []byte {
	return Protobuf(NumberedRequest(signal, first, make([]int, n)...))
}

// NumberedRequest returns a request of one item for each padding, numbered
// from first on, and each made larger by that many bytes. The number is in the
// name of a span or metric, and in the event name of a log.
func NumberedRequest(signal convert.Signal, first int, paddings ...int) proto.Message {
	request := workload{newRandom(signal, uint64(first))}.request(signal, len(paddings), nil)
	for i, padding := range paddings {
		name, pad := fmt.Sprintf(label, first+i), text("padding", strings.Repeat("x", padding))
		switch request := request.(type) {
		case *tracepb.TracesData:
			span := request.ResourceSpans[0].ScopeSpans[0].Spans[i]
			span.Name, span.Attributes = name, append(span.Attributes[:0], pad)
		case *metricspb.MetricsData:
			metric := request.ResourceMetrics[0].ScopeMetrics[0].Metrics[i]
			metric.Name, metric.Metadata = name, append(metric.Metadata, pad)
		case *logspb.LogsData:
			log := request.ResourceLogs[0].ScopeLogs[0].LogRecords[i]
			log.EventName, log.Attributes = name, append(log.Attributes[:0], pad)
		}
	}
	return request
}

// Number returns the number of the item in a Kafka record's value. For the
// registry formats the value starts with the registry's prefix.
func Number(signal convert.Signal, format convert.Format, value []byte) (int, error) {
	value, err := Unframe(format, value)
	if err != nil {
		return 0, err
	}
	record, err := DecodeRecord(signal, format, value)
	if err != nil {
		return 0, err
	}
	var name string
	switch record := record.(type) {
	case *otelv1.LogRecord:
		name = record.GetEventName()
	case interface{ GetName() string }:
		name = record.GetName()
	}
	var number int
	if _, err := fmt.Sscanf(name, label, &number); err != nil {
		return 0, fmt.Errorf("item %q has no number: %w", name, err)
	}
	return number, nil
}
