package convert_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func TestRespeltJSONGivesTheCleanRecords(t *testing.T) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	if err != nil {
		t.Fatal(err)
	}
	plain := func(b []byte) []byte { return b }
	compressors := []func([]byte) []byte{plain, plain, otlptest.Gzip, func(b []byte) []byte { return encoder.EncodeAll(b, nil) }}
	for n, spelling := range append([]string{"combined", "combined", "combined"}, otlptest.JSONSpellings...) {
		t.Run(spelling, func(t *testing.T) {
			for i := range 12 {
				seed, signal, options := uint64(100*n+i), convert.Signals[i%3], outputs[(n+i/3)%len(outputs)]
				r, c := rand.New(rand.NewPCG(seed, 0)), convert.New(options)
				request := otlptest.Edge(signal, seed, []float64{1, 0.7, 0.5, 0.3}[i/3])
				docs := otlptest.RespellJSON(request, r, func(s string) bool {
					return s == spelling || spelling == "combined" && slices.Contains(otlptest.JSONSpellings, s) && r.IntN(3) == 0
				})
				if r.IntN(3) == 0 {
					for j, doc := range docs {
						doc = compressors[r.IntN(4)](doc)
						docs[j] = append(binary.BigEndian.AppendUint32(nil, uint32(len(doc))), doc...)
					}
				}
				want, wantErr := records(c, otlptest.JSON(request), signal, convert.Auto)
				got, err := records(c, compressors[r.IntN(4)](bytes.Join(docs, nil)), signal, convert.Auto)
				if err := errors.Join(wantErr, err, otlptest.Compare(signal, options.Format, got, want)); err != nil {
					t.Fatalf("%v, seed %d: %v", signal, seed, err)
				}
			}
		})
	}
}

func jsonRefusal(t *testing.T, doc string) *convert.Error {
	t.Helper()
	_, err := convert.New(convert.Options{}).Parse([]byte(doc), convert.Auto)
	e, ok := errors.AsType[*convert.Error](err)
	if !ok || e.Reason == convert.ReasonPanic {
		t.Fatalf("%s: got %v, want a refusal", doc, err)
	}
	return e
}

func inJSONSpan(members string) string {
	return `{"resourceSpans":[{"scopeSpans":[{},{"spans":[{},{},{},{` + members + `}]}]}]}`
}

func TestJSONErrorsGiveCauseAndPlaceAndNoValue(t *testing.T) {
	for members, want := range map[string]string{
		`"kind":{}`:               "kind: expected a number or a name, found an object (JSON, line 1, column 64)",
		`"kind":"SECRET"`:         "kind: expected a number or a name such as SPAN_KIND_INTERNAL, found an unknown name (JSON, line 1, column 64)",
		"\n\"name\":[\"SECRET\"]": "name: expected a string, found a list (JSON, line 2, column 8)",
		`"name":SECRET`:           "name: expected a string, found other text (JSON, line 1, column 64)",
		`"flags":"SECRET"`:        "flags: expected a whole number, found other text (JSON, line 1, column 65)",
		`"flags":-1`:              "flags: the number is out of range for fixed32 (JSON, line 1, column 65)",
		`"flags":1.5`:             "flags: expected a whole number, found a fraction (JSON, line 1, column 65)",
		`"spanId":"SECRET"`:       "spanId: expected an ID in hex or base64, found other text (JSON, line 1, column 74)",
		`"links":["SECRET"]`:      "links[0]: expected an object, found a string (JSON, line 1, column 66)",
	} {
		want = "resourceSpans[0].scopeSpans[1].spans[3]." + want
		if e := jsonRefusal(t, inJSONSpan(members)); e.Error() != want || e.Reason != convert.ReasonMalformed || e.Signal != convert.Traces {
			t.Errorf("got %v, %v, %q\nwant %q", e.Reason, e.Signal, e, want)
		}
	}
}

func TestOtherJSONIsNamed(t *testing.T) {
	for doc, want := range map[string]string{
		`{"resourceProfiles":[{"x":"SECRET"}]}`:                                   "profiles",
		`{"resource":{},"scope_profiles":[]}`:                                     "profiles",
		`[{"traceId":"SECRET","id":"1"}]`:                                         "OTELSINK_INPUT=zipkin",
		`{"data":[{"traceID":"SECRET","spans":[]}]}`:                              "Jaeger",
		`{"traceId":"AA==","attributes":[{"key":"id"}],"timeUnixNano":"1"}`:       "already split",
		`{"resource":{},"name":"SECRET","summary":{}}`:                            "already split",
		`{"resourceSpans":[{"scopeSpan":[{"a":"traceID","b":"operationName"}]}]}`: "no span, metric or log",
		`{"resourceLogs":[{"scopeLogs":[{"spans":[{}]}]}]}`:                       `"spans"`,
		`{"ResourceMetrics":[]}`:                                                  `"ResourceMetrics"`,
		`[{"msg":"SECRET"}]`:                                                      "OTELSINK_INPUT=logs",
		`{"SECRET":"SECRET"}`:                                                     "no span, metric or log",
		`{"resource":{"type":"SECRET"}}`:                                          "no span, metric or log",
		`{"resource":"SECRET"}`:                                                   "expected an object",
		`["SECRET"]`:                                                              "a JSON list",
	} {
		if got := jsonRefusal(t, doc).Error(); !strings.Contains(got, want) || strings.Contains(got, "SECRET") {
			t.Errorf("%s: got %q, want %q and no value", doc, got, want)
		}
	}
}

func TestOurJSONRecordsAreNamedAsSplit(t *testing.T) {
	for _, signal := range convert.Signals {
		for _, snake := range []bool{false, true} {
			c := convert.New(convert.Options{Format: convert.FormatJSON, SnakeCase: snake})
			split, err := records(c, otlptest.JSON(otlptest.Workload(signal, 1, 30)), signal, signal)
			if err != nil {
				t.Fatal(err)
			}
			for _, record := range split {
				if e := jsonRefusal(t, string(record.Value)); !strings.Contains(e.Cause, "already split") {
					t.Fatalf("%s: %v", record.Value, e)
				}
			}
		}
	}
}

func TestJSONCutAtAnyByteIsRefusedAsCutShort(t *testing.T) {
	for _, doc := range jsonSeeds[:3] {
		for n := 1; n < len(doc); n++ {
			if e := jsonRefusal(t, doc[:n]); e.Reason != convert.ReasonMalformed || !strings.Contains(e.Cause, "cut short") {
				t.Errorf("%s: %v", doc[:n], e)
			}
		}
	}
}

func TestInvalidJSONTextIsReplacedAndCounted(t *testing.T) {
	members := `"name":"a\ud83db","attributes":[{"key":"k","value":{"stringValue":"` + "c\xffd" + `"}}]`
	for _, options := range outputs {
		payload, err := convert.New(options).Parse([]byte(inJSONSpan(members)), convert.Auto)
		if err != nil {
			t.Fatal(err)
		}
		var last []byte
		for item := range payload.Items() {
			last = item.AppendRecord(nil)
		}
		if payload.Repairs() != 2 || !bytes.Contains(last, []byte("a\ufffdb")) || !bytes.Contains(last, []byte("c\ufffdd")) {
			t.Errorf("%v: %d repairs in %q", options.Format, payload.Repairs(), last)
		}
		payload.Release()
	}
}
