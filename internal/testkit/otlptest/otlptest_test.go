package otlptest_test

import (
	"bytes"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func TestEdgeSetsEveryField(t *testing.T) {
	for _, signal := range convert.Signals {
		set := map[protoreflect.FieldDescriptor]bool{}
		for seed := range uint64(10) {
			err := protorange.Range(otlptest.Edge(signal, seed, 1).ProtoReflect(), func(v protopath.Values) error {
				if field := v.Index(-1).Step.FieldDescriptor(); field != nil {
					set[field] = true
				}
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		for field := range set {
			siblings := field.ContainingMessage().Fields()
			for i := range siblings.Len() {
				if !set[siblings.Get(i)] {
					t.Fatalf("%v: %s is never set", signal, siblings.Get(i).FullName())
				}
			}
		}
	}
}

func TestEncodingsHoldTheSeededRequest(t *testing.T) {
	for _, signal := range convert.Signals {
		request := otlptest.Edge(signal, 1, 1)
		if bytes.Equal(otlptest.Reversed(request), otlptest.Protobuf(request)) {
			t.Errorf("%v: Reversed kept the order", signal)
		}
		for i, payload := range [][]byte{otlptest.Protobuf(request), otlptest.Reversed(request), otlptest.JSON(request)} {
			got, err := otlptest.DecodeRequest(signal, payload)
			if err != nil || !proto.Equal(got, otlptest.Edge(signal, 1, 1)) {
				t.Errorf("%v: encoding %d does not read back (error: %v)", signal, i, err)
			}
		}
	}
}

func TestNumbersReadBack(t *testing.T) {
	const format = convert.FormatSchemaRegistryProtobuf
	for _, signal := range convert.Signals {
		records, err := otlptest.Oracle(signal, otlptest.Numbered(signal, 40, 3), convert.Options{Format: format})
		if err != nil || len(records) != 3 {
			t.Fatalf("%v: %d records, error %v", signal, len(records), err)
		}
		for i, record := range records {
			got, err := otlptest.Number(signal, format, append([]byte{0, 0, 0, 0, 7, 0}, record.Value...))
			if err != nil || got != 40+i {
				t.Errorf("%v: got %d, %v; want %d", signal, got, err, 40+i)
			}
		}
	}
}

func TestCompare(t *testing.T) {
	const json, protobuf = convert.FormatJSON, convert.FormatProtobuf
	for _, c := range []struct {
		name      string
		format    convert.Format
		got, want string
		equal     bool
	}{
		{"order and NaN", json, `{"flags":1,"body":{"doubleValue":"NaN"}}`, `{"body":{"doubleValue":"NaN"}, "flags":1}`, true},
		{"sign of zero", json, `{"body":{"doubleValue":0}}`, `{"body":{"doubleValue":-0}}`, false},
		{"spelling", json, `{"event_name":"a"}`, `{"eventName":"a"}`, false},
		{"written default", json, `{"flags":0}`, `{}`, false},
		{"bare integer", json, `{"timeUnixNano":1}`, `{"timeUnixNano":"1"}`, false},
		{"field order", protobuf, "\x12\x01a\x22\x01b", "\x22\x01b\x12\x01a", true},
		{"empty message", protobuf, "\x0a\x00", "", false},
		{"nested unknown field", protobuf, "\x0a\x02\x1a\x00", "\x0a\x00", false},
	} {
		err := otlptest.Compare(convert.Logs, c.format, []otlptest.Record{{Value: []byte(c.got)}}, []otlptest.Record{{Value: []byte(c.want)}})
		if (err == nil) != c.equal {
			t.Errorf("%s: got %v, want equal = %v", c.name, err, c.equal)
		}
	}
}
