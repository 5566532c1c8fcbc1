package input

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

const (
	// maxZstdWindow is the largest window that the zstd tool reads by default.
	maxZstdWindow = 128 << 20

	zstdMagic      = 0xfd2fb528
	skippableMagic = 0x184d2a50 // with any last digit
	lz4Magic       = "\x04\x22\x4d\x18"
	snappyMagic    = "\xff\x06\x00\x00sNaPpY"
)

// A codec is a kind of compression.
type codec struct {
	name string
	// fill decompresses data into b's capacity. If it returns errFull, it is called
	// again with its result and more capacity.
	fill func(r *Reader, b, data []byte) ([]byte, error)
}

var (
	gzipCodec         = streaming("gzip", (*Reader).openGzip)
	zlibCodec         = streaming("zlib", (*Reader).openZlib)
	deflateCodec      = streaming("deflate", (*Reader).openDeflate)
	lz4Codec          = streaming("lz4", (*Reader).openLZ4)
	framedSnappyCodec = streaming("snappy", (*Reader).openSnappy)
	blockSnappyCodec  = &codec{"snappy", (*Reader).fillFromSnappyBlock}
	zstdCodec         = &codec{"zstd", (*Reader).fillFromZstd}
)

// decompressors holds a Reader's decompressors, each made when it is first needed.
type decompressors struct {
	source bytes.Reader
	stream io.Reader // the one that is reading source

	gzip          gzip.Reader
	zlib, deflate io.Reader
	lz4           *lz4.Reader
	snappy        *snappy.Reader
	zstd          *zstd.Decoder
}

// codecByMagic returns the compression that the first bytes show, or nil.
func codecByMagic(b []byte) *codec {
	if len(b) < 2 {
		return nil
	}
	switch {
	case b[0] == 0x1f && b[1] == 0x8b:
		return gzipCodec
	case isZlib(b):
		return zlibCodec
	case isZstd(b):
		return zstdCodec
	case bytes.HasPrefix(b, []byte(lz4Magic)):
		return lz4Codec
	case bytes.HasPrefix(b, []byte(snappyMagic)):
		return framedSnappyCodec
	}
	return nil
}

// codecByName returns the compression without magic bytes that a header names, or
// nil. Short text can be valid deflate by chance, so text is never taken for it.
func codecByName(encoding string, data []byte) *codec {
	switch strings.ToLower(strings.TrimSpace(encoding)) {
	case "deflate":
		if !isText(data) {
			return deflateCodec
		}
	case "snappy":
		return blockSnappyCodec
	}
	return nil
}

// isZlib checks the header of RFC 1950: deflate, a valid window, no preset
// dictionary, and a multiple of 31.
func isZlib(b []byte) bool {
	return b[0]&0x8f == 0x08 && b[1]&0x20 == 0 && binary.BigEndian.Uint16(b)%31 == 0
}

func isZstd(b []byte) bool {
	return len(b) >= 4 && (binary.LittleEndian.Uint32(b) == zstdMagic || binary.LittleEndian.Uint32(b)&^0xf == skippableMagic)
}

var errTrailing = errors.New("other bytes follow its end")

// streaming returns a codec that goes on after the bytes that b has.
func streaming(name string, open func(r *Reader, data []byte) (io.Reader, error)) *codec {
	return &codec{name, func(r *Reader, b, data []byte) (_ []byte, err error) {
		if len(b) == 0 {
			r.source.Reset(data)
			r.stream, err = open(r, data)
			if err != nil {
				return b, err
			}
		}
		for len(b) < cap(b) {
			n, err := r.stream.Read(b[len(b):cap(b)])
			b = b[:len(b)+n]
			switch {
			case errors.Is(err, io.EOF) && r.source.Len() > 0:
				return b, errTrailing
			case errors.Is(err, io.EOF):
				return b, nil
			case err != nil:
				return b, err
			}
		}
		return b, errFull
	}}
}

func (r *Reader) openGzip([]byte) (io.Reader, error) { return &r.gzip, r.gzip.Reset(&r.source) }

func (r *Reader) openZlib([]byte) (_ io.Reader, err error) {
	if reused, ok := r.zlib.(zlib.Resetter); ok {
		return r.zlib, reused.Reset(&r.source, nil)
	}
	r.zlib, err = zlib.NewReader(&r.source)
	return r.zlib, err
}

func (r *Reader) openDeflate([]byte) (io.Reader, error) {
	if reused, ok := r.deflate.(flate.Resetter); ok {
		return r.deflate, reused.Reset(&r.source, nil)
	}
	r.deflate = flate.NewReader(&r.source)
	return r.deflate, nil
}

func (r *Reader) openSnappy([]byte) (io.Reader, error) {
	if r.snappy == nil {
		r.snappy = snappy.NewReader(nil)
	}
	r.snappy.Reset(&r.source)
	return r.snappy, nil
}

func (r *Reader) openLZ4(data []byte) (io.Reader, error) {
	if _, err := lz4BlockSize(data); err != nil {
		return nil, err
	}
	r.lz4 = lz4.NewReader(&r.source)
	return r.lz4, nil
}

// releaseLZ4 returns the decoder's buffers to their pool.
func (r *Reader) releaseLZ4() {
	if r.lz4 != nil {
		r.lz4.Reset(nil)
	}
	r.lz4, r.stream = nil, nil
}

// lz4BlockSize returns the largest block that any frame in data allows. It also
// checks that each frame ends, as the decoder accepts one that is cut between blocks.
func lz4BlockSize(data []byte) (largest int, err error) {
	// These are the bits of a frame's flags, and the bit that marks a stored block.
	const dictionary, contentChecksum, contentSize, blockChecksum, stored = 1, 4, 8, 16, 1 << 31
	const shortestHeader, word = 7, 4
	end := int64(len(data))
	for at := int64(0); at != end; {
		if at+shortestHeader > end {
			return 0, io.ErrUnexpectedEOF
		}
		if !bytes.HasPrefix(data[at:], []byte(lz4Magic)) {
			return 0, errTrailing
		}
		flags, sizeCode := data[at+word], data[at+word+1]>>4&7
		optional := func(flag byte, size int64) int64 { return int64(min(flags&flag, 1)) * size }
		largest = max(largest, 256<<(2*sizeCode))
		at += shortestHeader + optional(contentSize, 2*word) + optional(dictionary, word)
		for {
			if at+word > end {
				return 0, io.ErrUnexpectedEOF
			}
			block := binary.LittleEndian.Uint32(data[at:])
			at += word
			if block == 0 {
				break
			}
			at += int64(block&^stored) + optional(blockChecksum, word)
		}
		at += optional(contentChecksum, word)
	}
	return largest, nil
}

// fillFromSnappyBlock waits for room for the length that the block declares.
func (*Reader) fillFromSnappyBlock(b, data []byte) ([]byte, error) {
	const bestRatio = 22 // three bytes copy at most 64
	size, err := snappy.DecodedLen(data)
	switch {
	case err != nil || size/bestRatio > len(data):
		return b, snappy.ErrCorrupt
	case size > cap(b):
		return b, errFull
	}
	return snappy.Decode(b[:size], data)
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
	// A decoder that runs out of room within a block may report corruption instead.
	const maxBlockBytes = 128 << 10
	mayLackRoom := err != nil && len(out)+maxBlockBytes > cap(b)
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) || len(out) > cap(b) || mayLackRoom {
		return b[:0], errFull
	}
	// The decoder may have moved its output to gain some slack.
	return append(b[:0], out...), err
}
