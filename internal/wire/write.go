package wire

import (
	"encoding/binary"

	"google.golang.org/protobuf/encoding/protowire"
)

// AppendVarint appends a tag, a length or a number.
func AppendVarint(dst []byte, v uint64) []byte { return binary.AppendUvarint(dst, v) }

// AppendNumber appends the bits of a number in the given wire type.
func AppendNumber(dst []byte, wire protowire.Type, v uint64) []byte {
	switch wire {
	case protowire.VarintType:
		return AppendVarint(dst, v)
	case protowire.Fixed64Type:
		return binary.LittleEndian.AppendUint64(dst, v)
	default:
		return binary.LittleEndian.AppendUint32(dst, uint32(v))
	}
}

// AppendNumberField appends a field that holds a number.
func AppendNumberField(dst []byte, tag, v uint64) []byte {
	return AppendNumber(AppendVarint(dst, tag), protowire.Type(tag&7), v)
}

// AppendBytes appends a length-delimited field.
func AppendBytes[Text []byte | string](dst []byte, tag uint64, value Text) []byte {
	return append(AppendVarint(AppendVarint(dst, tag), uint64(len(value))), value...)
}

// Open begins a length-delimited field whose length is not known yet, and
// returns the offset of its value for Close.
func Open(dst []byte, tag uint64) ([]byte, int) {
	dst = append(AppendVarint(dst, tag), 0)
	return dst, len(dst)
}

// Close fills in the length of the value that began at start.
func Close(dst []byte, start int) []byte {
	if n := len(dst) - start; n < 0x80 {
		dst[start-1] = byte(n)
		return dst
	}
	return widen(dst, start)
}

// widen moves a value along, as its length needs more than the one byte that Open left.
func widen(b []byte, start int) []byte {
	n := len(b) - start
	extra := protowire.SizeVarint(uint64(n)) - 1
	b = append(b, b[:extra]...)
	copy(b[start+extra:], b[start:start+n])
	binary.PutUvarint(b[start-1:], uint64(n))
	return b
}
