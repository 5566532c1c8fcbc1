package input

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/otelsink/otelsink/internal/otlp"
)

const (
	// maxLayers bounds compression and framing around one another.
	maxLayers = 4
	// maxZstdWindow is the largest window that the zstd tool reads by default.
	maxZstdWindow = 128 << 20
)

// unwrap removes compression and framing, and reads what is inside. The first
// bytes decide: no valid protobuf begins with gzip's magic or with a byte below
// 8, as a 4-byte length does.
func (r *Reader) unwrap(data []byte, layer int, whole bool) *otlp.Error {
	framed := len(data) > 0 && data[0] < 8
	if !framed && !isGzip(data) && !isZstd(data) {
		r.size += len(data)
		if r.size > r.Payload.MaxPayloadBytes {
			return r.tooLarge()
		}
		if e := r.mayGrowTo(r.size); e != nil {
			return e
		}
		return r.decoder.Decode(&r.Payload, Document{Bytes: data, Whole: whole, EventTime: r.eventTime})
	}
	if layer == maxLayers {
		return otlp.Errorf(otlp.ReasonMalformed, "the payload has more than %d layers of compression and framing", maxLayers)
	}
	if framed {
		return r.readFrames(data, layer)
	}
	inner, e := r.inflate(data, layer)
	if e != nil {
		return e
	}
	return r.unwrap(inner, layer+1, whole)
}

func isGzip(b []byte) bool { return len(b) >= 2 && b[0] == 0x1f && b[1] == 0x8b }

func isZstd(b []byte) bool {
	const frame, skippable = 0xfd2fb528, 0x184d2a50
	return len(b) >= 4 && (binary.LittleEndian.Uint32(b) == frame || binary.LittleEndian.Uint32(b)&^0xf == skippable)
}

func (r *Reader) tooLarge() *otlp.Error {
	return otlp.Errorf(otlp.ReasonPayloadTooLarge,
		"the payload is over %d bytes after any decompression, the limit (MAX_PAYLOAD_BYTES, which by default follows the container's memory)", r.Payload.MaxPayloadBytes)
}

// readFrames reads messages that each follow a 4-byte big-endian length.
func (r *Reader) readFrames(data []byte, layer int) *otlp.Error {
	if len(bytes.TrimLeft(data, "\x00")) == 0 {
		return otlp.Errorf(otlp.ReasonMalformed, "the payload holds only NUL bytes")
	}
	for n, at := 1, 0; at < len(data); n++ {
		rest := data[at:]
		if len(rest) < 4 || int64(binary.BigEndian.Uint32(rest)) > int64(len(rest)-4) {
			return otlp.Errorf(otlp.ReasonMalformed,
				"the payload is neither OTLP nor whole messages after 4-byte lengths: message %d, at byte %d, is cut short", n, at)
		}
		frame := rest[4 : 4+binary.BigEndian.Uint32(rest)]
		if e := r.unwrap(frame, layer+1, false); e != nil {
			e.Cause += fmt.Sprintf(", in length-prefixed message %d", n)
			return e
		}
		at += 4 + len(frame)
	}
	return nil
}

// inflate decompresses data into the layer's buffer, stopping at the limit.
func (r *Reader) inflate(data []byte, layer int) ([]byte, *otlp.Error) {
	// Each layer may come to the limit, and all of them together to half as much again.
	most := r.Payload.MaxPayloadBytes
	limit, shared := most-r.inflated[layer], most+r.Payload.MaxScratchBytes/2
	for _, n := range r.inflated {
		shared -= n
	}
	limit = min(limit, shared)

	name, fill := "zstd", r.fillFromZstd
	if isGzip(data) {
		name, fill = "gzip", r.fillFromGzip
		defer r.source.Reset(nil)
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
		filled, err = fill(b[:len(b):room], data)
		b = b[:len(filled)]
	}
	r.buffers[layer] = b
	r.inflated[layer] += len(b)
	switch {
	case errors.Is(err, errFull) || len(b) > limit:
		r.size += room // so that the buffer is not kept
		return nil, r.tooLarge()
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return nil, otlp.Errorf(otlp.ReasonMalformed, "the %s data is cut short", name)
	case err != nil:
		return nil, otlp.Errorf(otlp.ReasonMalformed, "the %s data is unreadable: %v", name, err)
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

// fillFromGzip goes on after the bytes that b has.
func (r *Reader) fillFromGzip(b, data []byte) ([]byte, error) {
	if len(b) == 0 {
		r.source.Reset(data)
		if err := r.gzip.Reset(&r.source); err != nil {
			return b, err
		}
	}
	for len(b) < cap(b) {
		n, err := r.gzip.Read(b[len(b):cap(b)])
		b = b[:len(b)+n]
		if err == io.EOF {
			return b, nil
		}
		if err != nil {
			return b, err
		}
	}
	return b, errFull
}

// fillFromZstd starts afresh each time. Its output serves as its window, whereas
// a streaming decoder allocates whatever window the frame asks for.
func (r *Reader) fillFromZstd(b, data []byte) (_ []byte, err error) {
	if r.zstd == nil {
		// With a concurrency of one it starts no goroutine, and needs no Close.
		r.zstd, err = zstd.NewReader(nil,
			zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow), zstd.WithDecodeAllCapLimit(true))
		if err != nil {
			return b, err
		}
	}
	out, err := r.zstd.DecodeAll(data, b[:0])
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) || len(out) > cap(b) {
		return b[:0], errFull
	}
	// The decoder may have moved its output to gain some slack.
	return append(b[:0], out...), err
}
