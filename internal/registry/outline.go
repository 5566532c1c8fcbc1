package registry

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

// unrelated reports whether two schemas of one type describe different records:
// each has top-level fields that the other lacks, so neither grew from the other.
func unrelated(a, b sr.Schema) bool {
	first, second := outline(a), outline(b)
	return exceeds(first, second) && exceeds(second, first)
}

// exceeds reports whether a has an element that b lacks.
func exceeds(a, b []string) bool {
	return slices.ContainsFunc(a, func(element string) bool { return !slices.Contains(b, element) })
}

// outline lists a record's top-level fields by what a reader knows them by. It
// is empty for a schema that cannot be parsed, which so proves nothing.
func outline(s sr.Schema) (fields []string) {
	if s.Type == sr.TypeProtobuf {
		messages := parseLoosely(s.Schema).GetMessageType()
		if len(messages) == 0 {
			return nil
		}
		for _, field := range messages[0].GetField() { // every record is its file's first message
			fields = append(fields, fmt.Sprint(field.GetNumber(), encodingOf(field)))
		}
		return fields
	}
	if s.Type == sr.TypeAvro {
		return avroOutline(s.Schema)
	}
	var document struct{ Properties map[string]json.RawMessage }
	if json.Unmarshal([]byte(s.Schema), &document) != nil {
		return nil
	}
	return slices.Collect(maps.Keys(document.Properties))
}

// encodingOf gives one name to the protobuf types that can read each other's
// values. A named type may be an enum, so it counts among the integers.
func encodingOf(field *descriptorpb.FieldDescriptorProto) string {
	if field.GetTypeName() != "" {
		return "varint"
	}
	switch kind := protoreflect.Kind(field.GetType()); kind {
	case protoreflect.Int32Kind, protoreflect.Int64Kind, protoreflect.Uint32Kind, protoreflect.Uint64Kind, protoreflect.BoolKind:
		return "varint"
	case protoreflect.StringKind, protoreflect.BytesKind:
		return "bytes"
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind:
		return "fixed32"
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		return "fixed64"
	default:
		return kind.String()
	}
}

// avroOutline has one element, since Avro reads fields by position and type, and
// so they count only as a whole. It is empty if a type is defined elsewhere.
func avroOutline(text string) []string {
	var root any
	if json.Unmarshal([]byte(text), &root) != nil {
		return nil
	}
	known := true
	var shape func(node any) (parts []any)
	shape = func(node any) (parts []any) {
		switch node := node.(type) {
		case []any: // a union
			for _, branch := range node {
				parts = append(parts, shape(branch))
			}
		case map[string]any:
			switch node["type"] {
			case "record":
				fields, _ := node["fields"].([]any)
				for _, field := range fields {
					field, _ := field.(map[string]any)
					parts = append(parts, field["name"], shape(field["type"]))
				}
			case "array":
				return []any{"array", shape(node["items"])}
			case "map":
				return []any{"map", shape(node["values"])}
			default:
				return shape(node["type"])
			}
		case string:
			known = known && slices.Contains(avroBuiltIns, node)
			return []any{node}
		}
		return parts
	}
	whole := fmt.Sprint(shape(root))
	if !known {
		return nil
	}
	return []string{whole}
}

// avroBuiltIns are Avro's types, apart from those that hold others.
var avroBuiltIns = []string{"null", "boolean", "int", "long", "float", "double", "bytes", "string", "enum", "fixed"}

// messageNames lists the full names of a protobuf schema's top-level messages.
func messageNames(s sr.Schema) (names []string) {
	file := parseLoosely(s.Schema)
	for _, message := range file.GetMessageType() {
		names = append(names, file.GetPackage()+"."+message.GetName())
	}
	return names
}

// parseLoosely parses a protobuf file without its imports. It returns nil if it cannot.
func parseLoosely(text string) *descriptorpb.FileDescriptorProto {
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse("schema.proto", strings.NewReader(text), handler)
	if err != nil {
		return nil
	}
	result, err := parser.ResultFromAST(tree, false, handler)
	if err != nil {
		return nil
	}
	return result.FileDescriptorProto()
}
