package convert

import "encoding/hex"

// An Item is one span, metric or log, or some of a metric's data points. It
// borrows from its Payload. The Append methods copy: what they add to dst is
// the caller's.
type Item struct {
	payload         *payload
	signal          Signal
	resource, scope envelope
	body            []byte
	extent          Extent
}

// Signal returns the item's signal.
func (it *Item) Signal() Signal { return it.signal }

// Extent returns the item's place in its payload.
func (it *Item) Extent() Extent { return it.extent }

// AppendKey appends the record's key: "<trace ID>/<span ID>" in hex for a span
// that has a trace ID, the name for a metric, and nothing otherwise.
func (it *Item) AppendKey(dst []byte) []byte {
	switch it.signal {
	case Traces:
		if traceID := find(it.body, spanTraceID); len(traceID) > 0 {
			dst = append(hex.AppendEncode(dst, traceID), '/')
			return hex.AppendEncode(dst, find(it.body, spanSpanID))
		}
	case Metrics:
		return append(dst, find(it.body, metricName)...)
	}
	return dst
}

// AppendRecord appends the record, without any registry prefix.
func (it *Item) AppendRecord(dst []byte) []byte {
	e := &it.payload.encoder
	return e.appendBody(append(dst, e.prefixOf(it)...), it)
}

// Size returns the number of bytes that AppendRecord appends. It takes about as
// long, but JSON that is far larger than its source is never held in memory.
func (it *Item) Size() int { return it.payload.encoder.size(it) }

// SourceSize returns the size of the item, its resource and its scope as OTLP
// protobuf. It costs nothing.
func (it *Item) SourceSize() int { return it.resource.size() + it.scope.size() + len(it.body) }

// AppendOTLP appends an OTLP protobuf request that holds this item alone, with
// its resource and scope.
func (it *Item) AppendOTLP(dst []byte) []byte {
	x := Extract{bytes: dst}
	x.Add(it)
	return x.Take()
}

var resourceAttributes = shapes[Traces].resource.shared.msg.field("attributes")

var scopeName = shapes[Logs].scope.shared.msg.field("name")

// Name returns the name of a span or metric, or that of a log's scope.
func (it *Item) Name() string {
	switch it.signal {
	case Traces:
		return string(find(it.body, spanName))
	case Metrics:
		return string(find(it.body, metricName))
	}
	return string(find(it.scope.shared, scopeName))
}

// Resource returns a number that is the same for the items of one resource, and
// differs for any other in the payload.
func (it *Item) Resource() int { return it.resource.serial }

// ResourceAttribute returns a resource attribute as the text that a row would
// have for it, or "" if it is absent. Of a repeated key the last counts.
// The text is cut after 4 KiB.
func (it *Item) ResourceAttribute(key string) string {
	const longest = 4 << 10
	text := appendText(nil, it.resourceValue(key), longest)
	return string(text[:min(len(text), longest)])
}

func (it *Item) resourceValue(key string) (value []byte) {
	for c := elements(it.resource.shared, resourceAttributes); c.next(); {
		if k, v := keyAndValue(c.value); string(k) == key {
			value = v
		}
	}
	return value
}
