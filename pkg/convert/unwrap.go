package convert

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const (
	// maxLayers bounds compression and framing around one another.
	maxLayers = 4
	// maxZstdWindow is the largest window that the zstd tool reads by default.
	maxZstdWindow = 128 << 20
)

// An unwrapper holds the decompressors and one buffer for each layer.
type unwrapper struct {
	gzip     gzip.Reader
	zstd     *zstd.Decoder
	source   bytes.Reader
	buffers  [maxLayers][]byte
	inflated [maxLayers]int // bytes so far, over all frames
	places   []place        // of runs of frames whose signal is undecided
}

// unwrap removes compression and framing, and reads what is inside. The first
// bytes decide: no valid protobuf begins with gzip's magic or with a byte below
// 8, as a 4-byte length does.
func (p *payload) unwrap(data []byte, layer int, whole bool) *Error {
	framed := len(data) > 0 && data[0] < 8
	if !framed && !isGzip(data) && !isZstd(data) {
		if p.size += len(data); p.size > p.conv.opts.MaxPayloadBytes {
			return p.tooLarge()
		}
		if e := p.mayGrowTo(p.size); e != nil {
			return e
		}
		return p.readDocument(data, whole)
	}
	if layer == maxLayers {
		return errorf(ReasonMalformed, "the payload has more than %d layers of compression and framing", maxLayers)
	}
	if framed {
		return p.readFrames(data, layer)
	}
	inner, e := p.inflate(data, layer)
	if e != nil {
		return e
	}
	return p.unwrap(inner, layer+1, whole)
}

func isGzip(b []byte) bool { return len(b) >= 2 && b[0] == 0x1f && b[1] == 0x8b }

func isZstd(b []byte) bool {
	const frame, skippable = 0xfd2fb528, 0x184d2a50
	return len(b) >= 4 && (binary.LittleEndian.Uint32(b) == frame || binary.LittleEndian.Uint32(b)&^0xf == skippable)
}

func (p *payload) tooLarge() *Error {
	return errorf(ReasonPayloadTooLarge,
		"the payload is over %d bytes after any decompression, the limit (MAX_PAYLOAD_BYTES, which by default follows the container's memory)", p.conv.opts.MaxPayloadBytes)
}

// readFrames reads messages that each follow a 4-byte big-endian length.
func (p *payload) readFrames(data []byte, layer int) *Error {
	if len(bytes.TrimLeft(data, "\x00")) == 0 {
		return errorf(ReasonMalformed, "the payload holds only NUL bytes")
	}
	for n, at := 1, 0; at < len(data); n++ {
		rest := data[at:]
		if len(rest) < 4 || int64(binary.BigEndian.Uint32(rest)) > int64(len(rest)-4) {
			return errorf(ReasonMalformed,
				"the payload is neither OTLP nor whole messages after 4-byte lengths: message %d, at byte %d, is cut short", n, at)
		}
		frame := rest[4 : 4+binary.BigEndian.Uint32(rest)]
		if e := p.unwrap(frame, layer+1, false); e != nil {
			e.Cause += fmt.Sprintf(", in length-prefixed message %d", n)
			return e
		}
		at += 4 + len(frame)
	}
	return nil
}

// inflate decompresses data into the layer's buffer, stopping at the limit.
func (p *payload) inflate(data []byte, layer int) ([]byte, *Error) {
	u := &p.unwrapper
	// Each layer may come to the limit, and all of them together to half as much again.
	most := p.conv.opts.MaxPayloadBytes
	limit, shared := most-u.inflated[layer], most+p.conv.opts.MaxScratchBytes/2
	for _, n := range u.inflated {
		shared -= n
	}
	limit = min(limit, shared)

	name, fill := "zstd", u.fillFromZstd
	if isGzip(data) {
		name, fill = "gzip", u.fillFromGzip
		defer u.source.Reset(nil)
	}
	b, err := u.buffers[layer][:0], errFull
	for room := 0; errors.Is(err, errFull) && room <= limit; {
		room = nextRoom(room, cap(b), limit+1)
		if e := p.mayGrowTo(p.size + room); e != nil {
			return nil, e
		}
		if cap(b) < room {
			b = append(make([]byte, 0, room), b...)
		}
		var filled []byte
		filled, err = fill(b[:len(b):room], data)
		b = b[:len(filled)]
	}
	u.buffers[layer] = b
	u.inflated[layer] += len(b)
	switch {
	case errors.Is(err, errFull) || len(b) > limit:
		return nil, p.tooLarge()
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return nil, errorf(ReasonMalformed, "the %s data is cut short", name)
	case err != nil:
		return nil, errorf(ReasonMalformed, "the %s data is unreadable: %v", name, err)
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
func (u *unwrapper) fillFromGzip(b, data []byte) ([]byte, error) {
	if len(b) == 0 {
		u.source.Reset(data)
		if err := u.gzip.Reset(&u.source); err != nil {
			return b, err
		}
	}
	for len(b) < cap(b) {
		n, err := u.gzip.Read(b[len(b):cap(b)])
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
func (u *unwrapper) fillFromZstd(b, data []byte) (_ []byte, err error) {
	if u.zstd == nil {
		// With a concurrency of one it starts no goroutine, and needs no Close.
		u.zstd, err = zstd.NewReader(nil,
			zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow), zstd.WithDecodeAllCapLimit(true))
		if err != nil {
			return b, err
		}
	}
	out, err := u.zstd.DecodeAll(data, b[:0])
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) || len(out) > cap(b) {
		return b[:0], errFull
	}
	// The decoder may have moved its output to gain some slack.
	return append(b[:0], out...), err
}

// readDocument reads JSON or protobuf. Protobuf begins with 0x0A, a line feed,
// and its next byte can be '{', so what looks like JSON and is not may still be
// protobuf. The reverse cannot happen: protobuf with an item holds the tag
// 0x12, which JSON allows nowhere.
func (p *payload) readDocument(data []byte, whole bool) *Error {
	t := jsonText{data: data}
	if c, more := t.nextDocument(); more && c != '{' && c != '[' {
		return p.readProtobuf(data, whole)
	}
	before, repairs := p.owned, p.normalizer.repairs
	jsonErr := p.readJSON(data)
	if jsonErr == nil || jsonErr.Reason == ReasonPayloadTooLarge {
		return jsonErr
	}
	// Protobuf that begins with an unknown field can look like JSON too.
	const scopesTag = 0x12
	usual, scopes := data[0] == '\n', bytes.IndexByte(data, scopesTag) >= 0
	if !usual && !scopes {
		return jsonErr
	}
	p.owned, p.normalizer.repairs = before, repairs
	if e := p.readProtobuf(data, whole); e == nil || usual && scopes {
		return e
	}
	return jsonErr
}
