package output

import "github.com/otelsink/otelsink/internal/otlp"

// An itemRecord holds one item, or some of a metric's data points.
type itemRecord struct {
	writer    *Writer
	whole     *otlp.Item
	covers    [1]otlp.Extent
	partition int32
}

func (r *itemRecord) Covers() otlp.Set { return r.covers[:] }
func (r *itemRecord) Item() *otlp.Item { return r.whole.Part(r.covers[0]) }
func (r *itemRecord) Partition() int32 { return r.partition }
func (r *itemRecord) Size() int        { return r.writer.size(r.Item()) }

func (r *itemRecord) Items() int {
	if r.covers[0].To != r.whole.Extent.To {
		return 0
	}
	return 1
}

func (r *itemRecord) AppendKey(dst []byte) []byte {
	if r.writer.packer != nil {
		return dst
	}
	return r.writer.appendKey(dst, r.whole)
}

func (r *itemRecord) AppendValue(dst []byte) []byte {
	it := r.Item()
	return r.writer.encoder.AppendItem(append(dst, r.writer.prefixOf(it)...), it)
}

// Large allows for JSON being many times the size of its source.
func (r *itemRecord) Large() bool { return r.Item().SourceSize() > 256<<10 }

func (r *itemRecord) Divide(limit int) (records []Record) {
	w, e := r.writer, r.covers[0]
	points, ok := w.encoder.(dividing)
	if !ok || r.whole.Points(e) < 2 {
		return nil
	}
	// Each part repeats all but the points, and so counts towards the limit on output.
	const listOverhead = len(`"data_points":[],`) // or longer lengths, in a request
	repeated := w.size(r.whole.Part(otlp.Extent{From: e.From, To: e.From}))
	if repeated > limit {
		return nil
	}
	most := int((w.cfg.MaxBytes - w.divided) / int64(limit+listOverhead))
	for _, part := range r.whole.Divide(e, limit-repeated-listOverhead, most, points.PointSize) {
		records = append(records, &itemRecord{w, r.whole, [1]otlp.Extent{part}, r.partition})
		w.divided += int64(limit)
	}
	return records
}
