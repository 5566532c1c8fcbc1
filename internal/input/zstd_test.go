package input_test

import (
	"bytes"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/pkg/convert"
)

// A stream does not say how large it will be, so the buffer runs out within a block.
func TestZstdStreamsOfAnySize(t *testing.T) {
	for items := 50; items < 6000; items = items * 3 / 2 {
		want := otlptest.Protobuf(otlptest.Workload(convert.Metrics, 1, items))
		var stream bytes.Buffer
		w, _ := zstd.NewWriter(&stream, zstd.WithEncoderConcurrency(1))
		_, _ = w.Write(want[:1])
		_ = w.Flush()
		_, _ = w.Write(want[1:])
		_ = w.Close()
		for _, limit := range []int{len(want), 64 << 20} {
			if got, e := input.Decompress(stream.Bytes(), "", limit); e != nil || !bytes.Equal(got, want) {
				t.Errorf("%d bytes under a limit of %d: %v", len(want), limit, e)
			}
		}
	}
}
