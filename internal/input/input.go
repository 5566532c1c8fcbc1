// Package input turns a message's payload into OTLP. It removes compression and
// framing, and hands each document inside to a format.
package input

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/otelsink/otelsink/internal/header"
	"github.com/otelsink/otelsink/internal/otlp"
)

// SmallPayload is the size, after decompression, up to which a payload needs only
// a few MiB to convert.
const SmallPayload = 1 << 20

// FormatHeader is the message header that names a payload's format.
const FormatHeader = "otel-input"

// EncodingHeader is the message header that names a compression with no magic bytes.
const EncodingHeader = "content-encoding"

// A Format is a kind of payload.
type Format struct {
	// Name is what the INPUT setting and FormatHeader call it, in lower case.
	Name string
	// New returns a decoder, which is reused, by one goroutine at a time.
	New func() Decoder
	// Framings lists those that are removed first. Compression always is.
	Framings Framings
	// Weight, if set, is how many bytes each byte of a document counts as, towards
	// MaxPayloadBytes and SmallPayload. It is for a decoder that builds structs.
	Weight int
}

// A Decoder adds the items of a document to a payload. The result must depend on
// the document and the payload's limits alone, and an error must quote no value.
type Decoder interface {
	Decode(p *otlp.Payload, doc Document) *otlp.Error
}

// A Document is a payload, or one frame of it, without compression.
type Document struct {
	Bytes []byte
	// Whole says that the payload has no other document, so that Bytes stays
	// valid for as long as the items are in use.
	Whole bool
	// EventTime is the message's, or zero if it has none.
	EventTime time.Time
}

// Config says what is read.
type Config struct {
	otlp.Limits
	// Rules, if not nil, are applied to what is read.
	Rules otlp.Rules
	// Formats lists the formats that a message may name. The default is OTLP alone.
	Formats []Format
	// Format names that of a message which names none. The default is the first.
	Format string
}

// A Message is a payload with what it takes to read it.
type Message struct {
	Value   []byte
	Headers map[string]string
	// EventTime stands in for the time of reading, so that a retry makes the same records.
	EventTime time.Time
	// Ruled says that the payload has passed the rules before, and so skips them.
	Ruled bool
	// AwaitTurn, if not nil, is called before work on more than SmallPayload bytes,
	// and may block. If it returns false, reading ends with ReasonInterrupted.
	AwaitTurn func() bool
}

// A Reader reads one message after another, and reuses its memory.
type Reader struct {
	// Payload holds the items of the last message that was read.
	Payload otlp.Payload

	cfg       Config
	decoders  []Decoder // by format, once one is needed
	format    *Format
	decoder   Decoder
	awaitTurn func() bool
	eventTime time.Time
	size      int // of the documents so far
	abandoned int // the Size of a reading that was given up

	decompressors
	buffers  [maxLayers][]byte
	inflated [maxLayers]int // bytes so far, over all frames
}

// NewReader returns a Reader. cfg must have its limits filled in.
func NewReader(cfg Config) *Reader {
	if cfg.Formats == nil {
		cfg.Formats = []Format{OTLP}
	}
	return &Reader{Payload: otlp.Payload{Limits: cfg.Limits}, cfg: cfg, decoders: make([]Decoder, len(cfg.Formats))}
}

// Read validates all of a message and puts its items in r.Payload, which may
// borrow m.Value. It never changes m.Value.
func (r *Reader) Read(m Message) *otlp.Error {
	r.Payload.Reset()
	r.Payload.Hint = otlp.ParseSignal(header.Get(m.Headers, otlp.SignalHeader))
	r.size, r.abandoned, r.inflated, r.awaitTurn = 0, 0, [maxLayers]int{}, m.AwaitTurn
	r.eventTime = m.EventTime
	defer func() { r.awaitTurn = nil }()
	if len(m.Value) > r.Payload.MaxPayloadBytes {
		return r.tooLarge()
	}
	if e := r.chooseDecoder(header.Get(m.Headers, FormatHeader)); e != nil {
		return e
	}
	if e := r.mayGrowTo(len(m.Value)); e != nil {
		return e
	}
	if e := r.readBody(m.Value, header.Get(m.Headers, EncodingHeader)); e != nil {
		return e
	}
	return r.Payload.Finish(r.size > SmallPayload)
}

// restart forgets what has been read of a message, to read it another way.
func (r *Reader) restart() {
	r.Payload.Reset()
	r.abandoned = r.Size()
	r.size, r.inflated = 0, [maxLayers]int{}
}

// Size returns the most bytes that the last message had at any step of reading.
// The Reader's scratch space is in proportion to it.
func (r *Reader) Size() int { return max(r.size, r.abandoned, slices.Max(r.inflated[:])) }

func (r *Reader) chooseDecoder(name string) *otlp.Error {
	name = cmp.Or(strings.TrimSpace(name), r.cfg.Format, r.cfg.Formats[0].Name)
	for i, f := range r.cfg.Formats {
		if strings.EqualFold(f.Name, name) {
			if r.decoders[i] == nil {
				r.decoders[i] = f.New()
			}
			r.format, r.decoder = &r.cfg.Formats[i], r.decoders[i]
			return nil
		}
	}
	return otlp.Errorf(otlp.ReasonNotOTLP, "the %s header names no format that the sink reads", FormatHeader)
}

// mayGrowTo waits for the payload's turn if the size makes it a large one.
func (r *Reader) mayGrowTo(size int) *otlp.Error {
	if size <= SmallPayload || r.awaitTurn == nil {
		return nil
	}
	if !r.awaitTurn() {
		return otlp.Errorf(otlp.ReasonInterrupted, "the payload's turn did not come")
	}
	r.awaitTurn = nil
	return nil
}
