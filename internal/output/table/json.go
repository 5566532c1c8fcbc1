package table

import (
	"bytes"

	"github.com/otelsink/otelsink/internal/jsontext"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output/jsonenc"
)

// JSON writes rows as JSON, by way of their protobuf.
type JSON struct {
	*Protobuf
	Writer  *jsonenc.Writer
	columns []byte
	// The columns that the last metric's points share, and their JSON.
	metric, metricText []byte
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
	rest := j.columns
	if shared := j.series.columns; it.Signal == otlp.Metrics && j.series.remembered {
		if !bytes.Equal(shared, j.metric) {
			j.metric = append(j.metric[:0], shared...)
			j.metricText = j.Writer.Members(j.metricText[:0], j.shape.json, shared)
		}
		dst, rest = append(dst, j.metricText...), rest[len(shared):]
	}
	return jsontext.CloseWith(j.Writer.Members(dst, j.shape.json, rest), '}')
}

// AppendJSON appends a whole row, given as regular protobuf, as JSON.
func AppendJSON(dst []byte, s otlp.Signal, row []byte) []byte {
	return new(jsonenc.Writer).Object(dst, rowShapes[s].json, row)
}
