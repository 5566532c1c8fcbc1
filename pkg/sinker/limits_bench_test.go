//go:build linux

package sinker_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/otelsink/otelsink/internal/input/translated"
	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

const mebibyte = 1 << 20

// measure gives the time to answer a batch on each of some streams at once, and
// the peak memory of the sink's process, which must stay under mostMiB.
func measure(b *testing.B, binary string, mostMiB, streams int, payloads [][]byte, environ ...string) {
	sink := sinktest.NewFake(b, kfake.BlackholeProduce()).Exec(binary, environ...)
	var open []*sinktest.Stream
	for range streams {
		open = append(open, sink.Dial())
	}
	for b.Loop() {
		var sending sync.WaitGroup
		for _, stream := range open {
			sending.Go(func() {
				results, err := stream.Send(b.Context(), sinktest.Messages(payloads...))
				if err != nil || slices.ContainsFunc(results, func(r numaflowtest.Result) bool { return r.Status != sinkpb.Status_SUCCESS }) {
					b.Errorf("%v, %v", results, err)
				}
			})
		}
		sending.Wait()
	}
	peak := float64(sink.PeakMemory()) / mebibyte
	b.ReportMetric(peak, "peak-MiB")
	if peak > float64(mostMiB) {
		b.Errorf("the peak of %.0f MiB is over %d MiB", peak, mostMiB)
	}
}

func memoryLimit(mib int) string { return fmt.Sprint("NUMAFLOW_MEMORY_LIMIT=", mib*mebibyte) }

// heavyFiles returns the payloads in the folder that OTELSINK_TEST_SHARED names.
func heavyFiles(b *testing.B) (shapes []otlptest.Shape) {
	shared := os.Getenv("OTELSINK_TEST_SHARED")
	if shared == "" {
		b.Log("leaving out the heavy files, as OTELSINK_TEST_SHARED is not set")
		return nil
	}
	paths, _ := filepath.Glob(filepath.Join(shared, "inputs", "heavy", "*"))
	for _, path := range paths {
		payload, err := os.ReadFile(path)
		if err != nil {
			b.Fatal(err)
		}
		shapes = append(shapes, otlptest.Shape{Name: filepath.Base(path), Payload: payload})
	}
	return shapes
}

// BenchmarkLimitsOfASmallPod sends each costly shape, at the largest size that a
// container of 256 MiB takes, in each layout and under a template that fits none.
func BenchmarkLimitsOfASmallPod(b *testing.B) {
	const podMiB, largest = 256, 16 * mebibyte
	binary := sinktest.Build(b)
	shapes := heavyFiles(b)
	for _, shape := range append(otlptest.Swelling(largest), otlptest.Laborious(largest)...) {
		shapes = append(shapes, otlptest.Shape{Name: shape.Name, Payload: otlptest.Zstandard(shape.Payload)})
	}
	shapes = append(shapes,
		otlptest.Shape{Name: "gzip of 1 GiB", Payload: otlptest.GzipBomb(1024)},
		otlptest.Shape{Name: "JSON 30000 deep", Payload: otlptest.DeepJSON(30000)},
		otlptest.Shape{Name: "protobuf 30000 deep", Payload: otlptest.DeepProtobuf(30000)},
		otlptest.Shape{Name: "wide resource", Payload: otlptest.WideResource(500_000, 100_000)},
	)
	for _, shape := range shapes {
		for _, setting := range []string{"LAYOUT=otlp", "LAYOUT=table", "LOGS_TOPIC=logs-{resource.tenant}"} {
			b.Run(shape.Name+"/"+setting, func(b *testing.B) {
				measure(b, binary, podMiB, 1, [][]byte{shape.Payload}, memoryLimit(podMiB), "OTELSINK_"+setting)
			})
		}
	}
}

// BenchmarkLimitsOfLargeBatches sends many large payloads.
func BenchmarkLimitsOfLargeBatches(b *testing.B) {
	binary := sinktest.Build(b)
	spans := otlptest.Protobuf(otlptest.Workload(convert.Traces, 1, 2200)) // about 1 MiB
	json := otlptest.JSON(otlptest.Workload(convert.Traces, 1, 2200))
	for _, c := range []struct {
		name                           string
		podMiB, mostMiB, streams, each int
		unit                           []byte
		bytes                          int
	}{
		{"500 payloads of 1 MiB", 256, 256, 1, 500, spans, len(spans)},
		{"500 unreadable payloads of 1 MiB", 256, 256, 1, 500, []byte{0xff}, mebibyte},
		{"3 JSON payloads of 63 MiB", 256, 256, 1, 3, json, 63 * mebibyte},
		{"4 streams of 2 payloads of 63 MiB", 256, 256, 4, 2, spans, 63 * mebibyte},
		{"8 streams of 2 JSON payloads of 15 MiB", 256, 256, 8, 2, json, 15 * mebibyte},
		{"1 payload of 60 MiB in 1 GiB", 1024, 400, 1, 1, spans, 60 * mebibyte},
		{"3 JSON payloads of 63 MiB in 1 GiB", 1024, 1024, 1, 3, json, 63 * mebibyte},
	} {
		b.Run(c.name, func(b *testing.B) {
			payloads := slices.Repeat([][]byte{bytes.Repeat(c.unit, c.bytes/len(c.unit))}, c.each)
			measure(b, binary, c.mostMiB, c.streams, payloads, memoryLimit(c.podMiB))
		})
	}
}

// BenchmarkLimitsOfOtherBodies sends the costliest Zipkin, Jaeger and wrapped
// payloads that a container of 256 MiB takes, on four streams at once.
func BenchmarkLimitsOfOtherBodies(b *testing.B) {
	const podMiB, largest = 256, 16 * mebibyte
	const room = largest/translated.Weight - 100
	fill := func(unit []byte) []byte { return bytes.Repeat(unit, room/len(unit)) }
	wrap := otlptest.Wrap
	traceID, id := wrap(1, []byte("0123456789abcdef")), []byte("01234567")
	var fields []byte
	for i := range translated.MaxAttributes {
		fields = append(fields, wrap(2, wrap(1, fmt.Appendf(nil, "%03x", i)))...)
	}
	var bomb bytes.Buffer
	w := lz4.NewWriter(&bomb)
	if _, err := w.Write(make([]byte, 4*largest)); err != nil || w.Close() != nil {
		b.Fatal("cannot write lz4")
	}
	records := bytes.Repeat([]byte(`{"data":""},`), largest/12-10)

	binary := sinktest.Build(b)
	for _, c := range []struct {
		name, format string
		payload      []byte
	}{
		{"empty annotations", "zipkin", wrap(1, traceID, wrap(3, id), fill(wrap(10)))},
		{"tiny spans", "zipkin", fmt.Appendf(nil, `[%s{"id":"1"}]`, fill([]byte(`{"id":"1"},`)))},
		{"empty references", "jaeger", slices.Concat(traceID, wrap(4, wrap(2, id)), fill(wrap(4)))},
		{"empty tags", "jaeger", slices.Concat(traceID, fill(wrap(8)))},
		{"empty logs", "jaeger", slices.Concat(traceID, fill(wrap(9)))},
		{"widest logs", "jaeger", slices.Concat(traceID, fill(wrap(9, fields)))},
		{"lz4 of 64 MiB", "otlp", bomb.Bytes()},
		{"empty Firehose records", "otlp", otlptest.Zstandard(fmt.Appendf(nil, `{"records":[%s{"data":""}]}`, records))},
	} {
		b.Run(c.format+"/"+c.name, func(b *testing.B) {
			measure(b, binary, podMiB, 4, [][]byte{c.payload}, memoryLimit(podMiB), "OTELSINK_INPUT="+c.format)
		})
	}
}
