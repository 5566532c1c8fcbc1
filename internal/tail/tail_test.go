package tail

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/conversion"
	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output"
)

func TestWaterfallIsBoundedAndDrawsCycles(t *testing.T) {
	var w Waterfall
	for i := range mostSpans + 2 {
		s := Span{ID: strconv.Itoa(i), Parent: strconv.Itoa((i + 1) % mostSpans), Start: time.Unix(int64(i)<<30, 0)}
		w.Add(s)
		if i < mostSpans {
			w.Add(s)
		}
	}
	lines := w.Lines()
	if len(lines) != mostSpans+1 || !strings.Contains(lines[mostSpans], "and 2 more") {
		t.Fatalf("got %d lines", len(lines))
	}
	if i := slices.IndexFunc(lines, func(line string) bool { return len(line) > 200 }); i >= 0 {
		t.Errorf("too long: %s", lines[i])
	}
}

func TestDamagedRecordsGiveSafeLinesOrAnError(t *testing.T) {
	const payload = `{"resourceMetrics":[{"resource":{"attributes":[{"key":"a","value":{"stringValue":"b"}}]},"scopeMetrics":[{"metrics":[{"name":"m",
		"histogram":{"dataPoints":[{"timeUnixNano":"1700000000120000000","sum":1.5,"bucketCounts":[1,2],"explicitBounds":[1]}]}}]}]}]}`
	random := rand.New(rand.NewPCG(1, 2))
	for key := range codecs {
		cfg := output.Config{Layout: key.layout, Format: output.Format{Name: "any", Encoding: key.encoding}}
		converter, err := conversion.New(input.Config{}, cfg)
		if err != nil {
			t.Fatal(err)
		}
		opened, cause := converter.Open(input.Message{Value: []byte(payload)})
		if cause != nil {
			t.Fatal(cause)
		}
		var value []byte
		for it := range opened.Items() {
			value = opened.Record(it, it.Extent).AppendValue(nil)
		}
		d, err := NewDecoder(otlp.Limits{}, cfg, Filter{})
		if err != nil {
			t.Fatal(err)
		}
		decoded := 0
		for range 3000 {
			damaged := slices.Clone(value)
			damaged[random.IntN(len(damaged))] = byte(random.Uint32())
			_ = d.Decode(otlp.Signals[:], damaged, func(it *Item) {
				decoded++
				text, err := it.JSON()
				if err == nil && !json.Valid([]byte(text)) || strings.ContainsFunc(text+it.Line(&kgo.Record{}), func(r rune) bool { return !strconv.IsPrint(r) }) {
					t.Fatalf("%s: %q gave %q", key.layout.Name, damaged, text)
				}
			})
		}
		if decoded == 0 {
			t.Errorf("%s: nothing was decoded", key.layout.Name)
		}
	}
}
