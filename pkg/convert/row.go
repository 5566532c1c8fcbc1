package convert

import (
	"encoding/hex"
	"math"
	"math/bits"
	"strconv"
)

// A rowWriter turns regular OTLP bytes into the protobuf of a row, by the mappings.
type rowWriter struct {
	shape *rowShape
	// list and index name the element that is being written, if any.
	list  *field
	index int
	// special holds the entries of special_values so far.
	special []byte
	digits  [24]byte // room for the text of one
	pairs   pairs

	// A row that passes the limit is left unfinished. Parse finds that out by a
	// dry run, and refuses the payload.
	limit      int
	start      int // of the row, in the buffer that it is appended to
	overflowed bool
}

// limitPerAttribute is how much of the limit each attribute of one map counts
// for. That keeps both the memory and the time of sorting them small.
const limitPerAttribute = 256

// surelyFits reports whether no item of this size can overflow. An attribute
// takes at least two bytes.
func (w *rowWriter) surelyFits(sourceBytes int) bool {
	return sourceBytes/2*limitPerAttribute < w.limit
}

// full reports whether the row has passed its limit, so that writing must stop.
func (w *rowWriter) full(dst []byte) bool {
	w.overflowed = w.overflowed || len(dst)-w.start+len(w.special) > w.limit
	return w.overflowed
}

// textField appends an AnyValue as a field of text.
func (w *rowWriter) textField(dst []byte, tag uint64, value []byte) []byte {
	dst, start := openField(dst, tag)
	dst = appendText(dst, value, w.start+w.limit)
	w.full(dst)
	return closeField(dst, start)
}

// appendResource appends the columns that an item's resource gives.
func (w *rowWriter) appendResource(dst []byte, it *Item) []byte {
	shape := rowShapes[it.signal]
	if value := it.resourceValue("service.name"); len(value) > 0 {
		dst = w.textField(dst, shape.serviceName.tag, value)
	}
	return w.appendEnvelope(dst, shape.resource, shape.resourceURL, &it.resource)
}

// appendScope appends the columns that an item's scope gives.
func (w *rowWriter) appendScope(dst []byte, it *Item) []byte {
	shape := rowShapes[it.signal]
	return w.appendEnvelope(dst, shape.scope, shape.scopeURL, &it.scope)
}

func (w *rowWriter) appendEnvelope(dst []byte, m *mapping, url *field, env *envelope) []byte {
	if dst = w.columns(dst, m, env.shared); len(env.url) > 0 {
		dst = appendBytes(dst, url.tag, env.url)
	}
	return dst
}

// appendItem appends the other columns. A metric must have at most one point.
func (w *rowWriter) appendItem(dst []byte, it *Item) []byte {
	w.shape = rowShapes[it.signal]
	dst = w.columns(dst, w.shape.item, it.body)
	return append(dst, w.special...)
}

func (w *rowWriter) columns(dst []byte, m *mapping, b []byte) []byte {
	var slots [24]region // more than any OTLP message has fields
	present := m.from.index(b, slots[:])
	for rest := present | m.always; rest != 0; rest &= rest - 1 {
		i := bits.TrailingZeros64(rest)
		dst = w.column(dst, m.from.fields[i], &m.columns[i], slots[i].of(b))
	}
	if m.derive != nil {
		dst = m.derive(w, dst, b)
	}
	return dst
}

// column appends one field from its slot, which is empty if the field is absent.
func (w *rowWriter) column(dst []byte, f *field, c *column, value []byte) []byte {
	switch {
	case c.to == nil && c.inner == nil:
		return dst
	case f.msg == keyValue:
		return w.appendMap(dst, c.to, elements(value, f))
	case f.list:
		return w.elements(dst, c, elements(value, f))
	case c.inner != nil:
		return w.columns(dst, c.inner, value)
	case f.packed:
		return w.counts(dst, f, c.to, value)
	case f.kind < kindBool && len(value) == 0:
		return dst
	case f.msg == anyValue:
		return w.textField(dst, c.to.tag, value)
	case f.kind == kindString:
		return appendBytes(dst, c.to.tag, value)
	case f.kind == kindID:
		return hex.AppendEncode(appendVarint(appendVarint(dst, c.to.tag), uint64(2*len(value))), value)
	}
	var v uint64
	if len(value) > 0 {
		v, _ = numberAt(f.wire, value, 0)
	}
	switch {
	case c.names != nil:
		dst, start := openField(dst, c.to.tag)
		if n := uint32(v); n < uint32(len(c.names)) {
			return closeField(append(dst, c.names[n]...), start)
		}
		return closeField(strconv.AppendInt(dst, int64(int32(v)), 10), start)
	case c.to.msg == timestamp:
		return appendTimestamp(dst, c.to, v)
	case f.presence || !isZero(f.kind, v) || c.zeroCounts:
		return w.number(dst, f, c.to, v)
	}
	return dst
}

// elements appends a list, or the fields of a metric's one point.
func (w *rowWriter) elements(dst []byte, c *column, list cursor) []byte {
	for i := 0; !w.full(dst) && list.next(); i++ {
		if c.to == nil {
			dst = w.columns(dst, c.inner, list.value)
			continue
		}
		var start int
		dst, start = openField(dst, c.to.tag)
		w.list, w.index = c.to, i
		dst, w.list = closeField(w.columns(dst, c.inner, list.value), start), nil
	}
	return dst
}

// counts appends a packed list of unsigned counts. An element cannot be absent,
// so one past int64 is written as -1.
func (w *rowWriter) counts(dst []byte, f, to *field, value []byte) []byte {
	if len(value) == 0 {
		return dst
	}
	dst, start := openField(dst, to.tag)
	for i, at := 0, 0; at < len(value) && !w.full(dst); i++ {
		var v uint64
		if v, at = numberAt(f.wire, value, at); v > math.MaxInt64 {
			w.noteSpecial(to, i, strconv.AppendUint(w.digits[:0], v, 10))
			v = math.MaxUint64
		}
		dst = appendVarint(dst, v)
	}
	return closeField(dst, start)
}

// number appends a number that was read from f, if its column can hold it.
func (w *rowWriter) number(dst []byte, f, to *field, v uint64) []byte {
	switch f.kind {
	case kindDouble:
		if d := math.Float64frombits(v); !isFinite(d) {
			w.noteSpecial(to, -1, appendDouble(w.digits[:0], d))
			return dst
		}
	case kindUint64, kindFixed64:
		if v > math.MaxInt64 {
			w.noteSpecial(to, -1, strconv.AppendUint(w.digits[:0], v, 10))
			return dst
		}
	case kindUint32:
		v &= math.MaxUint32
	case kindEnum:
		v = uint64(int32(v))
	case kindSint32:
		v = uint64(decodeSint32(v))
	}
	return appendNumberField(dst, to, v)
}

func appendNumberField(dst []byte, f *field, v uint64) []byte {
	return appendNumber(appendVarint(dst, f.tag), f.wire, v)
}

// noteSpecial adds a number to special_values, under a path such as "sum",
// "buckets[2].upper_bound" or, with an index, "positive_counts[7]".
func (w *rowWriter) noteSpecial(column *field, index int, text []byte) {
	dst, entry := openField(w.special, w.shape.specialValues.tag)
	dst, path := openField(dst, uint64(keyTag))
	if w.list != nil {
		dst = append(appendIndex(append(dst, w.list.desc.Name()...), w.index), '.')
	}
	if dst = append(dst, column.desc.Name()...); index >= 0 {
		dst = appendIndex(dst, index)
	}
	w.special = closeField(appendBytes(closeField(dst, path), uint64(valueTag), text), entry)
}

func appendIndex(dst []byte, index int) []byte {
	return append(strconv.AppendInt(append(dst, '['), int64(index), 10), ']')
}

// appendTimestamp appends nanoseconds since 1970, of which OTLP takes 0 for "not known".
func appendTimestamp(dst []byte, f *field, nanos uint64) []byte {
	if nanos == 0 {
		return dst
	}
	dst, start := openField(dst, f.tag)
	return closeField(appendNumberField(appendNumberField(dst, timestampSeconds, nanos/1e9), timestampNanos, nanos%1e9), start)
}
