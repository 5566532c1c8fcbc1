package edit

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"slices"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/wire"
)

var (
	stringValue = otlp.AnyValue.Field("string_value")
	arrayValue  = otlp.AnyValue.Field("array_value")
	mapValue    = otlp.AnyValue.Field("kvlist_value")
)

// Remove returns editors that delete each attribute whose key matches a pattern.
func Remove(patterns []string) (func() *Editor, error) {
	keys, err := compileKeys(patterns)
	if err != nil {
		return nil, err
	}
	return func() *Editor { return &Editor{keys: keys.newMatcher()} }, nil
}

// Hash returns editors that replace the value of each attribute whose key matches a
// pattern by the HMAC-SHA-256 of its text, in hex.
func Hash(patterns []string, key []byte) (func() *Editor, error) {
	keys, err := compileKeys(patterns)
	if err != nil {
		return nil, err
	}
	if len(key) == 0 {
		return nil, errors.New("a secret key is needed; set OTELSINK_HASH_KEY or OTELSINK_HASH_KEY_FILE")
	}
	key = slices.Clone(key)
	return func() *Editor {
		return &Editor{keys: keys.newMatcher(), hasher: &hasher{mac: hmac.New(sha256.New, key)}}
	}, nil
}

type hasher struct {
	mac hash.Hash
	sum [sha256.Size]byte
}

func (e *Editor) visitAttribute(at field) {
	key, value := otlp.KeyAndValue(e.src[at.start:at.end])
	if e.keys.rulesOut(key) && !holdsValues(value) {
		return
	}
	switch matches := e.keys.matches(key); {
	case matches && e.hasher == nil:
		e.cut(at.tag, at.end)
	case len(value) == 0:
		// There is nothing to hide, and a hash would make it look like a value.
	case matches:
		e.hash(at, key, value)
	case holdsValues(value):
		e.keys.enter()
		e.walkInside(otlp.KeyValue, at)
		e.keys.leave()
	}
}

// holdsValues reports whether an AnyValue is an array or a map.
func holdsValues(value []byte) bool {
	if len(value) == 0 {
		return false
	}
	tag, _ := wire.VarintAt(value, 0)
	return tag == arrayValue.Tag || tag == mapValue.Tag
}

func (e *Editor) hash(at field, key, value []byte) {
	opened := e.open(at)
	e.cut(at.start, at.end)
	// The text is made at the end of dst, so that the limit covers it.
	e.dst = otlp.AppendText(e.dst, value, e.limit)
	if e.full() {
		return
	}
	h := e.hasher
	h.mac.Reset()
	h.mac.Write(e.dst[opened.start:])
	var digits [2 * sha256.Size]byte
	hex.Encode(digits[:], h.mac.Sum(h.sum[:0]))

	dst := wire.AppendBytes(e.dst[:opened.start], otlp.AttributeKey.Tag, key)
	dst, start := wire.Open(dst, otlp.AttributeValue.Tag)
	e.dst = wire.Close(wire.AppendBytes(dst, stringValue.Tag, digits[:]), start)
	e.close(at, opened)
}
