package exporter_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
	"github.com/otelsink/otelsink/pkg/exporter"
)

func TestRequestsKeepWithinTheLimit(t *testing.T) {
	const limit, count = 64 << 10, 100
	rig := sinktest.NewFake(t, sinktest.LimitRequests(limit))
	x := ours(t, rig, exporter.WithMaxRequestBytes(limit), exporter.WithKafkaOptions(kgo.ProducerBatchCompression(kgo.NoCompression())))
	spans := make(tracetest.SpanStubs, count)
	for i := range spans {
		spans[i].Name = strings.Repeat("x", limit/10)
	}
	must(t, x.spans.ExportSpans(rig.Ctx, spans.Snapshots()))
	wantRecords(t, rig, convert.Traces, count)

	tooLarge := tracetest.SpanStubs{{Name: strings.Repeat("x", limit)}}
	wantError(t, x.spans.ExportSpans(rig.Ctx, tooLarge.Snapshots()), "MAX_REQUEST_BYTES")
}
