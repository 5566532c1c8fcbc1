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
			kind := "named"
			if field.GetTypeName() == "" {
				kind = field.GetType().String()
			}
			fields = append(fields, fmt.Sprint(field.GetNumber(), kind))
		}
		return fields
	}
	var document struct {
		Properties map[string]json.RawMessage
		Fields     []struct{ Name string }
	}
	if json.Unmarshal([]byte(s.Schema), &document) != nil {
		return nil
	}
	if s.Type == sr.TypeAvro {
		// Avro reads fields by position, so they count only as a whole.
		return []string{fmt.Sprint(document.Fields)}
	}
	return slices.Collect(maps.Keys(document.Properties))
}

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
