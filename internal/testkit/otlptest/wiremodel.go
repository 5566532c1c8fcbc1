package otlptest

import (
	"errors"
	"fmt"
	"slices"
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

// ErrHollow is the error of [Stock] for a value, a list or a metric's data that is
// only in unknown or retired fields.
var ErrHollow = errors.New("content only in unknown fields")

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
// text is repaired, labels become attributes, field 1000 stands in for an absent
// list of scopes, and a wrong wire type, a hollow message or too much depth is an error.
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
	if isHollow(message, fields) {
		return nil, ErrHollow
	}
	if fields, err = withoutLabels(message, fields, unknown); err != nil {
		return nil, err
	}
	current := slices.ContainsFunc(fields, func(f wireField) bool { return f.number == 2 })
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

// isContent reports whether a field is what its value, list or metric is there to hold.
func isContent(field protoreflect.FieldDescriptor) bool {
	if field == nil {
		return false
	}
	parent := field.Parent().Name()
	return field.Name() == "values" || field.Name() == "data_points" ||
		field.ContainingOneof() != nil && (parent == "AnyValue" || parent == "Metric")
}

// lacksContent reports whether a message could have content, and has none.
func lacksContent(message protoreflect.MessageDescriptor, fields []wireField) bool {
	could := false
	for i := range message.Fields().Len() {
		could = could || isContent(message.Fields().Get(i))
	}
	return could && !slices.ContainsFunc(fields, func(f wireField) bool { return isContent(message.Fields().ByNumber(f.number)) })
}

func isHollow(message protoreflect.MessageDescriptor, fields []wireField) bool {
	var known, unknown, unknownBytes bool
	for _, f := range fields {
		if message.Fields().ByNumber(f.number) != nil {
			known = true
			continue
		}
		unknown = true
		unknownBytes = unknownBytes || f.wire == protowire.BytesType && len(f.value) > 0
	}
	return (unknownBytes || unknown && !known) && lacksContent(message, fields)
}

// labelHeirs gives the number of the attributes in each message whose field 1 was its labels.
var labelHeirs = map[protoreflect.Name]protowire.Number{"NumberDataPoint": 7, "HistogramDataPoint": 9, "SummaryDataPoint": 7, "Exemplar": 7}

// withoutLabels moves labels to the end of the attributes, unless their key is there.
func withoutLabels(message protoreflect.MessageDescriptor, fields []wireField, unknown *int) (out []wireField, _ error) {
	heir, hadLabels := labelHeirs[message.Name()]
	if !hadLabels {
		return fields, nil
	}
	var labels []wireField
	taken := map[string]bool{}
	for _, f := range fields {
		parts, err := wireFields(f.value)
		if f.number != 1 || f.wire != protowire.BytesType {
			out = append(out, f)
			if f.number == heir {
				taken[strings.ToValidUTF8(string(lastValue(parts, 1)), "\ufffd")] = true
			}
			continue
		}
		if err != nil {
			return nil, err
		}
		labels = append(labels, f)
	}
	for _, label := range labels {
		parts := must(wireFields(label.value))
		for _, part := range parts {
			if part.number <= 2 && part.wire != protowire.BytesType || part.number == 3 {
				return nil, errors.New("a label's field has another type")
			}
			if part.number > 2 {
				*unknown++
			}
		}
		key := lastValue(parts, 1)
		if taken[string(key)] {
			*unknown++
			continue
		}
		out = append(out, wireField{heir, protowire.BytesType, append(Wrap(1, key), Wrap(2, Wrap(1, lastValue(parts, 2)))...)})
	}
	return out, nil
}

func lastValue(fields []wireField, number protowire.Number) (value []byte) {
	for _, f := range fields {
		if f.number == number {
			value = f.value
		}
	}
	return value
}
