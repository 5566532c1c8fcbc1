package exporter

import (
	"context"
	"fmt"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/log"
	"go.opentelemetry.io/otel/sdk/instrumentation"
	sdklog "go.opentelemetry.io/otel/sdk/log"

	"github.com/otelsink/otelsink/internal/otlp"
)

// A LogExporter writes one record per log, without a key. It is safe for
// concurrent use.
type LogExporter struct{ core *core }

var _ sdklog.Exporter = (*LogExporter)(nil)

// NewLogExporter checks the options and does not touch the network. The
// caller, or the SDK, must call Shutdown.
func NewLogExporter(opts ...Option) (*LogExporter, error) {
	c, err := newCore(otlp.Logs, fmt.Errorf("%w (%w)", ErrShutdown, sdklog.ErrExporterShutdown), opts)
	if err != nil {
		return nil, err
	}
	return &LogExporter{c}, nil
}

// Export blocks until Kafka has acknowledged the logs, or returns why not. It
// neither changes nor keeps them.
func (x *LogExporter) Export(ctx context.Context, records []sdklog.Record) error {
	return x.core.export(ctx, func(e *encoder) { e.logs(records) })
}

// ForceFlush waits until the exports under way have returned, or ctx ends. The
// exporter holds nothing back between exports.
func (x *LogExporter) ForceFlush(ctx context.Context) error { return x.core.flush(ctx) }

// Shutdown refuses further exports, waits for unacknowledged records until ctx
// or the exporter's timeout ends, and closes the connections. Later calls do nothing.
func (x *LogExporter) Shutdown(ctx context.Context) error { return x.core.shutdown(ctx) }

func (e *encoder) logs(records []sdklog.Record) {
	for i := range records {
		r := &records[i]
		res, scope := r.Resource(), r.InstrumentationScope()
		e.group(res, scope, res.Len() > 0, scope != instrumentation.Scope{})
		e.log(r)
	}
	e.endGroups()
}

func (e *encoder) log(r *sdklog.Record) {
	item := e.openItem("a log from logger", e.scope.Name)
	e.time(1, r.Timestamp())
	if severity := r.Severity(); severity >= log.SeverityTrace1 && severity <= log.SeverityFatal4 {
		e.varint(2, uint64(severity)) // numbered as in OTLP
	}
	e.text(3, r.SeverityText())
	body := r.Body()
	e.value(5, &body)
	r.WalkAttributes(func(kv attribute.KeyValue) bool {
		e.attribute(6, &kv)
		return true
	})
	e.count(7, r.DroppedAttributes())
	e.fixed32(8, uint32(r.TraceFlags()))
	if id := r.TraceID(); id.IsValid() {
		e.bytes(9, id[:])
	}
	if id := r.SpanID(); id.IsValid() {
		e.bytes(10, id[:])
	}
	e.time(11, r.ObservedTimestamp())
	e.text(12, r.EventName())
	e.closeItem(item, nil)
}
