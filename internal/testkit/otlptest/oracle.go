package otlptest

import (
	"encoding/hex"
	"strings"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/otelsink/otelsink/pkg/convert"
	otelv1 "github.com/otelsink/otelsink/proto/redpanda/otel/v1"
)

// Oracle converts a payload the plain way: it decodes with [DecodeRequest],
// copies each item field by field into the record's generated type, and
// encodes that with proto or protojson. Resources and scopes are copied once
// for all their items. Of the options it reads Format and SnakeCase.
func Oracle(signal convert.Signal, payload []byte, options convert.Options) ([]Record, error) {
	request, err := DecodeRequest(signal, payload)
	if err != nil {
		return nil, err
	}
	marshal := proto.Marshal
	if options.Format.JSON() {
		marshal = protojson.MarshalOptions{UseEnumNumbers: true, UseProtoNames: options.SnakeCase}.Marshal
	}
	items := split(request)
	records := make([]Record, len(items))
	for i, item := range items {
		records[i].Key = key(item)
		if records[i].Value, err = marshal(item); err != nil {
			return nil, err
		}
	}
	return records, nil
}

func split(request proto.Message) []proto.Message {
	switch request := request.(type) {
	case *tracepb.TracesData:
		return splitSpans(request)
	case *metricspb.MetricsData:
		return splitMetrics(request)
	default:
		return splitLogs(request.(*logspb.LogsData))
	}
}

func key(record proto.Message) []byte {
	switch record := record.(type) {
	case *otelv1.Span:
		if strings.Trim(string(record.TraceId), "\x00") != "" {
			return []byte(hex.EncodeToString(record.TraceId) + "/" + hex.EncodeToString(record.SpanId))
		}
	case *otelv1.Metric:
		return []byte(record.Name)
	}
	return nil
}

func splitSpans(request *tracepb.TracesData) (records []proto.Message) {
	for _, rs := range request.ResourceSpans {
		resource := copyResource(rs.Resource)
		for _, ss := range rs.ScopeSpans {
			scope := copyScope(ss.Scope)
			for _, s := range ss.Spans {
				records = append(records, &otelv1.Span{
					Resource: resource, ResourceSchemaUrl: rs.SchemaUrl, Scope: scope, ScopeSchemaUrl: ss.SchemaUrl,
					TraceId: traceID(s.TraceId), SpanId: spanID(s.SpanId), TraceState: s.TraceState, ParentSpanId: spanID(s.ParentSpanId),
					Flags: s.Flags, Name: s.Name, Kind: otelv1.Span_SpanKind(s.Kind),
					StartTimeUnixNano: s.StartTimeUnixNano, EndTimeUnixNano: s.EndTimeUnixNano,
					Attributes: each(s.Attributes, copyKeyValue), DroppedAttributesCount: s.DroppedAttributesCount,
					Events: each(s.Events, copyEvent), DroppedEventsCount: s.DroppedEventsCount,
					Links: each(s.Links, copyLink), DroppedLinksCount: s.DroppedLinksCount,
					Status: copyStatus(s.Status),
				})
			}
		}
	}
	return records
}

func copyEvent(e *tracepb.Span_Event) *otelv1.Span_Event {
	return &otelv1.Span_Event{
		TimeUnixNano: e.TimeUnixNano, Name: e.Name,
		Attributes: each(e.Attributes, copyKeyValue), DroppedAttributesCount: e.DroppedAttributesCount,
	}
}

func copyLink(l *tracepb.Span_Link) *otelv1.Span_Link {
	return &otelv1.Span_Link{
		TraceId: traceID(l.TraceId), SpanId: spanID(l.SpanId), TraceState: l.TraceState, Flags: l.Flags,
		Attributes: each(l.Attributes, copyKeyValue), DroppedAttributesCount: l.DroppedAttributesCount,
	}
}

func copyStatus(s *tracepb.Status) *otelv1.Status {
	if s == nil {
		return nil
	}
	return &otelv1.Status{Message: s.Message, Code: otelv1.Status_StatusCode(s.Code)}
}

func splitLogs(request *logspb.LogsData) (records []proto.Message) {
	for _, rl := range request.ResourceLogs {
		resource := copyResource(rl.Resource)
		for _, sl := range rl.ScopeLogs {
			scope := copyScope(sl.Scope)
			for _, l := range sl.LogRecords {
				records = append(records, &otelv1.LogRecord{
					Resource: resource, ResourceSchemaUrl: rl.SchemaUrl, Scope: scope, ScopeSchemaUrl: sl.SchemaUrl,
					TimeUnixNano: l.TimeUnixNano, ObservedTimeUnixNano: l.ObservedTimeUnixNano,
					SeverityNumber: otelv1.SeverityNumber(l.SeverityNumber), SeverityText: l.SeverityText,
					Body:       copyValue(l.Body),
					Attributes: each(l.Attributes, copyKeyValue), DroppedAttributesCount: l.DroppedAttributesCount,
					Flags: l.Flags, TraceId: traceID(l.TraceId), SpanId: spanID(l.SpanId), EventName: l.EventName,
				})
			}
		}
	}
	return records
}

func copyResource(r *resourcepb.Resource) *otelv1.Resource {
	if r == nil {
		return nil
	}
	return &otelv1.Resource{Attributes: each(r.Attributes, copyKeyValue), DroppedAttributesCount: r.DroppedAttributesCount}
}

func copyScope(s *commonpb.InstrumentationScope) *otelv1.InstrumentationScope {
	if s == nil {
		return nil
	}
	return &otelv1.InstrumentationScope{
		Name: s.Name, Version: s.Version,
		Attributes: each(s.Attributes, copyKeyValue), DroppedAttributesCount: s.DroppedAttributesCount,
	}
}

func copyKeyValue(kv *commonpb.KeyValue) *otelv1.KeyValue {
	return &otelv1.KeyValue{Key: kv.Key, Value: copyValue(kv.Value)}
}

func copyValue(value *commonpb.AnyValue) *otelv1.AnyValue {
	if value == nil {
		return nil
	}
	out := &otelv1.AnyValue{}
	switch v := value.Value.(type) {
	case *commonpb.AnyValue_StringValue:
		out.Value = &otelv1.AnyValue_StringValue{StringValue: v.StringValue}
	case *commonpb.AnyValue_BoolValue:
		out.Value = &otelv1.AnyValue_BoolValue{BoolValue: v.BoolValue}
	case *commonpb.AnyValue_IntValue:
		out.Value = &otelv1.AnyValue_IntValue{IntValue: v.IntValue}
	case *commonpb.AnyValue_DoubleValue:
		out.Value = &otelv1.AnyValue_DoubleValue{DoubleValue: v.DoubleValue}
	case *commonpb.AnyValue_BytesValue:
		out.Value = &otelv1.AnyValue_BytesValue{BytesValue: v.BytesValue}
	case *commonpb.AnyValue_ArrayValue:
		out.Value = &otelv1.AnyValue_ArrayValue{ArrayValue: &otelv1.ArrayValue{Values: each(v.ArrayValue.Values, copyValue)}}
	case *commonpb.AnyValue_KvlistValue:
		out.Value = &otelv1.AnyValue_KvlistValue{KvlistValue: &otelv1.KeyValueList{Values: each(v.KvlistValue.Values, copyKeyValue)}}
	}
	return out
}

func each[From, To any](list []From, copyOne func(From) To) []To {
	out := make([]To, len(list))
	for i, element := range list {
		out[i] = copyOne(element)
	}
	return out
}
