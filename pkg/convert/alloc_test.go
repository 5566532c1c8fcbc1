//go:build !race

package convert_test

import (
	"slices"
	"testing"

	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func TestNothingIsAllocatedPerItem(t *testing.T) {
	avroRows := convert.Options{Format: convert.FormatSchemaRegistryAvro, Layout: convert.LayoutTable}
	for _, signal := range convert.Signals {
		request := otlptest.Workload(signal, 1, 200)
		var edges []byte
		for seed := range uint64(30) {
			edges = append(edges, otlptest.Protobuf(otlptest.Edge(signal, seed, 0.5))...)
		}
		for _, payload := range [][]byte{otlptest.Protobuf(request), otlptest.JSON(request), edges} {
			for _, options := range slices.Concat(outputs[:2], rowOutputs, []convert.Options{avroRows}) {
				c := convert.New(options)
				var buffer []byte
				allocs := testing.AllocsPerRun(10, func() {
					p, err := c.Parse(payload, signal)
					if err != nil {
						t.Fatal(err)
					}
					for it := range p.Items() {
						buffer = it.AppendRecord(it.AppendKey(buffer[:0]))
					}
					p.Release()
				})
				if allocs > 10 {
					t.Errorf("%s with %+v: %v allocations for one payload", signal, options, allocs)
				}
			}
		}
	}
}
