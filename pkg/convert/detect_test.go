package convert_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/pkg/convert"
)

const wireTime = "\x15\xcd\x85\x3d\xfe\x9c\x97\x17"

var (
	wirePoint = otlptest.Wrap(1, []byte("\x19"+wireTime))
	wireLog   = []byte("\x09" + wireTime)
)

func wireItems(item []byte) []byte { return otlptest.Wrap(1, otlptest.Wrap(2, otlptest.Wrap(2, item))) }

func wireGauge(name, description string, points ...[]byte) []byte {
	return slices.Concat(otlptest.Wrap(1, []byte(name)), otlptest.Wrap(2, []byte(description)), otlptest.Wrap(5, points...))
}

// wireOutcome gives the items' signals and keys, or the reason and the error.
func wireOutcome(data []byte, set, hint convert.Signal) string {
	p, err := convert.New(convert.Options{Signal: set}).Parse(data, hint)
	if e := (*convert.Error)(nil); errors.As(err, &e) {
		return string(e.Reason) + ": " + e.Error()
	}
	defer p.Release()
	out := "ok"
	for it := range p.Items() {
		out += " " + it.Signal().String()
		if it.Signal() == convert.Metrics {
			out += "=" + string(it.AppendKey(nil))
		}
	}
	return out
}

func TestProtobufSignalDetection(t *testing.T) {
	const name, description = "sixteen.byte.nam", "8 bytes."
	wrap, frames := otlptest.Wrap, otlptest.LengthPrefixed
	log, span := wireItems(wireLog), otlptest.Numbered(convert.Traces, 0, 1)
	vague := wireItems(wrap(3, []byte("1")))
	gauge := wireItems(wireGauge("g", "", wirePoint))
	brace := wireItems(slices.Concat(wireLog, wrap(3, bytes.Repeat([]byte("x"), 108))))
	if !bytes.HasPrefix(brace, []byte("\n{")) {
		t.Fatalf("the payload begins %q", brace[:2])
	}
	split, err := otlptest.Oracle(convert.Traces, span, outputs[0])
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name       string
		data       []byte
		set, hint  convert.Signal
		want, says string
	}{
		{name: "line feed and brace", data: brace, want: "ok logs"},
		{name: "unknown group like a brace", data: slices.Concat([]byte("{|"), log), want: "ok logs"},
		{name: "metric like a span", data: wireItems(wireGauge(name, description, wirePoint)), want: "ok metrics=" + name},
		{name: "no header", data: vague, want: "unknown_signal", says: "otel-signal header or set SIGNAL"},
		{name: "header", data: vague, hint: convert.Logs, want: "ok logs"},
		{name: "setting beats header", data: vague, set: convert.Traces, hint: convert.Logs, want: "ok traces"},
		{name: "structure beats header", data: log, hint: convert.Traces, want: "ok logs"},
		{name: "contradicted setting", data: log, set: convert.Traces, want: "wrong_signal", says: "hold logs"},
		{name: "mixed frames", data: frames(log, gauge, span), want: "ok traces metrics=g logs"},
		{name: "mixed frames and a setting", data: frames(log, span), set: convert.Logs, want: "wrong_signal", says: "message 2"},
		{name: "vague frames keep their place", data: frames(vague, gauge, vague, gauge), want: "ok metrics= metrics=g metrics= metrics=g"},
		{name: "vague among mixed frames", data: frames(vague, gauge, log), want: "unknown_signal"},
		{name: "damaged gauge", data: wireItems(wireGauge("g", "", wirePoint[:8])), want: "malformed"},
		{name: "damaged gauge like a span", data: wireItems(wireGauge(name, description, wirePoint[:8])), want: "malformed"},
		{name: "damaged gauge of valid text", data: wireItems(wireGauge(name, description, wirePoint[:3])), want: "malformed"},
		{name: "bad text in a gauge like a span", data: wireItems(wireGauge("\xff"+name[1:], "\xff"+description[1:], wirePoint)), want: "ok metrics=\ufffd" + name[1:]},
		{name: "damaged body", data: wireItems(wrap(5, []byte("\x0a\x09cut"))), want: "malformed"},
		{name: "empty", want: "ok"},
		{name: "empty envelope", data: wrap(1, wrap(1), wrap(2, wrap(1))), want: "ok"},
		{name: "unknown field alone", data: wrap(1, wrap(7)), want: "not_otlp"},
		{name: "profiles", data: slices.Concat(wrap(1), wrap(2, wrap(5), wrap(5, []byte("cpu")))), want: "not_otlp", says: "profiles"},
		{name: "remote write", data: wrap(1, wrap(1, wrap(1, []byte("__name__")), wrap(2, []byte("up"))), wrap(2, wireLog)), want: "not_otlp", says: "remote write"},
		{name: "remote write 2", data: slices.Concat(wrap(4), wrap(4, []byte("__name__")), wrap(5, wrap(1, []byte{1, 0}))), want: "not_otlp", says: "remote write"},
		{name: "split record", data: split[0].Value, want: "not_otlp", says: "already split"},
	} {
		got := wireOutcome(c.data, c.set, c.hint)
		if head, _, _ := strings.Cut(got, ":"); head != c.want || !strings.Contains(got, c.says) {
			t.Errorf("%s: got %q, want %q with %q", c.name, got, c.want, c.says)
		}
	}
}

func TestTruncatedProtobufIsRefused(t *testing.T) {
	for _, signal := range convert.Signals {
		whole := otlptest.Numbered(signal, 0, 1)
		for i, data := range [][]byte{whole, otlptest.Gzip(whole), otlptest.Zstandard(whole), otlptest.LengthPrefixed(whole)} {
			for n := 2; n < len(data); n++ { // the first byte alone is a blank line
				if got := wireOutcome(data[:n], convert.Auto, convert.Auto); !strings.HasPrefix(got, "malformed") && !strings.HasPrefix(got, "not_otlp") {
					t.Errorf("%v, wrapping %d, cut at %d: %s", signal, i, n, got)
				}
			}
		}
	}
}

func TestOverlongLengthsStayOutOfRecords(t *testing.T) {
	const length = "\x81\x80\x80\x80\x80\x00"
	p, err := convert.New(outputs[0]).Parse(wireItems(slices.Concat(wireLog, []byte("\x1a"+length+"x"))), convert.Auto)
	if err != nil {
		t.Fatal(err)
	}
	defer p.Release()
	for it := range p.Items() {
		if record := it.AppendRecord(nil); !bytes.Contains(record, []byte("\x01x")) {
			t.Errorf("got %q", record)
		}
	}
}
