package edit

import (
	"bytes"
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/rules/subject"
)

// capturedSpans returns the first spans of a capture, which is requests after their lengths.
func capturedSpans(b *testing.B) (spans [][]byte) {
	b.Helper()
	shared := os.Getenv("OTELSINK_TEST_SHARED")
	if shared == "" {
		b.Skip("OTELSINK_TEST_SHARED does not name the folder of shared inputs")
	}
	data, err := os.ReadFile(filepath.Join(shared, "corpus/stef/astronomy-oteltraces.zst"))
	if err == nil {
		data, err = zstd.DecodeTo(nil, data)
	}
	if err != nil {
		b.Fatal(err)
	}
	for len(data) > 0 && len(spans) < 5000 {
		end := 4 + binary.BigEndian.Uint32(data)
		p := otlp.Payload{Limits: otlp.Limits{}.WithDefaults()}
		p.Reset()
		if err := p.AddProtobuf(data[4:end], true); err != nil {
			b.Fatal(err)
		}
		p.EachItem(false, func(it *otlp.Item) bool {
			spans = append(spans, bytes.Clone(it.Body))
			return true
		})
		data = data[end:]
	}
	return spans
}

// BenchmarkEdit gives the time for one span, and the share of spans that change.
func BenchmarkEdit(b *testing.B) {
	spans, span := capturedSpans(b), otlp.Shapes[otlp.Traces].Item
	for _, c := range []struct {
		name string
		*Editor
	}{
		{"remove", editor(Remove([]string{"http.request.header.*"}))},
		{"remove anywhere", editor(Remove([]string{"*password*", "*secret*"}))},
		{"hash", editor(Hash([]string{"user.id"}, testKey))},
		{"hash that matches", editor(Hash([]string{"http.url"}, testKey))},
		{"mask expression", editor(Mask([]string{`[\w.+-]+@[\w.-]+`}))},
		{"mask email", editor(Mask([]string{"email"}))},
		{"mask all built in", editor(Mask([]string{"email", "card", "bearer", "jwt"}))},
		{"set", editor(Set(nil, nil, map[string]any{"team": "shop"}))},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			var dst []byte
			changes := 0
			for i := 0; b.Loop(); i++ {
				var changed bool
				dst, changed = c.Edit(dst[:0], subject.Item, span, spans[i%len(spans)], math.MaxInt)
				if changed {
					changes++
				}
			}
			b.ReportMetric(float64(changes)/float64(b.N), "changed")
		})
	}
}
