package edit

import (
	"bytes"
	"math"
	"strings"
	"testing"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/rules/subject"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
)

var logRecord = otlp.Shapes[otlp.Logs].Item

func maskBytes(t *testing.T, e *Editor, s string) string {
	t.Helper()
	value := &commonpb.AnyValue{Value: &commonpb.AnyValue_BytesValue{BytesValue: []byte(s)}}
	if out, changed := e.Edit(nil, subject.Item, otlp.AnyValue, otlptest.Protobuf(value), math.MaxInt); changed {
		if err := proto.Unmarshal(out, value); err != nil {
			t.Fatal(err)
		}
	}
	return string(value.GetBytesValue())
}

func TestBuiltInPatterns(t *testing.T) {
	// What is in «» is to be masked.
	for name, texts := range map[string][]string{
		"email": {
			"to «ann.lee+x@mail.example.com».", "email='«o'neil@example.ie»'", "?to=«ann%40example.com»&x", "<«zoë@bücher.de»>",
			"«a@example.xn--p1ai»", "lodash@4.17.21", "@opentelemetry/api", "Object@1b6d3586",
		},
		"bearer": {"Authorization: «Bearer a.b-c_d/e+f==», next", `"«BEARER  x»"`, "auth=«bearer%20abc»&x", "bearer"},
		"jwt":    {"t=«eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln».", "«eyJhbGciOiJub25lIn0.e30.» x", "«eyJhIjoxfQ..aXY.Y3Q.dGFn»", "eyJhIjoxfQ"},
		"card": {
			"«4111111111111111»", "paid «4111-1111-1111-1111».", "«3782 822463 10005»", "«4222222222222»", "«4222 2222 2222 2»",
			"2024 «5555 5555 5555 4444» 12/29", "card%3D«4111111111111111»", `x\n«4111111111111111»`, "pan_«4111111111111111»",
			"4111111111111112", "0.4111111111111111", "ab4111111111111111", "4111111111111111cd", "41111111111111110000000", "1700000000000000004",
		},
	} {
		e := editor(Mask([]string{name}))
		for _, marked := range texts {
			in, want := strings.NewReplacer("«", "", "»", "").Replace(marked), marked
			if before, rest, ok := strings.Cut(marked, "«"); ok {
				_, after, _ := strings.Cut(rest, "»")
				want = before + "****" + after
			}
			if got := maskBytes(t, e, in); got != want {
				t.Errorf("%s on %q gives %q, want %q", name, in, got, want)
			}
		}
	}
}

func TestOrdinaryTextDoesNotReachTheEngine(t *testing.T) {
	const ordinary = "GET https://shop.example.com:8080/api/cart?id=1234 took 12.5 ms, user-agent Mozilla/5.0, at /node_modules/@grpc/call.js"
	for _, source := range []string{"email", "card", "bearer", "jwt", `[\w.+-]+@[\w.-]+`, `(?i)password=\S+`, `\b\d{3}-\d{2}-\d{4}\b`, `AKIA\w{16}|ghp_\w+`, `\p{Han}+`} {
		if editor(Mask([]string{source})).masker.mayMatch([]byte(ordinary)) {
			t.Errorf("%s is not ruled out", source)
		}
	}
}

func TestNestedKeysAreJoinedByDots(t *testing.T) {
	body := func(value string) *logspb.LogRecord {
		log := &logspb.LogRecord{}
		inMap := func(key, value string) string {
			return `{"kvlistValue":{"values":[{"key":"` + key + `","value":` + value + `}]}}`
		}
		users := `{"arrayValue":{"values":[` + inMap("ID", value) + `]}}`
		if err := protojson.Unmarshal([]byte(`{"body":`+inMap("request", inMap("User", users))+`}`), log); err != nil {
			t.Fatal(err)
		}
		return log
	}
	// printf 42 | openssl dgst -sha256 -hmac secret
	hashed := body(`{"stringValue":"93c121e7aa437a1e01e3c512c6f0ce3c821a839025dca4408f85616de4aaee70"}`)
	for pattern, matches := range map[string]bool{"id": true, "user.id": true, "request.*.id": true, "ser.id": false, "request.id": false} {
		agree(t, editor(Hash([]string{pattern}, testKey)), subject.Item, body(`{"intValue":42}`), func(m proto.Message) {
			if matches {
				m.(*logspb.LogRecord).Body = hashed.Body
			}
		})
	}
}

func TestGrowthStopsAtTheLimit(t *testing.T) {
	const limit = 1000
	attribute := otlptest.Protobuf(&logspb.LogRecord{Attributes: []*commonpb.KeyValue{{Key: "k", Value: text("a")}}})
	in := bytes.Repeat(attribute, 10_000)
	for _, e := range []*Editor{editor(Hash([]string{"k"}, testKey)), editor(Mask([]string{"a"}))} {
		if out, changed := e.Edit(nil, subject.Item, logRecord, in, limit); !changed || len(out) <= limit || len(out) > limit+100 {
			t.Errorf("wrote %d bytes", len(out))
		}
	}
}

func TestWrongArgumentsAreRefused(t *testing.T) {
	refusal := func(_ func() *Editor, err error) error { return err }
	for want, err := range map[string]error{
		"one or more keys":       refusal(Remove(nil)),
		"none of them empty":     refusal(Hash([]string{""}, testKey)),
		"OTELSINK_HASH_KEY":      refusal(Hash([]string{"a"}, nil)),
		"one or more patterns":   refusal(Mask(nil)),
		"pattern 2":              refusal(Mask([]string{"email", "(hunter2"})),
		"one or more attributes": refusal(Set(nil, nil, nil)),
		"a key must be":          refusal(Set(nil, map[string]any{"": 1}, nil)),
		`the value of "a"`:       refusal(Set(map[string]any{"a": nil}, nil, nil)),
		`the value of "b"`:       refusal(Set(nil, nil, map[string]any{"b": uint64(math.MaxUint64)})),
	} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
