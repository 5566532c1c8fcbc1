package convert_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/otelsink/otelsink/internal/schema"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/registrytest"
	"github.com/otelsink/otelsink/pkg/convert"
)

var rowOutputs = []convert.Options{
	{Format: convert.FormatProtobuf, Layout: convert.LayoutTable},
	{Format: convert.FormatJSON, Layout: convert.LayoutTable},
}

func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A rowReader converts to both encodings, and requires valid and equal rows.
type rowReader struct {
	protobuf, json *convert.Converter
	schemas        map[convert.Signal]*jsonschema.Schema
}

func newRowReader(t testing.TB) rowReader {
	t.Helper()
	r := rowReader{convert.New(rowOutputs[0]), convert.New(rowOutputs[1]), map[convert.Signal]*jsonschema.Schema{}}
	for _, s := range convert.Signals {
		r.schemas[s] = sure(registrytest.CompileJSON(string(sure(schema.JSON(r.json.Descriptor(s), true)))))
	}
	return r
}

func (r rowReader) read(data []byte, hint convert.Signal) (rows []protoreflect.Message, _ error) {
	p, err := r.protobuf.Parse(data, hint)
	q, jsonErr := r.json.Parse(data, hint)
	if err := errors.Join(err, jsonErr); err != nil {
		return nil, err
	}
	defer p.Release()
	defer q.Release()
	var texts [][]byte
	for it := range q.Items() {
		texts = append(texts, it.AppendRecord(nil))
	}
	for it := range p.Items() {
		kind := sure(protoregistry.GlobalTypes.FindMessageByName(r.protobuf.Descriptor(it.Signal()).FullName()))
		row, twin, text := kind.New().Interface(), kind.New().Interface(), texts[len(rows)]
		generic, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		// protojson refuses a repeated member or map key.
		err = errors.Join(err, otlptest.UnmarshalStrict(it.AppendRecord(nil), row), protojson.Unmarshal(text, twin), r.schemas[it.Signal()].Validate(generic))
		if err != nil || !same(row, twin) {
			return nil, fmt.Errorf("the row is invalid (%v) or differs from its protobuf: %s", err, text)
		}
		rows = append(rows, row.ProtoReflect())
	}
	if len(rows) != len(texts) || len(rows) != p.Len() {
		return nil, fmt.Errorf("%d protobuf rows, %d JSON rows, and Len %d", len(rows), len(texts), p.Len())
	}
	return rows, nil
}

// same is proto.Equal, except that -0 differs from 0.
func same(a, b proto.Message) bool {
	return bytes.Equal(sure(protojson.Marshal(a)), sure(protojson.Marshal(b)))
}

func TestItemsCanBeRebuiltFromRows(t *testing.T) {
	r := newRowReader(t)
	for _, signal := range convert.Signals {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(120) {
				request := otlptest.Edge(signal, seed, []float64{0.9, 0.7, 0.5, 0.3, 0}[seed%5])
				if seed < 4 {
					request = otlptest.Workload(signal, seed, 20)
				}
				clean := otlptest.Protobuf(request)
				data := [][]byte{clean, otlptest.JSON(request), otlptest.Reversed(request), otlptest.RespellWire(signal, clean, otlptest.WireAll, seed)}[seed%4]
				rows, err := r.read(data, signal)
				if err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
				var items []protoreflect.Message
				for _, record := range sure(otlptest.Oracle(signal, clean, outputs[0])) {
					items = append(items, byPoint(sure(otlptest.DecodeRecord(signal, convert.FormatProtobuf, record.Value)))...)
				}
				if len(rows) != len(items) {
					t.Fatalf("seed %d: %d rows, want %d", seed, len(rows), len(items))
				}
				for i, want := range items {
					earlier := map[string]string{}
					earlierValues(want, "", earlier)
					got, err := rebuild(rows[i], want.Type(), earlier)
					if changeForm(want); err != nil || !same(got, want.Interface()) {
						t.Fatalf("seed %d, row %d: %v\n got %v\nwant %v", seed, i, err, got, want.Interface())
					}
				}
			}
		})
	}
}

func TestOutputLimitCountsWhatEachPointRepeats(t *testing.T) {
	points := otlptest.Wrap(5, slices.Repeat(otlptest.Wrap(1), 200_000))
	description := otlptest.Wrap(2, bytes.Repeat([]byte("d"), 1<<20))
	// This metadata is 4 MiB to read and only 9 KB to write.
	metadata := slices.Repeat(otlptest.Wrap(12, otlptest.Wrap(1, bytes.Repeat([]byte("k"), 4096))), 1024)
	for _, repeated := range [][]byte{description, metadata} {
		for _, options := range rowOutputs {
			options.MaxOutputBytes = 16 << 20
			_, err := convert.New(options).Parse(otlptest.Wrap(1, otlptest.Wrap(2, otlptest.Wrap(2, repeated, points))), convert.Metrics)
			if e, ok := errors.AsType[*convert.Error](err); !ok || e.Reason != convert.ReasonOutputTooLarge || !strings.Contains(e.Error(), "first 16 records") {
				t.Errorf("%v: got %v, want a refusal at the 16th row", options.Format, err)
			}
		}
	}
}
