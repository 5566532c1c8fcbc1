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
// renamed says otherwise, and the two types decide how its value changes.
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

// renamed gives a field's column by "Message.field" or "field". For a message
// that is flattened it gives the prefix of its columns, and "-" is for a field
// that the row writer deals with itself.
var renamed = map[string]protoreflect.Name{
	"start_time_unix_nano": "start_time", "end_time_unix_nano": "end_time",
	"time_unix_nano": "time", "observed_time_unix_nano": "observed_time",
	"as_double": "value", "as_int": "value_int", "quantile_values": "quantiles",
	"status": "status_", "positive": "positive_", "negative": "negative_", "Buckets.bucket_counts": "counts",
	"gauge": "", "sum": "", "histogram": "", "exponential_histogram": "", "summary": "", "data_points": "",
	"HistogramDataPoint.sum": "sum", "ExponentialHistogramDataPoint.sum": "sum", "SummaryDataPoint.sum": "sum",
	"HistogramDataPoint.bucket_counts": "-", "explicit_bounds": "-", "severity_number": "-",
}

// besideMeasurements holds the fields that a point keeps when it has no recorded value.
var besideMeasurements = map[protoreflect.Name]bool{
	"attributes": true, "start_time_unix_nano": true, "time_unix_nano": true, "flags": true, "exemplars": true,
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
		if !besideMeasurements[f.Desc.Name()] {
			m.measurements |= f.Bit
		}
		name, ok := renamed[string(from.Desc.Name()+"."+f.Desc.Name())]
		if !ok {
			name, ok = renamed[string(f.Desc.Name())]
			if !ok {
				name = f.Desc.Name()
			}
		}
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
			c.names = shortNames(f.Desc.Enum())
		case f.List && f.Msg != otlp.KeyValue:
			c.inner = newMapping(f.Msg, c.to.Msg, "")
		}
		// A zero is a measurement, except in a time, in flags and in counts of what was dropped.
		isNumber := f.Kind >= otlp.KindBool && !f.Packed && c.to.Kind != otlp.KindMessage
		if isNumber && !f.Presence && name != "flags" && !strings.HasPrefix(string(name), "dropped_") {
			m.always, c.zeroCounts = m.always|f.Bit, true
		}
	}
	return m
}

// shortNames gives an enum's names without the part that they all begin with.
func shortNames(enum protoreflect.EnumDescriptor) []string {
	values := enum.Values()
	zero := string(values.Get(0).Name())
	shared := strings.LastIndexByte(zero, '_') + 1
	names := make([]string, values.Len())
	for i := range names {
		names[values.Get(i).Number()] = string(values.Get(i).Name()[shared:]) // OTLP numbers them without gaps
	}
	return names
}

// Message returns the type of a signal's rows.
func Message(s otlp.Signal) *otlp.Message { return rowShapes[s].row }
