package schema

import (
	"encoding/json"
	"fmt"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// timestamp is the one well-known type that a record may have.
const timestamp = "google.protobuf.Timestamp"

// An avroType is a complex or logical type. Its fields are in the order they are written.
type avroType struct {
	Type        string      `json:"type"`
	LogicalType string      `json:"logicalType,omitempty"`
	Name        string      `json:"name,omitempty"`
	Namespace   string      `json:"namespace,omitempty"`
	Fields      []avroField `json:"fields,omitempty"`
	Items       any         `json:"items,omitempty"`
	Values      any         `json:"values,omitempty"`
}

type avroField struct {
	Name    string `json:"name"`
	Type    any    `json:"type"` // a name, a union or an avroType
	Default any    `json:"default"`
}

var avroPrimitives = map[protoreflect.Kind]string{
	protoreflect.BoolKind:   "boolean",
	protoreflect.Int32Kind:  "int",
	protoreflect.Int64Kind:  "long",
	protoreflect.DoubleKind: "double",
	protoreflect.StringKind: "string",
}

// Avro returns the Avro schema of a row. The text depends on the message alone.
//
// Every field has a default, so that a new column is a compatible change: maps and
// lists are empty, and the rest are null.
//
// A time becomes two fields. The first is a timestamp-millis, since Kafka Connect
// takes a finer timestamp for a plain number. The second, with "_unix_nano" after
// the name, is exact.
func Avro(message protoreflect.MessageDescriptor) ([]byte, error) {
	if !IsRow(message) {
		return nil, fmt.Errorf("no Avro schema for %s: only rows have one", message.FullName())
	}
	root, err := avroRecord(message)
	if err != nil {
		return nil, err
	}
	text, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		return nil, fmt.Errorf("the Avro schema of %s: %w", message.FullName(), err)
	}
	return append(text, '\n'), nil
}

// avroRecord puts nested messages in the file's package too, because generated Java
// cannot have a class and a package of one name.
func avroRecord(message protoreflect.MessageDescriptor) (avroType, error) {
	record := avroType{Type: "record", Name: string(message.Name()), Namespace: string(message.ParentFile().Package())}
	for i := range message.Fields().Len() {
		fields, err := avroFields(message.Fields().Get(i))
		if err != nil {
			return avroType{}, err
		}
		record.Fields = append(record.Fields, fields...)
	}
	return record, nil
}

func avroFields(field protoreflect.FieldDescriptor) ([]avroField, error) {
	name := field.TextName()
	primitive, isPrimitive := avroPrimitives[field.Kind()]
	isTime := field.Message() != nil && field.Message().FullName() == timestamp
	switch {
	case field.IsMap():
		if field.MapKey().Kind() == protoreflect.StringKind && field.MapValue().Kind() == protoreflect.StringKind {
			return []avroField{{name, avroType{Type: "map", Values: "string"}, struct{}{}}}, nil
		}
	case field.IsPacked() && field.Kind() == protoreflect.Int64Kind:
		return []avroField{avroArray(name, primitive)}, nil
	case field.IsList():
		if field.Message() != nil && IsRow(field.Message()) {
			record, err := avroRecord(field.Message())
			return []avroField{avroArray(name, record)}, err
		}
	case isTime:
		millis := avroType{Type: "long", LogicalType: "timestamp-millis"}
		return []avroField{avroNullable(name, millis), avroNullable(name+"_unix_nano", "long")}, nil
	case isPrimitive:
		return []avroField{avroNullable(name, primitive)}, nil
	}
	return nil, fmt.Errorf("no Avro type for the column %s", field.FullName())
}

func avroNullable(name string, value any) avroField {
	return avroField{name, []any{"null", value}, nil}
}

func avroArray(name string, items any) avroField {
	return avroField{name, avroType{Type: "array", Items: items}, []any{}}
}
