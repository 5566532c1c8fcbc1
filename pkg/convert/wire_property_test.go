package convert_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/otelsink/otelsink/internal/conversion"
	stage "github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/pkg/convert"
)

var wireWrappers = []func([]byte) []byte{
	slices.Clone[[]byte], otlptest.Gzip, otlptest.Zstandard,
	func(b []byte) []byte { return otlptest.LengthPrefixed(nil, b) },
	func(b []byte) []byte { return otlptest.LengthPrefixed(otlptest.Zstandard(b)) },
	func(b []byte) []byte { return otlptest.Zstandard(otlptest.LengthPrefixed(b)) },
	func(b []byte) []byte { return otlptest.LengthPrefixed(otlptest.Gzip(otlptest.LengthPrefixed(b))) },
}

func wireRecord(it *convert.Item) otlptest.Record {
	return otlptest.Record{Key: it.AppendKey(nil), Value: it.AppendRecord(nil)}
}

// matchWire compares records with the oracle's reading of stock protobuf.
func matchWire(signal convert.Signal, options convert.Options, clean []byte, got ...otlptest.Record) error {
	want, err := otlptest.Oracle(signal, clean, options)
	if err != nil {
		return err
	}
	return otlptest.Compare(signal, options.Format, got, want)
}

// checkWire checks all that a payload's items offer against the clean payload.
func checkWire(p *convert.Payload, signal convert.Signal, options convert.Options, clean []byte) error {
	var got []otlptest.Record
	for it := range p.Items() {
		record := wireRecord(it)
		if it.Signal() != signal || it.Size() != len(record.Value) {
			return fmt.Errorf("got %v of Size %d, want %v of %d", it.Signal(), it.Size(), signal, len(record.Value))
		}
		got = append(got, record)
	}
	alone, err := checkWireItems(signal, options, clean)
	return errors.Join(err, matchWire(signal, options, clean, got...), matchWire(signal, options, alone, got...))
}

// extracted returns an item as a request of its own, as a dead letter holds it.
func extracted(it *otlp.Item) []byte {
	var x otlp.Extract
	x.Add(it)
	return x.Take()
}

// checkWireItems divides each metric, and returns the items extracted one by one.
func checkWireItems(signal convert.Signal, options convert.Options, clean []byte) (alone []byte, err error) {
	stages, _ := conversion.New(stage.Config{}, output.Config{Format: output.Formats[options.Format], SnakeCase: options.SnakeCase})
	opened, invalid := stages.Open(stage.Message{Value: clean, Headers: map[string]string{otlp.SignalHeader: signal.String()}})
	if invalid != nil {
		return nil, invalid
	}
	defer opened.Close()
	for it := range opened.Items() {
		alone = append(alone, extracted(it)...)
		if record := opened.Record(it, it.Extent); signal == convert.Metrics {
			err = errors.Join(err, checkWireParts(record, options, record.Size()*2/3))
		}
	}
	return alone, err
}

// checkWireParts checks that a metric's parts fit and hold all its points in order.
func checkWireParts(it output.Record, options convert.Options, limit int) error {
	metricOf := func(it output.Record) (*metricspb.Metric, error) {
		var request metricspb.MetricsData
		if err := proto.Unmarshal(extracted(it.Item()), &request); err != nil {
			return nil, err
		}
		return request.ResourceMetrics[0].ScopeMetrics[0].Metrics[0], nil
	}
	whole, err := metricOf(it)
	parts := it.Divide(limit)
	if err != nil || parts == nil {
		return err
	}
	joined := &metricspb.Metric{}
	for _, part := range parts {
		metric, err := metricOf(part)
		if err = errors.Join(err, matchWire(convert.Metrics, options, extracted(part.Item()), otlptest.Record{Key: part.AppendKey(nil), Value: part.AppendValue(nil)})); err != nil {
			return err
		}
		size := part.Size()
		if size > limit && part.Divide(limit) != nil {
			return fmt.Errorf("a divisible part has %d bytes, over %d", size, limit)
		}
		joined.Metadata = nil
		// Merging on the wire keeps a negative zero, which proto.Merge drops.
		if err := (proto.UnmarshalOptions{Merge: true}).Unmarshal(otlptest.Protobuf(metric), joined); err != nil {
			return err
		}
	}
	if !proto.Equal(joined, whole) {
		return errors.New("the parts differ from the whole")
	}
	return nil
}

func TestRespelledProtobufGivesTheSameRecords(t *testing.T) {
	styles := []otlptest.WireStyle{0, otlptest.WireAll}
	for style := otlptest.WireStyle(1); style < otlptest.WireAll; style <<= 1 {
		styles = append(styles, style, style*37&otlptest.WireAll|otlptest.WireShuffled)
	}
	for _, signal := range convert.Signals {
		for _, options := range outputs[:2] {
			c := convert.New(options)
			for seed := range uint64(len(styles) * len(wireWrappers)) {
				// Edge leaves out some resources and scopes. Its items may fit any
				// signal, so a workload's go with them.
				clean := slices.Concat(otlptest.Protobuf(otlptest.Edge(signal, seed, 0.4)), otlptest.Protobuf(otlptest.Workload(signal, seed, 2)))
				style := styles[int(seed)/len(wireWrappers)]
				p, err := c.Parse(wireWrappers[int(seed)%len(wireWrappers)](otlptest.RespellWire(signal, clean, style, seed)), convert.Auto)
				if err == nil {
					err = checkWire(p, signal, options, clean)
					p.Release()
				}
				if err != nil {
					t.Fatalf("%v to %v, style %08b, seed %d: %v", signal, options.Format, style, seed, err)
				}
			}
		}
	}
}

func FuzzProtobuf(f *testing.F) {
	for i, signal := range convert.Signals {
		for seed := range uint64(12) {
			clean := otlptest.Protobuf(otlptest.Edge(signal, seed, 0.25))
			if len(clean) < 1500 {
				f.Add(otlptest.RespellWire(signal, clean, otlptest.WireStyle(seed*85), seed), uint8(i), uint8(seed))
			}
		}
		f.Add(otlptest.Numbered(signal, 0, 1), uint8(i), uint8(0))
	}
	f.Add(wireItems(slices.Concat(otlptest.Wrap(1, []byte("m")), otlptest.Wrap(6, wirePoint))), uint8(1), uint8(0))
	f.Add(slices.Concat(wireItems(wireLog), wireItems(wireLog[:4])), uint8(2), uint8(0))
	f.Add(wireItems(wireGauge("g", "", otlptest.Wrap(1, otlptest.Wrap(1, otlptest.Wrap(1, []byte("k")), otlptest.Wrap(2, []byte("v"))), wirePoint[2:]))), uint8(1), uint8(0))
	f.Add(otlptest.DeepProtobuf(49), uint8(2), uint8(0))
	f.Add(otlptest.DeepProtobuf(50), uint8(2), uint8(0))
	f.Add(wireItems(wireGauge("name", "", wirePoint, wirePoint, wirePoint)), uint8(1), uint8(0))
	f.Add(slices.Concat([]byte("{|"), otlptest.Numbered(convert.Logs, 0, 1)), uint8(2), uint8(0))
	for _, wrap := range wireWrappers {
		f.Add(wrap(wireItems(wireLog)), uint8(2), uint8(0))
	}
	var converters []*convert.Converter
	for _, options := range outputs[:2] {
		options.MaxPayloadBytes = 1 << 20
		converters = append(converters, convert.New(options))
	}
	rows := newRowReader(f)
	f.Fuzz(func(t *testing.T, data []byte, hint, wrapper uint8) {
		wrapped := data
		if int(wrapper) < len(wireWrappers) {
			wrapped = wireWrappers[wrapper](data)
		}
		signal := []convert.Signal{convert.Traces, convert.Metrics, convert.Logs, convert.Auto}[hint%4]
		for _, c := range converters {
			if err := fuzzWire(c, data, wrapped, signal); err != nil {
				t.Fatalf("%v: %v", c.Options().Format, err)
			}
		}
		if p, err := converters[0].Parse(wrapped, signal); err == nil {
			p.Release()
			if _, err := rows.read(wrapped, signal); err != nil {
				t.Fatalf("rows: %v", err)
			}
		}
	})
}

func fuzzWire(c *convert.Converter, data, wrapped []byte, hint convert.Signal) error {
	// Only the records' validity is checked for what may not be bare protobuf.
	compressed := bytes.HasPrefix(data, []byte("\x1f\x8b")) || bytes.HasPrefix(data, []byte("\x28\xb5\x2f\xfd")) ||
		len(data) > 3 && string(data[1:4]) == "\x2a\x4d\x18"
	text := bytes.TrimLeft(data, " \t\r\n\ufeff")
	opaque := compressed || len(data) > 0 && data[0] < 8 ||
		!bytes.Contains(data, []byte{0x12}) && (len(text) == 0 || text[0] == '{' || text[0] == '[')
	if err := checkBadItems(data); err != nil {
		return err
	}
	p, err := c.Parse(wrapped, hint)
	if err != nil {
		var e *convert.Error
		if !errors.As(err, &e) || e.Reason == convert.ReasonPanic {
			return err
		}
		if opaque || wireRefusalIsDue(data, hint, e) {
			return nil
		}
		return fmt.Errorf("valid payload refused: %w", err)
	}
	defer p.Release()
	signal := convert.Traces
	for it := range p.Items() {
		signal = it.Signal()
		if _, err := otlptest.DecodeRecord(signal, c.Options().Format, it.AppendRecord(nil)); err != nil {
			return err
		}
	}
	if opaque {
		return nil
	}
	clean, unknown, err := otlptest.Stock(signal, data)
	if err != nil && isVarintDelimited(data) {
		return nil
	}
	if err != nil || p.Len() == 0 && unknown > 0 {
		return fmt.Errorf("accepted as %v with %d items and %d unknown fields; the oracle's error: %v", signal, p.Len(), unknown, err)
	}
	return checkWire(p, signal, c.Options(), clean)
}

// isVarintDelimited reports whether data is whole messages that each follow their length.
func isVarintDelimited(data []byte) bool {
	for len(data) > 0 {
		_, n := protowire.ConsumeBytes(data)
		if n < 0 {
			return false
		}
		data = data[n:]
	}
	return true
}

// checkBadItems requires the oracle to refuse each item that is set aside, and to read the others.
func checkBadItems(data []byte) error {
	items, found, e := readWire(data, otlp.Limits{})
	if e != nil {
		return nil
	}
	for _, bad := range found.BadItems {
		signal := convert.Signal(bad.Err.Signal)
		if _, _, err := otlptest.Stock(signal, bad.Value); err == nil {
			return fmt.Errorf("a valid item is set aside: %w", bad.Err)
		}
		if _, unknown, err := otlptest.Stock(signal, slices.Concat(items...)); err != nil || unknown > 0 {
			return fmt.Errorf("a bad item's siblings have %d unknown fields; the oracle's error: %v", unknown, err)
		}
	}
	return nil
}

// wireRefusalIsDue reports whether the oracle has grounds for a refusal.
func wireRefusalIsDue(data []byte, hint convert.Signal, e *convert.Error) bool {
	var readable []convert.Signal
	for _, signal := range convert.Signals {
		clean, unknown, err := otlptest.Stock(signal, data)
		if errors.Is(err, otlptest.ErrTooDeep) || errors.Is(err, otlptest.ErrHollow) || err != nil && e.Reason == convert.ReasonTooDeep {
			return true
		}
		if err != nil {
			continue
		}
		found, err := otlptest.Oracle(signal, clean, outputs[0])
		if unknown > 0 && (e.Reason == convert.ReasonNotOTLP || err == nil && len(found) == 0) {
			return true
		}
		readable = append(readable, signal)
	}
	// Spans that nothing announces may be doubted.
	return len(readable) == 0 || !slices.Contains(readable, hint) && (len(readable) > 1 || readable[0] == convert.Traces)
}
