package kafka

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestZstdRemembersAWholeBatch(t *testing.T) {
	random := rand.NewChaCha8([32]byte{1})
	resource := make([]byte, 8<<10)
	_, _ = random.Read(resource)
	between := bytes.Repeat([]byte("other records "), 20_000) // far more than franz-go's own window
	batch := slices.Concat(resource, between, resource)

	compressor, err := newZstdCompressor()
	if err != nil {
		t.Fatal(err)
	}
	compressed, codec := compressor.Compress(new(bytes.Buffer), batch)
	if codec != kgo.CodecZstd || len(compressed) > len(resource)*3/2 {
		t.Errorf("codec %d made %d bytes, though the %d random ones are only repeated", codec, len(compressed), len(resource))
	}
	read, err := kgo.DefaultDecompressor().Decompress(compressed, codec)
	if err != nil || !bytes.Equal(read, batch) {
		t.Errorf("the batch does not read back: %v", err)
	}

	plain, codec := compressor.Compress(new(bytes.Buffer), batch, kgo.CompressDisableZstd)
	if codec != kgo.CodecNone || !bytes.Equal(plain, batch) {
		t.Errorf("a broker without zstd was sent codec %d", codec)
	}
}
