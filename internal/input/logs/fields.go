package logs

import (
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"

	"github.com/otelsink/otelsink/internal/otlp"
)

// The tags of the fields that this package writes.
var (
	resourceLogsTag      = otlp.Shapes[otlp.Logs].Resources.Tag
	scopeLogsTag         = otlp.Shapes[otlp.Logs].Resource.List.Tag
	logRecordTag         = otlp.Shapes[otlp.Logs].Scope.List.Tag
	resourceTag          = otlp.TableOf(&logspb.ResourceLogs{}).Field("resource").Tag
	resourceAttributeTag = otlp.TableOf(&resourcepb.Resource{}).Field("attributes").Tag

	logRecord         = otlp.TableOf(&logspb.LogRecord{})
	timeTag           = logRecord.Field("time_unix_nano").Tag
	observedTimeTag   = logRecord.Field("observed_time_unix_nano").Tag
	severityNumberTag = logRecord.Field("severity_number").Tag
	severityTextTag   = logRecord.Field("severity_text").Tag
	bodyTag           = logRecord.Field("body").Tag
	attributeTag      = logRecord.Field("attributes").Tag
	traceIDTag        = logRecord.Field("trace_id").Tag
	spanIDTag         = logRecord.Field("span_id").Tag

	keyTag     = otlp.AttributeKey.Tag
	valueTag   = otlp.AttributeValue.Tag
	stringTag  = otlp.AnyValue.Field("string_value").Tag
	boolTag    = otlp.AnyValue.Field("bool_value").Tag
	intTag     = otlp.AnyValue.Field("int_value").Tag
	doubleTag  = otlp.AnyValue.Field("double_value").Tag
	arrayTag   = otlp.AnyValue.Field("array_value").Tag
	kvlistTag  = otlp.AnyValue.Field("kvlist_value").Tag
	elementTag = otlp.TableOf(&commonpb.ArrayValue{}).Field("values").Tag
	memberTag  = otlp.TableOf(&commonpb.KeyValueList{}).Field("values").Tag
)

// The depths of messages as Limits.MaxDepth counts them, with the log as the first.
const (
	bodyDepth      = 2
	attributeDepth = 2
	serviceDepth   = 4 // the value of an attribute of the resource
)
