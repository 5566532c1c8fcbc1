package convert_test

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/pkg/convert"
)

type input struct {
	name   string
	encode func(proto.Message) []byte
}

var (
	protobufInput = input{"protobuf", otlptest.Protobuf}
	jsonInput     = input{"json", otlptest.JSON}
	inputs        = []input{protobufInput, jsonInput, {"reversed", otlptest.Reversed}}

	outputs = []convert.Options{
		{Format: convert.FormatProtobuf},
		{Format: convert.FormatJSON},
		{Format: convert.FormatJSON, SnakeCase: true},
		{Format: convert.FormatSchemaRegistryProtobuf},
		{Format: convert.FormatSchemaRegistryJSON},
		{Format: convert.FormatSchemaRegistryJSON, SnakeCase: true},
	}
)

// records converts a copy of data, which it overwrites after Release: a record
// or a later payload that still points into it then differs from the oracle's.
func records(c *convert.Converter, data []byte, signal, hint convert.Signal) ([]otlptest.Record, error) {
	const prefix = "prefix"
	data = slices.Clone(data)
	defer clear(data)
	payload, err := c.Parse(data, hint)
	if err != nil {
		return nil, err
	}
	defer payload.Release()

	var out []otlptest.Record
	for item := range payload.Items() {
		if item.Signal() != signal {
			return nil, fmt.Errorf("%v read as %v", signal, item.Signal())
		}
		key, keyOK := bytes.CutPrefix(item.AppendKey([]byte(prefix)), []byte(prefix))
		value, valueOK := bytes.CutPrefix(item.AppendRecord([]byte(prefix)), []byte(prefix))
		if !keyOK || !valueOK {
			return nil, fmt.Errorf("item %d: appending changed the bytes before it", len(out))
		}
		out = append(out, otlptest.Record{Key: key, Value: value})
	}
	if payload.Len() != len(out) || payload.Repairs() != 0 {
		return nil, fmt.Errorf("got Len %d and Repairs %d for %d valid items", payload.Len(), payload.Repairs(), len(out))
	}
	return out, nil
}

func matchOracle(c *convert.Converter, options convert.Options, data []byte, signal, hint convert.Signal) error {
	want, err := otlptest.Oracle(signal, data, options)
	if err != nil {
		return fmt.Errorf("oracle: %w", err)
	}
	got, err := records(c, data, signal, hint)
	if err != nil {
		return err
	}
	return otlptest.Compare(signal, options.Format, got, want)
}

// hintFor gives no hint unless the payload is also flawless protobuf of
// another signal.
func hintFor(data []byte, signal convert.Signal) convert.Signal {
	for _, other := range convert.Signals {
		if other != signal && otlptest.UnmarshalStrict(data, otlptest.NewRequest(other)) == nil {
			return signal
		}
	}
	return convert.Auto
}

func forEveryPath(t *testing.T, test func(*testing.T, convert.Signal, input, convert.Options)) {
	for _, signal := range convert.Signals {
		for _, in := range inputs {
			for _, options := range outputs {
				name := fmt.Sprintf("%v/%s/%v", signal, in.name, options.Format)
				if options.SnakeCase {
					name += "-snake"
				}
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					test(t, signal, in, options)
				})
			}
		}
	}
}

func TestEdgeValuesMatchOracle(t *testing.T) {
	fills := []float64{1, 0.8, 0.6, 0.4, 0.2, 0}
	forEveryPath(t, func(t *testing.T, signal convert.Signal, in input, options convert.Options) {
		const seeds = 36
		c := convert.New(options)
		// Each output takes its own seeds, which widens the search at no cost.
		first := seeds * slices.Index(outputs, options)
		for seed := first; seed < first+seeds; seed++ {
			fill := fills[seed%len(fills)]
			data := in.encode(otlptest.Edge(signal, uint64(seed), fill))
			if err := matchOracle(c, options, data, signal, hintFor(data, signal)); err != nil {
				t.Fatalf("seed %d, fill %v: %v", seed, fill, err)
			}
		}
	})
}

func TestConcurrentWorkloadsMatchOracle(t *testing.T) {
	forEveryPath(t, func(t *testing.T, signal convert.Signal, in input, options convert.Options) {
		c := convert.New(options)
		var wg sync.WaitGroup
		for seed := range uint64(4) {
			wg.Go(func() {
				for _, items := range []int{1, 12, 2} {
					data := in.encode(otlptest.Workload(signal, seed, items))
					if err := matchOracle(c, options, data, signal, convert.Auto); err != nil {
						t.Errorf("seed %d, %d items: %v", seed, items, err)
					}
				}
			})
		}
		wg.Wait()
	})
}

func TestOpenPayloadsShareNothing(t *testing.T) {
	forEveryPath(t, func(t *testing.T, signal convert.Signal, in input, options convert.Options) {
		c := convert.New(options)
		data := in.encode(otlptest.Workload(signal, 1, 3))
		original := slices.Clone(data)
		payload, err := c.Parse(data, convert.Auto)
		if err != nil {
			t.Fatal(err)
		}
		var got []otlptest.Record
		for item := range payload.Items() {
			if _, err := records(c, in.encode(otlptest.Workload(signal, 2, 5)), signal, convert.Auto); err != nil {
				t.Fatal(err)
			}
			got = append(got, otlptest.Record{Key: item.AppendKey(nil), Value: item.AppendRecord(nil)})
		}
		payload.Release()
		if !bytes.Equal(data, original) {
			t.Error("converting changed the input")
		}
		clear(data)

		want, err := otlptest.Oracle(signal, original, options)
		if err != nil {
			t.Fatal(err)
		}
		if err := otlptest.Compare(signal, options.Format, got, want); err != nil {
			t.Error(err)
		}
	})
}
