// Package convert turns an OTLP payload into one self-contained record per span,
// metric or log, exactly as the sink does. It knows neither Kafka nor Numaflow.
package convert

import (
	"iter"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otelsink/otelsink/internal/conversion"
	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output"
)

// Options configures a Converter. The zero value writes camelCase JSON, finds each
// payload's signal by itself, and has the sink's default limits.
type Options struct {
	Format Format
	Layout Layout
	// SnakeCase gives JSON records the schema's own field names. Rows always have them.
	SnakeCase bool
	// Signal, unless Auto, is the only signal accepted.
	Signal Signal
	// MaxPayloadBytes limits a payload after decompression. It may be up to 1 GiB.
	MaxPayloadBytes int
	// MaxScratchBytes limits each buffer that a payload can grow: the protobuf that
	// is made from JSON or by repairs, and a row. It is never less than MaxPayloadBytes.
	MaxScratchBytes int
	// MaxItems limits the items of one payload.
	MaxItems int
	// MaxDepth limits nested messages, counting the record itself as the first.
	MaxDepth int
	// MaxOutputBytes limits the records of one payload together.
	MaxOutputBytes int64
}

// A Converter parses payloads. It is safe for concurrent use.
type Converter struct {
	options Options
	stages  *conversion.Converter
}

// New returns a Converter. It panics if a limit is past its stated maximum, or if
// the layout cannot have the format.
func New(o Options) *Converter {
	limits := otlp.Limits{
		Signal: otlp.Signal(o.Signal), MaxPayloadBytes: o.MaxPayloadBytes, MaxScratchBytes: o.MaxScratchBytes, MaxDepth: o.MaxDepth, MaxItems: o.MaxItems,
	}
	stages, err := conversion.New(
		input.Config{Limits: limits},
		output.Config{Layout: output.Layouts[o.Layout], Format: output.Formats[o.Format], SnakeCase: o.SnakeCase, MaxBytes: o.MaxOutputBytes},
	)
	if err != nil {
		panic(err)
	}
	return &Converter{o, stages}
}

// Options returns the options that New was given.
func (c *Converter) Options() Options { return c.options }

// Descriptor returns the message that describes the signal's records.
func (c *Converter) Descriptor(s Signal) protoreflect.MessageDescriptor {
	return c.stages.Output.Layout.Message(otlp.Signal(s)).Desc
}

// hints holds the headers that name each signal.
var hints = func() (all [otlp.SignalSlots]map[string]string) {
	for _, s := range otlp.Signals {
		all[s] = map[string]string{otlp.SignalHeader: s.String()}
	}
	return all
}()

// Parse validates all of data and returns its items. Once it has succeeded,
// writing the records cannot fail. Every error is an *Error, and the same data
// would fail again. Where the sink would set one item aside, Parse fails.
//
// The hint names the signal where a protobuf payload's structure cannot; pass
// Auto if there is none.
//
// Parse never changes data, but the Payload borrows it: the caller must leave
// it alone until Release.
func (c *Converter) Parse(data []byte, hint Signal) (*Payload, error) {
	opened, e := c.stages.Open(input.Message{Value: data, Headers: hints[hint]})
	if e == nil && len(opened.Findings().BadItems) > 0 {
		e = opened.Findings().BadItems[0].Err
		opened.Close()
	}
	if e != nil {
		return nil, &Error{Reason: Reason(e.Reason), Signal: Signal(e.Signal), Path: e.Path, Cause: e.Cause}
	}
	return &Payload{opened: opened}, nil
}

// A Payload is a validated payload. It is for one goroutine at a time.
type Payload struct {
	opened *conversion.Conversion
	item   Item
}

// Len returns the number of items that Items yields.
func (p *Payload) Len() int { return p.opened.Len }

// Repairs returns the number of values that were read although they are not as OTLP prescribes.
func (p *Payload) Repairs() int { return p.opened.Findings().Repairs }

// Items yields the items: traces, then metrics, then logs, each in the payload's
// order. It may be called again, but not from within itself. The Item is valid only
// until the next one. With LayoutTable, each data point of a metric is an item.
func (p *Payload) Items() iter.Seq[*Item] {
	return func(yield func(*Item) bool) {
		for it := range p.opened.Items() {
			p.item = Item{Signal(it.Signal), p.opened.Record(it, it.Extent)}
			if !yield(&p.item) {
				return
			}
		}
	}
}

// Release gives the Payload's memory back and ends its loan of the caller's
// bytes. Neither it nor its items may be used afterwards. Further calls do nothing.
func (p *Payload) Release() {
	if p.opened != nil {
		p.opened.Close()
		p.opened = nil
	}
}

// An Item is one span, metric or log. What its Append methods add is the caller's.
type Item struct {
	signal Signal
	record output.Record
}

// Signal returns the item's signal.
func (it *Item) Signal() Signal { return it.signal }

// AppendKey appends the record's key: "<trace ID>/<span ID>" in hex for a span
// that has a trace ID, the name for a metric, and nothing otherwise.
func (it *Item) AppendKey(dst []byte) []byte { return it.record.AppendKey(dst) }

// AppendRecord appends the record, without any registry prefix.
func (it *Item) AppendRecord(dst []byte) []byte { return it.record.AppendValue(dst) }

// Size returns the number of bytes that AppendRecord appends. It takes about as
// long, but JSON that is far larger than its source is never held in memory.
func (it *Item) Size() int { return it.record.Size() }
