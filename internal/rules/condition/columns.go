package condition

import (
	"github.com/google/cel-go/common/types/ref"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/rules/subject"
)

const headersName = "headers"

// A column is one name of a condition.
type column struct {
	// around reads a column of the resource or the scope. It is nil for the others.
	around func(*subject.Subject) value
	// metric reads a column of a metric's own, and items one of a span, a log or a point.
	metric reader
	items  []itemReader
	// absent is its value where it does not exist: null, or a list or map with nothing in it.
	absent    value
	isHeaders bool
}

type itemReader struct {
	from *otlp.Message
	read reader
}

func (c *column) read(s *subject.Subject) value {
	if c.around != nil {
		return c.around(s)
	}
	for _, item := range c.items {
		if item.from == s.Message {
			return item.read(s.Item)
		}
	}
	if c.metric != nil && s.Signal == otlp.Metrics {
		return c.metric(s.Metric)
	}
	return c.absent
}

func (c *column) forCEL(s *subject.Subject) ref.Val {
	if c.isHeaders {
		return newHeaderMap(s.Headers)
	}
	return c.read(s).forCEL()
}

// columns holds those of every signal, by name.
var columns = allColumns()

func allColumns() map[string]*column {
	all := map[string]*column{headersName: {isHeaders: true}}
	shape := otlp.Shapes[otlp.Metrics]
	addEnvelope(all, "resource_", &shape.Resource, func(s *subject.Subject) *otlp.Envelope { return s.Resource })
	addEnvelope(all, "scope_", &shape.Scope, func(s *subject.Subject) *otlp.Envelope { return s.Scope })
	resource := all["resource_attributes"]
	all["service_name"] = &column{around: func(s *subject.Subject) value {
		name, _ := resource.around(s).attribute("service.name")
		return asText(name)
	}}

	named := func(name string, read reader) *column {
		if all[name] == nil {
			all[name] = &column{}
		}
		if v := read(nil); v.kind == attributeMap || v.kind == list {
			all[name].absent = v
		}
		return all[name]
	}
	for name, read := range readersOf(shape.Item) {
		named(name, read).metric = read
	}
	items := []*otlp.Message{otlp.Shapes[otlp.Traces].Item, otlp.Shapes[otlp.Logs].Item}
	for _, data := range dataFields() {
		items = append(items, data.Msg.Fields[0].Msg)
	}
	for _, m := range items {
		for name, read := range readersOf(m) {
			c := named(name, read)
			c.items = append(c.items, itemReader{m, read})
		}
	}
	return all
}

func addEnvelope(all map[string]*column, prefix string, l *otlp.Level, of func(*subject.Subject) *otlp.Envelope) {
	for name, read := range readersOf(l.Shared.Msg) {
		all[prefix+name] = &column{around: func(s *subject.Subject) value { return read(of(s).Shared) }}
	}
	all[prefix+"schema_url"] = &column{around: func(s *subject.Subject) value { return textOrNull(of(s).URL) }}
}

// dataFields returns the fields of a metric that hold points, such as its sum.
func dataFields() (fields []*otlp.Field) {
	for _, f := range otlp.Shapes[otlp.Metrics].Item.Fields {
		if f.Msg != nil && !f.List {
			fields = append(fields, f)
		}
	}
	return fields
}
