// Package avroenc writes the protobuf bytes of a row as Avro, and reads that back.
// It follows the schema that schema.Avro derives from the same descriptor.
package avroenc

import (
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otelsink/otelsink/internal/otlp"
)

// A kind is the Avro form of a column.
type kind uint8

const (
	kindString  kind = iota
	kindInteger      // int and long are written alike
	kindDouble
	kindBool
	kindTime // two fields: milliseconds and nanoseconds
	kindMap
	kindRecords
	kindIntegers
)

// These are the branches of a nullable column, and the end of a map or an array.
// Since null and the end are both 0, so is any absent column.
const (
	null        = 0
	notNull     = 2
	endOfBlocks = 0
)

// kindOf panics on a type that rows do not have, so that no column is dropped unseen.
func kindOf(f protoreflect.FieldDescriptor) kind {
	switch {
	case f.IsMap():
		return kindMap
	case f.IsPacked() && f.Kind() == protoreflect.Int64Kind:
		return kindIntegers
	case f.IsList():
		if f.Message() != nil {
			return kindRecords
		}
	case f.Message() != nil && f.Message().FullName() == "google.protobuf.Timestamp":
		return kindTime
	case f.Kind() == protoreflect.StringKind:
		return kindString
	case f.Kind() == protoreflect.Int32Kind, f.Kind() == protoreflect.Int64Kind:
		return kindInteger
	case f.Kind() == protoreflect.DoubleKind:
		return kindDouble
	case f.Kind() == protoreflect.BoolKind:
		return kindBool
	}
	panic("no Avro form for the column " + f.FullName())
}

// A Table is the Avro of one message type. It never changes.
type Table struct {
	message *otlp.Message
	columns []column // by the index of the field
}

type column struct {
	kind     kind
	tag      uint64
	elements *Table // of kindRecords
}

// NewTable returns the table of a row.
func NewTable(m *otlp.Message) *Table {
	t := &Table{message: m, columns: make([]column, len(m.Fields))}
	for i, f := range m.Fields {
		t.columns[i] = column{kind: kindOf(f.Desc), tag: f.Tag}
		if t.columns[i].kind == kindRecords {
			t.columns[i].elements = NewTable(f.Msg)
		}
	}
	return t
}
