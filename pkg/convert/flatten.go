package convert

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"math"
	"slices"
	"unsafe"
)

// This file turns attributes into text, for the columns of a row.

var (
	arrayValue  = anyValue.field("array_value")
	kvlistValue = anyValue.field("kvlist_value")
)

// appendText appends an AnyValue as text: a string as it is, bytes in base64, a
// number or boolean as JSON writes it but never in quotes, and nested values as
// JSON. An empty value gives nothing. Nested values can take many times their
// own size, so they are left unfinished once dst is longer than limit.
func appendText(dst, value []byte, limit int) []byte {
	if len(value) == 0 {
		return dst
	}
	tag, start, end := fieldAt(value, 0)
	switch f := anyValue.lookup(tag); f.kind {
	case kindString:
		return append(dst, value[start:end]...)
	case kindBytes:
		return base64.StdEncoding.AppendEncode(dst, value[start:end])
	case kindDouble:
		v, _ := numberAt(f.wire, value, start)
		return appendDouble(dst, math.Float64frombits(v))
	}
	return appendPlainJSON(dst, value, limit)
}

// appendPlainJSON appends an AnyValue as the JSON value that it stands for.
func appendPlainJSON(dst, value []byte, limit int) []byte {
	if len(value) == 0 {
		return append(dst, "null"...)
	}
	tag, start, end := fieldAt(value, 0)
	switch f, inner := anyValue.lookup(tag), value[start:end]; {
	case f == arrayValue:
		dst = append(dst, '[')
		for c := elements(inner, f.msg.fields[0]); len(dst) <= limit && c.next(); {
			dst = append(appendPlainJSON(dst, c.value, limit), ',')
		}
		return closeWith(dst, ']')
	case f == kvlistValue:
		dst = append(dst, '{')
		for c := elements(inner, f.msg.fields[0]); len(dst) <= limit && c.next(); {
			key, value := keyAndValue(c.value)
			dst = append(appendPlainJSON(append(appendQuoted(dst, key, limit), ':'), value, limit), ',')
		}
		return closeWith(dst, '}')
	case f.kind == kindString:
		return appendQuoted(dst, inner, limit)
	case f.kind == kindBytes:
		return appendBase64(dst, inner)
	case f.kind == kindInt64:
		v, _ := varintAt(inner, 0)
		return appendInt(dst, int64(v))
	default:
		v, _ := numberAt(f.wire, inner, 0)
		return appendJSONNumber(dst, f.kind, v)
	}
}

// keyAndValue takes apart a regular KeyValue, or an entry of a map.
func keyAndValue(b []byte) (key, value []byte) {
	if key, value, ok := splitAttribute(b); ok {
		return key, value
	}
	return find(b, attributeKey), find(b, attributeValue)
}

// pairs is scratch space for one list of attributes.
type pairs struct {
	all []pair
}

type pair struct {
	key, value []byte
	place      int // in the list
}

const pairBytes = int(unsafe.Sizeof(pair{}))

// appendMap appends attributes as a map column. A map has each key once, so a
// repeated key gets all its values, in order, as a JSON list.
func (w *rowWriter) appendMap(dst []byte, column *field, list cursor) []byte {
	all := w.pairs.all[:0]
	for list.next() {
		if len(all)*limitPerAttribute >= w.limit {
			w.overflowed = true
			break
		}
		key, value := keyAndValue(list.value)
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
	w.pairs.all = all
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

func (w *rowWriter) appendEntry(dst []byte, column *field, same []pair) []byte {
	// A short string, as most are, has an entry whose size is known beforehand.
	if key, value := same[0].key, same[0].value; len(same) == 1 && len(value) >= 2 && len(key)+len(value)+2 < 0x80 && isShortString(value) {
		dst = append(appendVarint(dst, column.tag), byte(len(key)+len(value)+2), keyTag, byte(len(key)))
		return append(append(append(dst, key...), valueTag), value[1:]...)
	}
	dst, entry := openField(dst, column.tag)
	dst = appendBytes(dst, uint64(keyTag), same[0].key)
	if len(same) == 1 {
		return closeField(w.textField(dst, uint64(valueTag), same[0].value), entry)
	}
	dst, value := openField(dst, uint64(valueTag))
	dst = append(dst, '[')
	for _, p := range same {
		dst = append(appendPlainJSON(dst, p.value, w.start+w.limit), ',')
		if w.full(dst) {
			break
		}
	}
	return closeField(closeField(closeWith(dst, ']'), value), entry)
}
