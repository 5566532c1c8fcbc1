// Package cut divides a request into smaller ones at item or line boundaries. It
// copies the sender's bytes and decodes no item, so that bad items, unknown fields
// and odd spellings reach the sink as they came.
package cut

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/input/logs"
	"github.com/otelsink/otelsink/internal/input/zipkin"
	"github.com/otelsink/otelsink/internal/otlp"
)

const (
	// MaxGrowth is how many times the size of a request its parts may come to.
	MaxGrowth = 8
	// partCost is the least that a part counts for, which bounds their number.
	partCost = 256
)

// The causes of a refusal. None quotes the request.
var (
	ErrIndivisible = errors.New("one item or line is too large, with its resource and scope")
	ErrUnreadable  = errors.New("it is not well-formed in its format, so its items cannot be told apart")
	ErrGrowth      = fmt.Errorf("repeating its resources and scopes would make it over %d times as large", MaxGrowth)
	ErrFormat      = errors.New("its format cannot be cut")
)

// A Request is a body without compression.
type Request struct {
	Body []byte
	// Format is the name of an input format.
	Format string
	// Signal is the one that the sender declared.
	Signal otlp.Signal
}

// Cut calls emit with each part in order, and stops at emit's first error. A part has
// at most limit bytes, and is emit's to keep. After an error, the parts so far are not
// all of the request. Cut itself holds about twice the limit.
func Cut(r Request, limit int, emit func(part []byte) error) error {
	if len(r.Body) <= limit {
		return emit(slices.Clone(r.Body))
	}
	c := &cutter{room: limit, allowance: MaxGrowth * len(r.Body), emit: emit}
	switch r.Format {
	case input.OTLP.Name:
		return c.otlp(r.Body, r.Signal)
	case logs.Format.Name:
		return c.logs(r.Body)
	case zipkin.Format.Name:
		return c.zipkin(r.Body)
	}
	return ErrFormat
}

// A cutter descends into whatever is too large, and packs what it finds there.
type cutter struct {
	frames    []frame // outermost first
	room      int     // what the frames leave of the limit
	run       []byte  // the elements of the next part
	allowance int     // the bytes that further parts may come to
	emit      func([]byte) error
}

// A frame is what every part repeats of one level around its elements.
type frame struct {
	// tag, unless 0, makes the frame and its content a protobuf field.
	tag        uint64
	head, tail []byte
}

// within calls cut with one more frame around the parts.
func (c *cutter) within(f frame, cut func() error) error {
	size := len(f.head) + len(f.tail)
	if f.tag != 0 {
		size += protowire.SizeVarint(f.tag) + protowire.SizeVarint(uint64(c.room))
	}
	if size >= c.room {
		return ErrIndivisible
	}
	c.frames = append(c.frames, f)
	c.room -= size
	err := cut()
	c.room += size
	c.frames = c.frames[:len(c.frames)-1]
	return err
}

// pack makes parts of neighbouring elements, and calls divide for one that does not fit alone.
func (c *cutter) pack(elements iter.Seq[[]byte], separator string, divide func([]byte) error) error {
	for element := range elements {
		if len(c.run)+len(separator)+len(element) > c.room {
			if err := c.flush(); err != nil {
				return err
			}
		}
		if len(element) > c.room {
			if err := divide(element); err != nil {
				return err
			}
			continue
		}
		if len(c.run) > 0 {
			c.run = append(c.run, separator...)
		}
		c.run = append(c.run, element...)
	}
	return c.flush()
}

func indivisible([]byte) error { return ErrIndivisible }

// flush emits the run, if there is one, inside the frames.
func (c *cutter) flush() error {
	if len(c.run) == 0 {
		return nil
	}
	size := len(c.run)
	lengths := make([]int, len(c.frames))
	for i, f := range slices.Backward(c.frames) {
		size += len(f.head) + len(f.tail)
		lengths[i] = size
		if f.tag != 0 {
			size = protowire.SizeVarint(f.tag) + protowire.SizeBytes(size)
		}
	}
	c.allowance -= max(size, min(partCost, c.room))
	if c.allowance < 0 {
		return ErrGrowth
	}
	part := make([]byte, 0, size)
	for i, f := range c.frames {
		if f.tag != 0 {
			part = protowire.AppendVarint(part, f.tag)
			part = protowire.AppendVarint(part, uint64(lengths[i]))
		}
		part = append(part, f.head...)
	}
	part = append(part, c.run...)
	for _, f := range slices.Backward(c.frames) {
		part = append(part, f.tail...)
	}
	c.run = c.run[:0]
	return c.emit(part)
}
