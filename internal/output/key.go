package output

import (
	"encoding/hex"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/wire"
)

// appendKey appends "<trace ID>/<span ID>" in hex for a span that has a trace ID
// other than zeros, the name for a metric, and nothing otherwise.
func appendKey(dst []byte, it *otlp.Item) []byte {
	switch it.Signal {
	case otlp.Traces:
		if traceID := wire.Find(it.Body, otlp.SpanTraceID.Tag); !otlp.IsNoID(traceID) {
			dst = append(hex.AppendEncode(dst, traceID), '/')
			return hex.AppendEncode(dst, wire.Find(it.Body, otlp.SpanSpanID.Tag))
		}
	case otlp.Metrics:
		return append(dst, it.Name()...)
	}
	return dst
}
