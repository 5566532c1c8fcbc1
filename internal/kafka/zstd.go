package kafka

import (
	"bytes"
	"runtime"
	"slices"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kgo"
)

// zstdWindow covers a whole Kafka batch of the usual size.
const zstdWindow = 1 << 20

// A zstdCompressor has a window that covers a whole batch. franz-go's own has 64 KiB,
// and so forgets a resource that many records repeat. With the full window, the
// fastest level makes fewer bytes than that does, for less CPU.
type zstdCompressor struct{ encoder *zstd.Encoder }

func newZstdCompressor() (zstdCompressor, error) {
	// Kafka has a checksum of its own around each batch.
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(zstdWindow),
		zstd.WithEncoderCRC(false), zstd.WithEncoderConcurrency(min(runtime.GOMAXPROCS(0), 4)))
	return zstdCompressor{encoder}, err
}

// Compress implements kgo.Compressor.
func (c zstdCompressor) Compress(dst *bytes.Buffer, src []byte, flags ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	if slices.Contains(flags, kgo.CompressDisableZstd) { // the broker is older than Kafka 2.1
		return src, kgo.CodecNone
	}
	dst.Grow(c.encoder.MaxEncodedSize(len(src)))
	return c.encoder.EncodeAll(src, dst.AvailableBuffer()), kgo.CodecZstd
}
