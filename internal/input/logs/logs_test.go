package logs

import (
	"fmt"
	"strings"
	"testing"
	"time"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	"google.golang.org/protobuf/proto"

	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/otlp"
)

const (
	traceID = "4bf92f3577b34da6a3ce929d0e0e4736"
	spanID  = "00f067aa0ba902b7"
)

var eventTime = time.Unix(1800000000, 5)

func newReader(limits otlp.Limits) *input.Reader {
	return input.NewReader(input.Config{Limits: limits.WithDefaults(), Formats: []input.Format{Format, input.OTLP}})
}

// An entry is a log with its service.
type entry struct {
	service string
	*logspb.LogRecord
}

// decode calls the decoder, and reads its result with the protobuf library.
func decode(t testing.TB, d input.Decoder, limits otlp.Limits, text string) ([]entry, *otlp.Payload, *otlp.Error) {
	t.Helper()
	p := &otlp.Payload{Limits: limits.WithDefaults()}
	p.Reset()
	if e := d.Decode(p, input.Document{Bytes: []byte(text), EventTime: eventTime}); e != nil {
		return nil, p, e
	}
	var request logspb.LogsData
	if err := proto.Unmarshal(p.Buffer(otlp.Logs), &request); err != nil {
		t.Fatal(err)
	}
	var entries []entry
	for _, resource := range request.ResourceLogs {
		service := ""
		if attributes := resource.GetResource().GetAttributes(); len(attributes) == 1 && attributes[0].Key == "service.name" {
			service = attributes[0].Value.GetStringValue()
		}
		for _, record := range resource.ScopeLogs[0].LogRecords {
			entries = append(entries, entry{service, record})
		}
	}
	return entries, p, nil
}

func plain(v *commonpb.AnyValue) string {
	b, _ := proto.Marshal(v)
	return string(otlp.AppendPlainJSON(nil, b, 1<<20))
}

// describe gives the body of each log, then its other fields, then its attributes.
func describe(entries []entry) string {
	var logs []string
	for _, e := range entries {
		text := plain(e.Body)
		add := func(present bool, format string, args ...any) {
			if present {
				text += fmt.Sprintf(format, args...)
			}
		}
		add(e.TimeUnixNano != 0, " @%d", e.TimeUnixNano)
		add(e.SeverityText != "", " %s/%d", e.SeverityText, e.SeverityNumber)
		add(e.TraceId != nil, " trace:%x", e.TraceId)
		add(e.SpanId != nil, " span:%x", e.SpanId)
		add(e.service != "", " service:%s", e.service)
		for _, a := range e.Attributes {
			add(true, " %s=%s", a.Key, plain(a.Value))
		}
		logs = append(logs, text)
	}
	return strings.Join(logs, " | ")
}

func expect(t *testing.T, text, want string) {
	t.Helper()
	entries, _, e := decode(t, Format.New(), otlp.Limits{}, text)
	if got := describe(entries); e != nil || got != want {
		t.Errorf("%s\n got %s (%v)\nwant %s", text, got, e, want)
	}
}

var documents = [][2]string{
	{"", ""},
	{" \n\r\n[]", ""},
	{"one\r\n\r\n  two \nthree", `"one" | "  two " | "three"`},
	{"\ufeffone\n", `"one"`},
	{"\ufeff{\"msg\":\"a\"}\r\n{\"msg\":\"b\"}\r\n", `"a" | "b"`},
	{`{"msg":"a"}{"msg":"b"}`, `"a" | "b"`},
	{"{\r\n  \"msg\": \"a\",\r\n  \"n\": [\r\n 1 ]\r\n}\r\n", `"a" n=[1]`},
	{"[\n {\"msg\":\"a\"},\n \"b\", 3, null\n]", `"a" | "b" | 3 | null`},
	{"{\"msg\":\"a\"}\npanic: x\n{\"msg\":\"cut\n[{\"msg\":\"b\"}]", `"a" | "panic: x" | "{\"msg\":\"cut" | "b"`},
	{"[INFO] up [ok]\n[1, 2]\n42\n{a}\n{\"a\":1} }", `"[INFO] up [ok]" | "[1, 2]" | "42" | "{a}" | "{\"a\":1} }"`},
	{"caf\xe9\n{\"msg\":\"\\ud800\",\"\xff\":1}", "\"caf\ufffd\" | \"\ufffd\" \ufffd=1"},
	{`{"level":"warn","a":{"b":[1]},"service":"s"}`, `{"level":"warn","a":{"b":[1]},"service":"s"} warn/13 service:s`},
	{`{"message":{"a":1}}{}`, `{"message":{"a":1}} | {}`},
	{`{"msg":"","message":"b","m\u0073g":"c"}`, `"" message="b" msg="c"`},
	{`{"log":"raw","date":1717243200,"msg":"a","ts":1717243201}`, `"a" @1717243201000000000 log="raw" date=1717243200`},
	{`{"level":"audit","severity":"ERROR","msg":"a"}`, `"a" ERROR/17 level="audit"`},
	{`{"msg":"a","log":{"x":1},"service":{"name":"s"},"span_id":7,"level":null}`, `"a" log={"x":1} service={"name":"s"} span_id=7 level=null`},
	{`{"msg":"a","trace_id":"` + spanID + `","spanId":"0000000000000000"}`, `"a" trace:0000000000000000` + spanID + ` spanId="0000000000000000"`},
	{`{"msg":"a","trace_id":"zzzzzzzzzzzzzzzz","span_id":"` + traceID + `"}`, `"a" trace_id="zzzzzzzzzzzzzzzz" span_id="` + traceID + `"`},
	{`{"msg":"a","service":"x"}{"msg":"b"}{"msg":"c","service":"x"}`, `"a" service:x | "b" | "c" service:x`},
	{`{"msg":"a","n":[-9223372036854775808,9223372036854775808,1.5,1e999,NaN,true]}`, `"a" n=[-9223372036854775808,"9223372036854775808",1.5,"1e999","NaN",true]`},
}

func TestDocuments(t *testing.T) {
	for _, c := range documents {
		expect(t, c[0], c[1])
	}
}

// times has zero for a value that stays an attribute.
var times = map[string]uint64{
	`1717243200`: 1717243200000000000, `1717243200123`: 1717243200123000000,
	`1717243200123456`: 1717243200123456000, `1717243200123456789`: 1717243200123456789,
	`1717243200.1234567`: 1717243200123456700, `1717243200123.456789`: 1717243200123456789,
	`1.717243200123456789e+09`: 1717243200123456789, `"1717243200123"`: 1717243200123000000,
	`999999999`:                             999999999000000000,
	`"2024-06-01T12:00:00Z"`:                1717243200000000000,
	`"2024-06-01 17:30:00,123456789+05:30"`: 1717243200123456789,
	`"2024-06-01T05:00:00.123-0700"`:        1717243200123000000,

	`0`: 0, `12.5`: 0, `-1717243200`: 0, `20240601`: 0, `20240601120000`: 0, `9999999999`: 0, `""`: 0, `"noon"`: 0,
	`"2024-06-01T12:00:00"`: 0, `"2024-02-30T12:00:00Z"`: 0, `"0001-01-01T00:00:00Z"`: 0, `"9999-01-01T00:00:00Z"`: 0,
}

func TestTimes(t *testing.T) {
	for value, nanos := range times {
		want := fmt.Sprintf(`"a" @%d`, nanos)
		if nanos == 0 {
			want = `"a" time=` + value
		}
		expect(t, `{"msg":"a","time":`+value+`}`, want)
	}
}

var levels = map[string]string{
	`"Warning"`: "Warning/13", `"INFO+2"`: "INFO+2/11", `"DEBUG-4"`: "DEBUG-4/1", `"ERROR+99"`: "ERROR+99/24",
	`"DEBUG-9"`: "DEBUG-9/1", `"WARN3"`: "WARN3/15", `"audit"`: "audit/0", `"info+"`: "info+/0",
	`30`: "info/9", `3`: "level=3", `""`: `level=""`,
}

func TestLevels(t *testing.T) {
	for value, want := range levels {
		expect(t, `{"msg":"a","level":`+value+`}`, `"a" `+want)
	}
}

func TestRepairsAreCountedOnce(t *testing.T) {
	_, p, e := decode(t, Format.New(), otlp.Limits{}, `{"msg":"a","trace_id":"`+spanID+"\"}\ncaf\xe9")
	if e != nil || p.Repairs != 2 {
		t.Errorf("%d repairs, %v", p.Repairs, e)
	}
}

func TestObservedTimeIsTheEventTime(t *testing.T) {
	for event, want := range map[time.Time]uint64{eventTime: 1800000000000000005, {}: 0, time.UnixMilli(-1): 0} {
		r := newReader(otlp.Limits{})
		if e := r.Read(input.Message{Value: []byte("a"), EventTime: event}); e != nil {
			t.Fatal(e)
		}
		var request logspb.LogsData
		if err := proto.Unmarshal(r.Payload.Buffer(otlp.Logs), &request); err != nil {
			t.Fatal(err)
		}
		if got := request.ResourceLogs[0].ScopeLogs[0].LogRecords[0].ObservedTimeUnixNano; got != want {
			t.Errorf("%v gave %d", event, got)
		}
	}
}

func TestLimits(t *testing.T) {
	small := otlp.Limits{MaxPayloadBytes: 1000, MaxScratchBytes: 1000}
	nested := func(n int) string { return `{"a":` + strings.Repeat("[", n) + strings.Repeat("]", n) + "}" }
	for i, c := range []struct {
		limits otlp.Limits
		text   string
		want   otlp.Reason
	}{
		{otlp.Limits{MaxItems: 2}, "a\nb", ""},
		{otlp.Limits{MaxItems: 2}, "a\nb\nc", otlp.ReasonTooManyItems},
		{otlp.Limits{MaxItems: 2}, "[{},{},{}]", otlp.ReasonTooManyItems},
		{small, strings.Repeat("a\n", 400), otlp.ReasonPayloadTooLarge},
		{small, `{"a":[` + strings.Repeat("0,", 400) + "0]}", otlp.ReasonPayloadTooLarge},
		{otlp.Limits{}, nested(48), ""},
		{otlp.Limits{}, nested(49), otlp.ReasonTooDeep},
		{otlp.Limits{}, "text\n" + nested(1<<17), otlp.ReasonTooDeep},
		{otlp.Limits{}, `{"a":` + strings.Repeat("[", 200) + " is text", ""},
		{otlp.Limits{Signal: otlp.Traces}, "a", otlp.ReasonWrongSignal},
	} {
		var got otlp.Reason
		if _, _, e := decode(t, Format.New(), c.limits, c.text); e != nil {
			got = e.Reason
		}
		if got != c.want {
			t.Errorf("case %d: got %q, want %q", i, got, c.want)
		}
	}
}

// Depth must be counted as it is for the same logs in protobuf.
func TestDepthIsThatOfOTLP(t *testing.T) {
	for _, text := range []string{"a", `{}`, `{"a":[[]]}`, `{"msg":"a"}`, `{"msg":"a","b":1}`, `{"msg":"a","b":{"c":{}}}`, `{"msg":"a","service":"s"}`} {
		_, p, _ := decode(t, Format.New(), otlp.Limits{}, text)
		for depth := 1; depth < 12; depth++ {
			r := newReader(otlp.Limits{MaxDepth: depth, Signal: otlp.Logs})
			want := r.Read(input.Message{Value: p.Buffer(otlp.Logs), Headers: map[string]string{input.FormatHeader: "otlp"}})
			if got := r.Read(input.Message{Value: []byte(text)}); (got == nil) != (want == nil) {
				t.Errorf("%s at depth %d: got %v, want %v", text, depth, got, want)
			}
		}
	}
}

func TestNoAllocationPerLine(t *testing.T) {
	lines := capture(t, "pino.jsonl") + capture(t, "logstash-encoder.jsonl") + `{"time":"noon","ts":1717243200.5,"f":0.25,"level":"x\ty"}` + "\n"
	for _, text := range []string{lines, lines + "[INFO] up [ok]\n{a}\n"} {
		r, m := newReader(otlp.Limits{}), input.Message{Value: []byte(strings.Repeat(text, 100))}
		allocations := testing.AllocsPerRun(3, func() {
			if e := r.Read(m); e != nil {
				t.Fatal(e)
			}
		})
		if allocations > 5 {
			t.Errorf("%v allocations for over a thousand lines", allocations)
		}
	}
}
