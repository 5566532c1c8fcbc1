package logs

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/otlp"
)

func benchmarkRead(b *testing.B, format, text string) {
	r := newReader(otlp.Limits{})
	m := input.Message{Value: []byte(text), EventTime: eventTime, Headers: map[string]string{input.FormatHeader: format}}
	b.ReportAllocs()
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if e := r.Read(m); e != nil {
			b.Fatal(e)
		}
	}
}

// BenchmarkRead reads 500 logs as JSON lines, and the same logs as OTLP/JSON.
func BenchmarkRead(b *testing.B) {
	lines := strings.Repeat(capture(b, "logstash-encoder.jsonl"), 100)
	b.Run("lines", func(b *testing.B) { benchmarkRead(b, "logs", lines) })
	b.Run("otlp-json", func(b *testing.B) { benchmarkRead(b, "otlp", asOTLPJSON(b, lines)) })
}

func asOTLPJSON(b *testing.B, lines string) string {
	_, p, _ := decode(b, Format.New(), otlp.Limits{}, lines)
	var request logspb.LogsData
	if err := proto.Unmarshal(p.Buffer(otlp.Logs), &request); err != nil {
		b.Fatal(err)
	}
	compact, err := json.Marshal(json.RawMessage(protojson.MarshalOptions{UseEnumNumbers: true}.Format(&request)))
	if err != nil {
		b.Fatal(err)
	}
	text := string(compact)
	for _, id := range []string{traceID, spanID} {
		raw, _ := hex.DecodeString(id)
		text = strings.ReplaceAll(text, base64.StdEncoding.EncodeToString(raw), id)
	}
	return text
}

// BenchmarkWorstShapes should show the same MB/s for both sizes of a shape.
func BenchmarkWorstShapes(b *testing.B) {
	for _, shape := range []struct{ name, start, unit, end string }{
		{"short-lines", "", "a\n", ""},
		{"unclosed-lines", "", "[\"" + strings.Repeat("a", 20) + "\",\n", ""},
		{"broken-lines", "", "{\"}\n", ""},
		{"text-last", "", "{}\n", "a"},
		{"services", "", `{"service":"a"}{"service":"b"}`, ""},
		{"unfit-keys", "{", `"ts":1,`, `"ts":1}`},
		{"deep", strings.Repeat(`{"a":`, 32) + "[", "0,", "0]" + strings.Repeat("}", 32)},
	} {
		for _, size := range []int{64 << 10, 1000 << 10} {
			text := shape.start + strings.Repeat(shape.unit, size/len(shape.unit)) + shape.end
			b.Run(fmt.Sprintf("%s/%d", shape.name, size), func(b *testing.B) { benchmarkRead(b, "logs", text) })
		}
	}
}
