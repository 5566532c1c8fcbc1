// Package table is the layout of flat rows: one otelsink.table.v1 message for each
// span, log and data point.
package table

import (
	"encoding/hex"
	"math"
	"math/bits"
	"strconv"

	"github.com/otelsink/otelsink/internal/jsontext"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output/jsonenc"
	"github.com/otelsink/otelsink/internal/wire"
)

// A Protobuf turns regular OTLP bytes into the protobuf of a row, by the mappings.
type Protobuf struct {
	shape *rowShape
	// list and index name the element that is being written, if any.
	list  *otlp.Field
	index int
	// special holds the entries of special_values so far.
	special []byte
	digits  [24]byte // room for the text of one
	pairs   []pair   // scratch space for one list of attributes

	// A row that passes the limit is left unfinished. Measuring finds that out by a
	// dry run, and refuses the payload.
	limit      int
	start      int // of the row, in the buffer that it is appended to
	overflowed bool
}

// limitPerAttribute is how much of the limit each attribute of one map counts
// for. That keeps both the memory and the time of sorting them small.
const limitPerAttribute = 256

// SurelyFits reports whether no item of this size can overflow. An attribute
// takes at least two bytes.
func (w *Protobuf) SurelyFits(sourceBytes int) bool {
	return sourceBytes/2*limitPerAttribute < w.limit
}

// full reports whether the row has passed its limit, so that writing must stop.
func (w *Protobuf) full(dst []byte) bool {
	w.overflowed = w.overflowed || len(dst)-w.start+len(w.special) > w.limit
	return w.overflowed
}

// textField appends an AnyValue as a field of text.
func (w *Protobuf) textField(dst []byte, tag uint64, value []byte) []byte {
	dst, start := wire.Open(dst, tag)
	dst = otlp.AppendText(dst, value, w.start+w.limit)
	w.full(dst)
	return wire.Close(dst, start)
}

// NewProtobuf returns a writer of rows as protobuf, each part of which may have
// up to limit bytes.
func NewProtobuf(limit int) *Protobuf { return &Protobuf{limit: limit} }

// Overflowed reports whether a row has passed the limit since the last call.
func (w *Protobuf) Overflowed() bool {
	overflowed := w.overflowed
	w.overflowed = false
	return overflowed
}

// begin starts one of a row's three parts.
func (w *Protobuf) begin(dst []byte, it *otlp.Item) *rowShape {
	w.shape, w.start, w.special = rowShapes[it.Signal], len(dst), w.special[:0]
	return w.shape
}

// AppendResource appends the columns that an item's resource gives.
func (w *Protobuf) AppendResource(dst []byte, it *otlp.Item) []byte {
	shape := w.begin(dst, it)
	if value := it.ResourceValue("service.name"); len(value) > 0 {
		dst = w.textField(dst, shape.serviceName.Tag, value)
	}
	return w.appendEnvelope(dst, shape.resource, shape.resourceURL, &it.Resource)
}

// AppendScope appends the columns that an item's scope gives.
func (w *Protobuf) AppendScope(dst []byte, it *otlp.Item) []byte {
	shape := w.begin(dst, it)
	return w.appendEnvelope(dst, shape.scope, shape.scopeURL, &it.Scope)
}

func (w *Protobuf) appendEnvelope(dst []byte, m *mapping, url *otlp.Field, env *otlp.Envelope) []byte {
	dst = w.columns(dst, m, env.Shared)
	if len(env.URL) > 0 {
		dst = wire.AppendBytes(dst, url.Tag, env.URL)
	}
	return dst
}

// AppendItem appends the other columns. A metric must have at most one point.
func (w *Protobuf) AppendItem(dst []byte, it *otlp.Item) []byte {
	w.begin(dst, it)
	dst = w.columns(dst, w.shape.item, it.Body)
	return append(dst, w.special...)
}

func (w *Protobuf) columns(dst []byte, m *mapping, b []byte) []byte {
	var slots [24]wire.Region // more than any OTLP message has fields
	present := m.from.Index(b, slots[:])
	for rest := present | m.always; rest != 0; rest &= rest - 1 {
		i := bits.TrailingZeros64(rest)
		dst = w.column(dst, m.from.Fields[i], &m.columns[i], slots[i].Of(b))
	}
	if m.derive != nil {
		dst = m.derive(w, dst, b)
	}
	return dst
}

// column appends one field from its slot, which is empty if the field is absent.
func (w *Protobuf) column(dst []byte, f *otlp.Field, c *column, value []byte) []byte {
	switch {
	case c.to == nil && c.inner == nil:
		return dst
	case f.Msg == otlp.KeyValue:
		return w.appendMap(dst, c.to, wire.Elements(value, f.Tag))
	case f.List:
		return w.elements(dst, c, wire.Elements(value, f.Tag))
	case c.inner != nil:
		return w.columns(dst, c.inner, value)
	case f.Packed:
		return w.counts(dst, f, c.to, value)
	case f.Kind < otlp.KindBool && len(value) == 0:
		return dst
	case f.Msg == otlp.AnyValue:
		return w.textField(dst, c.to.Tag, value)
	case f.Kind == otlp.KindString:
		return wire.AppendBytes(dst, c.to.Tag, value)
	case f.Kind == otlp.KindID:
		return hex.AppendEncode(wire.AppendVarint(wire.AppendVarint(dst, c.to.Tag), uint64(2*len(value))), value)
	}
	var v uint64
	if len(value) > 0 {
		v, _ = wire.NumberAt(f.Wire, value, 0)
	}
	switch {
	case c.names != nil:
		dst, start := wire.Open(dst, c.to.Tag)
		if n := uint32(v); n < uint32(len(c.names)) {
			return wire.Close(append(dst, c.names[n]...), start)
		}
		return wire.Close(strconv.AppendInt(dst, int64(int32(v)), 10), start)
	case c.to.Msg == jsonenc.Timestamp:
		return appendTimestamp(dst, c.to, v)
	case f.Presence || !otlp.IsZero(f.Kind, v) || c.zeroCounts:
		return w.number(dst, f, c.to, v)
	}
	return dst
}

// elements appends a list, or the fields of a metric's one point.
func (w *Protobuf) elements(dst []byte, c *column, list wire.Cursor) []byte {
	for i := 0; !w.full(dst) && list.Next(); i++ {
		if c.to == nil {
			dst = w.columns(dst, c.inner, list.Value)
			continue
		}
		var start int
		dst, start = wire.Open(dst, c.to.Tag)
		w.list, w.index = c.to, i
		dst, w.list = wire.Close(w.columns(dst, c.inner, list.Value), start), nil
	}
	return dst
}

// counts appends a packed list of unsigned counts. An element cannot be absent,
// so one past int64 is written as -1.
func (w *Protobuf) counts(dst []byte, f, to *otlp.Field, value []byte) []byte {
	if len(value) == 0 {
		return dst
	}
	dst, start := wire.Open(dst, to.Tag)
	for i, at := 0, 0; at < len(value) && !w.full(dst); i++ {
		var v uint64
		v, at = wire.NumberAt(f.Wire, value, at)
		if v > math.MaxInt64 {
			w.noteSpecial(to, i, strconv.AppendUint(w.digits[:0], v, 10))
			v = math.MaxUint64
		}
		dst = wire.AppendVarint(dst, v)
	}
	return wire.Close(dst, start)
}

// number appends a number that was read from f, if its column can hold it.
func (w *Protobuf) number(dst []byte, f, to *otlp.Field, v uint64) []byte {
	switch f.Kind {
	case otlp.KindDouble:
		if d := math.Float64frombits(v); !jsontext.IsFinite(d) {
			w.noteSpecial(to, -1, jsontext.AppendDouble(w.digits[:0], d))
			return dst
		}
	case otlp.KindUint64, otlp.KindFixed64:
		if v > math.MaxInt64 {
			w.noteSpecial(to, -1, strconv.AppendUint(w.digits[:0], v, 10))
			return dst
		}
	case otlp.KindUint32:
		v &= math.MaxUint32
	case otlp.KindEnum:
		v = uint64(int32(v))
	case otlp.KindSint32:
		v = uint64(otlp.DecodeSint32(v))
	}
	return wire.AppendNumberField(dst, to.Tag, v)
}

// noteSpecial adds a number to special_values, under a path such as "sum",
// "buckets[2].upper_bound" or, with an index, "positive_counts[7]".
func (w *Protobuf) noteSpecial(column *otlp.Field, index int, text []byte) {
	dst, entry := wire.Open(w.special, w.shape.specialValues.Tag)
	dst, path := wire.Open(dst, uint64(otlp.KeyTag))
	if w.list != nil {
		dst = append(appendIndex(append(dst, w.list.Desc.Name()...), w.index), '.')
	}
	dst = append(dst, column.Desc.Name()...)
	if index >= 0 {
		dst = appendIndex(dst, index)
	}
	w.special = wire.Close(wire.AppendBytes(wire.Close(dst, path), uint64(otlp.ValueTag), text), entry)
}

func appendIndex(dst []byte, index int) []byte {
	return append(strconv.AppendInt(append(dst, '['), int64(index), 10), ']')
}

// appendTimestamp appends nanoseconds since 1970, of which OTLP takes 0 for "not known".
func appendTimestamp(dst []byte, f *otlp.Field, nanos uint64) []byte {
	if nanos == 0 {
		return dst
	}
	dst, start := wire.Open(dst, f.Tag)
	dst = wire.AppendNumberField(dst, jsonenc.TimestampSeconds.Tag, nanos/1e9)
	return wire.Close(wire.AppendNumberField(dst, jsonenc.TimestampNanos.Tag, nanos%1e9), start)
}
