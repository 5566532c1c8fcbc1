package input

import (
	"errors"
	"io"

	"github.com/otelsink/otelsink/internal/otlp"
)

// roomIn returns how many more bytes a layer may give. Each layer may come to the
// limit, and all of them together to half as much again.
func (r *Reader) roomIn(layer int) int {
	most := r.Payload.MaxPayloadBytes
	shared := most + r.Payload.MaxScratchBytes/2
	for _, n := range r.inflated {
		shared -= n
	}
	return min(most-r.inflated[layer], shared)
}

// inflate decompresses data into the layer's buffer, stopping at the limit.
func (r *Reader) inflate(c *codec, data []byte, layer int) ([]byte, *otlp.Error) {
	limit := r.roomIn(layer)
	defer r.source.Reset(nil)
	if c == lz4Codec {
		// Its decoder holds a block before and after decompression, in buffers from a pool.
		block, _ := lz4BlockSize(data)
		if e := r.mayGrowTo(2 * block); e != nil {
			return nil, e
		}
		defer r.releaseLZ4()
	}
	b, err := r.buffers[layer][:0], errFull
	room := 0
	for errors.Is(err, errFull) && room <= limit {
		room = nextRoom(room, cap(b), limit+1)
		if e := r.mayGrowTo(r.size + room); e != nil {
			return nil, e
		}
		if cap(b) < room {
			b = append(make([]byte, 0, room), b...)
		}
		var filled []byte
		filled, err = c.fill(r, b[:len(b):room], data)
		b = b[:len(filled)]
	}
	r.buffers[layer] = b
	r.inflated[layer] += len(b)
	switch {
	case errors.Is(err, errFull) || len(b) > limit:
		r.size += room // so that the buffer is not kept
		return nil, r.tooLarge()
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return nil, otlp.Errorf(otlp.ReasonMalformed, "the %s data is cut short", c.name)
	case err != nil:
		return nil, otlp.Errorf(otlp.ReasonMalformed, "the %s data is unreadable: %v", c.name, err)
	}
	return b, nil
}

// nextRoom returns how much of a buffer to fill next. It stops once at the size
// of a small payload, and grows in long strides so as to leave little garbage.
func nextRoom(room, capacity, most int) int {
	next := max(4*room, capacity, 64<<10)
	if room < SmallPayload {
		next = min(next, SmallPayload)
	} else if next > most/2 {
		next = most
	}
	return min(next, most)
}

// errFull asks for another call with the result and more capacity.
var errFull = errors.New("the buffer is full")
