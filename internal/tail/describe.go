package tail

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	tablev1 "github.com/otelsink/otelsink/proto/otelsink/table/v1"
	otelv1 "github.com/otelsink/otelsink/proto/redpanda/otel/v1"
)

// describe gives a record's gist: its kind, its service, and a few fields.
func describe(record proto.Message) string {
	switch m := record.(type) {
	case *otelv1.Span:
		took := time.Duration(m.GetEndTimeUnixNano() - m.GetStartTimeUnixNano())
		return gist("span", serviceOf(m.GetResource()), "%s (%s, trace %.16x)", clip(m.GetName()), took, m.GetTraceId())
	case *otelv1.Metric:
		return gist("metric", serviceOf(m.GetResource()), "%s (%s)", clip(m.GetName()), metricData(m))
	case *otelv1.LogRecord:
		text := cmp.Or(m.GetBody().GetStringValue(), m.GetEventName(), prototext.MarshalOptions{}.Format(cmp.Or(m.GetBody(), &otelv1.AnyValue{})))
		return gist("log", serviceOf(m.GetResource()), "%s", clip(strings.TrimSpace(m.GetSeverityText()+" "+text)))
	case *tablev1.SpanRow:
		return gist("span", m.GetServiceName(), "%s (%s, trace %.32s)", clip(m.GetName()), time.Duration(m.GetDurationNs()), m.GetTraceId())
	case *tablev1.MetricRow:
		return gist("point", m.GetServiceName(), "%s (%s)", clip(m.GetName()), pointData(m))
	case *tablev1.LogRow:
		return gist("log", m.GetServiceName(), "%s", clip(cmp.Or(m.GetSeverityText(), m.GetSeverity())+" "+cmp.Or(m.GetBody(), m.GetEventName())))
	}
	return string(proto.MessageName(record))
}

func gist(kind, service, format string, args ...any) string {
	return fmt.Sprintf("%-6s  %s  %s", kind, clip(cmp.Or(service, "-")), fmt.Sprintf(format, args...))
}

func serviceOf(resource *otelv1.Resource) (service string) {
	for _, attribute := range resource.GetAttributes() {
		if attribute.GetKey() == "service.name" {
			service = attribute.GetValue().GetStringValue()
		}
	}
	return service
}

func pointData(row *tablev1.MetricRow) string {
	kind, special := row.GetType(), row.GetSpecialValues()["value"]
	switch {
	case row.ValueInt != nil:
		return fmt.Sprintf("%s, %d", kind, row.GetValueInt())
	case row.Value != nil:
		return fmt.Sprintf("%s, %v", kind, row.GetValue())
	case special != "":
		return kind + ", " + special
	case row.Count != nil:
		return fmt.Sprintf("%s, count %d", kind, row.GetCount())
	}
	return cmp.Or(kind, "no data")
}

func metricData(metric *otelv1.Metric) string {
	m := metric.ProtoReflect()
	field := m.WhichOneof(m.Descriptor().Oneofs().ByName("data"))
	if field == nil {
		return "no data"
	}
	points := m.Get(field).Message().Get(field.Message().Fields().ByName("data_points")).List()
	return fmt.Sprintf("%s, %s", field.Name(), Count(points.Len(), "point"))
}

func clip(s string) string {
	if short := fmt.Sprintf("%.80s", s); short != s {
		return short + "..."
	}
	return s
}

// Count gives a number with its noun, in the plural if need be.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
