package otlp

import (
	"math"
	"slices"

	"github.com/otelsink/otelsink/internal/wire"
)

// A divider holds the metric that is being divided.
type divider struct {
	whole Extent // of that metric; empty if there is none
	outer []byte // the metric's fields, without its data
	data  *Field // gauge, sum and so on; nil if it has none
	inner []byte // the data's fields, without its points
	// Points are found again when they are needed, as a list of them all could
	// take twelve times the memory of the payload.
	source    []byte // the data's fields, with its points
	points    int
	positions []uint32    // of the points within whole, or nil if none is missing
	marks     []uint32    // the offset in source of every markEvery-th point
	cursor    wire.Cursor // stands before the point numbered next
	next      int
	part      Item
	body      []byte // of part
}

func (d *divider) reset() {
	d.whole, d.source, d.points, d.marks, d.cursor, d.next = Extent{}, nil, 0, d.marks[:0], wire.Cursor{}, -1
}

const markEvery = 64

// point returns a point's bytes. It is quickest for one after another.
func (d *divider) point(i int) []byte {
	if i != d.next {
		d.cursor = wire.Elements(d.source[d.marks[i/markEvery]:], pointsOf(d.data).Tag)
		for range i % markEvery {
			d.cursor.Next()
		}
	}
	d.cursor.Next()
	d.next = i + 1
	return d.cursor.Value
}

// pointsOf returns the list of points in a kind of metric data.
func pointsOf(data *Field) *Field { return data.Msg.Fields[0] }

// divider takes the item apart, once, if it is a metric.
func (it *Item) divider() *divider {
	d := &it.payload.divider
	if d.whole.From <= it.Extent.From && it.Extent.From < d.whole.To {
		return d
	}
	d.reset()
	d.whole, d.outer, d.inner, d.data = it.Extent, d.outer[:0], d.inner[:0], nil
	d.positions = it.points
	if it.Signal != Metrics {
		return d
	}
	var data []byte
	for i, b := 0, it.Body; i < len(b); {
		tag, start, end := wire.FieldAt(b, i)
		if f := Shapes[Metrics].Item.Lookup(tag); f.Kind == KindMessage && !f.List {
			d.data, data = f, b[start:end]
		} else {
			d.outer = append(d.outer, b[i:end]...)
		}
		i = end
	}
	d.source = data
	for i := 0; i < len(data); {
		tag, _, end := wire.FieldAt(data, i)
		if tag == pointsOf(d.data).Tag {
			if d.points%markEvery == 0 {
				d.marks = append(d.marks, uint32(i))
			}
			d.points++
		} else {
			d.inner = append(d.inner, data[i:end]...)
		}
		i = end
	}
	return d
}

// pointRange returns the points within e.
func (d *divider) pointRange(e Extent) (from, to int) {
	return d.pointAt(e.From), d.pointAt(e.To)
}

// pointAt returns the first point at or after a position.
func (d *divider) pointAt(position uint64) int {
	if d.positions == nil {
		return int(min(position-d.whole.From, uint64(d.points)))
	}
	i, _ := slices.BinarySearch(d.positions, uint32(min(position-d.whole.From, math.MaxUint32)))
	return i
}

// positionOf returns the position of a point.
func (d *divider) positionOf(i int) uint64 {
	if d.positions == nil {
		return d.whole.From + uint64(i)
	}
	return d.whole.From + uint64(d.positions[i])
}

// Part returns the item with only the data points in e, which must be the
// item's own extent or be made of extents that Divide returned. The part is
// valid until the next call of Part or Divide.
func (it *Item) Part(e Extent) *Item {
	if e == it.Extent {
		return it
	}
	d := it.divider()
	from, to := d.pointRange(e)
	body, start := wire.Open(append(d.body[:0], d.outer...), d.data.Tag)
	for i := from; i < to; i++ {
		body = wire.AppendBytes(body, pointsOf(d.data).Tag, d.point(i))
	}
	d.body = wire.Close(append(body, d.inner...), start)
	d.part = *it
	d.part.Body, d.part.Extent = d.body, e
	return &d.part
}

// eachPoint yields a metric once for each data point, or whole if it has none.
func (it *Item) eachPoint(yield func(*Item) bool) bool {
	rest := it.Extent
	d := it.divider()
	for i := 1; i < d.points; i++ {
		next := d.positionOf(i)
		if !yield(it.Part(Extent{rest.From, next})) {
			return false
		}
		rest.From = next
	}
	return yield(it.Part(rest))
}

// Divide cuts e, within the item, into extents whose points cost at most room
// bytes together. A point that costs more gets an extent to itself. It returns
// nil for an item that cannot be divided, or if that takes more than most parts.
func (it *Item) Divide(e Extent, room, most int, cost func(points *Field, point []byte) int) (parts []Extent) {
	d := it.divider()
	from, to := d.pointRange(e)
	start, size := e.From, 0
	for i := from; i < to && len(parts) < most; i++ {
		n := cost(pointsOf(d.data), d.point(i))
		if at := d.positionOf(i); size+n > room && size > 0 {
			parts = append(parts, Extent{start, at})
			start, size = at, 0
		}
		size += n
	}
	if len(parts) == 0 || len(parts) >= most {
		return nil
	}
	return append(parts, Extent{start, e.To})
}

// Points returns how many data points the item has within e.
func (it *Item) Points(e Extent) int {
	from, to := it.divider().pointRange(e)
	return to - from
}

// EachPoint yields a metric's data points in order. Their bytes last as long as the item's.
func (it *Item) EachPoint(yield func(point []byte) bool) {
	d := it.divider()
	for i := range d.points {
		if !yield(d.point(i)) {
			return
		}
	}
}

// Data returns the field that holds a metric's points, such as gauge, or nil if it has none.
func (it *Item) Data() *Field { return it.divider().data }
