package otlp

import (
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/otelsink/otelsink/internal/wire"
)

// A normalizer rewrites valid but irregular bytes as a full decoder would read
// them: the last scalar wins, repeated occurrences of a message merge, a oneof
// keeps its last member, numbers are packed, and unknown fields go. It also
// repairs text and IDs, and turns labels into attributes. Ordinary senders never need it.
type normalizer struct {
	root []byte
	// parts is a stack. A message is read from all its occurrences, in order.
	parts   []wire.Region
	payload *Payload // counts repairs and unknown fields
	path    []*Field // to the message that is being read
	// omit holds the offsets in root of the items to leave out, in order. It lasts for one call.
	omit []int

	// Once the output or the stack has passed the limit, nothing more is added.
	limit      int
	overflowed bool
}

// appendRegular appends the regular form of b, which is an m.
func (n *normalizer) appendRegular(dst []byte, m *Message, b []byte) ([]byte, *Error) {
	n.root, n.parts, n.overflowed = b, append(n.parts[:0], wire.Region{End: uint32(len(b))}), false
	n.path = n.path[:0]
	dst = n.message(slices.Grow(dst, len(b)), m, 0)
	n.root, n.omit = nil, nil
	if n.overflowed {
		return dst, Outgrown("repairing the payload", n.limit)
	}
	return dst, nil
}

// fields calls yield with each field of the message in n.parts[from:to].
func (n *normalizer) fields(from, to int) func(yield func(uint64, []byte) bool) {
	return func(yield func(uint64, []byte) bool) {
		for part := from; part < to; part++ {
			for b := n.parts[part].Of(n.root); len(b) > 0; {
				tag, value, length := wire.ConsumeField(b)
				if !yield(tag, value) {
					return
				}
				b = b[length:]
			}
		}
	}
}

func (n *normalizer) push(value []byte) {
	const limitPerPart = 32 // so the stack takes a quarter of the limit
	if len(n.parts) > n.limit/limitPerPart {
		n.overflowed = true
	} else if len(value) > 0 {
		start := cap(n.root) - cap(value)
		n.parts = append(n.parts, wire.Region{Start: uint32(start), End: uint32(start + len(value))})
	}
}

// message appends the message in n.parts[from:], and pops those parts.
func (n *normalizer) message(dst []byte, m *Message, from int) []byte {
	to, start, hasLabels := len(n.parts), len(dst), false
	var present uint64
	for tag := range n.fields(from, to) {
		switch f := m.Lookup(tag); {
		case f != nil && f.Dropped, tag == legacyTag && m.legacy != nil:
		case f != nil:
			present |= f.Bit
		case tag == labelsTag && m.labels != nil:
			hasLabels = true
		default:
			n.noteUnknown(tag)
		}
	}
	for rest := present; rest != 0; rest &= rest - 1 {
		switch f := m.Fields[bits.TrailingZeros64(rest)]; {
		case f.List:
			dst = n.list(dst, f, f.Tag, from, to)
		case f.Packed:
			dst = n.packed(dst, m, f, from, to)
		default:
			dst = n.singular(dst, m, f, from, to)
		}
	}
	if m.legacy != nil && present&m.legacy.Bit == 0 {
		dst = n.list(dst, m.legacy, legacyTag, from, to)
	}
	if hasLabels {
		dst = n.labels(dst, start, m.labels, from, to)
	}
	n.parts = n.parts[:from]
	return dst
}

// noteUnknown counts a field of the message that is being read.
func (n *normalizer) noteUnknown(tag uint64) {
	var digits [20]byte
	n.payload.NoteUnknown(strconv.AppendUint(digits[:0], tag>>3, 10), func() string {
		names := make([]string, len(n.path))
		for i, f := range n.path {
			names[i] = f.Desc.JSONName()
		}
		return strings.Join(names, ".")
	})
}

func (n *normalizer) list(dst []byte, f *Field, listTag uint64, from, to int) []byte {
	for tag, value := range n.fields(from, to) {
		switch {
		case tag != listTag:
		case f.Role == RoleItem && len(n.omit) > 0 && len(value) > 0 && n.omit[0] == cap(n.root)-cap(value):
			n.omit = n.omit[1:]
		default:
			n.push(value)
			dst = n.value(dst, f, value, to)
		}
	}
	return dst
}

func (n *normalizer) packed(dst []byte, m *Message, f *Field, from, to int) []byte {
	dst, start := wire.Open(dst, f.Tag)
	for tag, value := range n.fields(from, to) {
		if m.Lookup(tag) == f {
			dst = append(dst, value...)
		}
	}
	return wire.Close(dst, start)
}

func (n *normalizer) singular(dst []byte, m *Message, f *Field, from, to int) []byte {
	var last []byte
	set := false
	for tag, value := range n.fields(from, to) {
		switch other := m.Lookup(tag); {
		case other == f:
			last, set = value, true
			if f.Kind == KindMessage {
				n.push(value)
			}
		case other != nil && other.Bit&f.Rivals != 0:
			set, n.parts = false, n.parts[:to]
		}
	}
	if !set {
		return dst
	}
	return n.value(dst, f, last, to)
}

// value appends one field and pops n.parts[from:], from which a message is read.
func (n *normalizer) value(dst []byte, f *Field, value []byte, from int) []byte {
	if f.Kind == KindMessage {
		dst, start := wire.Open(dst, f.Tag)
		n.path = append(n.path, f)
		dst = n.message(dst, f.Msg, from)
		n.path = n.path[:len(n.path)-1]
		return wire.Close(dst, start)
	}
	n.parts = n.parts[:from]
	if f.Wire != protowire.BytesType {
		return append(wire.AppendVarint(dst, f.Tag), value...)
	}
	if f.Kind == KindString && !wire.ValidText(value) {
		n.payload.Repairs++
		dst, start := wire.Open(dst, f.Tag)
		return wire.Close(n.repair(dst, value), start)
	}
	if f.Kind == KindID {
		if id, ok := repairID(f, value); ok {
			n.payload.Repairs++
			n.overflowed = n.overflowed || len(dst)+f.IDLength > n.limit
			if n.overflowed {
				return dst
			}
			return wire.AppendBytes(dst, f.Tag, id[:f.IDLength])
		}
		n.payload.HasOddIDs = n.payload.HasOddIDs || isOddID(f, value)
	}
	if len(dst)+len(value) > n.limit {
		n.overflowed = true
		return dst
	}
	return wire.AppendBytes(dst, f.Tag, value)
}

// repair appends text with U+FFFD for each run of invalid UTF-8. That can double
// its length, so it stops at the limit, which bytes.ToValidUTF8 would not.
func (n *normalizer) repair(dst, text []byte) []byte {
	inRun := false
	for len(text) > 0 && !n.overflowed {
		r, size := utf8.DecodeRune(text)
		invalid := r == utf8.RuneError && size == 1
		if !invalid || !inRun {
			dst = utf8.AppendRune(dst, r)
		}
		text, inRun = text[size:], invalid
		n.overflowed = len(dst) > n.limit
	}
	return dst
}
