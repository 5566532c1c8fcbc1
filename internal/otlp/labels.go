package otlp

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otelsink/otelsink/internal/wire"
)

// Before OTLP 0.9, data points and exemplars had labels in place of attributes:
//
//	1: repeated StringKeyValue { 1: string key, 2: string value }
const labelsTag = 1<<3 | uint64(protowire.BytesType)

// labelHeirs names the list that replaced the labels of each message that had them.
var labelHeirs = map[protoreflect.Name]protoreflect.Name{
	"NumberDataPoint": "attributes", "HistogramDataPoint": "attributes", "SummaryDataPoint": "attributes",
	"Exemplar": "filtered_attributes",
}

// labelTable reads a label. An attribute's key and a string value have the same tags.
var labelTable = func() *Message {
	text := *AttributeValue
	text.Kind, text.Msg = KindString, nil
	m := &Message{Fields: []*Field{AttributeKey, &text}, Desc: KeyValue.Desc}
	m.byTag[KeyTag], m.byTag[ValueTag] = AttributeKey, &text
	return m
}()

// label checks the well-formed field that b begins with as a label of a message at depth.
func (s *scanner) label(b []byte, depth int) bool {
	const levels = 2 // the attribute and its value
	_, value, _ := wire.ConsumeField(b)
	if s.message(labelTable, value, depth+levels) {
		return true
	}
	s.path = append(s.path, Step{"labels", -1})
	return false
}

// labels appends the labels in n.parts[from:to] as elements of f. A label gives way to
// an attribute of its key among the message's fields, which begin at dst[start].
func (n *normalizer) labels(dst []byte, start int, f *Field, from, to int) []byte {
	taken := n.keysOf(dst[start:], f)
	for tag, label := range n.fields(from, to) {
		if tag != labelsTag {
			continue
		}
		var key, text []byte
		n.push(label)
		for tag, value := range n.fields(to, len(n.parts)) {
			switch tag {
			case uint64(KeyTag):
				key = value
			case uint64(ValueTag):
				text = value
			default:
				n.noteUnknown(tag)
			}
		}
		n.parts = n.parts[:to]
		if taken[string(key)] {
			n.noteUnknown(labelsTag)
			continue
		}
		n.payload.Repairs++
		var attribute, value int
		dst, attribute = wire.Open(dst, f.Tag)
		dst = n.value(dst, AttributeKey, key, to)
		dst, value = wire.Open(dst, AttributeValue.Tag)
		dst = n.value(dst, AnyValue.byTag[StringTag], text, to)
		dst = wire.Close(wire.Close(dst, value), attribute)
		if n.overflowed {
			break
		}
	}
	return dst
}

// keysOf returns the keys of the attributes f in a regular message.
func (n *normalizer) keysOf(b []byte, f *Field) map[string]bool {
	const limitPerKey = 256 // so the map takes about a quarter of the limit
	keys := map[string]bool{}
	for c := wire.Elements(b, f.Tag); !n.overflowed && c.Next(); {
		key, _ := KeyAndValue(c.Value)
		keys[string(key)] = true
		n.overflowed = len(keys) > n.limit/limitPerKey
	}
	return keys
}
