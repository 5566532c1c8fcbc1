package numaflowtest

import (
	"context"

	"go.opentelemetry.io/otel/sdk/trace/tracetest"
)

// Recorder is a span exporter that keeps every span in memory, also after its
// providers have shut down. The zero value is ready, and safe for concurrent use.
type Recorder struct{ tracetest.InMemoryExporter }

// Shutdown keeps the spans.
func (*Recorder) Shutdown(context.Context) error { return nil }
