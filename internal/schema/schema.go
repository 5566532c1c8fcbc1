// Package schema derives JSON Schemas and Avro schemas from protobuf descriptors.
package schema

import (
	"encoding/json"
	"fmt"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// node is a draft-07 schema. Its fields are in the order they are written.
type node struct {
	Schema               string           `json:"$schema,omitempty"`
	Ref                  string           `json:"$ref,omitempty"`
	Title                string           `json:"title,omitempty"`
	Type                 any              `json:"type,omitempty"`         // a name or a list of names
	ConnectType          string           `json:"connect.type,omitempty"` // without which Kafka Connect sees no map
	Format               string           `json:"format,omitempty"`
	Pattern              string           `json:"pattern,omitempty"`
	ContentEncoding      string           `json:"contentEncoding,omitempty"`
	Items                *node            `json:"items,omitempty"`
	Properties           map[string]*node `json:"properties,omitempty"`
	AdditionalProperties any              `json:"additionalProperties,omitempty"` // false or a *node
	Definitions          map[string]*node `json:"definitions,omitempty"`
}

// JSON returns the draft-07 schema of a message's protojson form, with enums
// as numbers, and with the .proto file's field names if snakeCase is set.
//
// The schema of a table row follows other rules, which IsRow describes.
//
// The text depends on the arguments alone, so a registry sees one version.
// Objects are closed, because registries refuse a new property in an open one.
// Of the well-known types only Timestamp is supported; others are an error.
func JSON(message protoreflect.MessageDescriptor, snakeCase bool) ([]byte, error) {
	d := deriver{snakeCase: snakeCase, row: IsRow(message), definitions: map[string]*node{}}
	root, err := d.object(message)
	if err != nil {
		return nil, err
	}
	root.Schema = "http://json-schema.org/draft-07/schema#"
	root.Title = string(message.FullName())
	root.Definitions = d.definitions
	text, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		return nil, fmt.Errorf("JSON Schema of %s: %w", message.FullName(), err)
	}
	return append(text, '\n'), nil
}

// IsRow reports whether a message belongs to the table layout, whose JSON has
// snake_case names and one type for each column: 64-bit integers are numbers,
// and doubles are never text.
func IsRow(message protoreflect.MessageDescriptor) bool {
	return message.ParentFile().Package() == "otelsink.table.v1"
}

// A deriver builds one schema, and collects the definitions that it refers to.
type deriver struct {
	row         bool
	snakeCase   bool
	definitions map[string]*node
}

func (d *deriver) object(message protoreflect.MessageDescriptor) (*node, error) {
	object := &node{Type: "object", Properties: map[string]*node{}, AdditionalProperties: false}
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		name := field.JSONName()
		if d.snakeCase || d.row {
			name = field.TextName()
		}
		property, err := d.field(field)
		if err != nil {
			return nil, err
		}
		object.Properties[name] = property
	}
	return object, nil
}

func (d *deriver) field(field protoreflect.FieldDescriptor) (*node, error) {
	if field.IsMap() {
		value, err := d.value(field.MapValue())
		object := &node{Type: "object", AdditionalProperties: value}
		if d.row {
			object.ConnectType = "map"
		}
		return object, err
	}
	value, err := d.value(field)
	if field.IsList() {
		value = &node{Type: "array", Items: value}
	}
	return value, err
}

// value describes one value of a field, whether or not the field repeats.
func (d *deriver) value(field protoreflect.FieldDescriptor) (*node, error) {
	switch field.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return d.reference(field.Message())
	case protoreflect.BoolKind:
		return &node{Type: "boolean"}, nil
	case protoreflect.StringKind:
		return &node{Type: "string"}, nil
	case protoreflect.BytesKind:
		return &node{Type: "string", ContentEncoding: "base64"}, nil
	case protoreflect.DoubleKind, protoreflect.FloatKind:
		if d.row {
			return &node{Type: "number"}, nil
		}
		return &node{Type: []string{"number", "string"}, Pattern: "^(NaN|-?Infinity)$"}, nil
	case protoreflect.Int64Kind, protoreflect.Sint64Kind, protoreflect.Sfixed64Kind:
		if d.row {
			return &node{Type: "integer"}, nil
		}
		return &node{Type: "string", Pattern: "^-?[0-9]+$"}, nil
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return &node{Type: "string", Pattern: "^[0-9]+$"}, nil
	default: // 32-bit integers, and enums, whose unnamed numbers are valid too
		return &node{Type: "integer"}, nil
	}
}

// reference points to a message's definition, which it adds on first use.
func (d *deriver) reference(message protoreflect.MessageDescriptor) (*node, error) {
	name := string(message.FullName())
	if name == timestamp {
		return &node{Type: "string", Format: "date-time"}, nil
	}
	if message.ParentFile().Package() == "google.protobuf" {
		return nil, fmt.Errorf("no JSON Schema for %s: Timestamp is the only well-known type supported", name)
	}
	if d.row { // it has no recursion, and not every reader follows a reference
		return d.object(message)
	}
	if _, seen := d.definitions[name]; !seen {
		d.definitions[name] = nil // ends the descent if the message contains itself
		object, err := d.object(message)
		if err != nil {
			return nil, err
		}
		d.definitions[name] = object
	}
	return &node{Ref: "#/definitions/" + name}, nil
}
