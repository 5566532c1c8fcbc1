// Package batch is the layout whose records are OTLP export requests, which the
// Collector and Jaeger read. Protobuf is copied as it is, and JSON is OTLP/JSON.
package batch

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output/jsonenc"
)

// Message returns the type of a signal's records.
func Message(s otlp.Signal) *otlp.Message { return otlp.Shapes[s].Request }

var tables = func() (all [otlp.SignalSlots]*jsonenc.Table) {
	for _, s := range otlp.Signals {
		all[s] = jsonenc.NewTable(Message(s), jsonenc.OTLP)
	}
	return all
}()

// An Encoder writes the pieces of requests. Its Append methods, called in order,
// make a request of one item.
type Encoder struct {
	// JSON is nil for protobuf.
	JSON *jsonenc.Writer
}

// AppendResource begins a request in JSON. Protobuf has lengths to begin with, so
// AppendItem writes all of that.
func (e *Encoder) AppendResource(dst []byte, it *otlp.Item) []byte {
	if e.JSON == nil {
		return dst
	}
	return e.appendHead(openJSON(dst, it.Signal), it.Signal, &otlp.Shapes[it.Signal].Resource, &it.Resource)
}

// AppendScope goes on with a request in JSON.
func (e *Encoder) AppendScope(dst []byte, it *otlp.Item) []byte {
	if e.JSON == nil {
		return dst
	}
	return e.appendHead(dst, it.Signal, &otlp.Shapes[it.Signal].Scope, &it.Scope)
}

// AppendItem ends a request of one item.
func (e *Encoder) AppendItem(dst []byte, it *otlp.Item) []byte {
	if e.JSON == nil {
		var request otlp.Extract
		request.Add(it)
		return append(dst, request.Take()...)
	}
	return append(e.appendJSON(dst, it), "]}]}]}"...)
}

// PointSize returns what one data point adds to its metric.
func (e *Encoder) PointSize(points *otlp.Field, point []byte) int {
	if e.JSON == nil {
		return 1 + protowire.SizeBytes(len(point))
	}
	return e.JSON.Count(e.JSON.Object(e.JSON.StartCount('['), tables[otlp.Metrics].Find(points.Msg), point)) + len(",")
}

func (e *Encoder) appendJSON(dst []byte, it *otlp.Item) []byte {
	return e.JSON.Object(dst, tables[it.Signal].Find(otlp.Shapes[it.Signal].Item), it.Body)
}

// appendHead appends all of a resource or a scope that comes before its list's elements.
func (e *Encoder) appendHead(dst []byte, s otlp.Signal, l *otlp.Level, env *otlp.Envelope) []byte {
	if e.JSON == nil {
		return env.Append(dst, l.Shared, l.URL)
	}
	table := tables[s].Find(l.Msg)
	dst = append(dst, '{')
	if env.Shared != nil {
		dst = e.JSON.Member(dst, table.Member(l.Shared), env.Shared)
	}
	dst = e.JSON.Member(dst, table.Member(l.URL), env.URL)
	return openList(dst, l.List)
}

func openJSON(dst []byte, s otlp.Signal) []byte {
	return openList(append(dst, '{'), otlp.Shapes[s].Resources)
}

func openList(dst []byte, list *otlp.Field) []byte {
	return append(append(append(dst, '"'), list.Desc.JSONName()...), `":[`...)
}
