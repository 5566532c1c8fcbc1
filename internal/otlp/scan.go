package otlp

import (
	"fmt"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/otelsink/otelsink/internal/wire"
)

// A fault is the reason that a scan stopped.
type fault uint8

const (
	faultNone fault = iota
	faultTruncated
	faultTag
	faultNumber
	faultWireType
	faultDepth
	faultRetired
	faultHollow
)

// A reading is what a scan found.
type reading struct {
	fault fault
	at    int // the fault's offset

	items         int
	unknown       int  // fields that the table does not have
	badText       int  // strings that are not UTF-8
	oddIDs        int  // IDs of the wrong length, and spans with none
	hasNonText    bool // an item has a number or a binary ID, which no text field of another signal passes for
	nameIsMessage bool // a span's name begins as a gauge or a log's body does
	irregular     bool // the bytes need the normaliser

	// hollow says that a value, a list or a metric's data holds only unknown fields. That
	// is no fault until the signal is known, or such metrics would pass for spans.
	hollow  bool
	retired string // the field in which a metric has its only data, if OTLP has retired it
}

func (r *reading) blemishes() int { return r.unknown + r.badText + r.oddIDs }

// maxLengthBytes is the longest spelling of a length that every decoder reads.
const maxLengthBytes = 5

// isBinary reports whether more of b is unprintable than damage to text explains.
func isBinary(b []byte) bool {
	unprintable := 0
	for rest := b; len(rest) > 0 && unprintable <= len(b)/4; {
		r, n := utf8.DecodeRune(rest)
		if r < ' ' || r == utf8.RuneError {
			unprintable++
		}
		rest = rest[n:]
	}
	return unprintable > len(b)/4
}

// A scanner validates untrusted protobuf bytes against the table. It accepts
// what a full decoder does, with two differences: invalid UTF-8 is counted and
// not refused, and a known field with the wrong wire type is a fault, as
// passing over it would lose its value.
type scanner struct {
	reading
	root     []byte
	skip     Role // fields with this role are not entered
	strict   bool // a hollow message is a fault
	maxDepth int
	path     Path
}

// scan reads b as m. It allocates nothing, even on a fault, because most
// payloads are also tried as the two signals that they are not.
func (s *scanner) scan(m *Message, b []byte, skip Role) reading {
	return s.run(m, b, b, skip, 0)
}

// scanItem reads one item of a request.
func (s *scanner) scanItem(signal Signal, request, item []byte) reading {
	return s.run(Shapes[signal].Item, request, item, 0, 1)
}

func (s *scanner) run(m *Message, root, b []byte, skip Role, depth int) reading {
	s.reading, s.root, s.skip, s.path = reading{}, root, skip, s.path[:0]
	s.message(m, b, depth)
	s.root = nil
	return s.reading
}

func (s *scanner) fail(f fault, at []byte) bool {
	s.fault, s.at = f, cap(s.root)-cap(at)
	return false
}

func (s *scanner) message(m *Message, b []byte, depth int) bool {
	if depth > s.maxDepth {
		return s.fail(faultDepth, b)
	}
	var seen uint64
	hasLegacy, hasUnknown := false, false
	for i := 0; i < len(b); {
		at := i
		tag := uint64(b[i])
		i++
		if tag >= 0x80 {
			var n int
			tag, n = protowire.ConsumeVarint(b[at:])
			if n < 0 {
				return s.fail(faultTag, b[at:])
			}
			i = at + n
			s.irregular = s.irregular || n != protowire.SizeVarint(tag)
		}
		f := m.Lookup(tag)
		if f == nil {
			i = s.unknownField(m, b, at, depth)
			if i < 0 {
				return false
			}
			hasLegacy = hasLegacy || tag == legacyTag && m.legacy != nil
			hasUnknown = true
			continue
		}
		if seen&f.Rivals != 0 || f.Dropped || tag != f.Tag {
			s.irregular = true
		}
		seen |= f.Bit

		if typ := protowire.Type(tag & 7); typ != protowire.BytesType {
			n := wire.NumberLength(typ, b[i:])
			if n < 0 {
				s.fail(faultNumber, b[at:])
				return s.within(f, b[:at], tag)
			}
			s.hasNonText = s.hasNonText || depth == 1
			i += n
			continue
		}
		var value []byte
		if i < len(b) && b[i] < 0x80 && int(b[i]) < len(b)-i {
			value = b[i+1 : i+1+int(b[i])]
			i += 1 + len(value)
		} else {
			var n int
			value, n = protowire.ConsumeBytes(b[i:])
			if n < 0 {
				s.fail(faultTruncated, b[at:])
				return s.within(f, b[:at], tag)
			}
			i += n
			s.irregular = s.irregular || n-len(value) > maxLengthBytes
		}
		if f.Msg == KeyValue && depth+2 <= s.maxDepth && isPlainAttribute(value) {
			continue
		}
		if !s.delimited(f, value, depth) {
			return s.within(f, b[:at], tag)
		}
	}
	if hasUnknown && m.substance != 0 && seen&m.substance == 0 && !s.withoutSubstance(m, b, seen) {
		return false
	}
	if m == Shapes[Traces].Item && seen&(SpanTraceID.Bit|SpanSpanID.Bit) == 0 {
		s.oddIDs++
	}
	return !hasLegacy || seen&m.legacy.Bit != 0 || s.legacyList(m.legacy, b, depth)
}

// withoutSubstance checks a message that has unknown fields, and lacks what it is there
// to hold. It is hollow if it has nothing else, or if one of them could be what it lacks.
func (s *scanner) withoutSubstance(m *Message, b []byte, seen uint64) bool {
	for rest := b; len(rest) > 0; {
		tag, value, n := wire.ConsumeField(rest)
		couldHold := protowire.Type(tag&7) == protowire.BytesType && len(value) > 0
		if m.Lookup(tag) != nil || seen != 0 && !couldHold {
			rest = rest[n:]
			continue
		}
		s.hollow = true
		if !s.strict {
			return true
		}
		s.retired = retiredField(rest)
		if m == Shapes[Metrics].Item && s.retired != "" {
			return s.fail(faultRetired, rest)
		}
		return s.fail(faultHollow, rest)
	}
	return true
}

// delimited checks the value of a length-delimited field.
func (s *scanner) delimited(f *Field, value []byte, depth int) bool {
	switch f.Kind {
	case KindMessage:
		if f.Role != 0 {
			if f.Role == RoleItem {
				s.items++
			}
			if f.Role == s.skip {
				return true
			}
		}
		return s.message(f.Msg, value, depth+f.Nest)
	case KindString:
		if !wire.ValidText(value) {
			s.badText++
			s.irregular = true
		}
		if !s.hasNonText && f == SpanName && len(value) > 0 && value[0] == KeyTag {
			s.nameIsMessage = true
		}
	case KindID:
		if len(value) == f.IDLength {
			s.hasNonText = s.hasNonText || isBinary(value)
		} else if len(value) != 0 {
			s.oddIDs++
			s.irregular = true
		}
	case KindBytes:
	default:
		if f.Wire == protowire.Fixed64Type {
			value = value[len(value)&^7:] // any eight bytes are a number
		}
		for len(value) > 0 {
			n := wire.NumberLength(f.Wire, value)
			if n < 0 {
				return s.fail(faultNumber, value)
			}
			value = value[n:]
		}
	}
	return true
}

// unknownField passes over the field at b[at:] and returns the offset after
// it, or -1 on a fault.
func (s *scanner) unknownField(m *Message, b []byte, at, depth int) int {
	num, typ, n := protowire.ConsumeTag(b[at:])
	if n < 0 || !num.IsValid() {
		s.fail(faultTag, b[at:])
		return -1
	}
	if known := m.Desc.Fields().ByNumber(num); known != nil {
		s.fail(faultWireType, b[at:])
		s.path = append(s.path, Step{known.JSONName(), -1})
		return -1
	}
	length := protowire.ConsumeFieldValue(num, typ, b[at+n:])
	if length < 0 {
		s.fail(faultTruncated, b[at:])
		return -1
	}
	switch tag := protowire.EncodeTag(num, typ); {
	case tag == legacyTag && m.legacy != nil:
	case tag == labelsTag && m.labels != nil:
		if !s.label(b[at:], depth) {
			return -1
		}
	default:
		s.unknown++
	}
	s.irregular = true
	return at + n + length
}

// legacyList checks field 1000 as the list that replaced it.
func (s *scanner) legacyList(f *Field, b []byte, depth int) bool {
	for at := 0; at < len(b); {
		tag, value, n := wire.ConsumeField(b[at:])
		if tag == legacyTag && !s.delimited(f, value, depth) {
			return s.within(f, b[:at], tag)
		}
		at += n
	}
	return true
}

// within adds f, which follows the bytes before, to the fault's path.
func (s *scanner) within(f *Field, before []byte, tag uint64) bool {
	index := -1
	if f.List {
		for index = 0; len(before) > 0; {
			t, _, n := wire.ConsumeField(before)
			if t == tag {
				index++
			}
			before = before[n:]
		}
	}
	s.path = append(s.path, Step{f.Desc.JSONName(), index})
	return false
}

// err describes the last scan's fault.
func (s *scanner) err() *Error {
	e := TooDeep(s.maxDepth)
	switch s.fault {
	case faultDepth:
	case faultHollow:
		e = Errorf(ReasonNotOTLP, "its content is in a field that OTLP does not have, so it would be written empty (protobuf, byte %d)", s.at)
	case faultRetired:
		e = Errorf(ReasonNotOTLP, "the metric has its points in %s, %s (protobuf, byte %d)", s.retired, RetiredAdvice, s.at)
	default:
		e = &Error{Reason: ReasonMalformed, Cause: fmt.Sprintf("%s (protobuf, byte %d)", faultCauses[s.fault], s.at)}
	}
	e.Path = s.path.String()
	return e
}

var faultCauses = map[fault]string{
	faultTruncated: "a field is cut short or unreadable",
	faultTag:       "a field's tag is unreadable",
	faultNumber:    "a number is cut short or too long",
	faultWireType:  "the field has another type than OTLP gives it",
}
