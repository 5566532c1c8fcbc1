package exporter_test

import (
	"io"
	"testing"

	"github.com/otelsink/otelsink/internal/sdkexport"
	"github.com/otelsink/otelsink/pkg/convert"
)

// BenchmarkEncode times the step from SDK data to OTLP bytes, against the
// official exporters handing theirs over in process.
func BenchmarkEncode(b *testing.B) {
	const items = 512
	data := requests(b, items, nil)
	peer := official(b, func(io.Reader) error { return nil })
	bySignal := map[convert.Signal]func(*sdkexport.Encoder){
		convert.Traces:  func(e *sdkexport.Encoder) { e.Spans(data.spans) },
		convert.Metrics: func(e *sdkexport.Encoder) { e.Metrics(data.metrics) },
		convert.Logs:    func(e *sdkexport.Encoder) { e.Logs(data.logs) },
	}
	for _, signal := range convert.Signals {
		run := func(name string, encode func(*testing.B)) {
			b.Run(signal.String()+"/"+name, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					encode(b)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*items), "ns/item")
			})
		}
		run("official", func(b *testing.B) { must(b, peer.export(b.Context(), signal, data)) })
		run("direct", func(*testing.B) {
			e := sdkexport.NewEncoder()
			bySignal[signal](e)
			e.Release()
		})
	}
}
