// Package conversion joins the stages that take a payload to records, and pools
// their memory. It does no I/O: the same message and settings always give the same
// records.
package conversion

import (
	"fmt"
	"iter"
	"sync"

	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output"
)

// A Converter opens payloads. It is safe for concurrent use.
type Converter struct {
	// These have their defaults filled in, and must not be changed.
	Input  input.Config
	Output output.Config
	idle   sync.Pool
}

// New returns a Converter, or an error if the settings ask for more than one can do.
func New(in input.Config, out output.Config) (*Converter, error) {
	in.Limits = in.WithDefaults()
	c := &Converter{Input: in, Output: out.WithDefaults()}
	if err := out.Check(); err != nil {
		return nil, err
	}
	if c.Input.MaxScratchBytes > otlp.LargestPayload {
		return nil, fmt.Errorf("the limit on a payload must be at most %d bytes", otlp.LargestPayload)
	}
	c.idle.New = func() any {
		return &Conversion{converter: c, reader: input.NewReader(c.Input), Writer: output.NewWriter(c.Output, c.Input.MaxScratchBytes)}
	}
	return c, nil
}

// A Conversion is a valid payload, ready to be written. It is for one goroutine.
type Conversion struct {
	*output.Writer
	// Len is the number of items that Items yields.
	Len       int
	converter *Converter
	reader    *input.Reader
	rules     otlp.RuleRunner // nil until there are rules to run
}

// Open reads and checks all of a message. The result borrows m.Value until Close.
func (c *Converter) Open(m input.Message) (_ *Conversion, e *otlp.Error) {
	defer func() {
		// The scratch space is in an unknown state, so it is not reused.
		if r := recover(); r != nil {
			e = otlp.PanicError(r)
		}
	}()
	v := c.idle.Get().(*Conversion)
	e = v.reader.Read(m)
	if e == nil && c.Input.Rules != nil && !m.Ruled {
		if v.rules == nil {
			v.rules = c.Input.Rules.NewRunner()
		}
		e = v.rules.Run(&v.reader.Payload, m.Headers)
	}
	if e == nil {
		v.Len, e = v.Measure(&v.reader.Payload)
	}
	if e != nil {
		v.Close()
		return nil, e
	}
	return v, nil
}

// Items yields the items. It may be called again, but not from within itself.
func (v *Conversion) Items() iter.Seq[*otlp.Item] {
	// A literal is inlined into the caller's loop, where a method value would allocate.
	return func(yield func(*otlp.Item) bool) { v.EachItem(&v.reader.Payload, yield) }
}

// Findings returns what reading met. It is valid until Close.
func (v *Conversion) Findings() *otlp.Findings { return &v.reader.Payload.Findings }

// Close gives the memory back. Call it once, and use no item afterwards.
func (v *Conversion) Close() {
	// What a large payload made the buffers grow to is not worth keeping.
	const keptShare, mostKept = 16, 4 << 20
	if v.reader.Size() <= min(v.converter.Input.MaxScratchBytes/keptShare, mostKept) {
		v.reader.Payload.Reset()
		if v.rules != nil {
			v.rules.Release()
		}
		v.converter.idle.Put(v)
	}
}
