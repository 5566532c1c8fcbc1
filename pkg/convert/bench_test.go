package convert_test

import (
	"fmt"
	"testing"

	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/pkg/convert"
)

// BenchmarkConvert measures the converter and the oracle on the same payloads.
// An operation is one payload, from its bytes to every key and record. The
// converter finds the signal itself and writes into a reused buffer; the
// oracle is told the signal.
func BenchmarkConvert(b *testing.B) {
	for _, signal := range convert.Signals {
		for _, items := range []int{100, 1} {
			for _, in := range []input{protobufInput, jsonInput} {
				for _, format := range []convert.Format{convert.FormatProtobuf, convert.FormatJSON} {
					b.Run(fmt.Sprintf("signal=%v/items=%d/in=%s/out=%v", signal, items, in.name, format), func(b *testing.B) {
						benchmarkPath(b, signal, items, in, convert.Options{Format: format})
					})
				}
			}
		}
	}
}

func benchmarkPath(b *testing.B, signal convert.Signal, items int, in input, options convert.Options) {
	payloads := make([][]byte, max(8, 256/items))
	for seed := range payloads {
		payloads[seed] = in.encode(otlptest.Workload(signal, uint64(seed), items))
	}
	measure := func(name string, run func(data []byte) error) {
		b.Run("by="+name, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if err := run(payloads[i%len(payloads)]); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*items), "ns/item")
		})
	}

	c := convert.New(options)
	var buffer []byte
	measure("converter", func(data []byte) error {
		payload, err := c.Parse(data, convert.Auto)
		if err != nil {
			return err
		}
		defer payload.Release()
		for item := range payload.Items() {
			buffer = item.AppendRecord(item.AppendKey(buffer[:0]))
		}
		return nil
	})
	measure("oracle", func(data []byte) error {
		_, err := otlptest.Oracle(signal, data, options)
		return err
	})
}
