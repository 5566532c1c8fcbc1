package edit

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/rules/subject"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func editor(newEditor func() *Editor, err error) *Editor {
	if err != nil {
		panic(err)
	}
	return newEditor()
}

func pick(r *rand.Rand, most int, pieces ...string) string {
	var s strings.Builder
	for range 1 + r.IntN(most) {
		s.WriteString(pieces[r.IntN(len(pieces))])
	}
	return s.String()
}

// eachRequest gives requests with every kind of field, and texts that often match.
func eachRequest(t *testing.T, test func(r *rand.Rand, request proto.Message)) {
	t.Helper()
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 1))
		request := otlptest.Edge(convert.Signals[seed%3], seed, 0.4+0.6*r.Float64())
		eachField(request.ProtoReflect(), func(m protoreflect.Message, fd protoreflect.FieldDescriptor) {
			if name := string(fd.Name()); name == "entity_refs" || strings.HasSuffix(name, "strindex") {
				m.Clear(fd)
			}
		})
		// Fields are visited in no fixed order, so each text has its own seed.
		rewriteTexts(request, func(old string) string {
			r := rand.New(rand.NewPCG(seed, otlp.HashWith([]byte(old), 0)))
			return pick(r, 2, "a", "a", "A", "b", "b", ".", "é", "É", "a.b", "\u212a", strings.Repeat("b", 70))
		})
		test(r, request)
		if t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
}

// agree checks an editor against a plain implementation, with the fields in both orders.
func agree(t *testing.T, e *Editor, part subject.Part, m proto.Message, plain func(proto.Message)) {
	t.Helper()
	want := m.ProtoReflect().New().Interface() // not proto.Clone, which loses a negative zero
	if err := proto.Unmarshal(otlptest.Protobuf(m), want); err != nil {
		t.Fatal(err)
	}
	plain(want)
	for _, in := range [][]byte{otlptest.Protobuf(m), otlptest.Reversed(m)} {
		const earlier = "earlier"
		before := bytes.Clone(in)
		out, changed := e.Edit([]byte(earlier), part, otlp.TableOf(m), in, math.MaxInt)
		out, kept := bytes.CutPrefix(out, []byte(earlier))
		if !kept || !bytes.Equal(in, before) || !changed && len(out) > 0 {
			t.Error("the editor wrote where it should not")
		}
		if !changed {
			out = in
		}
		got := m.ProtoReflect().New().Interface()
		if err := otlptest.UnmarshalStrict(out, got); err != nil {
			t.Error(err)
		}
		if !proto.Equal(got, want) || changed == proto.Equal(m, want) {
			t.Errorf("changed = %v\n got %.600s\nwant %.600s", changed, fmt.Sprint(got), fmt.Sprint(want))
		}
	}
}

func TestRemoveAndHashAgreeWithStructs(t *testing.T) {
	eachRequest(t, func(r *rand.Rand, request proto.Message) {
		patterns := make([]string, 1+r.IntN(3))
		for i := range patterns {
			patterns[i] = pick(r, 3, "a", "B", ".", "*", "*", "é", "k", "a.b", strings.Repeat("B", 70))
		}
		for i, e := range []*Editor{editor(Remove(patterns)), editor(Hash(patterns, testKey))} {
			agree(t, e, subject.Item, request, func(m proto.Message) {
				plainRedact(m.ProtoReflect(), plainKeys(patterns), i == 1, []string{""})
			})
		}
	})
}

func randomExpression(r *rand.Rand, depth int) string {
	if depth == 0 {
		return pick(r, 3, "a", "b", "k", "s", "é", `\.`, ".", `\d`, `\w`, `\pL`, "[ab]", "[^a]", "[é@]", `\x{fffd}`, `\b`, "^", "$", "@", "")
	}
	forms := []string{"%s%s", "%s%s", "(%s|%s)", "(?i:%s)%s", "(%s)+%s", "%s(%s)*", "(%s)?%s", "%s(%s){2}", "(%s){1,3}%s", "(%s){0}%s", "(%s){17}%s", "%s[ab]+%s", `%s\pL{2,}%s`}
	return fmt.Sprintf(forms[r.IntN(len(forms))], randomExpression(r, r.IntN(depth)), randomExpression(r, r.IntN(depth)))
}

func TestMaskAgreesWithStructs(t *testing.T) {
	eachRequest(t, func(r *rand.Rand, request proto.Message) {
		patterns := []string{"(" + randomExpression(r, 1) + ")", pick(r, 1, "a", "(?i)é", "b+", "b{60}", `a\.`)}
		first, second := regexp.MustCompile(patterns[0]), regexp.MustCompile(patterns[1])
		agree(t, editor(Mask(patterns)), subject.Item, request, func(m proto.Message) {
			rewriteTexts(m, func(s string) string { return plainMask(s, first, second) })
		})
	})
}

func TestPrefilterChangesNoResult(t *testing.T) {
	r, masked := rand.New(rand.NewPCG(1, 2)), 0
	for range 4000 {
		pattern := "(" + randomExpression(r, 2) + ")"
		e, re := editor(Mask([]string{pattern})), regexp.MustCompile(pattern)
		for range 40 {
			s := pick(r, 12, "a", "A", "b", "k", "\u212a", "S", "ſ", "é", "É", ".", "1", "@", " ", "\xff", "\xc3", "\ufffd", strings.Repeat("a", 17))
			want := plainMask(s, re)
			if got := maskBytes(t, e, s); got != want {
				t.Fatalf("%s on %q gives %q, want %q", pattern, s, got, want)
			}
			if want != s {
				masked++
			}
		}
	}
	if masked < 10_000 {
		t.Errorf("only %d texts matched", masked)
	}
}

func TestSetAgreesWithStructs(t *testing.T) {
	values := map[any]*commonpb.AnyValue{
		"a": text("a"), "": text(""), strings.Repeat("x", 200): text(strings.Repeat("x", 200)),
		-1:    {Value: &commonpb.AnyValue_IntValue{IntValue: -1}},
		false: {Value: &commonpb.AnyValue_BoolValue{}},
		0.5:   {Value: &commonpb.AnyValue_DoubleValue{DoubleValue: 0.5}},
	}
	parts := map[protoreflect.Name]subject.Part{
		"resource_spans": subject.Resource, "resource_logs": subject.Resource, "resource_metrics": subject.Resource,
		"scope_spans": subject.Scope, "scope_logs": subject.Scope, "scope_metrics": subject.Scope,
		"spans": subject.Item, "log_records": subject.Item, "data_points": subject.Item,
	}
	choices := []any{"a", "", strings.Repeat("x", 200), -1, false, 0.5}
	eachRequest(t, func(r *rand.Rand, request proto.Message) {
		value := choices[r.IntN(len(choices))]
		e := editor(Set(map[string]any{"a": value}, map[string]any{"b": value}, map[string]any{"A": value}))
		keys := map[subject.Part]string{subject.Resource: "a", subject.Scope: "b", subject.Item: "A"}
		eachField(request.ProtoReflect(), func(m protoreflect.Message, fd protoreflect.FieldDescriptor) {
			if part, ok := parts[fd.Name()]; ok {
				for _, child := range children(m, fd) {
					agree(t, e, part, child.Interface(), func(m proto.Message) { plainSet(m.ProtoReflect(), keys[part], values[value]) })
				}
			}
		})
	})
}

func TestUnfinishedResultIsPastTheLimit(t *testing.T) {
	editors := []*Editor{editor(Remove([]string{"a"})), editor(Hash([]string{"a*"}, testKey)), editor(Mask([]string{"a"}))}
	eachRequest(t, func(r *rand.Rand, request proto.Message) {
		in, m := otlptest.Protobuf(request), otlp.TableOf(request)
		for _, e := range editors {
			limit := r.IntN(2 * len(in))
			out, changed := e.Edit(nil, subject.Item, m, in, limit)
			whole, changes := e.Edit(nil, subject.Item, m, in, math.MaxInt)
			if changed != changes || len(out) <= limit && !bytes.Equal(out, whole) {
				t.Errorf("a limit of %d gives %d wrong bytes", limit, len(out))
			}
		}
	})
}
