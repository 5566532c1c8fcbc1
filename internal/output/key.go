package output

import (
	"encoding/binary"
	"encoding/hex"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/wire"
)

// The kinds of key.
const (
	KeySpan     = "span"     // "<trace ID>/<span ID>" in hex
	KeyTrace    = "trace"    // the trace ID in hex
	KeyName     = "name"     // the metric's name
	KeyResource = "resource" // a hash of the resource in hex, after "<name>/" for a metric
	KeyNone     = "none"
)

// Keys lists the kinds of key that each signal can have. The first is the default.
var Keys = [otlp.SignalSlots][]string{
	otlp.Traces:  {KeySpan, KeyTrace},
	otlp.Metrics: {KeyName, KeyResource},
	otlp.Logs:    {KeyNone, KeyTrace, KeyResource},
}

// ByTrace reports whether a signal's keys begin with a trace ID, which alone then
// picks the partition.
func (c *Config) ByTrace(s otlp.Signal) bool { return s == otlp.Traces || c.Keys[s] == KeyTrace }

var traceIDs = [otlp.SignalSlots]*otlp.Field{otlp.Traces: otlp.SpanTraceID, otlp.Logs: otlp.Shapes[otlp.Logs].Item.Field("trace_id")}

// appendKey appends an item's key. An item without a trace ID, or with one that is
// all zeros, has no key of the kinds that begin with it.
func (w *Writer) appendKey(dst []byte, it *otlp.Item) []byte {
	switch kind := w.cfg.Keys[it.Signal]; kind {
	case KeySpan, KeyTrace:
		traceID := wire.Find(it.Body, traceIDs[it.Signal].Tag)
		if otlp.IsNoID(traceID) {
			return dst
		}
		dst = hex.AppendEncode(dst, traceID)
		if kind == KeySpan {
			dst = hex.AppendEncode(append(dst, '/'), wire.Find(it.Body, otlp.SpanSpanID.Tag))
		}
	case KeyName:
		dst = append(dst, it.Name()...)
	case KeyResource:
		if it.Signal == otlp.Metrics {
			dst = append(append(dst, it.Name()...), '/')
		}
		if w.hashedResource != it.Resource.Serial {
			binary.BigEndian.PutUint64(w.resourceHash[:], otlp.HashAttributes(it.ResourceAttributes()))
			w.hashedResource = it.Resource.Serial
		}
		dst = hex.AppendEncode(dst, w.resourceHash[:])
	}
	return dst
}
