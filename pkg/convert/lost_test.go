package convert_test

import (
	"bytes"
	"runtime"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func inJSONMetric(members string) string {
	return `{"resourceMetrics":[{"scopeMetrics":[{"metrics":[{"name":"m",` + members + `}]}]}]}`
}

func TestNothingIsLostUnderUnknownFields(t *testing.T) {
	const metric = "not_otlp: resourceMetrics[0].scopeMetrics[0].metrics[0]: the metric has its points "
	const spans = `"resourceSpans":[{"scopeSpans":[{"spans":[{}]}]}]`
	wrap := otlptest.Wrap
	wire := func(fields ...[]byte) string {
		return string(wireItems(slices.Concat(wrap(1, []byte("m")), slices.Concat(fields...))))
	}
	beside := func(resource string) string {
		return `{"resourceSpans":[{"scopeSpans":[{"spans":[{}]}]},{` + resource + `}]}`
	}
	cases := map[string]string{
		wire(wrap(4, wirePoint)):                     metric + "in int_gauge",
		wire(wrap(6, wirePoint)):                     metric + "in int_sum",
		wire(wrap(8, wirePoint)):                     metric + "in int_histogram",
		wire(wrap(6)):                                "ok metrics=m",
		wire(wrap(6, wirePoint), wrap(5, wirePoint)): "ok metrics=m",

		inJSONMetric(`"data":{"x":1,"gauge":{}}`): "ok metrics=m",
		inJSONMetric(`"intSum":{},"sum":{}`):      "ok metrics=m",
		inJSONMetric(`"intSum":null,"y":1`):       "ok metrics=m",
		inJSONMetric(`"data":{"x":1}`):            "not_otlp: resourceMetrics[0].scopeMetrics[0].metrics[0]: the Metric has its content under",

		beside(`"scopeSpan":[{}]`):                                    "ok traces",
		beside(`"scopeSpans":[],"spans":[{}]`):                        `not_otlp: resourceSpans[1]: expected "scopeSpans"`,
		beside(`"scopeSpans":[{"sapns":[{}]}]`):                       "ok traces traces",
		beside(`"scopeSpan":[],"scopeTags":[1],"span":{}`):            "ok traces",
		beside(`"scopeSpan":[{}],"instrumentationLibrarySpans":[{}]`): "ok traces",
		`{"scopeSpans":[],"scopeLogs":[{"logRecords":[{}]}]}`:         "ok logs",
		`{"result":{` + spans + `}}`:                                  "ok traces",
		`{"trace":{` + spans + `,"x":1},"metrics":{}}`:                "ok traces",
		`{"result":{"resourceSpans":[]}}`:                             "ok",
		`{"result":{"resourceSpans":[1]}}`:                            "malformed: result.resourceSpans[0]: expected an object",
		`{"result":{"resourceLogs":[{"scopeLogs":[{"logs":[{}]}]}]}}`: "not_otlp: the JSON holds no span",
		`{"trace":{}}`:                            "not_otlp: the JSON holds no span",
		`{"result":"done",` + spans + `}`:         "ok traces",
		inJSONSpan(`"spanId":"null"`):             "malformed: resourceSpans[0].scopeSpans[1].spans[3].spanId",
		inJSONSpan(`"traceId":"None"`):            "malformed: resourceSpans[0].scopeSpans[1].spans[3].traceId",
		strings.Repeat("\x00", 4):                 "malformed: the payload holds only NUL bytes",
		string(otlptest.Gzip(make([]byte, 4096))): "malformed: the payload holds only NUL bytes",
	}
	for _, key := range strings.Fields(`intGauge intSum intHistogram doubleGauge doubleSum doubleHistogram doubleSummary
		int_gauge int_sum int_histogram double_gauge double_sum double_histogram double_summary`) {
		cases[inJSONMetric(`"`+key+`":{"dataPoints":[{}]}`)] = metric + `under "` + key
	}
	for data, want := range cases {
		got := wireOutcome([]byte(data), convert.Auto, convert.Auto)
		if !strings.HasPrefix(got, want) || strings.HasPrefix(want, "ok") && got != want {
			t.Errorf("%q: got %q, want %q", data, got, want)
		}
	}
}

func TestIDsThatCouldBeHexOrBase64(t *testing.T) {
	c := convert.New(convert.Options{})
	for text, want := range map[string]string{"123456789ab": "0123456789ab", "AAAAAAAAAAE": "0000000000000001", "AQID": "010203"} {
		got, err := records(c, []byte(inJSONSpan(`"spanId":"`+text+`"`)), convert.Traces, convert.Auto)
		clean, cleanErr := records(c, []byte(inJSONSpan(`"spanId":"`+want+`"`)), convert.Traces, convert.Auto)
		if err != nil || cleanErr != nil || !bytes.Equal(got[3].Value, clean[3].Value) {
			t.Errorf("%s is not read as %s: %v, %v", text, want, err, cleanErr)
		}
	}
}

func TestUndecidedFramesAllocateInProportion(t *testing.T) {
	const frames = 200_000
	data := append(bytes.Repeat(otlptest.LengthPrefixed(wireItems(nil)), frames), otlptest.LengthPrefixed(wireItems(wireLog))...)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	p, err := convert.New(convert.Options{}).Parse(data, convert.Auto)
	runtime.ReadMemStats(&after)
	if err != nil {
		t.Fatal(err)
	}
	defer p.Release()
	if allocated := after.TotalAlloc - before.TotalAlloc; p.Len() != frames+1 || allocated > 10*uint64(len(data)) {
		t.Errorf("%d items, and %d bytes allocated for %d", p.Len(), allocated, len(data))
	}
}

// The rest is plainJSON's model of the unknown keys that are not simply left out.

func jsonFolded(key string) string { return strings.ToLower(strings.ReplaceAll(key, "_", "")) }

// jsonNamesList reports whether a member is a list under nearly a key of the envelope.
func jsonNamesList(member jsonMember) bool {
	key := jsonFolded(member.key)
	near := slips(key, "logrecords") <= 2
	for _, prefix := range []string{"", "resource", "scope", "instrumentationlibrary"} {
		for _, signal := range []string{"spans", "metrics", "logs"} {
			near = near || slips(key, prefix+signal) <= 1+len(prefix+signal)/10
		}
	}
	return near && member.value[0] == '['
}

// noteGuesses makes the oracle unsure where an unknown key may stand for a field of
// m, or may be all its content. The reader's own property tests cover those.
func (o *plainJSON) noteGuesses(m protoreflect.Message, members []jsonMember) {
	desc := m.Descriptor()
	names := []string{"value", "data", "labels", "filteredlabels", "instrumentationlibrary", "logs"}
	for i := range desc.Fields().Len() {
		names = append(names, jsonFolded(desc.Fields().Get(i).JSONName()))
	}
	for _, member := range members {
		if f, _ := jsonField(desc, member.key); f == nil {
			o.unsure = o.unsure || !otlptest.HasContent(m) || slices.Contains(names, jsonFolded(member.key)) || jsonNamesList(member)
		}
	}
}

// slips is the optimal string alignment distance.
func slips(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			if d[i][j] = i + j; i == 0 || j == 0 {
				continue
			}
			if d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1]); a[i-1] == b[j-1] {
				d[i][j] = d[i-1][j-1]
			} else if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				d[i][j] = min(d[i][j], d[i-2][j-2]+1)
			}
		}
	}
	return d[len(a)][len(b)]
}
