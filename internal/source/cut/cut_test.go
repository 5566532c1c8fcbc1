package cut_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/input/formats"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/source/cut"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/wire"
	"github.com/otelsink/otelsink/pkg/convert"
)

func partsOf(t testing.TB, r cut.Request, limit int) (parts [][]byte, _ error) {
	t.Helper()
	err := cut.Cut(r, limit, func(part []byte) error {
		if len(part) > limit {
			t.Fatalf("a part has %d bytes, over the limit of %d", len(part), limit)
		}
		parts = append(parts, part)
		return nil
	})
	return parts, err
}

// A reading is what the sink makes of some messages.
type reading struct {
	items, bad []string
	refused    [][]byte
}

func read(r cut.Request, bodies ...[]byte) (got reading) {
	reader := input.NewReader(input.Config{Formats: formats.All, Limits: otlp.Limits{}.WithDefaults()})
	headers := map[string]string{input.FormatHeader: r.Format, otlp.SignalHeader: r.Signal.String()}
	for _, body := range bodies {
		if reader.Read(input.Message{Value: body, Headers: headers}) != nil {
			got.refused = append(got.refused, body)
			continue
		}
		reader.Payload.EachItem(false, func(it *otlp.Item) bool {
			got.items = append(got.items, describe(it)...)
			return true
		})
		for _, bad := range reader.Payload.BadItems {
			got.bad = append(got.bad, string(bad.Value))
		}
	}
	slices.Sort(got.items)
	return got
}

// canonical puts a message's fields in one order, which the sink does only to irregular requests.
func canonical(m *otlp.Message, b []byte) []byte {
	kind, _ := protoregistry.GlobalTypes.FindMessageByName(m.Desc.FullName())
	message := kind.New().Interface()
	if err := proto.Unmarshal(b, message); err != nil {
		panic(err)
	}
	return otlptest.Protobuf(message)
}

// describe gives an item with its resource and scope, and a metric once for each point.
func describe(it *otlp.Item) []string {
	shape := otlp.Shapes[it.Signal]
	body := canonical(shape.Item, it.Body)
	shared := fmt.Sprintf("%v %q %q %q %q ", it.Signal,
		canonical(shape.Resource.Shared.Msg, it.Resource.Shared), it.Resource.URL, canonical(shape.Scope.Shared.Msg, it.Scope.Shared), it.Scope.URL)
	if it.Signal != otlp.Metrics {
		return []string{shared + string(body)}
	}
	var points []string
	for rest := body; len(rest) > 0; {
		tag, data, n := wire.ConsumeField(rest)
		f := otlp.Shapes[otlp.Metrics].Item.Lookup(tag)
		if f.Bit&otlp.MetricData == 0 {
			shared, data = shared+string(rest[:n]), nil
		}
		for rest = rest[n:]; len(data) > 0; data = data[n:] {
			var inner uint64
			inner, _, n = wire.ConsumeField(data)
			if inner == f.Msg.Field("data_points").Tag {
				points = append(points, fmt.Sprint(tag)+string(data[:n]))
			} else {
				shared += string(data[:n])
			}
		}
	}
	for i := range points {
		points[i] = shared + points[i]
	}
	if points == nil {
		return []string{shared}
	}
	return points
}

// check reports whether the request was cut, and fails unless the parts give what the whole does.
func check(t *testing.T, r cut.Request, limit int) bool {
	t.Helper()
	parts, err := partsOf(t, r, limit)
	want := read(r, r.Body)
	if err != nil || want.refused != nil {
		return false
	}
	got := read(r, parts...)
	if !slices.Equal(got.items, want.items) {
		t.Fatalf("at a limit of %d the parts have %d items and the whole %d, or they differ; %d parts were refused", limit, len(got.items), len(want.items), len(got.refused))
	}
	// A part with no good item is set aside whole, and not item by item.
	for _, bad := range got.bad {
		if !slices.Contains(want.bad, bad) {
			t.Fatalf("only the parts have the bad item %q", bad)
		}
	}
	marked := bytes.Count(bytes.Join(got.refused, nil), []byte(badMark))
	if len(got.bad)+marked != len(want.bad) {
		t.Fatalf("the parts set aside %d and %d bad items, and the whole %d", len(got.bad), marked, len(want.bad))
	}
	return len(parts) > 1
}

const badMark = "spoilt"

func TestPartsGiveWhatTheWholeDoes(t *testing.T) {
	const rounds = 240
	wereCut, withBad := 0, 0
	for seed := range uint64(rounds) {
		random := rand.New(rand.NewPCG(seed, 1))
		signal := otlp.Signals[seed%3]
		request := otlptest.Workload(convert.Signal(signal), seed, 20+random.IntN(30))
		if seed%5 == 0 {
			request = otlptest.Edge(convert.Signal(signal), seed, 0.5)
		}
		var body []byte
		if seed%2 == 0 {
			body = otlptest.RespellWire(convert.Signal(signal), otlptest.Protobuf(request), otlptest.WireStyle(random.Uint32()&random.Uint32()), seed)
			for range random.IntN(3) {
				body = append(body, otlptest.Wrap(1, otlptest.Wrap(2, otlptest.Wrap(2, []byte("\x0a\x7f"+badMark))))...)
			}
		} else {
			body = bytes.Join(otlptest.RespellJSON(request, random, func(string) bool { return random.IntN(6) == 0 }), nil)
			for _, key := range []string{`"spans":[{`, `"metrics":[{`, `"logRecords":[{`} {
				body = bytes.Replace(body, []byte(key), []byte(key+`"name":["`+badMark+`"],"flags":{}},{`), random.IntN(3))
			}
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			if check(t, cut.Request{Body: body, Format: "otlp", Signal: signal}, len(body)/8+random.IntN(len(body)/2+1)) {
				wereCut++
				withBad += min(1, bytes.Count(body, []byte(badMark)))
			}
		})
	}
	t.Logf("%d of %d requests were cut, %d with bad items", wereCut, rounds, withBad)
	if wereCut < rounds/2 || withBad < rounds/8 {
		t.Error("too few requests were cut")
	}
}

var samples = func() []cut.Request {
	list := func(element string) string { return "[" + strings.Repeat(element+",", 20) + element + "]" }
	sample := func(format string, signal otlp.Signal, body string) cut.Request {
		return cut.Request{Body: []byte(body), Format: format, Signal: signal}
	}
	point := otlptest.Wrap(1, []byte("\x31\x01\x00\x00\x00\x00\x00\x00\x00"))
	metric := otlptest.Wrap(2, otlptest.Wrap(1, []byte("m")), otlptest.Wrap(7, bytes.Repeat(point, 60), []byte("\x10\x02")))
	span := otlptest.Wrap(1, otlptest.Wrap(1, []byte("0123456789abcdef")), otlptest.Wrap(3, []byte("01234567")))
	records := list(`{"body":{"stringValue":"a"}}`)
	return []cut.Request{
		sample("logs", otlp.Logs, strings.Repeat("one\r\n\x1f\x8btwo\n{\"msg\":\"three\"}\n\n", 20)),
		sample("logs", otlp.Logs, "text\n"+strings.Repeat("{\n\"msg\": \"on three lines\"\n}\n", 30)),
		sample("logs", otlp.Logs, strings.Repeat("{\n\"msg\": \"on three lines\"\n}\n", 30)),
		sample("logs", otlp.Logs, list(`{"msg":"a"}, 1, "b", [2], null`)),
		sample("zipkin", otlp.Traces, list(`{"traceId":"0123456789abcdef","id":"0123456789abcdef"}`)),
		sample("zipkin", otlp.Traces, strings.Repeat(string(span), 20)),
		sample("otlp", otlp.Metrics, string(otlptest.Wrap(1, otlptest.Wrap(2, metric)))),
		sample("otlp", otlp.Metrics, `{"resourceMetrics":[{"scopeMetrics":[{"metrics":[{"sum":{"dataPoints":`+list(`{"asInt":"1234567890123"}`)+`,"isMonotonic":true},"name":"m"}]}]}]}`),
		sample("otlp", otlp.Logs, `{"scopeLogs":[{"logs":`+records+`,"logRecords":`+records+`},null],"schemaUrl":"u"}`),
		sample("otlp", otlp.Logs, `{"batches":[{"scopeSpans":[{"spans":[{"name":"a"}]}]}],"scopeLogs":[{"logRecords":`+records+`}]}`),
		sample("otlp", otlp.Logs, `[{"resourceLogs":[{"scopeLogs":[{"logs":`+records+`,"logRecords":[null]}]}]}]`),
	}
}()

func TestEachFormatIsCutAtEveryLimit(t *testing.T) {
	for i, r := range samples {
		for limit := 200; limit < 300; limit++ {
			if !check(t, r, limit) {
				t.Fatalf("sample %d was not cut at a limit of %d", i, limit)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	long := strings.Repeat("x", 2000)
	wide := `{"schemaUrl":"` + long[:950] + `","scopeLogs":[{"logRecords":[` + strings.Repeat("{},", 1000) + `{}]}]}`
	for _, c := range []struct {
		format, body string
		want         error
	}{
		{"logs", "short\n" + long, cut.ErrIndivisible},
		{"otlp", string(otlptest.WideResource(2000, 3)), cut.ErrIndivisible},
		{"otlp", `{"resourceLogs":["` + long, cut.ErrUnreadable},
		{"otlp", wide, cut.ErrGrowth},
		{"jaeger", long, cut.ErrFormat},
	} {
		if _, err := partsOf(t, cut.Request{Body: []byte(c.body), Format: c.format}, 1020); !errors.Is(err, c.want) {
			t.Errorf("got %v, want %v", err, c.want)
		}
	}
}

func FuzzCut(f *testing.F) {
	for i, r := range samples {
		f.Add(r.Body, uint8(i), uint8(200))
	}
	f.Fuzz(func(t *testing.T, body []byte, kind, limit uint8) {
		r := samples[int(kind)%len(samples)]
		r.Body = body
		parts, err := partsOf(t, r, int(limit))
		plain, _ := input.Decompress(body, "", 1<<20)
		if err != nil || !bytes.Equal(plain, body) {
			return
		}
		// Parts can rescue the good share of what is bad as a whole, and one that is
		// refused is set aside. Otherwise nothing may change.
		want, got := read(r, body), read(r, parts...)
		if want.refused == nil && want.bad == nil && got.refused == nil && !slices.Equal(got.items, want.items) {
			t.Fatalf("the parts have %d items and the whole %d, or they differ", len(got.items), len(want.items))
		}
	})
}
