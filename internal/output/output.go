// Package output turns items into records. A layout gives a record its shape, and
// a format its encoding and framing.
package output

import (
	"cmp"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output/jsonenc"
	"github.com/otelsink/otelsink/internal/output/record"
	"github.com/otelsink/otelsink/internal/output/table"
)

// DefaultMaxBytes applies where Config.MaxBytes is zero.
const DefaultMaxBytes = 1 << 30

// An Encoding is a way to write a record's fields.
type Encoding uint8

// The encodings.
const (
	JSON Encoding = iota
	Protobuf
)

// A Format is an encoding and its framing.
type Format struct {
	Name     string
	Encoding Encoding
	// Framed says that a value begins with the registry's prefix, which the caller writes.
	Framed bool
}

// Formats lists the formats. The first is the default.
var Formats = []Format{
	{"json", JSON, false},
	{"protobuf", Protobuf, false},
	{"schema-registry-json", JSON, true},
	{"schema-registry-protobuf", Protobuf, true},
}

// A Layout is a shape of records.
type Layout struct {
	Name string
	// ByPoint makes each data point of a metric an item.
	ByPoint bool
	// TwoSpellings says that Config.SnakeCase makes a difference to its JSON.
	TwoSpellings bool
	// Message returns the type of a signal's records.
	Message func(otlp.Signal) *otlp.Message
	encoder func(cfg Config, json *jsonenc.Writer, scratchBytes int) encoder
}

// Layouts lists the layouts. The first is the default.
var Layouts = []*Layout{
	{Name: "otlp", TwoSpellings: true, Message: record.Message, encoder: recordEncoder},
	{Name: "table", ByPoint: true, Message: table.Message, encoder: rowEncoder},
}

func recordEncoder(cfg Config, json *jsonenc.Writer, _ int) encoder {
	switch {
	case cfg.Format.Encoding == Protobuf:
		return record.Protobuf{}
	case cfg.SnakeCase:
		return &record.JSON{Writer: json, Style: jsonenc.Snake}
	}
	return &record.JSON{Writer: json, Style: jsonenc.Camel}
}

func rowEncoder(cfg Config, json *jsonenc.Writer, scratchBytes int) encoder {
	rows := table.NewProtobuf(scratchBytes)
	if cfg.Format.Encoding == Protobuf {
		return rows
	}
	return &table.JSON{Protobuf: rows, Writer: json}
}

// Config says what is written. The zero value writes the defaults.
type Config struct {
	Layout *Layout
	Format Format
	// SnakeCase gives JSON the schema's own field names.
	SnakeCase bool
	// MaxBytes limits the records of one payload together.
	MaxBytes int64
}

// WithDefaults fills in what is zero.
func (c Config) WithDefaults() Config {
	c.Layout, c.Format, c.MaxBytes = cmp.Or(c.Layout, Layouts[0]), cmp.Or(c.Format, Formats[0]), cmp.Or(c.MaxBytes, DefaultMaxBytes)
	return c
}

// A Record is a Kafka record that has not been written yet. It is valid until the
// next item.
type Record interface {
	// Covers returns the positions of the items that it holds.
	Covers() otlp.Set
	// AppendKey appends the key, or nothing if it has none.
	AppendKey(dst []byte) []byte
	// AppendValue appends the value, without any registry prefix.
	AppendValue(dst []byte) []byte
	// Large reports whether the value may be too large to be worth holding.
	Large() bool
	// Size returns the length of the value. It takes about as long as writing it,
	// but never holds all of one that is far larger than its source.
	Size() int
	// Divide returns records of at most limit bytes that together cover the same,
	// or nil if there are none. A data point that is over the limit alone gets a
	// record to itself.
	Divide(limit int) []Record
	// Item returns what a record that cannot be divided holds.
	Item() *otlp.Item
}
