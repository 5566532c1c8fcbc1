package records_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/input/records"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/testkit/inputtest"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/pkg/convert"
)

const jsonPrefix, protobufPrefix = "\x00\x00\x00\x01\x7b", "\x00\x00\x00\x01\x7b\x00"

// A spelling is one way to write records.
type spelling struct {
	convert.Options
	prefix string
}

var spellings = []spelling{
	{convert.Options{Format: convert.FormatProtobuf}, ""},
	{convert.Options{Format: convert.FormatJSON}, ""},
	{convert.Options{Format: convert.FormatJSON, SnakeCase: true}, ""},
	{convert.Options{Format: convert.FormatSchemaRegistryProtobuf}, protobufPrefix},
	{convert.Options{Format: convert.FormatSchemaRegistryProtobuf}, jsonPrefix + "\x02\x00"},
	{convert.Options{Format: convert.FormatSchemaRegistryJSON}, jsonPrefix},
	{convert.Options{Format: convert.FormatSchemaRegistryJSON, SnakeCase: true}, jsonPrefix},
}

// write returns the records that the sink makes of a request.
func (s spelling) write(t testing.TB, signal convert.Signal, request proto.Message) (values [][]byte) {
	t.Helper()
	payload, err := convert.New(s.Options).Parse(otlptest.Protobuf(request), signal)
	if err != nil {
		t.Fatal(err)
	}
	defer payload.Release()
	for item := range payload.Items() {
		values = append(values, item.AppendRecord([]byte(s.prefix)))
	}
	return values
}

// readBack returns the signal of what a reader holds, and its items as an OTLP request.
func readBack(r *input.Reader) (signal convert.Signal, request []byte) {
	var extract otlp.Extract
	r.Payload.EachItem(false, func(it *otlp.Item) bool {
		signal = convert.Signal(it.Signal)
		extract.Add(it)
		return true
	})
	return signal, extract.Take()
}

// checkRoundTrip compares, by way of the oracle's plain decoder, the items that
// were sent with those that their records give back.
func checkRoundTrip(t *testing.T, s spelling, signal convert.Signal, request proto.Message, headers map[string]string) {
	t.Helper()
	r := inputtest.NewReader(records.Format)
	var back []byte
	for i, value := range s.write(t, signal, request) {
		if len(value) == 0 {
			// An empty item without resource or scope looks like a tombstone, and is passed over.
			back = append(back, otlptest.Wrap(1, otlptest.Wrap(2, otlptest.Wrap(2)))...)
			continue
		}
		if e := r.Read(input.Message{Value: value, Headers: headers}); e != nil {
			t.Fatalf("record %d: %v\n%q", i, e, value)
		}
		found, one := readBack(r)
		if found != signal || r.Payload.Unknown+r.Payload.Repairs > 0 {
			t.Fatalf("record %d was read as %v, with %+v\n%q", i, found, r.Payload.Findings, value)
		}
		back = append(back, one...)
	}
	want, err := otlptest.Oracle(signal, otlptest.Protobuf(request), s.Options)
	if err != nil {
		t.Fatal(err)
	}
	got, err := otlptest.Oracle(signal, back, s.Options)
	if err != nil {
		t.Fatal(err)
	}
	if err := otlptest.Compare(signal, s.Format, got, want); err != nil {
		t.Fatal(err)
	}
}

func TestRecordsGiveBackTheirItems(t *testing.T) {
	fills := []float64{1, 0.8, 0.6, 0.4, 0.2, 0}
	for _, signal := range convert.Signals {
		for i, s := range spellings {
			t.Run(fmt.Sprint(signal, "/", s.Format, "/", i), func(t *testing.T) {
				for seed := range uint64(12) {
					// Real telemetry needs no header. An item of a few edge values may.
					checkRoundTrip(t, s, signal, otlptest.Workload(signal, seed, 5), nil)
					edge := otlptest.Edge(signal, seed, fills[seed%uint64(len(fills))])
					checkRoundTrip(t, s, signal, edge, map[string]string{otlp.SignalHeader: signal.String()})
				}
			})
		}
	}
}

func TestAClearStructureOutweighsHeaderAndSetting(t *testing.T) {
	for _, signal := range convert.Signals {
		for _, other := range slices.DeleteFunc(slices.Clone(otlp.Signals[:]), func(s otlp.Signal) bool { return s == otlp.Signal(signal) }) {
			for _, s := range spellings {
				request := otlptest.Workload(signal, 1, 20)
				checkRoundTrip(t, s, signal, request, map[string]string{otlp.SignalHeader: other.String()})
				r := inputtest.NewReader(records.Format)
				r.Payload.Signal = other
				for _, value := range s.write(t, signal, request) {
					if e := r.Read(input.Message{Value: value}); e == nil || e.Reason != otlp.ReasonWrongSignal {
						t.Fatalf("%v in %v with SIGNAL=%v: got %v", signal, s.Format, other, e)
					}
				}
			}
		}
	}
}

func TestTies(t *testing.T) {
	for _, value := range []string{`{"name":"a"}`, "\x2a\x10sixteen.letters.\x32\x08eight ch"} {
		r := inputtest.NewReader(records.Format)
		e := r.Read(input.Message{Value: []byte(value)})
		if e == nil || e.Reason != otlp.ReasonUnknownSignal || !strings.Contains(e.Cause, "traces or metrics: send an otel-signal header or set SIGNAL") {
			t.Errorf("%q: got %v", value, e)
		}
		for setting, want := range map[otlp.Signal]convert.Signal{otlp.Auto: convert.Metrics, otlp.Traces: convert.Traces} {
			r.Payload.Signal = setting
			e := r.Read(input.Message{Value: []byte(value), Headers: map[string]string{otlp.SignalHeader: "metrics"}})
			if got, _ := readBack(r); e != nil || got != want {
				t.Errorf("%q with SIGNAL=%v: got %v and %v, want %v", value, setting, got, e, want)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	refused := func(value []byte, says string) {
		t.Helper()
		e := inputtest.NewReader(records.Format).Read(input.Message{Value: value})
		if e == nil || !strings.Contains(e.Error(), says) || strings.Contains(e.Error(), "SECRET") {
			t.Errorf("%.80q: got %v, want an error that says %q", value, e, says)
		}
	}
	for value, says := range map[string]string{
		"\x00\x00\x00":                        "prefix",
		jsonPrefix + "\x08\x00":               "prefix",
		`{"name":"SECRET","age":3}`:           "other than a redpanda.otel.v1 record",
		`{"resource":{},"kind":{"SECRET":1}}`: "kind: expected a number",
		`{"resource":{},"kind":1`:             "",
		`[{"kind":1}]`:                        "",
		"SECRET text":                         "not a redpanda.otel.v1 record",
		"\x2a\x03cpu\x42\x03\x0a\x05\x00":     "gauge.dataPoints[0]",
	} {
		refused([]byte(value), says)
	}
	for _, signal := range convert.Signals {
		request := otlptest.Workload(signal, 1, 20)
		refused(otlptest.Protobuf(request), "OTELSINK_INPUT=otlp")
		refused(otlptest.JSON(request), "OTELSINK_INPUT=otlp")
		for _, format := range []convert.Format{convert.FormatJSON, convert.FormatProtobuf} {
			for _, row := range (spelling{Options: convert.Options{Format: format, Layout: convert.LayoutTable}}).write(t, signal, request) {
				refused(row, "redpanda.otel.v1 record")
			}
		}
	}
}

func TestOddRecordsAreRead(t *testing.T) {
	const logTime = "\x29\x01\x00\x00\x00\x00\x00\x00\x00"
	resource := otlptest.Wrap(1, otlptest.Wrap(1, otlptest.Wrap(1, []byte(strings.Repeat("k", 119)))))
	for _, c := range []struct {
		name, value             string
		items, unknown, repairs int
	}{
		{"a tombstone", "", 0, 0, 0},
		{"protobuf that begins like JSON", string(resource) + logTime, 1, 0, 0},
		{"JSON that begins like protobuf", "\n{\"time_unix_nano\":\"1\"}", 1, 0, 0},
		{"JSON lines", "{\"kind\":1}\n{\"severityNumber\":9}\n", 2, 0, 0},
		{"an unknown field", logTime + "\xf8\x07\x01", 1, 1, 0},
		{"an unknown key", `{"resource":{},"kind":1,"new":2}`, 1, 1, 0},
		{"invalid UTF-8", logTime + "\x42\x01\xff", 1, 0, 1},
	} {
		r := inputtest.NewReader(records.Format)
		items, e := inputtest.Items(t, r, input.Message{Value: []byte(c.value)})
		if e != nil || len(items) != c.items || r.Payload.Unknown != c.unknown || r.Payload.Repairs != c.repairs {
			t.Errorf("%s: got %d items, %+v and %v", c.name, len(items), r.Payload.Findings, e)
		}
	}
}

// FuzzRecords checks that whatever is accepted is OTLP that a plain decoder reads whole.
func FuzzRecords(f *testing.F) {
	for _, signal := range convert.Signals {
		for _, s := range spellings {
			f.Add(s.write(f, signal, otlptest.Workload(signal, 1, 1))[0], uint8(0))
		}
	}
	r := inputtest.NewReader(records.Format)
	f.Fuzz(func(t *testing.T, value []byte, hint uint8) {
		headers := map[string]string{otlp.SignalHeader: otlp.SignalNames[int(hint)%otlp.SignalSlots]}
		if _, e := inputtest.Items(t, r, input.Message{Value: value, Headers: headers}); e != nil {
			return
		}
		r.Payload.EachItem(false, func(it *otlp.Item) bool {
			var extract otlp.Extract
			extract.Add(it)
			if err := otlptest.UnmarshalStrict(extract.Take(), otlptest.NewRequest(convert.Signal(it.Signal))); err != nil {
				t.Fatal(err)
			}
			return true
		})
	})
}
