// Package table is the layout of flat rows: one otelsink.table.v1 message for each
// span, log and data point.
package table

import (
	"encoding/hex"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/otelsink/otelsink/internal/jsontext"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output/jsonenc"
	"github.com/otelsink/otelsink/internal/wire"
)

// A Protobuf turns regular OTLP bytes into the protobuf of a row, by the mappings.
// An item's row depends on the resource and the scope that were appended last.
type Protobuf struct {
	shape *rowShape
	// list and index name the element that is being written, if any.
	list  *otlp.Field
	index int
	// slots has the places of the fields that columns are being derived from.
	slots [mostFields]wire.Region
	// special holds the entries of special_values so far: the resource's, the
	// scope's, and then the item's.
	special                       []byte
	resourceSpecial, scopeSpecial int      // where their entries end
	digits                        [24]byte // room for the text of one number
	sorter                        sorter
	series                        series

	// A row that passes the limit is left unfinished. Measuring finds that out by a
	// dry run, and refuses the payload.
	limit      int
	start      int // of the row, in the buffer that it is appended to
	overflowed bool
}

// mostFields is more than any OTLP message has.
const mostFields = 24

// limitPerAttribute is how much of the limit each entry of the maps being sorted
// counts for. That keeps both the memory and the time of sorting them small.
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
	dst = w.appendText(dst, value)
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

// begin starts one of a row's three parts, and keeps so many bytes of special.
func (w *Protobuf) begin(dst []byte, it *otlp.Item, kept int) *rowShape {
	w.series.attributes = 0
	w.shape, w.start, w.special = rowShapes[it.Signal], len(dst), w.special[:kept]
	return w.shape
}

// AppendResource appends the columns that an item's resource gives.
func (w *Protobuf) AppendResource(dst []byte, it *otlp.Item) []byte {
	shape := w.begin(dst, it, 0)
	if value := it.ResourceValue("service.name"); len(value) > 0 {
		dst = w.textField(dst, shape.serviceName.Tag, value)
	}
	dst = w.appendEnvelope(dst, shape.resource, shape.resourceURL, &it.Resource)
	w.resourceSpecial, w.scopeSpecial = len(w.special), len(w.special)
	w.series.resource = w.series.attributes
	return dst
}

// AppendScope appends the columns that an item's scope gives.
func (w *Protobuf) AppendScope(dst []byte, it *otlp.Item) []byte {
	shape := w.begin(dst, it, w.resourceSpecial)
	dst = w.appendEnvelope(dst, shape.scope, shape.scopeURL, &it.Scope)
	w.scopeSpecial = len(w.special)
	if it.Signal == otlp.Metrics {
		w.series.enterScope(dst[w.start:])
	}
	return dst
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
	shape := w.begin(dst, it, w.scopeSpecial)
	if it.Signal == otlp.Metrics {
		return w.appendSpecial(w.appendMetric(dst, it.Body))
	}
	return w.appendSpecial(w.columns(dst, shape.item, it.Body))
}

func (w *Protobuf) columns(dst []byte, m *mapping, b []byte) []byte {
	var slots [mostFields]wire.Region
	present := m.from.Index(b, slots[:])
	wanted, derive := present|m.always, m.derive
	if m.flags != nil && present&m.flags.Bit != 0 {
		flags, _ := wire.NumberAt(m.flags.Wire, slots[m.flags.Index].Of(b), 0)
		if flags&otlp.NoRecordedValue != 0 {
			wanted, derive = wanted&^m.measurements, nil
		}
	}
	for rest := wanted; rest != 0; rest &= rest - 1 {
		i := bits.TrailingZeros64(rest)
		dst = w.column(dst, m.from.Fields[i], &m.columns[i], slots[i].Of(b))
	}
	if derive != nil {
		w.slots = slots
		dst = derive(w, dst, b)
	}
	return dst
}

// column appends one field from its slot, which is empty if the field is absent.
func (w *Protobuf) column(dst []byte, f *otlp.Field, c *column, value []byte) []byte {
	switch {
	case c.to == nil && c.inner == nil:
		return dst
	case f.Msg == otlp.KeyValue:
		return w.appendMap(dst, c, wire.Elements(value, f.Tag))
	case f.List && c.to == nil:
		w.series.point = c.inner // appendMetric writes the point.
		return dst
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
	case f.Kind == otlp.KindID && !slices.ContainsFunc(value, func(b byte) bool { return b != 0 }):
		return dst
	case f.Kind == otlp.KindID:
		return hex.AppendEncode(wire.AppendVarint(wire.AppendVarint(dst, c.to.Tag), uint64(2*len(value))), value)
	}
	var v uint64
	if len(value) > 0 {
		v, _ = wire.NumberAt(f.Wire, value, 0)
	}
	switch {
	case c.names != nil:
		return appendName(dst, c.to, c.names, v)
	case c.to.Msg == jsonenc.Timestamp:
		return w.timestamp(dst, c.to, v)
	case f.Presence || !otlp.IsZero(f.Kind, v) || c.zeroCounts:
		return w.number(dst, f, c.to, v)
	}
	return dst
}

// appendName appends an enum's name, or its digits if it has none.
func appendName(dst []byte, column *otlp.Field, names []string, v uint64) []byte {
	if n := uint32(v); n < uint32(len(names)) {
		return wire.AppendBytes(dst, column.Tag, names[n])
	}
	dst, start := wire.Open(dst, column.Tag)
	return wire.Close(strconv.AppendInt(dst, int64(int32(v)), 10), start)
}

// elements appends a list.
func (w *Protobuf) elements(dst []byte, c *column, list wire.Cursor) []byte {
	for i := 0; !w.full(dst) && list.Next(); i++ {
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

// timestamp appends nanoseconds since 1970, of which OTLP takes 0 for "not known".
// Engines count them in an int64, whose last value DuckDB keeps for infinity.
func (w *Protobuf) timestamp(dst []byte, f *otlp.Field, nanos uint64) []byte {
	if nanos >= math.MaxInt64 {
		w.noteSpecial(f, -1, strconv.AppendUint(w.digits[:0], nanos, 10))
		return dst
	}
	if nanos == 0 {
		return dst
	}
	dst, start := wire.Open(dst, f.Tag)
	dst = wire.AppendNumberField(dst, jsonenc.TimestampSeconds.Tag, nanos/1e9)
	return wire.Close(wire.AppendNumberField(dst, jsonenc.TimestampNanos.Tag, nanos%1e9), start)
}
