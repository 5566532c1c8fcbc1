package otlp

import "github.com/otelsink/otelsink/internal/wire"

// An Item is one span, metric or log, or some of a metric's data points. It
// borrows from its Payload.
type Item struct {
	Signal          Signal
	Resource, Scope Envelope
	// Body is the fields of the Span, Metric or LogRecord.
	Body []byte
	// Extent is the item's place in its payload.
	Extent  Extent
	points  []uint32 // as in Kept
	payload *Payload
}

// An Envelope is an item's resource or scope, with its schema URL.
type Envelope struct {
	// Serial tells it from the others in one pass over the items. It is never 0.
	Serial int
	// Shared is the fields of the Resource or InstrumentationScope, or nil if there is none.
	Shared, URL []byte
}

// Enter makes e the next resource or scope, given the fields of its level.
func (e *Envelope) Enter(l *Level, b []byte) {
	*e = Envelope{Serial: e.Serial + 1}
	for i := 0; i < len(b); {
		tag, start, end := wire.FieldAt(b, i)
		switch tag {
		case l.Shared.Tag:
			e.Shared = b[start:end]
		case l.URL.Tag:
			e.URL = b[start:end]
		}
		i = end
	}
}

// Append appends the envelope as the two given fields.
func (e *Envelope) Append(dst []byte, shared, url *Field) []byte {
	if e.Shared != nil {
		dst = wire.AppendBytes(dst, shared.Tag, e.Shared)
	}
	if len(e.URL) > 0 {
		dst = wire.AppendBytes(dst, url.Tag, e.URL)
	}
	return dst
}

func (it *Item) yieldTo(byPoint bool, yield func(*Item) bool) bool {
	if byPoint && it.Signal == Metrics {
		return it.eachPoint(yield)
	}
	return yield(it)
}

// SourceSize returns the size of the item, its resource and its scope.
func (it *Item) SourceSize() int {
	return len(it.Resource.Shared) + len(it.Resource.URL) + len(it.Scope.Shared) + len(it.Scope.URL) + len(it.Body)
}

var (
	resourceAttributes = Shapes[Traces].Resource.Shared.Msg.Field("attributes")
	scopeName          = Shapes[Logs].Scope.Shared.Msg.Field("name")
)

// Name returns the name of a span or metric, or that of a log's scope.
func (it *Item) Name() []byte {
	switch it.Signal {
	case Traces:
		return wire.Find(it.Body, SpanName.Tag)
	case Metrics:
		return wire.Find(it.Body, MetricName.Tag)
	}
	return wire.Find(it.Scope.Shared, scopeName.Tag)
}

// ResourceAttributes returns a cursor over the KeyValues of the item's resource.
func (it *Item) ResourceAttributes() wire.Cursor {
	return wire.Elements(it.Resource.Shared, resourceAttributes.Tag)
}

// ResourceValue returns the AnyValue of a resource attribute, or nil if it is
// absent. Of a repeated key the last counts.
func (it *Item) ResourceValue(key string) (value []byte) {
	for c := it.ResourceAttributes(); c.Next(); {
		if k, v := KeyAndValue(c.Value); string(k) == key {
			value = v
		}
	}
	return value
}

// ResourceAttribute returns ResourceValue as text, which is cut after 4 KiB.
func (it *Item) ResourceAttribute(key string) string {
	const longest = 4 << 10
	text := AppendText(nil, it.ResourceValue(key), longest)
	return string(text[:min(len(text), longest)])
}
