package otlp

import (
	"bytes"
	"testing"

	"github.com/cespare/xxhash/v2"
)

func TestHashWithIsTheSameAtEveryLength(t *testing.T) {
	for n := range 300 {
		b := bytes.Repeat([]byte("k"), n)
		if HashWith(b, 7) != xxhash.Sum64(append(b, 7, 0, 0, 0, 0, 0, 0, 0)) {
			t.Errorf("the hash of %d bytes is wrong", n)
		}
	}
}
