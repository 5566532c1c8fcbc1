package table

import (
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output/avroenc"
)

// Avro writes rows as Avro, by way of their protobuf.
type Avro struct {
	*Protobuf
	writer  avroenc.Writer
	shapes  [otlp.SignalSlots]avroShape
	columns []byte
}

// An avroShape divides a row's columns into its three parts. The resource's and the
// scope's each end with their schema URL.
type avroShape struct {
	table            *avroenc.Table
	scope, item, end int // indexes of columns
}

// NewAvro returns a writer of the given rows as Avro.
func NewAvro(rows *Protobuf) *Avro {
	a := &Avro{Protobuf: rows}
	for _, s := range otlp.Signals {
		row := Message(s)
		a.shapes[s] = avroShape{
			table: avroenc.NewTable(row),
			scope: int(row.Field("resource_schema_url").Index) + 1,
			item:  int(row.Field("scope_schema_url").Index) + 1,
			end:   len(row.Fields),
		}
	}
	return a
}

// AppendResource begins a row.
func (a *Avro) AppendResource(dst []byte, it *otlp.Item) []byte {
	shape := &a.shapes[it.Signal]
	a.columns = a.Protobuf.AppendResource(a.columns[:0], it)
	return a.writer.Columns(dst, shape.table, a.columns, 0, shape.scope)
}

// AppendScope appends the columns that an item's scope gives.
func (a *Avro) AppendScope(dst []byte, it *otlp.Item) []byte {
	shape := &a.shapes[it.Signal]
	a.columns = a.Protobuf.AppendScope(a.columns[:0], it)
	return a.writer.Columns(dst, shape.table, a.columns, shape.scope, shape.item)
}

// AppendItem ends a row.
func (a *Avro) AppendItem(dst []byte, it *otlp.Item) []byte {
	shape := &a.shapes[it.Signal]
	a.columns = a.Protobuf.AppendItem(a.columns[:0], it)
	return a.writer.Columns(dst, shape.table, a.columns, shape.item, shape.end)
}
