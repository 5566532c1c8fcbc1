package rules_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/otelsink/otelsink/internal/conversion"
	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output"
	"github.com/otelsink/otelsink/internal/rules"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// converter returns one with the rules, or with none if the list is "".
func converter(list string, layout *output.Layout) *conversion.Converter {
	var in input.Config
	if list != "" {
		in.Rules = must(rules.Parse(list, []byte(testKey)))
	}
	format := output.Format{Name: "protobuf", Encoding: output.Protobuf}
	if layout == output.LayoutTable {
		format = output.Formats[0]
	}
	return must(conversion.New(in, output.Config{Layout: layout, Format: format}))
}

type written struct {
	covers otlp.Set
	value  []byte
}

// A topic divides the records that are larger than its room, where it can.
type topic struct {
	room    int
	records []written
	divided int
}

func (t *topic) Room() int              { return t.room }
func (t *topic) Partition([]byte) int32 { return 0 }

func (t *topic) Write(r output.Record) {
	parts := []output.Record{r}
	if r.Size() > t.room {
		if smaller := r.Divide(t.room); smaller != nil {
			parts = smaller
			t.divided++
		}
	}
	for _, part := range parts {
		t.records = append(t.records, written{slices.Clone(part.Covers()), part.AppendValue(nil)})
	}
}

// write converts the given positions of a payload, as a try does.
func write(t *testing.T, c *conversion.Converter, signal otlp.Signal, payload []byte, room int, positions ...otlp.Extent) *topic {
	t.Helper()
	v, e := c.Open(input.Message{Value: payload, Headers: map[string]string{otlp.SignalHeader: signal.String()}})
	if e != nil {
		t.Fatal(e)
	}
	defer v.Close()
	to, left := &topic{room: room}, otlp.Set(slices.Clone(positions))
	for it := range v.Items() {
		for e, ok := left.Take(it.Extent); ok; e, ok = left.Take(it.Extent) {
			v.Write(it, e, to, false)
		}
	}
	v.Flush()
	return to
}

// contents returns a text for each span, log and point of the records, in a fixed order.
func contents(layout *output.Layout, signal otlp.Signal, records ...written) (texts []string) {
	for _, r := range records {
		switch layout {
		case output.LayoutOTLP:
			texts = append(texts, must(otlptest.RecordLeaves(convert.Signal(signal), r.value))...)
		case output.LayoutBatch:
			texts = append(texts, must(otlptest.Leaves(convert.Signal(signal), r.value))...)
		default:
			texts = append(texts, string(r.value))
		}
	}
	slices.Sort(texts)
	return texts
}

// Each record must hold just what the plain way leaves of the positions that it covers. The
// positions are those from before the rules, so that a second try can write what a first did not.
func TestResultsEqualThePlainWay(t *testing.T) {
	const roomy = 1 << 20
	var dropped, kept, divided int
	for seed := range uint64(300) {
		r, signal := rand.New(rand.NewPCG(seed, 0)), []otlp.Signal{otlp.Traces, otlp.Metrics, otlp.Logs, otlp.Metrics}[seed%4]
		request := otlptest.Edge(convert.Signal(signal), seed, 0.2+0.3*r.Float64())
		plant(request, r)
		payload := otlptest.Protobuf(request)
		if r.IntN(2) == 0 {
			payload = otlptest.Reversed(request)
		}
		list, apply := randomRules(signal, r)
		all, borrowed := leavesOf(request), bytes.Clone(payload)
		left := slices.DeleteFunc(slices.Clone(all), func(l leaf) bool { return !apply(l) })
		dropped, kept = dropped+len(all)-len(left), kept+len(left)

		for _, layout := range output.Layouts {
			ruled, plain, want := converter(list, layout), converter("", layout), map[uint64][]string{}
			for _, l := range left {
				want[l.position] = contents(layout, signal, write(t, plain, signal, otlptest.Protobuf(l.request), roomy, otlp.Everything).records...)
			}
			first := write(t, ruled, signal, borrowed, []int{roomy, 300, 800, 2000}[r.IntN(4)], otlp.Everything)
			divided += first.divided
			var failed otlp.Set
			records := slices.DeleteFunc(first.records, func(w written) bool {
				fails := r.IntN(3) == 0
				if fails {
					failed.Add(w.covers...)
				}
				return fails
			})
			records = append(records, write(t, ruled, signal, borrowed, 200+r.IntN(3000), failed.Sorted()...).records...)
			for _, w := range records {
				got, expected := contents(layout, signal, w), takeCovered(want, w.covers)
				if !slices.Equal(got, expected) {
					t.Fatalf("seed %d, %s, positions %x, rules\n%sgot  %q\nwant %q", seed, layout.Name, w.covers, list, got, expected)
				}
			}
			if len(want) > 0 || !bytes.Equal(borrowed, payload) {
				t.Fatalf("seed %d, %s: %d items are missing, or the payload was changed; rules\n%s", seed, layout.Name, len(want), list)
			}
		}
	}
	t.Logf("%d items kept, %d dropped, %d records divided", kept, dropped, divided)
	if min(dropped, kept, divided) < 20 {
		t.Error("the cases are too tame")
	}
}

// takeCovered removes the texts at the given positions, and returns them in a fixed order.
func takeCovered(byPosition map[uint64][]string, covers otlp.Set) (texts []string) {
	for position, some := range byPosition {
		if slices.ContainsFunc(covers, func(e otlp.Extent) bool { return e.From <= position && position < e.To }) {
			texts = append(texts, some...)
			delete(byPosition, position)
		}
	}
	slices.Sort(texts)
	return texts
}

// What the rules look at and leave as it is must not count against the limit on what they grow.
func TestOnlyGrowthIsLimited(t *testing.T) {
	const limit = 1 << 20
	payload := otlptest.Protobuf(otlptest.NumberedRequest(convert.Metrics, 0, slices.Repeat([]int{10_000}, 95)...))
	for list, fits := range map[string]bool{
		"- set: {attributes: {a: b}}\n- mask: [email]":                true,
		"- set: {attributes: {a: " + strings.Repeat("b", 5000) + "}}": false,
	} {
		limits := otlp.Limits{Signal: otlp.Metrics, MaxPayloadBytes: limit, MaxScratchBytes: limit}
		c := must(conversion.New(input.Config{Limits: limits, Rules: must(rules.Parse(list, nil))}, output.Config{}))
		if _, e := c.Open(input.Message{Value: payload}); (e == nil) != fits {
			t.Errorf("%.40s: got %v", list, e)
		}
	}
}
