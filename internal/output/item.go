package output

import (
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output/jsonenc"
)

// An encoder is one layout in one encoding. It writes a record in three parts, so
// that the first two are written once for all the items that share them.
type encoder interface {
	AppendResource(dst []byte, it *otlp.Item) []byte
	AppendScope(dst []byte, it *otlp.Item) []byte
	AppendItem(dst []byte, it *otlp.Item) []byte
}

// A dividing encoder writes records that hold many data points.
type dividing interface {
	PointSize(points *otlp.Field, point []byte) int
}

// A Writer makes the records of one payload after another.
type Writer struct {
	cfg     Config
	encoder encoder
	json    jsonenc.Writer // it counts the bytes of any encoding
	current itemRecord
	divided int64 // bytes of the records that metrics were divided into

	prefix          []byte // the parts of the last resource and scope
	resourceEnd     int
	resource, scope int // their serials

	sizedResource, sizedScope sized
}

// A sized is the length of a resource's or a scope's part of a record.
type sized struct {
	serial, bytes int
	last          byte // on which the next part may depend
}

// NewWriter returns a Writer whose buffers stay within scratchBytes. cfg must have
// its defaults filled in.
func NewWriter(cfg Config, scratchBytes int) *Writer {
	w := &Writer{cfg: cfg}
	w.encoder = cfg.Layout.encoder(cfg, &w.json, scratchBytes)
	return w
}

// EachItem yields the payload's items as the layout counts them.
func (w *Writer) EachItem(p *otlp.Payload, yield func(*otlp.Item) bool) {
	w.resource, w.scope, w.sizedResource, w.sizedScope, w.divided = 0, 0, sized{}, sized{}, 0
	p.EachItem(w.cfg.Layout.ByPoint, yield)
}

// Record returns the record of the part e of the current item.
func (w *Writer) Record(it *otlp.Item, e otlp.Extent) Record {
	w.current = itemRecord{w, it, [1]otlp.Extent{e}}
	return &w.current
}

func (w *Writer) prefixOf(it *otlp.Item) []byte {
	if w.resource != it.Resource.Serial {
		w.prefix = w.encoder.AppendResource(w.prefix[:0], it)
		w.resource, w.resourceEnd = it.Resource.Serial, len(w.prefix)
	}
	if w.scope != it.Scope.Serial {
		w.prefix = w.encoder.AppendScope(w.prefix[:w.resourceEnd], it)
		w.scope = it.Scope.Serial
	}
	return w.prefix
}

func (w *Writer) size(it *otlp.Item) int {
	measure := func(serial int, written []byte) sized {
		return sized{serial, w.json.Count(written), written[len(written)-1]}
	}
	if w.sizedResource.serial != it.Resource.Serial {
		w.sizedResource = measure(it.Resource.Serial, w.encoder.AppendResource(w.json.StartCount(0), it))
	}
	if w.sizedScope.serial != it.Scope.Serial {
		w.sizedScope = measure(it.Scope.Serial, w.encoder.AppendScope(w.json.StartCount(w.sizedResource.last), it))
	}
	return w.sizedResource.bytes + w.sizedScope.bytes + w.json.Count(w.encoder.AppendItem(w.json.StartCount(w.sizedScope.last), it))
}

// An itemRecord holds one item, or some of a metric's data points.
type itemRecord struct {
	writer *Writer
	whole  *otlp.Item
	covers [1]otlp.Extent
}

func (r *itemRecord) Covers() otlp.Set            { return r.covers[:] }
func (r *itemRecord) Item() *otlp.Item            { return r.whole.Part(r.covers[0]) }
func (r *itemRecord) AppendKey(dst []byte) []byte { return appendKey(dst, r.Item()) }
func (r *itemRecord) Size() int                   { return r.writer.size(r.Item()) }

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
	const listOverhead = len(`"data_points":[],`)
	repeated := w.size(r.whole.Part(otlp.Extent{From: e.From, To: e.From}))
	if repeated > limit {
		return nil
	}
	most := int((w.cfg.MaxBytes - w.divided) / int64(limit+listOverhead))
	for _, part := range r.whole.Divide(e, limit-repeated-listOverhead, most, points.PointSize) {
		records = append(records, &itemRecord{w, r.whole, [1]otlp.Extent{part}})
		w.divided += int64(limit)
	}
	return records
}
