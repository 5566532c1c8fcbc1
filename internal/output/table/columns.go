package table

import (
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output/jsonenc"
	tablev1 "github.com/otelsink/otelsink/proto/otelsink/table/v1"
)

// A mapping says where the fields of one OTLP message go in a row, or in one
// element of a row's list. A field goes to the column of its name unless
// otlp.ColumnName says otherwise, and the two types decide how its value changes.
type mapping struct {
	from    *otlp.Message
	columns []column // by the index of the field
	// always holds the fields that are written even where OTLP leaves them out for being zero.
	always uint64
	// flags is set for a data point, whose flags can say that it has no measurements.
	flags        *otlp.Field
	measurements uint64
	// derive appends the columns that no single field gives. It may be nil.
	derive func(w *Protobuf, dst, b []byte) []byte
}

// A column is the destination of one field.
type column struct {
	to *otlp.Field // nil where the field is flattened, or left to derive
	// inner maps the elements of a list, or a message whose fields become columns.
	inner *mapping
	names []string // of an enum, by number
	// zeroCounts says that a zero is a value, and not the lack of one.
	zeroCounts bool
	// identifies says that a map is part of series_id.
	identifies bool
}

// A rowShape is one signal's row.
type rowShape struct {
	row                   *otlp.Message
	resource, scope, item *mapping
	resourceURL, scopeURL *otlp.Field
	json                  *jsonenc.Table
	serviceName           *otlp.Field
	specialValues         *otlp.Field
}

var rowShapes [otlp.SignalSlots]*rowShape

// The mappings refer to the row writer, which refers to rowShapes.
func init() {
	for s, row := range map[otlp.Signal]protoreflect.ProtoMessage{otlp.Traces: &tablev1.SpanRow{}, otlp.Metrics: &tablev1.MetricRow{}, otlp.Logs: &tablev1.LogRow{}} {
		shape, m := otlp.Shapes[s], otlp.TableOf(row)
		rowShapes[s] = &rowShape{
			row:      m,
			resource: newMapping(shape.Resource.Shared.Msg, m, "resource_"), resourceURL: m.Field("resource_schema_url"),
			scope: newMapping(shape.Scope.Shared.Msg, m, "scope_"), scopeURL: m.Field("scope_schema_url"),
			item:        newMapping(shape.Item, m, ""),
			serviceName: m.Field("service_name"), json: jsonenc.NewTable(m, jsonenc.Row),
			specialValues: m.Field("special_values"),
		}
	}
}

// newMapping panics on a field that has no column, so none can be dropped unseen.
func newMapping(from, to *otlp.Message, prefix protoreflect.Name) *mapping {
	m := &mapping{from: from, columns: make([]column, len(from.Fields)), derive: deriver(from, to)}
	if strings.HasSuffix(string(from.Desc.Name()), "DataPoint") {
		m.flags = from.Field("flags")
	}
	for i, f := range from.Fields {
		if otlp.IsMeasurement(f) {
			m.measurements |= f.Bit
		}
		name := otlp.ColumnName(f)
		c := &m.columns[i]
		switch {
		case f.Dropped || name == "-":
			continue
		case name == "" || strings.HasSuffix(string(name), "_"):
			c.inner = newMapping(f.Msg, to, name)
			if name == "status_" {
				m.always |= f.Bit // no status means UNSET
			}
			continue
		}
		c.to = to.Field(prefix + name)
		c.identifies = to == metricRow && name == "attributes"
		switch {
		case f.Kind == otlp.KindEnum:
			c.names = otlp.ShortNames(f.Desc.Enum())
		case f.List && f.Msg != otlp.KeyValue:
			c.inner = newMapping(f.Msg, c.to.Msg, "")
		}
		if otlp.ZeroCounts(f) {
			m.always, c.zeroCounts = m.always|f.Bit, true
		}
	}
	return m
}

// Message returns the type of a signal's rows.
func Message(s otlp.Signal) *otlp.Message { return rowShapes[s].row }
