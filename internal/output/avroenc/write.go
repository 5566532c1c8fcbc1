package avroenc

import (
	"encoding/binary"
	"slices"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output/jsonenc"
	"github.com/otelsink/otelsink/internal/wire"
)

// A Writer turns regular protobuf bytes into Avro.
type Writer struct {
	slots []wire.Region // a stack, with a frame for each open record
}

// Columns appends the columns whose indexes are at least from and less than to.
// Avro has no framing, so runs of columns join into a record.
func (w *Writer) Columns(dst []byte, t *Table, b []byte, from, to int) []byte {
	base := len(w.slots)
	w.slots = slices.Grow(w.slots, len(t.columns))[:base+len(t.columns)]
	slots := w.slots[base:]
	present := t.message.Index(b, slots)
	for i := from; i < to; i++ {
		c := &t.columns[i]
		switch {
		case present&(1<<i) != 0:
			dst = w.column(dst, c, slots[i].Of(b))
		case c.kind == kindTime:
			dst = append(dst, null, null)
		default:
			dst = append(dst, null)
		}
	}
	w.slots = w.slots[:base]
	return dst
}

func (w *Writer) column(dst []byte, c *column, value []byte) []byte {
	switch c.kind {
	case kindString:
		return appendString(append(dst, notNull), value)
	case kindInteger:
		v, _ := wire.VarintAt(value, 0)
		return binary.AppendVarint(append(dst, notNull), int64(v))
	case kindDouble:
		return append(append(dst, notNull), value...)
	case kindBool:
		v, _ := wire.VarintAt(value, 0)
		return append(dst, notNull, byte(min(v, 1)))
	case kindTime:
		seconds, _ := wire.FindNumber(value, jsonenc.TimestampSeconds.Tag)
		nanos, _ := wire.FindNumber(value, jsonenc.TimestampNanos.Tag)
		dst = binary.AppendVarint(append(dst, notNull), int64(seconds*1e3+nanos/1e6))
		return binary.AppendVarint(append(dst, notNull), int64(seconds*1e9+nanos))
	}
	return w.block(dst, c, value)
}

// block appends a map or an array as one block.
func (w *Writer) block(dst []byte, c *column, value []byte) []byte {
	start, count := len(dst), 0
	dst = append(dst, 0) // room for the count
	switch c.kind {
	case kindMap:
		for list := wire.Elements(value, c.tag); list.Next(); count++ {
			key, text := otlp.KeyAndValue(list.Value)
			dst = appendString(appendString(dst, key), text)
		}
	case kindRecords:
		for list := wire.Elements(value, c.tag); list.Next(); count++ {
			dst = w.Columns(dst, c.elements, list.Value, 0, len(c.elements.columns))
		}
	default:
		for at := 0; at < len(value); count++ {
			var v uint64
			v, at = wire.VarintAt(value, at)
			dst = binary.AppendVarint(dst, int64(v))
		}
	}
	if count == 0 {
		return dst
	}
	var room [binary.MaxVarintLen64]byte
	dst = slices.Replace(dst, start, start+1, binary.AppendVarint(room[:0], int64(count))...)
	return append(dst, endOfBlocks)
}

func appendString(dst, text []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))<<1), text...)
}
