package table

import (
	"bytes"
	"strconv"

	"github.com/otelsink/otelsink/internal/jsontext"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/wire"
)

// openSpecial begins an entry of special_values, and its key with a column's path.
func (w *Protobuf) openSpecial(column *otlp.Field) (special []byte, entry, path int) {
	special, entry = wire.Open(w.special, w.shape.specialValues.Tag)
	special, path = wire.Open(special, uint64(otlp.KeyTag))
	if w.list != nil {
		special = append(appendIndex(append(special, w.list.Desc.Name()...), w.index), '.')
	}
	return append(special, column.Desc.Name()...), entry, path
}

func appendIndex(dst []byte, index int) []byte {
	return append(strconv.AppendInt(append(dst, '['), int64(index), 10), ']')
}

// noteSpecial adds a number to special_values, under a path such as "sum",
// "buckets[2].upper_bound" or, with an index, "positive_counts[7]".
func (w *Protobuf) noteSpecial(column *otlp.Field, index int, text []byte) {
	special, entry, path := w.openSpecial(column)
	if index >= 0 {
		special = appendIndex(special, index)
	}
	w.special = wire.Close(wire.AppendBytes(wire.Close(special, path), uint64(otlp.ValueTag), text), entry)
}

// noteEarlier adds those values of a repeated key whose text differs from its last
// to special_values, as a JSON list under a path such as "attributes.status". It
// compares the texts in the space after dst, which it returns with nothing added.
func (w *Protobuf) noteEarlier(dst []byte, column *otlp.Field, m *sortedMap, first, last int) []byte {
	rowEnd, before := len(dst), len(w.special)
	special, entry, path := w.openSpecial(column)
	special = wire.Close(append(append(special, '.'), m.at(last).key...), path)
	special, list := wire.Open(special, uint64(otlp.ValueTag))
	w.special = append(special, '[')
	dst = w.appendText(dst, m.at(last).value)
	lastEnd, differs := len(dst), false
	for i := first; i < last && !w.full(dst); i++ {
		dst = w.appendText(dst[:lastEnd], m.at(i).value)
		if !w.full(dst) && !bytes.Equal(dst[rowEnd:lastEnd], dst[lastEnd:]) {
			w.special = append(w.appendNested(w.special, m.at(i).value, w.limit), ',')
			differs = true
		}
	}
	if differs {
		w.special = wire.Close(wire.Close(jsontext.CloseWith(w.special, ']'), list), entry)
	} else {
		w.special = w.special[:before]
	}
	w.full(dst[:rowEnd])
	return dst[:rowEnd]
}

// appendSpecial appends special_values, sorted like any other map.
func (w *Protobuf) appendSpecial(dst []byte) []byte {
	if len(w.special) == 0 {
		return dst
	}
	tag := w.shape.specialValues.Tag
	m := w.sort(wire.Elements(w.special, tag))
	for i := range m.order {
		var entry int
		dst, entry = wire.Open(dst, tag)
		dst = wire.AppendBytes(dst, uint64(otlp.KeyTag), m.at(i).key)
		dst = wire.Close(wire.AppendBytes(dst, uint64(otlp.ValueTag), m.at(i).value), entry)
	}
	w.sorter.release(&m)
	return dst
}
