package otlp

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/otelsink/otelsink/internal/wire"
)

// HashAttributes returns a hash of a list of attributes that does not depend on their
// order, in nested maps either. Keys are made of it, so it must never change.
//
// It is the sum, modulo 2^64, of each attribute's hash. That is the XXH64 of the
// key followed by its value's hash as eight little-endian bytes.
func HashAttributes(list wire.Cursor) (sum uint64) {
	for list.Next() {
		sum += HashAttribute(KeyAndValue(list.Value))
	}
	return sum
}

// HashAttribute returns one attribute's share of HashAttributes.
func HashAttribute(key, value []byte) uint64 { return HashWith(key, hashValue(value)) }

// hashValue returns 0 for an empty AnyValue. For any other it is the XXH64 of its
// content followed by its field's number as eight little-endian bytes. The content is
// the bytes of a string; or, as eight little-endian bytes, a number's bits, a map's
// HashAttributes or an array's hash. That starts at 0, and each element makes it the
// XXH64 of itself and the element's hash.
func hashValue(value []byte) uint64 {
	if len(value) == 0 {
		return 0
	}
	tag, start, end := wire.FieldAt(value, 0)
	f, content := AnyValue.Lookup(tag), value[start:end]
	var n uint64
	switch {
	case f == kvlistValue:
		n = HashAttributes(wire.Elements(content, f.Msg.Fields[0].Tag))
	case f == arrayValue:
		for c := wire.Elements(content, f.Msg.Fields[0].Tag); c.Next(); {
			n = HashPair(n, hashValue(c.Value))
		}
	case f.Wire == protowire.BytesType:
		return HashWith(content, tag>>3)
	default:
		n, _ = wire.NumberAt(f.Wire, content, 0)
		if f.Kind == KindBool {
			n = min(n, 1)
		}
	}
	return HashPair(n, tag>>3)
}

// HashPair is HashWith of a as eight little-endian bytes.
func HashPair(a, b uint64) uint64 {
	var first [8]byte
	return HashWith(binary.LittleEndian.AppendUint64(first[:0], a), b)
}

// HashWith returns the XXH64 of b followed by n as eight little-endian bytes.
func HashWith(b []byte, n uint64) uint64 {
	var space [120]byte
	if len(b)+8 > len(space) {
		var digest xxhash.Digest
		digest.Reset()
		_, _ = digest.Write(b) // It never fails.
		_, _ = digest.Write(binary.LittleEndian.AppendUint64(space[:0], n))
		return digest.Sum64()
	}
	return xxhash.Sum64(binary.LittleEndian.AppendUint64(append(space[:0], b...), n))
}
