// Package record is the layout that keeps OTLP's nesting: one redpanda.otel.v1
// message for each span, metric or log, with its resource and scope.
package record

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/otelsink/otelsink/internal/jsontext"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output/jsonenc"
	"github.com/otelsink/otelsink/internal/wire"
)

// A level is a resource's or a scope's two fields in a record.
type level struct{ shared, url *otlp.Field }

// A shape is one signal's record.
type shape struct {
	resource, scope level
	// tags gives the tag in the record of each of the item's fields, by index.
	tags         []uint64
	record, item [2]*jsonenc.Table // by style
}

var shapes = func() (all [otlp.SignalSlots]shape) {
	for _, signal := range otlp.Signals {
		s, record, item := &all[signal], otlp.Shapes[signal].Record, otlp.Shapes[signal].Item
		s.resource = level{record.Field("resource"), record.Field("resource_schema_url")}
		s.scope = level{record.Field("scope"), record.Field("scope_schema_url")}
		for _, f := range item.Fields {
			s.tags = append(s.tags, record.Field(f.Desc.Name()).Tag)
		}
		for _, style := range []jsonenc.Style{jsonenc.Camel, jsonenc.Snake} {
			s.record[style], s.item[style] = jsonenc.NewTable(record, style), jsonenc.NewTable(item, style)
		}
	}
	return all
}()

// Message returns the type of a signal's records.
func Message(s otlp.Signal) *otlp.Message { return otlp.Shapes[s].Record }

// Protobuf writes records as protobuf.
type Protobuf struct{}

// AppendResource begins a record.
func (Protobuf) AppendResource(dst []byte, it *otlp.Item) []byte {
	l := &shapes[it.Signal].resource
	return it.Resource.Append(dst, l.shared, l.url)
}

// AppendScope appends the scope's fields.
func (Protobuf) AppendScope(dst []byte, it *otlp.Item) []byte {
	l := &shapes[it.Signal].scope
	return it.Scope.Append(dst, l.shared, l.url)
}

// AppendItem ends a record. Nested messages are the same in OTLP and in a record,
// so only the outermost tags change.
func (Protobuf) AppendItem(dst []byte, it *otlp.Item) []byte {
	m, tags, b := otlp.Shapes[it.Signal].Item, shapes[it.Signal].tags, it.Body
	for i := 0; i < len(b); {
		tag, _, end := wire.FieldAt(b, i)
		if recordTag := tags[m.Lookup(tag).Index]; tag|recordTag < 0x80 {
			dst = append(dst, b[i:end]...)
			dst[len(dst)-(end-i)] = byte(recordTag)
		} else {
			_, afterTag := wire.VarintAt(b, i)
			dst = append(wire.AppendVarint(dst, recordTag), b[afterTag:end]...)
		}
		i = end
	}
	return dst
}

// JSON writes records as JSON, in the style Camel or Snake.
type JSON struct {
	Writer *jsonenc.Writer
	Style  jsonenc.Style
}

// AppendResource begins a record.
func (j *JSON) AppendResource(dst []byte, it *otlp.Item) []byte {
	return j.envelope(append(dst, '{'), it.Signal, &shapes[it.Signal].resource, &it.Resource)
}

// AppendScope appends the scope's members.
func (j *JSON) AppendScope(dst []byte, it *otlp.Item) []byte {
	return j.envelope(dst, it.Signal, &shapes[it.Signal].scope, &it.Scope)
}

func (j *JSON) envelope(dst []byte, s otlp.Signal, l *level, env *otlp.Envelope) []byte {
	table := shapes[s].record[j.Style]
	if env.Shared != nil {
		dst = j.Writer.Member(dst, table.Member(l.shared), env.Shared)
	}
	return j.Writer.Member(dst, table.Member(l.url), env.URL)
}

// AppendItem ends a record.
func (j *JSON) AppendItem(dst []byte, it *otlp.Item) []byte {
	return jsontext.CloseWith(j.Writer.Members(dst, shapes[it.Signal].item[j.Style], it.Body), '}')
}

// PointSize returns what one data point adds to its metric.
func (j *JSON) PointSize(points *otlp.Field, point []byte) int {
	metric := shapes[otlp.Metrics].item[j.Style]
	return j.Writer.Count(j.Writer.Object(j.Writer.StartCount('['), metric.Find(points.Msg), point)) + len(",")
}

// PointSize returns what one data point adds to its metric.
func (Protobuf) PointSize(_ *otlp.Field, point []byte) int {
	return 1 + protowire.SizeBytes(len(point))
}
