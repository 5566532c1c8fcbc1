package convert_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/pkg/convert"
)

// readWire returns a request's good items, each as a request, and what else was found.
func readWire(data []byte, limits otlp.Limits) (items [][]byte, found otlp.Findings, e *otlp.Error) {
	p := otlp.Payload{Limits: limits.WithDefaults()}
	p.Reset()
	if e = p.AddProtobuf(data, true); e == nil {
		e = p.Finish(false)
	}
	if e == nil {
		p.EachItem(false, func(it *otlp.Item) bool {
			items = append(items, extracted(it))
			return true
		})
	}
	return items, p.Findings, e
}

// A damager changes the field that is numbered target in a walk of a request.
type damager struct {
	target, seen int
	change       func(number protowire.Number, typ protowire.Type, value []byte) []byte
	changed      []byte
	inItem       bool
}

func (d *damager) walk(b []byte, message protoreflect.MessageDescriptor, inItem bool) (out []byte) {
	for len(b) > 0 {
		number, typ, size := protowire.ConsumeField(b)
		field, value := b[:size], b[protowire.SizeTag(number):size]
		d.seen++
		if nested := message.Fields().ByNumber(number).Message(); d.seen == d.target {
			field = d.change(number, typ, value)
			d.changed, d.inItem = field, inItem
		} else if nested != nil {
			body, _ := protowire.ConsumeBytes(value)
			isItem := slices.Contains([]protoreflect.Name{"Span", "Metric", "LogRecord"}, nested.Name())
			field = otlptest.Wrap(number, d.walk(body, nested, inItem || isItem))
		}
		out, b = append(out, field...), b[size:]
	}
	return out
}

func TestOneDamagedFieldCostsAtMostOneItem(t *testing.T) {
	const items = 4
	changes := map[string]func(protowire.Number, protowire.Type, []byte) []byte{
		"renumbered": func(number protowire.Number, typ protowire.Type, value []byte) []byte {
			return append(protowire.AppendTag(nil, number+70, typ), value...)
		},
		"retyped": func(number protowire.Number, _ protowire.Type, value []byte) []byte {
			const noSuchType = 7
			return append(protowire.AppendTag(nil, number, noSuchType), value...)
		},
		"overlong": func(number protowire.Number, _ protowire.Type, value []byte) []byte {
			return append(protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.BytesType), 1<<30), value...)
		},
	}
	for _, signal := range convert.Signals {
		message := otlptest.NewRequest(signal).ProtoReflect().Descriptor()
		decode := func(item []byte) proto.Message {
			request, err := otlptest.DecodeRequest(signal, item)
			if err != nil {
				t.Fatal(err)
			}
			return request
		}
		for name, change := range changes {
			for seed := range uint64(150) {
				clean := otlptest.Protobuf(otlptest.Workload(signal, seed, items))
				want, _, _ := readWire(clean, otlp.Limits{})
				var count damager
				count.walk(clean, message, false)
				d := damager{target: 1 + rand.New(rand.NewPCG(seed, 0)).IntN(count.seen), change: change}
				got, found, e := readWire(d.walk(clean, message, false), otlp.Limits{})
				intact := slices.DeleteFunc(slices.Clone(got), func(item []byte) bool {
					return !slices.ContainsFunc(want, func(w []byte) bool { return proto.Equal(decode(w), decode(item)) })
				})
				var ok bool
				switch {
				case e != nil:
					ok = !d.inItem && len(found.BadItems) == 0
				case len(found.BadItems) > 0:
					bad := found.BadItems[0]
					ok = len(found.BadItems) == 1 && len(intact) == items-1 && len(got) == items-1 &&
						bytes.Contains(bad.Value, d.changed) && bad.Err.Signal == otlp.Signal(signal)
				default:
					ok = found.Unknown == 1 && (!d.inItem || len(got) == items)
				}
				if !ok {
					t.Fatalf("%v, %s, seed %d: %d items, %d intact, %d bad, %d unknown, error %v",
						signal, name, seed, len(got), len(intact), len(found.BadItems), found.Unknown, e)
				}
			}
		}
	}
}

func TestBadItemKeepsItsEnvelope(t *testing.T) {
	wrap := otlptest.Wrap
	request := func(items ...[]byte) []byte {
		return wrap(1, wrap(1, wrap(9)), wrap(3, []byte("url")), wrap(2, wrap(1, wrap(1, []byte("lib"))), slices.Concat(items...)))
	}
	good, bad := wrap(2, wireLog), wrap(2, wireLog, wrap(5, wrap(30, []byte("new kind of value"))))
	items, found, e := readWire(request(good, bad, good), otlp.Limits{})
	if e != nil || len(items) != 2 || len(found.BadItems) != 1 || !found.Renumbered {
		t.Fatalf("got %d items, %+v, %v", len(items), found, e)
	}
	if got := found.BadItems[0]; !bytes.Equal(got.Value, request(bad)) || got.Err.Path != "resourceLogs[0].scopeLogs[0].logRecords[1].body" {
		t.Errorf("got %q for %v", got.Value, got.Err)
	}
	if want := []otlp.UnknownField{{Parent: "resourceLogs.resource", Name: "9"}}; !slices.Equal(found.UnknownFields, want) {
		t.Errorf("got the unknown fields %v, want %v", found.UnknownFields, want)
	}
	for name, data := range map[string][]byte{
		"no good item":       request(bad, bad),
		"too many bad items": request(good, bytes.Repeat(bad, otlp.MaxBadItems+1)),
		"too deep":           slices.Concat(request(good, bad), otlptest.DeepProtobuf(60)),
		"two signals":        slices.Concat(request(good), otlptest.Numbered(convert.Traces, 0, 1)),
	} {
		if _, found, e := readWire(data, otlp.Limits{}); e == nil || len(found.BadItems) > 0 {
			t.Errorf("%s: got %d bad items and the error %v", name, len(found.BadItems), e)
		}
	}
}

func TestBadMetricDoesNotTurnGaugesIntoSpans(t *testing.T) {
	gauge := wireItems(wireGauge("g", "", wirePoint))
	likeASpan := wireItems(slices.Concat(otlptest.Wrap(1, []byte("m")), []byte("\x39"+wireTime)))
	items, found, e := readWire(slices.Concat(gauge, likeASpan), otlp.Limits{})
	if e != nil || len(items) != 1 || !bytes.Equal(items[0], gauge) || len(found.BadItems) != 1 {
		t.Errorf("got %q, %d bad items, %v", items, len(found.BadItems), e)
	}
}

func TestIDsWithOneMeaningAreRepaired(t *testing.T) {
	const spanID, zeros = "\x01\x02\x03\x04\x05\x06\x07\x08", "0000000000000000"
	for _, c := range []struct {
		trace, span, key string
		repairs          int
	}{
		{spanID, spanID, zeros + "0102030405060708/0102030405060708", 1},
		{"1A2b3c4d5e6f708192a3b4c5d6e7f809", "a1b2c3d4e5f60718", "1a2b3c4d5e6f708192a3b4c5d6e7f809/a1b2c3d4e5f60718", 2},
		{"f0102030405060708", spanID, zeros[1:] + "f0102030405060708/0102030405060708", 1},
		{"aaaaaaaaaaaaaaaa", "aaaaaaaa", "61616161616161616161616161616161/6161616161616161", 0},
		{string(make([]byte, 16)), spanID, "", 0},
	} {
		span := slices.Concat(otlptest.Wrap(1, []byte(c.trace)), otlptest.Wrap(2, []byte(c.span)), []byte("\x39"+wireTime))
		p, err := convert.New(outputs[0]).Parse(wireItems(span), convert.Auto)
		if err != nil {
			t.Fatal(err)
		}
		for it := range p.Items() {
			if key := string(it.AppendKey(nil)); key != c.key || p.Repairs() != c.repairs {
				t.Errorf("%q: got the key %q and %d repairs", c.trace, key, p.Repairs())
			}
		}
		p.Release()
	}
}
