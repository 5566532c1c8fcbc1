package golden

import (
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	tablev1 "github.com/otelsink/otelsink/proto/otelsink/table/v1"
	otelv1 "github.com/otelsink/otelsink/proto/redpanda/otel/v1"
)

// JSON goes by names and protobuf by numbers, so the two decode to the same
// messages only while every stored field keeps its name, number and type.
func TestStoredValuesDecode(t *testing.T) {
	records := map[string]proto.Message{"otel-traces": &otelv1.Span{}, "otel-metrics": &otelv1.Metric{}, "otel-logs": &otelv1.LogRecord{}}
	rows := map[string]proto.Message{"otel-traces": &tablev1.SpanRow{}, "otel-metrics": &tablev1.MetricRow{}, "otel-logs": &tablev1.LogRow{}}
	for _, c := range []struct {
		layout, json string
		types        map[string]proto.Message
	}{{"otlp", "json", records}, {"otlp", "json-snake", records}, {"table", "json", rows}} {
		t.Run(c.layout+"/"+c.json, func(t *testing.T) {
			decode := func(name string, unmarshal func([]byte, proto.Message) error) (messages []proto.Message) {
				for _, r := range readRecords(t, v1+c.layout+"/"+name+".records") {
					message := proto.Clone(c.types[r.Topic])
					must(t, unmarshal(r.Value, message))
					messages = append(messages, message)
				}
				return messages
			}
			unmatched := decode(c.json, protojson.Unmarshal)
			for _, message := range decode("protobuf", proto.Unmarshal) {
				i := slices.IndexFunc(unmatched, func(m proto.Message) bool { return proto.Equal(m, message) })
				if i < 0 {
					t.Fatalf("no JSON value decodes to %v", message)
				}
				unmatched = slices.Delete(unmatched, i, i+1)
			}
			if len(unmatched) > 0 {
				t.Errorf("no protobuf value decodes to %v", unmatched)
			}
		})
	}
}
