// Package output turns items into records. A layout gives a record its shape, and
// a format its encoding and framing.
package output

import (
	"cmp"
	"fmt"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output/batch"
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
	Avro // for rows only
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
	{"schema-registry-avro", Avro, true},
}

// A Layout is a shape of records.
type Layout struct {
	Name string
	// ByPoint makes each data point of a metric an item.
	ByPoint bool
	// TwoSpellings says that Config.SnakeCase makes a difference to its JSON.
	TwoSpellings bool
	// Packed makes a record hold many items, and have no key. Its type is OTLP's own,
	// and so has no schema to register.
	Packed bool
	// Message returns the type of a signal's records.
	Message func(otlp.Signal) *otlp.Message
	encoder func(cfg Config, json *jsonenc.Writer, scratchBytes int) encoder
}

// The layouts.
var (
	LayoutOTLP  = &Layout{Name: "otlp", TwoSpellings: true, Message: record.Message, encoder: recordEncoder}
	LayoutTable = &Layout{Name: "table", ByPoint: true, Message: table.Message, encoder: rowEncoder}
	LayoutBatch = &Layout{Name: "batch", Packed: true, Message: batch.Message, encoder: batchEncoder}
)

// Layouts lists the layouts. The first is the default.
var Layouts = []*Layout{LayoutOTLP, LayoutTable, LayoutBatch}

func batchEncoder(cfg Config, json *jsonenc.Writer, _ int) encoder {
	if cfg.Format.Encoding == Protobuf {
		return &batch.Encoder{}
	}
	return &batch.Encoder{JSON: json}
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
	switch cfg.Format.Encoding {
	case Protobuf:
		return rows
	case Avro:
		return table.NewAvro(rows)
	default:
		return &table.JSON{Protobuf: rows, Writer: json}
	}
}

// Config says what is written. The zero value writes the defaults.
type Config struct {
	Layout *Layout
	Format Format
	// SnakeCase gives JSON the schema's own field names.
	SnakeCase bool
	// Keys holds one of Keys for each signal.
	Keys [otlp.SignalSlots]string
	// MaxBytes limits the records of one payload together.
	MaxBytes int64
}

// WithDefaults fills in what is zero.
func (c Config) WithDefaults() Config {
	c.Layout, c.Format, c.MaxBytes = cmp.Or(c.Layout, Layouts[0]), cmp.Or(c.Format, Formats[0]), cmp.Or(c.MaxBytes, DefaultMaxBytes)
	for _, s := range otlp.Signals {
		c.Keys[s] = cmp.Or(c.Keys[s], Keys[s][0])
	}
	return c
}

// Check returns an error if the layout cannot be had in the format.
func (c Config) Check() error {
	c = c.WithDefaults()
	if c.Format.Encoding == Avro && c.Layout != LayoutTable {
		return fmt.Errorf("the layout %s cannot have the format %s, which is for rows; use the layout %s, or another format", c.Layout.Name, c.Format.Name, LayoutTable.Name)
	}
	if c.Layout.Packed && c.Format.Framed {
		return fmt.Errorf("the layout %s cannot have the format %s, since its readers expect plain OTLP; use json or protobuf", c.Layout.Name, c.Format.Name)
	}
	return nil
}

// A Topic takes the records of one signal.
type Topic interface {
	// Room returns the most bytes of value that a record without a key should have.
	Room() int
	// Partition returns the partition of a key.
	Partition(key []byte) int32
	Write(Record)
}

// ByKey is the Partition of a record whose key picks its partition, or that may go to any.
const ByKey = -1

// A Record is a Kafka record that has not been written yet. It is valid until the
// next item.
type Record interface {
	// Covers returns the positions of the items that it holds.
	Covers() otlp.Set
	// Items returns how many items it holds. A divided metric counts in its last part.
	Items() int
	// Partition returns the partition that it must go to, or ByKey.
	Partition() int32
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
	// Item returns what a record that cannot be divided holds. It is nil for a record
	// that was packed to fit its topic's Room.
	Item() *otlp.Item
}
