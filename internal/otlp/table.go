package otlp

import (
	"math"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otelsink/otelsink/internal/wire"
)

// A Kind is a field's type, as far as reading and writing differ by it.
type Kind uint8

// The kinds. Those from KindBool on are numbers.
const (
	KindMessage Kind = iota
	KindString
	KindBytes
	KindID // bytes that OTLP/JSON spells in hex
	KindBool
	KindEnum
	KindInt32
	KindSint32
	KindUint32
	KindFixed32
	KindInt64
	KindUint64
	KindFixed64
	KindSfixed64
	KindDouble
)

var kinds = map[protoreflect.Kind]struct {
	kind Kind
	wire protowire.Type
}{
	protoreflect.MessageKind:  {KindMessage, protowire.BytesType},
	protoreflect.StringKind:   {KindString, protowire.BytesType},
	protoreflect.BytesKind:    {KindBytes, protowire.BytesType},
	protoreflect.BoolKind:     {KindBool, protowire.VarintType},
	protoreflect.EnumKind:     {KindEnum, protowire.VarintType},
	protoreflect.Int32Kind:    {KindInt32, protowire.VarintType},
	protoreflect.Sint32Kind:   {KindSint32, protowire.VarintType},
	protoreflect.Uint32Kind:   {KindUint32, protowire.VarintType},
	protoreflect.Fixed32Kind:  {KindFixed32, protowire.Fixed32Type},
	protoreflect.Int64Kind:    {KindInt64, protowire.VarintType},
	protoreflect.Uint64Kind:   {KindUint64, protowire.VarintType},
	protoreflect.Fixed64Kind:  {KindFixed64, protowire.Fixed64Type},
	protoreflect.Sfixed64Kind: {KindSfixed64, protowire.Fixed64Type},
	protoreflect.DoubleKind:   {KindDouble, protowire.Fixed64Type},
}

// idLengths gives the proper length of each field that holds an ID.
var idLengths = map[protoreflect.Name]int{"trace_id": 16, "span_id": 8, "parent_span_id": 8}

// notInRecords lists the OTLP fields that the record schema has no place for.
var notInRecords = map[protoreflect.Name]bool{"entity_refs": true, "key_strindex": true, "string_value_strindex": true}

// A Role marks the fields at which the envelope ends.
type Role uint8

// The roles. Most fields have none.
const (
	RoleShared Role = iota + 1 // resource and scope, which are the same in every signal
	RoleItem
)

// maxTag bounds the tags of known fields. No message has more than 64 fields, so
// that a set of them is one word.
const maxTag = 64 << 3

// A Field is what reading and writing need to know of one protobuf field. It
// never changes; a codec that needs more keeps a table of its own.
type Field struct {
	Kind     Kind
	Wire     protowire.Type // of one value, even where the field is packed
	Role     Role
	Index    uint8 // in Message.Fields
	List     bool  // repeated, with a tag for each element
	Packed   bool  // repeated numbers
	Presence bool  // a zero value is written
	Dropped  bool  // read, then left out
	Nest     int   // levels by which the field's value is deeper in a record
	Bit      uint64
	Rivals   uint64 // fields that a value of this one replaces: itself and its oneof
	Tag      uint64 // as written: length-delimited where the field is packed
	Msg      *Message
	IDLength int
	Desc     protoreflect.FieldDescriptor
}

// A Message is the table of one message type. It never changes.
type Message struct {
	byTag  [maxTag]*Field // holds both the packed and the unpacked tag of a packed field
	Fields []*Field       // in the order of declaration
	// Contents is a resource's list of scopes or a scope's list of items.
	Contents *Field
	// legacy is the list that field 1000 held before OTLP 0.19, if any.
	legacy *Field
	// labels is the list that replaced the retired labels, if the message had them.
	labels *Field
	// substance is the fields that a value, a list or a metric's data is empty without.
	substance uint64
	Desc      protoreflect.MessageDescriptor
}

// legacyTag is the tag of the instrumentation_library_* lists.
const legacyTag = 1000<<3 | uint64(protowire.BytesType)

var tables = map[protoreflect.FullName]*Message{}

// TableOf returns the table of a message's type. Call it only while packages are
// initialised, since it takes no lock.
func TableOf(m proto.Message) *Message { return tableOf(m.ProtoReflect().Descriptor()) }

func tableOf(desc protoreflect.MessageDescriptor) *Message {
	if m := tables[desc.FullName()]; m != nil {
		return m
	}
	m := &Message{Desc: desc}
	tables[desc.FullName()] = m
	for i := range desc.Fields().Len() {
		f := newField(desc.Fields().Get(i))
		m.Fields = append(m.Fields, f)
		m.byTag[f.Tag] = f
		m.byTag[protowire.EncodeTag(f.Desc.Number(), f.Wire)] = f
		if f.Nest == 0 && i > 0 {
			m.Contents, m.legacy = f, f
		} else if f.Role == RoleItem {
			m.Contents = f
		}
	}
	if heir := desc.Fields().ByName(labelHeirs[desc.Name()]); heir != nil {
		m.labels = m.Fields[heir.Index()]
	}
	if name, ok := substances[desc.Name()]; ok && desc.Fields().ByName(name) != nil {
		f := m.Field(name)
		m.substance = f.Bit | f.Rivals
	}
	return m
}

// substances names the field, or a member of the oneof, that a message is there to hold.
var substances = map[protoreflect.Name]protoreflect.Name{
	"AnyValue": "string_value", "ArrayValue": "values", "KeyValueList": "values", "Metric": "gauge",
	"Gauge": "data_points", "Sum": "data_points", "Histogram": "data_points",
	"ExponentialHistogram": "data_points", "Summary": "data_points",
}

func newField(fd protoreflect.FieldDescriptor) *Field {
	k, ok := kinds[fd.Kind()]
	if !ok {
		panic("otlp: no table entry for the type of " + fd.FullName())
	}
	f := &Field{
		Kind: k.kind, Wire: k.wire, Index: uint8(fd.Index()), Presence: fd.HasPresence(), Dropped: notInRecords[fd.Name()],
		Nest: 1, Bit: 1 << fd.Index(), Tag: protowire.EncodeTag(fd.Number(), k.wire), Desc: fd,
	}
	switch {
	case fd.Cardinality() != protoreflect.Repeated:
		f.Rivals = f.Bit
	case k.wire == protowire.BytesType:
		f.List = true
	default:
		f.Packed, f.Rivals = true, f.Bit
		f.Tag = protowire.EncodeTag(fd.Number(), protowire.BytesType)
	}
	if oneof := fd.ContainingOneof(); oneof != nil {
		for i := range oneof.Fields().Len() {
			f.Rivals |= 1 << oneof.Fields().Get(i).Index()
		}
	}
	if f.Kind == KindBytes && idLengths[fd.Name()] > 0 {
		f.Kind, f.IDLength = KindID, idLengths[fd.Name()]
	}
	if f.Kind != KindMessage {
		return f
	}
	f.Msg = tableOf(fd.Message())
	// A record has no envelope, and holds the resource and scope as fields of its own.
	switch inEnvelope := isEnvelope(fd.ContainingMessage()); {
	case isEnvelope(fd.Message()):
		f.Nest = 0
	case inEnvelope && f.List:
		f.Role = RoleItem
	case inEnvelope:
		f.Role, f.Nest = RoleShared, 2
	}
	return f
}

// isEnvelope reports whether a message is one such as ResourceSpans or ScopeLogs.
func isEnvelope(desc protoreflect.MessageDescriptor) bool {
	return desc.Fields().ByName("schema_url") != nil
}

// Field returns the field with the given schema name, which must exist.
func (m *Message) Field(name protoreflect.Name) *Field {
	return m.Fields[m.Desc.Fields().ByName(name).Index()]
}

// Lookup returns the field that a tag belongs to, or nil.
func (m *Message) Lookup(tag uint64) *Field {
	if tag < maxTag {
		return m.byTag[tag]
	}
	return nil
}

// Index finds m's fields in b and returns the set of those present. For each
// it sets slots[f.Index]: to the value, or for a list to the stretch of b that
// holds all its elements. Other slots are left as they are.
func (m *Message) Index(b []byte, slots []wire.Region) (present uint64) {
	for i := 0; i < len(b); {
		tag, start, end := wire.FieldAt(b, i)
		f := m.byTag[tag%maxTag]
		slot := &slots[f.Index]
		if !f.List {
			slot.Start = uint32(start)
		} else if present&f.Bit == 0 {
			slot.Start = uint32(i)
		}
		slot.End = uint32(end)
		present |= f.Bit
		i = end
	}
	return present
}

// IsZero allows for decoders cutting a 32-bit field's varint to 32 bits.
func IsZero(k Kind, v uint64) bool {
	return v == 0 || uint32(v) == 0 && k >= KindEnum && k <= KindFixed32
}

// DecodeSint32 returns the value of a sint32 field.
func DecodeSint32(v uint64) int64 { return protowire.DecodeZigZag(v & math.MaxUint32) }
