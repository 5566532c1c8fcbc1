package output

import (
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output/batch"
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

	hashedResource int // its serial
	resourceHash   [8]byte
	key            []byte
	packer         *packer // nil unless the layout is packed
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
	if requests, ok := w.encoder.(*batch.Encoder); ok {
		w.packer = &packer{pieces: batch.Pieces{Encoder: *requests}, byKey: map[packKey]*pack{}}
	}
	return w
}

// EachItem yields the payload's items as the layout counts them.
func (w *Writer) EachItem(p *otlp.Payload, yield func(*otlp.Item) bool) {
	w.resource, w.scope, w.sizedResource, w.sizedScope, w.divided = 0, 0, sized{}, sized{}, 0
	w.hashedResource = 0
	if w.packer != nil {
		w.packer.reset()
	}
	p.EachItem(w.cfg.Layout.ByPoint, yield)
}

// Record returns a record of the part e of the current item alone.
func (w *Writer) Record(it *otlp.Item, e otlp.Extent) Record {
	w.current = itemRecord{w, it, [1]otlp.Extent{e}, ByKey}
	return &w.current
}

// Write gives a topic the part e of the current item. A packed layout holds it back
// until its record is full or Flush is called, unless alone is set.
func (w *Writer) Write(it *otlp.Item, e otlp.Extent, to Topic, alone bool) {
	record := w.Record(it, e)
	if w.packer != nil {
		w.key = w.appendKey(w.key[:0], it)
		if len(w.key) > 0 {
			w.current.partition = to.Partition(w.key)
		}
		if !alone && w.packer.add(&w.current, to) {
			return
		}
	}
	to.Write(record)
}

// Flush writes the records that are held back.
func (w *Writer) Flush() {
	if w.packer != nil {
		w.packer.flush()
	}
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
