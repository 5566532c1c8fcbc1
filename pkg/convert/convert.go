// Package convert turns an OTLP payload into one self-contained record per
// span, metric or log. It knows neither Kafka nor Numaflow.
//
// OTLP protobuf bytes are the hub. Every input becomes them and every output
// comes from them:
//
//	gzip, zstd, framing -> OTLP/JSON -> OTLP protobuf -> record protobuf or JSON
//
// No struct is ever decoded. Validation and both JSON directions run on one
// table of fields that is built from the descriptors.
package convert

import (
	"cmp"
	"fmt"
	"sync"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// The limits that apply where Options leaves them zero.
const (
	DefaultMaxPayloadBytes = 64 << 20
	DefaultMaxDepth        = 100
	DefaultMaxOutputBytes  = 1 << 30
	DefaultMaxItems        = 1_000_000
)

// LargestPayload is the most that MaxPayloadBytes and MaxScratchBytes can be, so
// that every offset fits 32 bits.
const LargestPayload = 1 << 30

// Options configures a Converter. The zero value writes camelCase JSON and
// finds each payload's signal by itself.
type Options struct {
	Format Format
	Layout Layout
	// SnakeCase gives JSON records the schema's own field names. Rows always have them.
	SnakeCase bool
	// Signal, unless Auto, is the only signal accepted.
	Signal Signal
	// MaxPayloadBytes limits a payload after decompression.
	MaxPayloadBytes int
	// MaxScratchBytes limits each buffer that a payload can grow: the protobuf
	// that is made from JSON or by repairs, and a row. It is never less than
	// MaxPayloadBytes, and defaults to DefaultMaxPayloadBytes.
	MaxScratchBytes int
	// MaxItems limits the items of one payload.
	MaxItems int
	// MaxDepth limits nested messages, counting the record itself as the first.
	MaxDepth int
	// MaxOutputBytes limits the records of one payload together.
	MaxOutputBytes int64
}

// Check returns an error if the options ask for more than a Converter can do.
func (o Options) Check() error {
	if max(o.MaxPayloadBytes, o.MaxScratchBytes) > LargestPayload {
		return fmt.Errorf("MaxPayloadBytes and MaxScratchBytes must be at most %d", LargestPayload)
	}
	return nil
}

// A Converter parses payloads. It is safe for concurrent use.
type Converter struct {
	opts     Options
	payloads sync.Pool
}

// New returns a Converter. It panics on options that Check refuses.
func New(opts Options) *Converter {
	if err := opts.Check(); err != nil {
		panic(err)
	}
	opts.MaxPayloadBytes = cmp.Or(opts.MaxPayloadBytes, DefaultMaxPayloadBytes)
	opts.MaxScratchBytes = max(cmp.Or(opts.MaxScratchBytes, DefaultMaxPayloadBytes), opts.MaxPayloadBytes)
	opts.MaxItems = cmp.Or(opts.MaxItems, DefaultMaxItems)
	opts.MaxDepth = cmp.Or(opts.MaxDepth, DefaultMaxDepth)
	opts.MaxOutputBytes = cmp.Or(opts.MaxOutputBytes, DefaultMaxOutputBytes)
	opts.SnakeCase = opts.SnakeCase || opts.Layout == LayoutTable
	c := &Converter{opts: opts}
	c.payloads.New = func() any { return newPayload(c) }
	return c
}

// Options returns the options in force, with defaults filled in.
func (c *Converter) Options() Options { return c.opts }

// Descriptor returns the message that describes the signal's records.
func (c *Converter) Descriptor(s Signal) protoreflect.MessageDescriptor {
	if c.opts.Layout == LayoutTable {
		return rowShapes[s].row.desc
	}
	return shapes[s].record.desc
}

// Parse validates all of data and returns its items. Once it has succeeded,
// writing the records cannot fail. Every error is an *Error, and the same data
// would fail again.
//
// The hint names the signal where a protobuf payload's structure cannot; pass
// Auto if there is none.
//
// Parse never changes data, but the Payload borrows it: the caller must leave
// it alone until Release.
func (c *Converter) Parse(data []byte, hint Signal) (*Payload, error) {
	return c.ParseInTurn(data, hint, nil)
}

// ParseInTurn is Parse for callers that share memory. It calls awaitTurn, which
// may block, before it works on a payload of more than SmallPayload bytes. If
// that returns false, the error has the reason ReasonInterrupted.
func (c *Converter) ParseInTurn(data []byte, hint Signal, awaitTurn func() bool) (_ *Payload, err error) {
	defer func() {
		// The payload's scratch space is in an unknown state, so it is not reused.
		if r := recover(); r != nil {
			err = PanicError(r)
		}
	}()
	p := c.payloads.Get().(*payload)
	p.awaitTurn = awaitTurn
	if e := p.read(data, hint); e != nil {
		p.release()
		return nil, e
	}
	return &Payload{p}, nil
}

// PanicError describes a panic during conversion as an invalid payload.
func PanicError(recovered any) *Error {
	return &Error{Reason: ReasonPanic, Cause: fmt.Sprintf("the converter panicked: %.200q", fmt.Sprint(recovered))}
}
