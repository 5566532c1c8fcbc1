package table

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/otelsink/otelsink/internal/jsontext"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/wire"
)

type pair struct {
	key, value []byte
	place      int // in the list
}

// appendMap appends attributes as a map column. A map has each key once, so a
// repeated key gets all its values, in order, as a JSON list.
func (w *Protobuf) appendMap(dst []byte, column *otlp.Field, list wire.Cursor) []byte {
	all := w.pairs[:0]
	for list.Next() {
		if len(all)*limitPerAttribute >= w.limit {
			w.overflowed = true
			break
		}
		key, value := otlp.KeyAndValue(list.Value)
		all = append(all, pair{key, value, len(all)})
	}
	repeats := mayRepeat(all)
	if repeats {
		slices.SortFunc(all, func(a, b pair) int { return cmp.Or(bytes.Compare(a.key, b.key), a.place-b.place) })
	}
	for i := 0; i < len(all) && !w.full(dst); {
		end := i + 1
		for repeats && end < len(all) && bytes.Equal(all[end].key, all[i].key) {
			end++
		}
		dst = w.appendEntry(dst, column, all[i:end])
		i = end
	}
	clear(all)
	w.pairs = all
	return dst
}

// mayRepeat reports whether a key is repeated. It says yes to any long list,
// for which sorting is cheaper than comparing.
func mayRepeat(all []pair) bool {
	const longest = 48
	if len(all) > longest {
		return true
	}
	var lengths uint64
	for i := range all {
		bit := uint64(1) << (len(all[i].key) % 64)
		for j := 0; lengths&bit != 0 && j < i; j++ {
			if bytes.Equal(all[j].key, all[i].key) {
				return true
			}
		}
		lengths |= bit
	}
	return false
}

func (w *Protobuf) appendEntry(dst []byte, column *otlp.Field, same []pair) []byte {
	// A short string, as most are, has an entry whose size is known beforehand.
	if key, value := same[0].key, same[0].value; len(same) == 1 && len(value) >= 2 && len(key)+len(value)+2 < 0x80 && otlp.IsShortString(value) {
		dst = append(wire.AppendVarint(dst, column.Tag), byte(len(key)+len(value)+2), otlp.KeyTag, byte(len(key)))
		return append(append(append(dst, key...), otlp.ValueTag), value[1:]...)
	}
	dst, entry := wire.Open(dst, column.Tag)
	dst = wire.AppendBytes(dst, uint64(otlp.KeyTag), same[0].key)
	if len(same) == 1 {
		return wire.Close(w.textField(dst, uint64(otlp.ValueTag), same[0].value), entry)
	}
	dst, value := wire.Open(dst, uint64(otlp.ValueTag))
	dst = append(dst, '[')
	for _, p := range same {
		dst = append(otlp.AppendPlainJSON(dst, p.value, w.start+w.limit), ',')
		if w.full(dst) {
			break
		}
	}
	return wire.Close(wire.Close(jsontext.CloseWith(dst, ']'), value), entry)
}
