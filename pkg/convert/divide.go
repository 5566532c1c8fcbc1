package convert

import "google.golang.org/protobuf/encoding/protowire"

// An Extent is a half-open range of positions in a payload. Each item has its
// own stretch of positions, within which a metric's data points are numbered,
// and one item's stretch ends where the next one's begins. Positions depend on
// the payload alone, so they can record progress across tries and size limits.
type Extent struct{ From, To uint64 }

// Everything covers any payload.
var Everything = Extent{0, 1<<64 - 1}

// pointBits is how many of a position's bits number the data points.
const pointBits = 32

// A divider holds the metric that is being divided.
type divider struct {
	whole Extent // of that metric; empty if there is none
	outer []byte // the metric's fields, without its data
	data  *field // gauge, sum and so on; nil if it has none
	inner []byte // the data's fields, without its points
	// Points are found again when they are needed, as a list of them all could
	// take twelve times the memory of the payload.
	source []byte // the data's fields, with its points
	points int
	marks  []uint32 // the offset in source of every markEvery-th point
	cursor cursor   // stands before the point numbered next
	next   int
	part   Item
	body   []byte // of part
}

func (d *divider) reset() {
	d.whole, d.source, d.points, d.marks, d.cursor, d.next = Extent{}, nil, 0, d.marks[:0], cursor{}, -1
}

const markEvery = 64

// point returns a point's bytes. It is quickest for one after another.
func (d *divider) point(i int) []byte {
	if i != d.next {
		d.cursor = elements(d.source[d.marks[i/markEvery]:], pointsOf(d.data))
		for range i % markEvery {
			d.cursor.next()
		}
	}
	d.cursor.next()
	d.next = i + 1
	return d.cursor.value
}

// pointsOf returns the list of points in a kind of metric data.
func pointsOf(data *field) *field { return data.msg.fields[0] }

// divider takes the item apart, once, if it is a metric.
func (it *Item) divider() *divider {
	d := &it.payload.divider
	if d.whole.From <= it.extent.From && it.extent.From < d.whole.To {
		return d
	}
	d.reset()
	d.whole, d.outer, d.inner, d.data = it.extent, d.outer[:0], d.inner[:0], nil
	if it.signal != Metrics {
		return d
	}
	var data []byte
	for i, b := 0, it.body; i < len(b); {
		tag, start, end := fieldAt(b, i)
		if f := shapes[Metrics].item.lookup(tag); f.kind == kindMessage && !f.list {
			d.data, data = f, b[start:end]
		} else {
			d.outer = append(d.outer, b[i:end]...)
		}
		i = end
	}
	d.source = data
	for i := 0; i < len(data); {
		tag, _, end := fieldAt(data, i)
		if tag == pointsOf(d.data).tag {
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
	n := uint64(d.points)
	return int(min(e.From-d.whole.From, n)), int(min(e.To-d.whole.From, n))
}

// Part returns the item with only the data points in e, which must be the
// item's own extent or be made of extents that Divide returned. The part is
// valid until the next call of Part or Divide.
func (it *Item) Part(e Extent) *Item {
	if e == it.extent {
		return it
	}
	d := it.divider()
	from, to := d.pointRange(e)
	body, start := openField(append(d.body[:0], d.outer...), d.data.tag)
	for i := from; i < to; i++ {
		body = appendBytes(body, pointsOf(d.data).tag, d.point(i))
	}
	d.body = closeField(append(body, d.inner...), start)
	d.part = *it
	d.part.body, d.part.extent = d.body, e
	return &d.part
}

// eachPoint yields a metric once for each data point, or whole if it has none.
func (it *Item) eachPoint(yield func(*Item) bool) bool {
	rest := it.extent
	for range it.divider().points - 1 {
		if !yield(it.Part(Extent{rest.From, rest.From + 1})) {
			return false
		}
		rest.From++
	}
	return yield(it.Part(rest))
}

// Divide cuts e, within the item, into extents whose records have at most limit
// bytes, and returns them with a bound on those records' total size. A data
// point that is over the limit alone gets an extent to itself. An item that
// cannot be divided, none of whose points would fit, or whose parts would pass
// MaxOutputBytes, comes back as e.
func (it *Item) Divide(e Extent, limit int) (parts []Extent, total int64) {
	d, enc := it.divider(), &it.payload.encoder
	from, to := d.pointRange(e)
	if to-from < 2 {
		return []Extent{e}, 0
	}
	// What every part repeats, with room for the list's name or a longer length.
	const listOverhead = len(`"data_points":[],`)
	base := it.Part(Extent{e.From, e.From}).Size() + listOverhead
	if base > limit+listOverhead {
		return []Extent{e}, 0
	}
	start, size := e.From, base
	for i := from; i < to; i++ {
		point := d.point(i)
		cost := 1 + protowire.SizeBytes(len(point))
		if enc.json {
			cost = 1 + enc.count(enc.object(enc.startCount('['), pointsOf(d.data).msg, point))
		}
		if at := d.whole.From + uint64(i); size+cost > limit && at > start {
			parts, total = append(parts, Extent{start, at}), total+int64(size)
			start, size = at, base
		}
		if total > it.payload.conv.opts.MaxOutputBytes {
			return []Extent{e}, 0
		}
		size += cost
	}
	return append(parts, Extent{start, e.To}), total + int64(size)
}
