package table

import (
	"github.com/otelsink/otelsink/internal/jsontext"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output/jsonenc"
)

// JSON writes rows as JSON, by way of their protobuf.
type JSON struct {
	*Protobuf
	Writer  *jsonenc.Writer
	columns []byte
}

// AppendResource begins a row.
func (j *JSON) AppendResource(dst []byte, it *otlp.Item) []byte {
	j.columns = j.Protobuf.AppendResource(j.columns[:0], it)
	return j.Writer.Members(append(dst, '{'), j.shape.json, j.columns)
}

// AppendScope appends the columns that an item's scope gives.
func (j *JSON) AppendScope(dst []byte, it *otlp.Item) []byte {
	j.columns = j.Protobuf.AppendScope(j.columns[:0], it)
	return j.Writer.Members(dst, j.shape.json, j.columns)
}

// AppendItem ends a row.
func (j *JSON) AppendItem(dst []byte, it *otlp.Item) []byte {
	j.columns = j.Protobuf.AppendItem(j.columns[:0], it)
	return jsontext.CloseWith(j.Writer.Members(dst, j.shape.json, j.columns), '}')
}

// AppendJSON appends a whole row, given as regular protobuf, as JSON.
func AppendJSON(dst []byte, s otlp.Signal, row []byte) []byte {
	return new(jsonenc.Writer).Object(dst, rowShapes[s].json, row)
}
