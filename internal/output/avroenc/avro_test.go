package avroenc_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hamba/avro/v2"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/otelsink/otelsink/internal/output/avroenc"
	"github.com/otelsink/otelsink/internal/schema"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/pkg/convert"
)

var (
	asAvro     = convert.New(convert.Options{Layout: convert.LayoutTable, Format: convert.FormatSchemaRegistryAvro})
	asProtobuf = convert.New(convert.Options{Layout: convert.LayoutTable, Format: convert.FormatProtobuf})
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRow(s convert.Signal) proto.Message {
	return must(protoregistry.GlobalTypes.FindMessageByName(asAvro.Descriptor(s).FullName())).New().Interface()
}

func oracleSchema(s convert.Signal) avro.Schema {
	return must(avro.ParseBytes(must(schema.Avro(asAvro.Descriptor(s)))))
}

func records(t *testing.T, c *convert.Converter, s convert.Signal, payload []byte) (all [][]byte) {
	t.Helper()
	p := must(c.Parse(payload, s))
	defer p.Release()
	for it := range p.Items() {
		record := it.AppendRecord(nil)
		if it.Size() != len(record) {
			t.Fatalf("the size of %d bytes is given as %d", len(record), it.Size())
		}
		all = append(all, record)
	}
	return all
}

// generic returns what an Avro reader should make of a row.
func generic(m protoreflect.Message) map[string]any {
	record := map[string]any{}
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		f := fields.Get(i)
		name, value := f.TextName(), m.Get(f)
		switch {
		case f.IsMap():
			entries := map[string]any{}
			for key, text := range value.Map().Range {
				entries[key.String()] = text.String()
			}
			record[name] = entries
		case f.IsList():
			elements := []any{}
			for j := range value.List().Len() {
				element := value.List().Get(j).Interface()
				if nested, ok := element.(protoreflect.Message); ok {
					element = generic(nested)
				}
				elements = append(elements, element)
			}
			record[name] = elements
		case f.Message() != nil && m.Has(f):
			at := value.Message().Interface().(*timestamppb.Timestamp).AsTime()
			record[name], record[name+"_unix_nano"] = at.Truncate(time.Millisecond), at.UnixNano()
		case f.Message() != nil:
			record[name], record[name+"_unix_nano"] = nil, nil
		case !m.Has(f):
			record[name] = nil
		case f.Kind() == protoreflect.Int32Kind:
			record[name] = int(value.Int())
		default:
			record[name] = value.Interface()
		}
	}
	return record
}

// sameRow tells -0 from 0, which proto.Equal does not.
func sameRow(a, b proto.Message) bool {
	options := proto.MarshalOptions{Deterministic: true}
	return bytes.Equal(must(options.Marshal(a)), must(options.Marshal(b)))
}

// checkRows holds the writer and the reader to the oracle and to the protobuf rows.
func checkRows(t *testing.T, s convert.Signal, oracle avro.Schema, payload []byte) {
	t.Helper()
	written, rows := records(t, asAvro, s, payload), records(t, asProtobuf, s, payload)
	if len(written) != len(rows) {
		t.Fatalf("%d records, want %d", len(written), len(rows))
	}
	for i, record := range written {
		row := newRow(s)
		if err := proto.Unmarshal(rows[i], row); err != nil {
			t.Fatal(err)
		}
		var got map[string]any
		if err := avro.Unmarshal(oracle, record, &got); err != nil {
			t.Fatal(err)
		}
		if want := generic(row.ProtoReflect()); !reflect.DeepEqual(got, want) {
			t.Fatalf("row %d:\n got %.2000s\nwant %.2000s", i, fmt.Sprint(got), fmt.Sprint(want))
		}
		// The oracle writes blocks with their lengths, which our writer never does.
		for _, encoded := range [][]byte{record, must(avro.Marshal(oracle, got))} {
			back := newRow(s)
			if err := avroenc.Unmarshal(encoded, back); err != nil || !sameRow(back, row) {
				t.Fatalf("row %d is read back as %v (%v), want %v", i, back, err, row)
			}
		}
	}
}

func TestAvroHoldsWhatProtobufRowsHold(t *testing.T) {
	for _, s := range convert.Signals {
		oracle := oracleSchema(s)
		checkRows(t, s, oracle, otlptest.Protobuf(otlptest.Workload(s, 1, 50)))
		for seed := range uint64(100) {
			t.Run(fmt.Sprint(s, seed), func(t *testing.T) {
				checkRows(t, s, oracle, otlptest.Protobuf(otlptest.Edge(s, seed, 0.5)))
			})
		}
	}
}

func TestCountsAndLengthsOfEveryWidth(t *testing.T) {
	for _, n := range []int{1, 63, 64, 127, 128, 8192} {
		attributes := []string{fmt.Sprintf(`{"key":%[1]q,"value":{"stringValue":%[1]q}}`, strings.Repeat("k", n))}
		for i := range n - 1 {
			attributes = append(attributes, fmt.Sprintf(`{"key":"%d","value":{"intValue":%d}}`, i, math.MinInt32+i))
		}
		payload := fmt.Sprintf(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"name":"s","attributes":[%s],"events":[{}%s]}]}]}]}`,
			strings.Join(attributes, ","), strings.Repeat(",{}", n-1))
		checkRows(t, convert.Traces, oracleSchema(convert.Traces), []byte(payload))
	}
}

func TestDamagedRecordsAreRefused(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, s := range convert.Signals {
		for _, record := range records(t, asAvro, s, otlptest.Protobuf(otlptest.Workload(s, 1, 3))) {
			if avroenc.Unmarshal(append(slices.Clone(record), 0), newRow(s)) == nil {
				t.Errorf("%s: a byte too many is accepted", s)
			}
			for i := range record {
				if avroenc.Unmarshal(record[:i], newRow(s)) == nil {
					t.Fatalf("%s: %d of %d bytes are accepted", s, i, len(record))
				}
				// Other damage may give a valid row, but must neither panic nor hang.
				huge := append(bytes.Repeat([]byte{0xff}, random.IntN(10)), 1)
				_ = avroenc.Unmarshal(slices.Concat(record[:i], huge, record[i+1:]), newRow(s))
			}
		}
	}
}

func TestSchemaFilesAreCurrentAndHaveDefaults(t *testing.T) {
	for _, s := range convert.Signals {
		row := asAvro.Descriptor(s)
		path := "../../../proto/" + strings.TrimSuffix(row.ParentFile().Path(), "proto") + "avsc"
		if !bytes.Equal(must(os.ReadFile(path)), must(schema.Avro(row))) {
			t.Errorf("%s is out of date: run make generate", path)
		}
		empty := must(avro.NewRecordSchema(string(row.FullName()), "", nil))
		if err := avro.NewSchemaCompatibility().Compatible(oracleSchema(s), empty); err != nil {
			t.Errorf("%s cannot read rows that lack a column: %v", path, err)
		}
	}
}

// BenchmarkRows converts payloads of 100 items to rows, in each binary encoding.
func BenchmarkRows(b *testing.B) {
	for _, s := range convert.Signals {
		payload := otlptest.Protobuf(otlptest.Workload(s, 1, 100))
		for _, c := range []*convert.Converter{asProtobuf, asAvro} {
			b.Run(fmt.Sprintf("signal=%v/out=%v", s, c.Options().Format), func(b *testing.B) {
				b.ReportAllocs()
				var buffer []byte
				for b.Loop() {
					p := must(c.Parse(payload, s))
					for it := range p.Items() {
						buffer = it.AppendRecord(it.AppendKey(buffer[:0]))
					}
					p.Release()
				}
			})
		}
	}
}
