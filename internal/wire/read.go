// Package wire reads and writes protobuf's wire format in place.
//
// The readers trust their input: it must have passed validation. A Walker is for
// bytes that have not.
package wire

import (
	"encoding/binary"

	"google.golang.org/protobuf/encoding/protowire"
)

// VarintAt returns the varint at b[i:] and the offset after it.
func VarintAt(b []byte, i int) (uint64, int) {
	var v uint64
	for shift := uint(0); ; shift += 7 {
		c := b[i]
		i++
		v |= uint64(c&0x7f) << (shift & 63)
		if c < 0x80 {
			return v, i
		}
	}
}

// FieldAt reads the field at b[i:]. Its value, without any length, is
// b[start:end], and the next field begins at end.
func FieldAt(b []byte, i int) (tag uint64, start, end int) {
	if tag, length := b[i], b[i+1]; tag&0x87 == byte(protowire.BytesType) && length < 0x80 {
		return uint64(tag), i + 2, i + 2 + int(length)
	}
	tag, i = VarintAt(b, i)
	switch protowire.Type(tag & 7) {
	case protowire.BytesType:
		n, start := VarintAt(b, i)
		return tag, start, start + int(n)
	case protowire.VarintType:
		_, end = VarintAt(b, i)
		return tag, i, end
	case protowire.Fixed64Type:
		return tag, i, i + 8
	default:
		return tag, i, i + 4
	}
}

// NumberAt returns the bits of the number at b[i:] and the offset after it.
func NumberAt(wire protowire.Type, b []byte, i int) (uint64, int) {
	switch wire {
	case protowire.VarintType:
		return VarintAt(b, i)
	case protowire.Fixed64Type:
		return binary.LittleEndian.Uint64(b[i:]), i + 8
	default:
		return uint64(binary.LittleEndian.Uint32(b[i:])), i + 4
	}
}

// Find returns the value of a singular field, or nil if it is absent.
func Find(b []byte, want uint64) []byte {
	for i := 0; i < len(b); {
		tag, start, end := FieldAt(b, i)
		if tag == want {
			return b[start:end]
		}
		i = end
	}
	return nil
}

// FindNumber returns the bits of a singular number, and whether it is present.
func FindNumber(b []byte, want uint64) (v uint64, ok bool) {
	value := Find(b, want)
	if value != nil {
		v, _ = NumberAt(protowire.Type(want&7), value, 0)
	}
	return v, value != nil
}

// A Cursor walks the elements of one list. It is not an iterator function
// because nested ones allocate.
type Cursor struct {
	rest  []byte
	tag   uint64
	Value []byte
}

// Elements returns a cursor before the first field with the given tag.
func Elements(b []byte, want uint64) Cursor { return Cursor{rest: b, tag: want} }

// Next moves to the next element, and reports whether there is one.
func (c *Cursor) Next() bool {
	for b := c.rest; len(b) > 0; {
		tag, start, end := FieldAt(b, 0)
		if tag == c.tag {
			c.Value, c.rest = b[start:end], b[end:]
			return true
		}
		b = b[end:]
	}
	return false
}

// A Region is a range of offsets.
type Region struct{ Start, End uint32 }

// Of returns the region's bytes.
func (r Region) Of(b []byte) []byte { return b[r.Start:r.End] }

// ConsumeField reads one well-formed field, known or not. The value comes
// without its length.
func ConsumeField(b []byte) (tag uint64, value []byte, n int) {
	tag, _ = VarintAt(b, 0)
	if protowire.Type(tag&7) == protowire.StartGroupType {
		_, _, n = protowire.ConsumeField(b)
		return tag, nil, n
	}
	tag, start, end := FieldAt(b, 0)
	return tag, b[start:end], end
}

// NumberLength returns the length of the number that b begins with, or a
// negative value if there is none.
func NumberLength(wire protowire.Type, b []byte) (n int) {
	switch wire {
	case protowire.VarintType:
		_, n = protowire.ConsumeVarint(b)
	case protowire.Fixed64Type:
		_, n = protowire.ConsumeFixed64(b)
	default:
		_, n = protowire.ConsumeFixed32(b)
	}
	return n
}
