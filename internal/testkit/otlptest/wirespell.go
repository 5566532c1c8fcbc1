package otlptest

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otelsink/otelsink/pkg/convert"
)

// A WireStyle is a set of unusual ways to write the same protobuf.
type WireStyle uint

// The styles.
const (
	WireShuffled WireStyle = 1 << iota // fields in any order
	WireRepeated                       // scalars overwritten, messages in two parts
	WireSwitched                       // another member of a oneof first
	WireUnpacked                       // a tag for each number of a list
	WirePadded                         // varints longer than they need be
	WireUnknown                        // unknown fields and groups
	WireLegacy                         // field 1000 in place of the scopes, or beside them
	WireBadText                        // invalid UTF-8 for each U+FFFD
	WireLabels                         // labels in place of attributes that are all strings
	WireHexIDs                         // IDs as their own hex text
	WireShortIDs                       // trace IDs without their leading zeros
	WireAll      WireStyle = 1<<iota - 1
)

// RespellWire rewrites the output of [Protobuf], the same way for the same seed.
func RespellWire(signal convert.Signal, payload []byte, style WireStyle, seed uint64) []byte {
	return wireSpeller{newRandom(signal, seed), style}.message(payload, NewRequest(signal).ProtoReflect().Descriptor(), 0)
}

type wireSpeller struct {
	random
	style WireStyle
}

func (w wireSpeller) uses(style WireStyle) bool { return w.style&style != 0 && w.IntN(2) == 0 }

func (w wireSpeller) message(b []byte, message protoreflect.MessageDescriptor, depth int) (out []byte) {
	var queues [][]wireField // one for each field, within which order matters
	legacy := depth == 1 && w.uses(WireLegacy)
	var previous protowire.Number
	fields := must(wireFields(b))
	heir := labelHeirs[message.Name()]
	asLabels := heir != 0 && w.uses(WireLabels) && !slices.ContainsFunc(fields, func(f wireField) bool { return f.number == heir && labelOf(f.value) == nil })
	for _, f := range fields {
		if f.number != previous {
			queues, previous = append(queues, nil), f.number
		}
		spelled := w.field(f, message.Fields().ByNumber(f.number), depth)
		if asLabels && f.number == heir {
			spelled = []wireField{{1, f.wire, labelOf(f.value)}}
		}
		if depth == 1 && f.number == 2 {
			if legacy {
				spelled[0].number = legacyList
			} else if w.style&WireLegacy != 0 {
				spelled = append(spelled, wireField{legacyList, f.wire, f.value})
			}
		}
		queues[len(queues)-1] = append(queues[len(queues)-1], spelled...)
	}
	// An unknown field must not stand in the place of content, even in one part of a message.
	mayBeHollow := lacksContent(message, fields) || w.style&WireRepeated != 0 && lacksContent(message, nil)
	if !mayBeHollow && w.uses(WireUnknown) {
		queues = append(queues, []wireField{pick(w.random,
			wireField{90, protowire.VarintType, []byte{1}}, wireField{91, protowire.BytesType, []byte{0xff}},
			wireField{92, protowire.Fixed32Type, w.bytes(4)}, wireField{protowire.MaxValidNumber, protowire.Fixed64Type, w.bytes(8)},
			wireField{93, protowire.StartGroupType, protowire.AppendTag(Wrap(1), 93, protowire.EndGroupType)})})
	}
	for len(queues) > 0 {
		i := 0
		if w.style&WireShuffled != 0 {
			i = w.IntN(len(queues))
		}
		out = w.append(out, queues[i][0])
		if queues[i] = queues[i][1:]; len(queues[i]) == 0 {
			queues = slices.Delete(queues, i, i+1)
		}
	}
	return out
}

func (w wireSpeller) field(f wireField, field protoreflect.FieldDescriptor, depth int) (out []wireField) {
	if oneof := field.ContainingOneof(); oneof != nil && w.uses(WireSwitched) {
		out = append(out, zeroField(oneof.Fields().Get(w.IntN(oneof.Fields().Len()))))
	}
	switch {
	case field.Message() != nil:
		f.value = w.message(f.value, field.Message(), depth+1)
		if !field.IsList() && len(f.value) > 0 && w.uses(WireRepeated) {
			_, _, n := protowire.ConsumeField(f.value)
			out, f.value = append(out, wireField{f.number, f.wire, f.value[:n]}), f.value[n:]
		}
	case field.IsPacked():
		for wire := wireTypeOf(field); len(f.value) > 0 && w.style&WireUnpacked != 0 && w.IntN(8) > 0; {
			n := protowire.ConsumeFieldValue(f.number, wire, f.value)
			out, f.value = append(out, wireField{f.number, wire, f.value[:n]}), f.value[n:]
		}
	case !field.IsList() && w.uses(WireRepeated):
		out = append(out, zeroField(field))
	}
	if field.Kind() == protoreflect.StringKind && w.style&WireBadText != 0 {
		f.value = bytes.ReplaceAll(f.value, []byte("\ufffd"), []byte(pick(w.random, "\xff", "\xc0\x80", "\xed\xa0\x80")))
	}
	if size := map[protoreflect.Name]int{"trace_id": 16, "span_id": 8, "parent_span_id": 8}[field.Name()]; size > 0 && len(f.value) == size {
		f.value = w.id(f.value)
	}
	return append(out, f)
}

// id respells an ID of the right length.
func (w wireSpeller) id(id []byte) []byte {
	const traceIDLength = 16
	spelled := id
	for len(id) == traceIDLength && len(spelled) > 1 && spelled[0] == 0 && w.uses(WireShortIDs) {
		spelled = spelled[1:]
	}
	if 2*len(spelled) > len(id) && w.uses(WireHexIDs) {
		return hex.AppendEncode(nil, spelled)
	}
	return spelled
}

// labelOf returns the label that an attribute could have been, or nil.
func labelOf(attribute []byte) []byte {
	parts := must(wireFields(attribute))
	value := must(wireFields(lastValue(parts, 2)))
	if len(value) != 1 || value[0].number != 1 {
		return nil
	}
	return append(Wrap(1, lastValue(parts, 1)), Wrap(2, value[0].value)...)
}

func zeroField(field protoreflect.FieldDescriptor) wireField {
	wire := wireTypeOf(field)
	size := map[protowire.Type]int{protowire.VarintType: 1, protowire.Fixed32Type: 4, protowire.Fixed64Type: 8}[wire]
	return wireField{field.Number(), wire, make([]byte, size)}
}

func (w wireSpeller) append(dst []byte, f wireField) []byte {
	dst = w.varint(dst, protowire.EncodeTag(f.number, f.wire))
	switch f.wire {
	case protowire.VarintType:
		v, _ := protowire.ConsumeVarint(f.value)
		return w.varint(dst, v)
	case protowire.BytesType:
		dst = w.varint(dst, uint64(len(f.value)))
	}
	return append(dst, f.value...)
}

func (w wireSpeller) varint(dst []byte, v uint64) []byte {
	dst = protowire.AppendVarint(dst, v)
	for n := protowire.SizeVarint(v); n < binary.MaxVarintLen64 && w.uses(WirePadded); n++ {
		dst[len(dst)-1] |= 0x80
		dst = append(dst, 0)
	}
	return dst
}

// LengthPrefixed puts each message after its 4-byte big-endian length.
func LengthPrefixed(messages ...[]byte) (out []byte) {
	for _, m := range messages {
		out = append(binary.BigEndian.AppendUint32(out, uint32(len(m))), m...)
	}
	return out
}

var zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
	return must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithZeroFrames(true)))
})

// Zstandard compresses data.
func Zstandard(data []byte) []byte { return zstdEncoder().EncodeAll(data, nil) }
