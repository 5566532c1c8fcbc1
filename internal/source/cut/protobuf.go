package cut

import (
	"iter"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/wire"
)

// legacyScopesTag is that of a resource's scopes before OTLP 0.19.
const legacyScopesTag = 1000<<3 | uint64(protowire.BytesType)

func isProtobuf(message []byte) bool {
	for len(message) > 0 {
		_, _, n := protowire.ConsumeField(message)
		if n < 0 {
			return false
		}
		message = message[n:]
	}
	return true
}

// fields yields each whole field of a well-formed message, with its tag.
func fields(message []byte) iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		for rest := message; len(rest) > 0; {
			tag, _, n := wire.ConsumeField(rest)
			if !yield(tag, rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// message cuts an m at its list, and repeats its other fields. The request has the tag 0.
func (c *cutter) message(m *otlp.Message, tag uint64, message []byte) error {
	if !isProtobuf(message) {
		return ErrUnreadable
	}
	list, listTag := listOf(m, message)
	if list == nil {
		return ErrIndivisible
	}
	var others []byte
	for tag, field := range fields(message) {
		if tag == listTag || tag == legacyScopesTag && holdsScopes(m) {
			continue
		}
		if len(others)+len(field) > c.room {
			return ErrIndivisible
		}
		others = append(others, field...)
	}
	elements := func(yield func([]byte) bool) {
		for tag, field := range fields(message) {
			if tag == listTag && !yield(field) {
				return
			}
		}
	}
	// The list goes first, so that a part begins as the sink expects a request to.
	return c.within(frame{tag: tag, tail: others}, func() error {
		return c.pack(elements, "", func(field []byte) error {
			_, value, _ := wire.ConsumeField(field)
			return c.message(list.Msg, listTag, value)
		})
	})
}

func holdsScopes(m *otlp.Message) bool { return m.Contents != nil && m.Contents.Role != otlp.RoleItem }

// listOf returns the field at which a message can be cut and the tag that it has
// there, or nil. The legacy list of scopes counts only without the current one.
func listOf(m *otlp.Message, message []byte) (list *otlp.Field, listTag uint64) {
	isMetric := m == otlp.Shapes[otlp.Metrics].Item
	for tag := range fields(message) {
		switch f := m.Lookup(tag); {
		case tag == legacyScopesTag && holdsScopes(m):
			list, listTag = m.Contents, tag
		case f == nil:
		case isMetric && f.Bit&otlp.MetricData != 0:
			if list != nil {
				return nil, 0 // One replaces or extends the other, which parts cannot show.
			}
			list, listTag = f, tag
		case f.Msg != nil && f.Nest == 0, f.Role == otlp.RoleItem, f.Desc.Name() == "data_points":
			return f, tag
		}
	}
	return list, listTag
}
