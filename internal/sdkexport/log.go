package sdkexport

import (
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/log"
	"go.opentelemetry.io/otel/sdk/instrumentation"
	sdklog "go.opentelemetry.io/otel/sdk/log"
)

// Logs writes a payload of logs.
func (e *Encoder) Logs(records []sdklog.Record) {
	for i := range records {
		r := &records[i]
		res, scope := r.Resource(), r.InstrumentationScope()
		e.group(res, scope, res.Len() > 0, scope != instrumentation.Scope{})
		e.log(r)
	}
	e.endGroups()
}

func (e *Encoder) log(r *sdklog.Record) {
	item := e.openItem("a log from logger", e.scope.Name)
	e.time(logTime, r.Timestamp())
	if severity := r.Severity(); severity >= log.SeverityTrace1 && severity <= log.SeverityFatal4 {
		e.varint(logSeverity, uint64(severity)) // numbered as in OTLP
	}
	e.text(logSeverityText, r.SeverityText())
	body := r.Body()
	e.value(logBody, &body)
	r.WalkAttributes(func(kv attribute.KeyValue) bool {
		e.attribute(logAttributes, &kv)
		return true
	})
	e.count(logDroppedAttributes, r.DroppedAttributes())
	e.fixed32(logFlags, uint32(r.TraceFlags()))
	if id := r.TraceID(); id.IsValid() {
		e.bytes(logTraceID, id[:])
	}
	if id := r.SpanID(); id.IsValid() {
		e.bytes(logSpanID, id[:])
	}
	e.time(logObservedTime, r.ObservedTimestamp())
	e.text(logEventName, r.EventName())
	e.closeItem(item, nil)
}
