package table

import (
	"bytes"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/wire"
)

// appendMap appends attributes as a map column, sorted by key. Of a repeated key
// the last value counts.
func (w *Protobuf) appendMap(dst []byte, c *column, list wire.Cursor) []byte {
	m := w.sort(list)
	for i := 0; i < len(m.order) && !w.full(dst); i++ {
		first := i
		for m.repeats && i+1 < len(m.order) && bytes.Equal(m.at(i+1).key, m.at(i).key) {
			i++
		}
		if i > first {
			dst = w.noteEarlier(dst, c.to, &m, first, i)
		}
		last := m.at(i)
		dst = w.appendEntry(dst, c.to, last.key, last.value)
		if c.identifies {
			w.series.attributes += otlp.HashAttribute(last.key, last.value)
		}
	}
	w.sorter.release(&m)
	return dst
}

func (w *Protobuf) appendEntry(dst []byte, column *otlp.Field, key, value []byte) []byte {
	// A short string, as most are, has an entry whose size is known beforehand.
	if len(value) >= 2 && len(key)+len(value)+2 < 0x80 && otlp.IsShortString(value) {
		dst = append(wire.AppendVarint(dst, column.Tag), byte(len(key)+len(value)+2), otlp.KeyTag, byte(len(key)))
		return append(append(append(dst, key...), otlp.ValueTag), value[1:]...)
	}
	dst, entry := wire.Open(dst, column.Tag)
	dst = wire.AppendBytes(dst, uint64(otlp.KeyTag), key)
	return wire.Close(w.textField(dst, uint64(otlp.ValueTag), value), entry)
}
