package otlptest

import (
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otelsink/otelsink/pkg/convert"
)

// legacyList is the number that the list of scopes had before OTLP 0.19.
const legacyList = 1000

// ErrTooDeep is the error of [Stock] for a payload past the default depth limit.
var ErrTooDeep = errors.New("nested too deep")

// ErrRetired is the error of [Stock] for a metric whose only data is in a retired field.
var ErrRetired = errors.New("a retired form of metric")

// A wireField is one field. Its value has no length.
type wireField struct {
	number protowire.Number
	wire   protowire.Type
	value  []byte
}

func wireFields(b []byte) (fields []wireField, _ error) {
	for len(b) > 0 {
		number, wire, size := protowire.ConsumeField(b)
		if size < 0 || !number.IsValid() {
			return nil, errors.New("unreadable field")
		}
		_, _, tag := protowire.ConsumeTag(b)
		value := b[tag:size]
		if wire == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		fields, b = append(fields, wireField{number, wire, value}), b[size:]
	}
	return fields, nil
}

func wireTypeOf(field protoreflect.FieldDescriptor) protowire.Type {
	switch field.Kind() {
	case protoreflect.MessageKind, protoreflect.StringKind, protoreflect.BytesKind:
		return protowire.BytesType
	case protoreflect.DoubleKind, protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		return protowire.Fixed64Type
	case protoreflect.Fixed32Kind:
		return protowire.Fixed32Type
	}
	return protowire.VarintType
}

// Stock rewrites OTLP protobuf so that a stock decoder reads what the converter
// should, and counts the unknown fields. It models the deliberate differences:
// text and IDs are repaired, field 1000 stands in for an absent list of scopes, and a
// wrong wire type, a retired form of metric or too much depth is an error.
func Stock(signal convert.Signal, payload []byte) (clean []byte, unknown int, err error) {
	request := NewRequest(signal)
	if clean, err = stock(payload, request.ProtoReflect().Descriptor(), 1-itemDepth, &unknown); err != nil {
		return nil, 0, err
	}
	return clean, unknown, proto.Unmarshal(clean, request)
}

// stock counts depth as in a record, where the item is at 1.
func stock(b []byte, message protoreflect.MessageDescriptor, depth int, unknown *int) (out []byte, _ error) {
	if depth > 100 {
		return nil, ErrTooDeep
	}
	fields, err := wireFields(b)
	if err != nil {
		return nil, err
	}
	var current, retired, data bool
	for _, f := range fields {
		current = current || f.number == 2
		retired = retired || (f.number == 4 || f.number == 6 || f.number == 8) && f.wire == protowire.BytesType && len(f.value) > 0
		field := message.Fields().ByNumber(f.number)
		data = data || field != nil && field.ContainingOneof() != nil
	}
	if message.Name() == "Metric" && retired && !data {
		return nil, ErrRetired
	}
	for _, f := range fields {
		if depth == -1 && f.number == legacyList && f.wire == protowire.BytesType {
			if current {
				continue
			}
			f.number = 2
		}
		field := message.Fields().ByNumber(f.number)
		switch {
		case field == nil:
			*unknown++
			continue
		case f.wire != wireTypeOf(field) && (!field.IsList() || f.wire != protowire.BytesType):
			return nil, fmt.Errorf("%s has wire type %d", field.FullName(), f.wire)
		case field.Kind() == protoreflect.StringKind:
			f.value = []byte(strings.ToValidUTF8(string(f.value), "\ufffd"))
		case field.Name() == "trace_id":
			f.value = traceID(f.value)
		case strings.HasSuffix(string(field.Name()), "span_id"):
			f.value = spanID(f.value)
		case field.Message() != nil:
			inner := depth + 1
			if depth < 1 && !field.IsList() { // a resource or a scope
				inner = 2
			}
			if f.value, err = stock(f.value, field.Message(), inner, unknown); err != nil {
				return nil, err
			}
		}
		if f.wire == protowire.BytesType {
			out = append(out, Wrap(f.number, f.value)...)
		} else {
			out = append(protowire.AppendTag(out, f.number, f.wire), f.value...)
		}
	}
	return out, nil
}
