package otlpjson_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/otelsink/otelsink/internal/input/otlpjson"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/pkg/convert"
)

// A reading is what became of a text.
type reading struct {
	otlp.Findings
	err   *otlp.Error
	items int
	wire  string // the requests, in a form that can be compared
}

func read(t *testing.T, text string) (got reading) {
	t.Helper()
	p := otlp.Payload{Limits: otlp.Limits{}.WithDefaults()}
	p.Reset()
	if got.err = new(otlpjson.Reader).Read(&p, []byte(text)); got.err != nil {
		return got
	}
	if e := p.Finish(false); e != nil {
		t.Fatal(e)
	}
	p.EachItem(false, func(*otlp.Item) bool { got.items++; return true })
	for _, s := range otlp.Signals {
		request := dynamicpb.NewMessage(otlp.Shapes[s].Request.Desc)
		if err := proto.Unmarshal(p.Buffer(s), request); err != nil {
			t.Fatal(err)
		}
		wire, err := proto.MarshalOptions{Deterministic: true}.Marshal(request)
		if err != nil {
			t.Fatal(err)
		}
		got.wire += string(wire)
	}
	got.Findings = p.Findings
	return got
}

func (r reading) String() string {
	if r.err != nil {
		return string(r.err.Reason)
	}
	return fmt.Sprintf("items=%d bad=%d unknown=%d repaired=%v renumbered=%v", r.items, len(r.BadItems), r.Unknown, r.Repairs > 0, r.Renumbered)
}

func log(members string) string {
	return `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{` + members + `}]}]}]}`
}

func metric(members string) string {
	return `{"resourceMetrics":[{"scopeMetrics":[{"metrics":[{` + members + `}]}]}]}`
}

func TestOddFormsReadAsTheCleanOnes(t *testing.T) {
	point := func(members string) string { return metric(`"sum":{"dataPoints":[{` + members + `}]}`) }
	for _, c := range []struct {
		odd, clean       string
		repairs, unknown int
		renumbered       bool
	}{
		{log(`"body":{"Value":{"StringValue":"a"}}`), log(`"body":{"stringValue":"a"}`), 0, 0, false},
		{log(`"body":{"Value":null}`), log(`"body":{}`), 0, 0, false},
		{log(`"body":{"a":[1.5,true],"b":{"intValue":2}}`), log(`"body":{"kvlistValue":{"values":[{"key":"a","value":{"arrayValue":` +
			`{"values":[{"doubleValue":1.5},{"boolValue":true}]}}},{"key":"b","value":{"intValue":2}}]}}`), 4, 0, false},
		{log(`"body":{"intValue":"9223372036854775808"}`), log(`"body":{"doubleValue":9223372036854775808}`), 1, 0, false},
		{log(`"body":{"bytesValue":{"0":1,"1":-1}}`), log(`"body":{"bytesValue":"Af8="}`), 1, 0, false},
		{log(`"severityText":1.50,"severityNumber":"Warn"`), log(`"severityText":"1.50","severityNumber":13`), 2, 0, false},
		{log(`"EventName":"b","eventName":"a"`), log(`"eventName":"a"`), 0, 1, false},
		{log(`"eventName":"a","Flags":"high","Attributes":{"a":1}`), log(`"eventName":"a"`), 0, 2, false},
		{point(`"labels":[{"key":"k","value":"v"}]`), point(`"attributes":[{"key":"k","value":{"stringValue":"v"}}]`), 1, 0, false},
		{metric(`"Data":{"Sum":{"datapoints":[{"Value":{"AsInt":1}}]}}`), point(`"asInt":1`), 0, 0, true},
		{`{"resourceLog":[{"scopeLog":[{"logRecord":[{}]}]}],"resource":{}}`, log(``), 0, 1, true},
		{"[" + log(``) + "," + metric(``) + "]", log(``) + metric(``), 0, 0, false},
	} {
		got, want := read(t, c.odd), read(t, c.clean)
		if got.wire != want.wire || got.items == 0 || got.Repairs != c.repairs || got.Unknown != c.unknown || got.Renumbered != c.renumbered {
			t.Errorf("%s: %v, %d repairs, %q", c.odd, got, got.Repairs, got.wire)
		}
	}
}

func TestUnknownFieldsAreDescribed(t *testing.T) {
	got := read(t, log(`"flags":1,"mine":1`)).UnknownFields
	if want := []otlp.UnknownField{{Parent: "resourceLogs.scopeLogs.logRecords", Name: "mine"}}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestABadItemKeepsItsTextResourceAndScope(t *testing.T) {
	const bad = `{"x":1, "kind": {}}`
	scope := func(spans string) string { return `{"scope":{"name":"s"},"spans":[` + spans + `]}` }
	want := `{"resourceSpans":[{"resource":{"y":1},"scopeSpans":[` + scope(bad) + `]}]}`
	resource := `{"scope_spans":[` + scope(`{},`+bad+`,{}`) + `],"resource":{"y":1}}`
	for _, text := range []string{resource, `{"batches":[{},` + resource + `]}`} {
		got := read(t, text)
		if got.items != 2 || got.Unknown != 1 || len(got.BadItems) != 1 || string(got.BadItems[0].Value) != want || got.BadItems[0].Err.Signal != otlp.Traces {
			t.Errorf("%s: %v, %+v", text, got, got.BadItems)
		}
	}
}

func TestLimitsAndBrokenSyntaxRefuseThePayload(t *testing.T) {
	for text, want := range map[string]otlp.Reason{
		log(`},{"body":` + strings.Repeat(`[`, 200) + strings.Repeat(`]`, 200)):               otlp.ReasonTooDeep,
		log(`},{"body":` + strings.Repeat(`{"value":`, 200) + "1" + strings.Repeat(`}`, 200)): otlp.ReasonTooDeep,
		log(strings.Repeat(`"flags":{}},{`, otlp.MaxBadItems+1)):                              otlp.ReasonMalformed,
		log(`},{"flags":tru`): otlp.ReasonMalformed,
	} {
		if got := read(t, text); got.String() != string(want) {
			t.Errorf("%.90s: %v", text, got)
		}
	}
}

func TestSharedDialects(t *testing.T) {
	shared := os.Getenv("OTELSINK_TEST_SHARED")
	if shared == "" {
		t.Skip("OTELSINK_TEST_SHARED does not name the folder of shared inputs")
	}
	for name, want := range map[string]string{
		"go-struct-json":        "items=1 bad=0 unknown=0 repaired=false",
		"js-buffer-bytes":       "items=2 bad=0 unknown=0 repaired=true",
		"js-int-past-int64":     "items=2 bad=0 unknown=0 repaired=true",
		"json-list-of-requests": "items=2 bad=0 unknown=0 repaired=false",
		"legacy-labels":         "items=1 bad=0 unknown=0 repaired=true",
		"misspelt-sibling":      "items=2 bad=0 unknown=0 repaired=false",
		"near-miss-keys":        "items=2 bad=0 unknown=0 repaired=false",
		"numeric-unit":          "items=1 bad=0 unknown=0 repaired=true",
		"one-bad-item":          "items=2 bad=1 unknown=0 repaired=true",
		"plain-map-value":       "items=1 bad=0 unknown=0 repaired=true",
		"trace-flags-key":       "items=1 bad=0 unknown=1 repaired=false",
		"wrapped-value":         "items=1 bad=0 unknown=0 repaired=false",
	} {
		text, err := os.ReadFile(filepath.Join(shared, "inputs", "dialects", name+".json"))
		if got := read(t, string(text)); err != nil || !strings.HasPrefix(got.String(), want) {
			t.Errorf("%s: %v, %v", name, got, err)
		}
	}
}

func TestRepairedSpellingsGiveTheCleanRequest(t *testing.T) {
	for _, spelling := range append([]string{"mixed", "mixed"}, otlptest.JSONRepairs...) {
		repairs := 0
		for seed := range uint64(12) {
			r := rand.New(rand.NewPCG(seed, 0))
			request := otlptest.Edge(convert.Signals[seed%3], seed, 0.6)
			clean := string(otlptest.JSON(request))
			var text []byte
			for _, doc := range otlptest.RespellJSON(request, r, func(s string) bool { return s == spelling || spelling == "mixed" && r.IntN(3) == 0 }) {
				text = append(text, doc...)
			}
			got, want := read(t, string(text)), read(t, clean)
			if got.wire != want.wire || got.items == 0 {
				t.Fatalf("%s, seed %d: %v, %v", spelling, seed, got, got.err)
			}
			repairs += got.Repairs - want.Repairs
		}
		if repairs == 0 {
			t.Errorf("%s: no repair was counted", spelling)
		}
	}
}

// objectsIn returns the objects in v that have a key.
func objectsIn(v any) (all []map[string]any) {
	switch v := v.(type) {
	case map[string]any:
		for i, key := range slices.Sorted(maps.Keys(v)) {
			if i == 0 {
				all = append(all, v)
			}
			all = append(all, objectsIn(v[key])...)
		}
	case []any:
		for _, element := range v {
			all = append(all, objectsIn(element)...)
		}
	}
	return all
}

func TestARenamedOrWrappedKeyIsNeverLostInSilence(t *testing.T) {
	for seed := range uint64(600) {
		r := rand.New(rand.NewPCG(seed, 0))
		clean := string(otlptest.JSON(otlptest.Edge(convert.Signals[seed%3], seed, 0.3)))
		var tree any
		decoder := json.NewDecoder(strings.NewReader(clean))
		decoder.UseNumber()
		if err := decoder.Decode(&tree); err != nil {
			t.Fatal(err)
		}
		objects := objectsIn(tree)
		object := objects[r.IntN(len(objects))]
		key := slices.Sorted(maps.Keys(object))[r.IntN(len(object))]
		value := object[key]
		delete(object, key)
		name := []string{strings.ToUpper(key), key[:len(key)-1], "other", "Value", "Data"}[r.IntN(5)]
		if name == "Value" || name == "Data" {
			value = map[string]any{key: value}
		}
		object[name] = value
		text, err := json.Marshal(tree)
		if err != nil {
			t.Fatal(err)
		}
		got, want := read(t, string(text)), read(t, clean)
		asMap := got.Repairs > want.Repairs && strings.Contains(got.wire, name) || name == "Value" && got.Repairs > want.Repairs && strings.Contains(got.wire, key)
		setAside := len(got.BadItems) == 1 && strings.Contains(string(got.BadItems[0].Value), `"`+name+`":`) && got.items == want.items-1
		if got.wire != want.wire && !asMap && !setAside && got.Unknown == 0 && got.err == nil {
			t.Errorf("seed %d: %q as %q: %v", seed, key, name, got)
		}
	}
}
