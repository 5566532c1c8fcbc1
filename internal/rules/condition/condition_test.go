package condition

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/rules/subject"
)

// encode returns the bytes of a message that is given in protobuf's text format.
func encode(m proto.Message, text string) []byte {
	if err := prototext.Unmarshal([]byte(text), m); err != nil {
		panic(err)
	}
	b, err := proto.Marshal(m)
	if err != nil {
		panic(err)
	}
	return b
}

func attr(key, value string) string { return fmt.Sprintf(" attributes{key:%q value{%s}} ", key, value) }

func item(signal otlp.Signal, m proto.Message, text string) *subject.Subject {
	resource := encode(&resourcepb.Resource{}, attr("service.name", `string_value:"shop"`)+"dropped_attributes_count:1")
	scope := encode(&commonpb.InstrumentationScope{}, `name:"lib" version:"v1" dropped_attributes_count:2`+attr("s", "int_value:1"))
	return &subject.Subject{
		Signal: signal, Item: encode(m, text), Message: otlp.TableOf(m), Headers: map[string]string{"X-Tenant": "acme"},
		Resource: &otlp.Envelope{Shared: resource, URL: []byte("r")}, Scope: &otlp.Envelope{Shared: scope, URL: []byte("s")},
	}
}

func span(text string) *subject.Subject      { return item(otlp.Traces, &tracepb.Span{}, text) }
func logRecord(text string) *subject.Subject { return item(otlp.Logs, &logspb.LogRecord{}, text) }

func point(metric string, m proto.Message, text string) *subject.Subject {
	s := item(otlp.Metrics, m, text)
	s.Metric = encode(&metricspb.Metric{}, metric)
	return s
}

func withoutPoint(metric string) *subject.Subject {
	s := point(metric, &metricspb.NumberDataPoint{}, "")
	s.Item, s.Message = nil, nil
	return s
}

var typedAttributes = attr("s", `string_value:"old"`) + attr("s", `string_value:"secret"`) + attr("i", "int_value:200") +
	attr("d", "double_value:0.5") + attr("nan", "double_value:nan") + attr("b", "bool_value:true") + attr("empty", "") +
	attr("blank", `string_value:""`) + attr("raw", `bytes_value:"ab"`) + attr("list", "array_value{values{int_value:1}}") +
	attr("map", `kvlist_value{values{key:"k" value{int_value:1}}}`) + attr("big", fmt.Sprint("int_value:", math.MaxInt64))

// Each line of holds is a condition that is true of the subject.
var truths = []struct {
	name    string
	subject *subject.Subject
	holds   string
}{
	{"envelope", span(""), `service_name == "shop" && resource_attributes["service.name"] == "shop"
		resource_dropped_attributes_count == 1 && resource_schema_url == "r" && scope_schema_url == "s"
		scope_name == "lib" && scope_version == "v1" && scope_attributes["s"] == 1 && scope_dropped_attributes_count == 2
		headers["x-tenant"] == "acme" && headers["X-TENANT"] == "acme" && "X-tenant" in headers && headers["no"] == null`},
	{"span", span(`trace_id:"0123456789abcdef" span_id:"01234567" parent_span_id:"zzzzzzzz" trace_state:"a=b" flags:1 name:"GET"
		kind:SPAN_KIND_SERVER start_time_unix_nano:1000000000 end_time_unix_nano:3000000000 status{code:STATUS_CODE_ERROR message:"m"}
		dropped_attributes_count:3 dropped_events_count:4 dropped_links_count:5 links{span_id:"zzzzzzzz" flags:2}
		events{name:"exception" time_unix_nano:1000000000` + attr("n", "int_value:7") + "}"),
		`trace_id == "30313233343536373839616263646566" && span_id == "3031323334353637" && parent_span_id == "7a7a7a7a7a7a7a7a"
		trace_state == "a=b" && flags == 1 && name == "GET" && kind == "SERVER" && status_code == "ERROR" && status_message == "m"
		start_time == timestamp("1970-01-01T00:00:01Z") && end_time - start_time == duration("2s") && duration_ns == 2000000000
		dropped_attributes_count == 3 && dropped_events_count == 4 && dropped_links_count == 5 && duration_ns > 1e9
		events.exists(e, e.name == "exception" && e.attributes["n"] == 7 && e.time == start_time && !has(e.dropped_attributes_count))
		links[0].span_id == parent_span_id && links[0].trace_id == null && links[0].flags == 2 && name.lowerAscii() == "get"`},
	{"empty span", span(`parent_span_id:"\0\0\0\0\0\0\0\0" end_time_unix_nano:5`),
		`parent_span_id == null && name == null && flags == null && start_time == null && duration_ns == null
		kind == "UNSPECIFIED" && status_code == "UNSET" && size(events) == 0 && size(attributes) == 0
		!(duration_ns < 1) && !(duration_ns >= 1) && !(1 < duration_ns) && !(start_time < end_time) && !name.startsWith("a")`},
	{"odd span", span("kind:9 start_time_unix_nano:5 end_time_unix_nano:3"), `kind == "9" && duration_ns == -2`},
	{"attributes", span(typedAttributes), `attributes["s"] == "secret" && attributes["i"] == 200 && attributes["i"] != "200"
		attributes["d"] < 1 && attributes["b"] && attributes["raw"] == b"ab" && attributes["list"] == [1] && attributes["map"]["k"] == 1
		attributes["no"] == null && attributes.no == null && attributes["map"]["no"] == null && attributes["empty"] == null
		"empty" in attributes && !("no" in attributes) && has(attributes.s) && !has(attributes.no) && attributes["blank"] == ""
		!(attributes["no"] < 1) && !(attributes["no"] >= 1) && !attributes["no"].matches("") && attributes["no"] != "x"
		!(1 in attributes["no"]) && 1 in attributes["list"] && attributes["no"] in [null]
		attributes.map(k, k)[0] == "b" && attributes["map"] == {"k": 1} && {"k": 1} == attributes["map"]`},
	{"log", logRecord(`time_unix_nano:1 observed_time_unix_nano:2 severity_number:14 severity_text:"debug" event_name:"e" body{string_value:"hi"}`),
		`time < observed_time && severity == "WARN2" && severity_number == 14 && severity_text == "debug" && event_name == "e" && body == "hi"`},
	{"severity from text", logRecord(`severity_text:" warning" body{kvlist_value{values{key:"k" value{bool_value:true}}}}`),
		`severity == "WARN" && severity_number == 13 && body == '{"k":true}'`},
	{"no severity", logRecord(`severity_text:"odd" time_unix_nano:9223372036854775807`),
		`severity == null && severity_number == null && !(severity_number < 9) && body == null && time == null`},
	{"sum", point(`name:"n" description:"d" unit:"1" metadata{key:"k" value{int_value:1}} sum{aggregation_temporality:2 is_monotonic:true}`,
		&metricspb.NumberDataPoint{}, "as_int:3 exemplars{as_int:4}"+attr("a", "int_value:1")),
		`name == "n" && description == "d" && unit == "1" && metadata["k"] == 1 && type == "sum" && aggregation_temporality == "CUMULATIVE"
		is_monotonic && value == 3.0 && value > 2 && value_int == 3 && exemplars[0].value == 4.0 && attributes["a"] == 1 && count == null`},
	{"gauge", point("gauge{}", &metricspb.NumberDataPoint{}, "as_double:nan"),
		`type == "gauge" && value == null && value_int == null && is_monotonic == null && aggregation_temporality == null`},
	{"histogram", point("histogram{}", &metricspb.HistogramDataPoint{}, "sum:0 min:1 max:2 explicit_bounds:[5] bucket_counts:[0,7]"),
		`count == 0 && sum == 0.0 && min == 1.0 && max == 2.0 && aggregation_temporality == "UNSPECIFIED"
		buckets[0].upper_bound == 5.0 && buckets[0].count == 0 && buckets[1].upper_bound == null && buckets[1].count == 7`},
	{"exponential", point("exponential_histogram{}", &metricspb.ExponentialHistogramDataPoint{},
		"scale:-1 zero_count:2 positive{offset:-3 bucket_counts:[1,18446744073709551610]}"),
		`scale == -1 && zero_count == 2 && zero_threshold == 0.0 && positive_offset == -3 && positive_counts == [1, -1]
		negative_offset == null && negative_counts == [] && sum == null`},
	{"summary", point("summary{}", &metricspb.SummaryDataPoint{}, "quantile_values{value:2}"),
		`sum == 0.0 && quantiles[0].quantile == 0.0 && quantiles[0].value == 2.0`},
	{"no recorded value", point("histogram{}", &metricspb.HistogramDataPoint{}, "flags:1 count:3 bucket_counts:[3] time_unix_nano:1"),
		`count == null && size(buckets) == 0 && flags == 1 && time != null`},
	{"no point", withoutPoint(`name:"n" sum{}`), `name == "n" && is_monotonic == false && value == null && attributes["a"] == null`},
}

func compiled(t testing.TB, expr string, signal otlp.Signal) *Evaluator {
	t.Helper()
	p, err := Compile(expr, signal)
	if err != nil {
		t.Fatalf("%s: %v", expr, err)
	}
	return p.New()
}

func TestColumnsAndNulls(t *testing.T) {
	var all string
	for _, c := range truths {
		all += " " + c.holds
		for line := range strings.Lines(c.holds) {
			for _, signal := range []otlp.Signal{c.subject.Signal, otlp.Auto} {
				e := compiled(t, line, signal)
				for _, run := range []func(*subject.Subject) (bool, error){e.Holds, e.interpret} {
					if holds, err := run(c.subject); !holds || err != nil {
						t.Errorf("%s: %s gave %v, %v", c.name, strings.TrimSpace(line), holds, err)
					}
				}
			}
		}
	}
	s, _ := newSchema(otlp.Auto)
	for name := range s.names {
		if columns[name] == nil || !strings.Contains(all, name) {
			t.Errorf("the column %s has no reader or no test", name)
		}
	}
}

func TestColumnsOfAnotherSignal(t *testing.T) {
	const expr = `name == null && kind == null && value == null && metadata["k"] == null && !events.exists(e, true)`
	if holds, err := compiled(t, expr, otlp.Auto).interpret(logRecord("")); !holds || err != nil {
		t.Errorf("got %v, %v", holds, err)
	}
}

func TestShortcutsAgreeWithCEL(t *testing.T) {
	var subjects []*subject.Subject
	for _, c := range []string{`string_value:"secret"`, `string_value:""`, "int_value:200", "int_value:9007199254740993", "double_value:200",
		"double_value:0.5", "double_value:nan", "bool_value:true", "", `bytes_value:"secret"`, "array_value{}", "kvlist_value{}"} {
		subjects = append(subjects, span(attr("k", c)))
	}
	for _, form := range []string{"K == C", "K != C", "K < C", "K <= C", "K > C", "K >= C", "K in [C]", "K.startsWith(C)", "K.endsWith(C)",
		"K.contains(C)", "K.matches(C)", `K > C || "k" in attributes`, "K > C && name != null", "!(K > C) || name != null"} {
		decidedOnce := false
		for _, constant := range []string{`"secret"`, `"e"`, "200", "200u", "0.5", "9007199254740993", "true", "null", `b"secret"`} {
			expr := strings.NewReplacer("K", `attributes["k"]`, "C", constant).Replace(form)
			p, err := Compile(expr, otlp.Traces)
			if err != nil {
				continue // Not every operator takes every constant.
			}
			for i, s := range append(subjects, span("")) {
				got, decided := p.shortcut(s)
				want, err := p.New().interpret(s)
				decidedOnce = decidedOnce || decided
				if decided && (got != want || err != nil) {
					t.Errorf("%s on subject %d: the shortcut gave %v, and CEL %v, %v", expr, i, got, want, err)
				}
			}
		}
		if !decidedOnce {
			t.Errorf("%s has no shortcut", form)
		}
	}
}

func TestMistakesGiveTheFix(t *testing.T) {
	for expr, want := range map[string]string{
		`atributes["a"] == 1`:             "the nearest is attributes",
		`name.startswith("a")`:            "the nearest is startsWith",
		`events.exists(e, e.nam == "a")`:  "the nearest is name",
		`severity_number < 9`:             "not a column of traces: change the rule's signal",
		`special_values["a"] == "b"`:      "only once a row is written",
		`kind == 2`:                       "== does not take (string, int)",
		`name`:                            "must be true or false",
		`name = "a"`:                      "at character 6",
		`name.matches("(")`:               "invalid matches argument",
		`has(attributes["a"])`:            `"key" in attributes`,
		`start_time > timestamp("today")`: "invalid timestamp",
		``:                                "Syntax error",
	} {
		if _, err := Compile(expr, otlp.Traces); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", expr, err, want)
		}
	}
}

func TestFailuresQuoteNoValue(t *testing.T) {
	s := span(typedAttributes + strings.Repeat("events{} ", 400))
	for expr, want := range map[string]error{
		`attributes["s"] > 1`:                     errValue,
		`timestamp(attributes["s"]) > start_time`: errValue,
		`{"a": true}[attributes["s"]]`:            errValue,
		`attributes["s"]`:                         errResult,
		`events.all(a, events.all(b, true))`:      errCost,
		`events.all(a, a.name == null)`:           nil,
	} {
		e := compiled(t, expr, otlp.Traces)
		for range 2 { // An evaluator carries nothing over.
			if holds, err := e.Holds(s); !errors.Is(err, want) || holds != (want == nil) {
				t.Errorf("%s: got %v, %v, want %v", expr, holds, err, want)
			}
		}
	}
}

func BenchmarkHolds(b *testing.B) {
	text := attr("url.path", `string_value:"/cart"`)
	for i := range 9 {
		text += attr(fmt.Sprint("http.attribute.", i), `string_value:"some value"`)
	}
	server := span(`trace_id:"0123456789abcdef" span_id:"01234567" name:"GET" events{name:"e"}` + text)
	for expr, s := range map[string]*subject.Subject{
		`attributes["url.path"] == "/healthz"`:    server,
		`severity_number < 9`:                     logRecord("time_unix_nano:1 severity_number:9" + text),
		`name.lowerAscii() == "get"`:              server,
		`size(attributes["url.path"]) > 9`:        server,
		`events.exists(e, e.name == "exception")`: server,
	} {
		e := compiled(b, expr, s.Signal)
		b.Run(expr, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := e.Holds(s); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
