package otlp

import (
	"bytes"
	"encoding/hex"

	"github.com/otelsink/otelsink/internal/wire"
)

const traceIDLength = 16

// repairID returns the ID that one of the wrong length stands for, if it has just
// one meaning: it is its own hex text, or a trace ID without its leading zeros, or both.
func repairID(f *Field, id []byte) (repaired [traceIDLength]byte, ok bool) {
	mayBeShort := f.IDLength == traceIDLength
	switch digits := 2 * f.IDLength; {
	case len(id) == 0, len(id) == f.IDLength, len(id) > digits:
		return repaired, false
	case len(id) != digits && !mayBeShort:
		return repaired, false
	case len(id) < f.IDLength:
		copy(repaired[f.IDLength-len(id):], id)
		return repaired, true
	default:
		text := [2 * traceIDLength]byte([]byte("00000000000000000000000000000000"))
		copy(text[digits-len(id):], id)
		_, err := hex.Decode(repaired[:], text[:digits])
		return repaired, err == nil
	}
}

// IsNoID reports whether an ID is empty or all zeros, which OTLP takes for none.
func IsNoID(id []byte) bool { return len(bytes.TrimLeft(id, "\x00")) == 0 }

func isOddID(f *Field, value []byte) bool {
	return f.Kind == KindID && len(value) != 0 && len(value) != f.IDLength
}

// HasOddID reports whether the item has an ID of the wrong length, also in a link or
// an exemplar. OTLP's readers refuse a whole request for one.
func (it *Item) HasOddID() bool { return hasOddID(Shapes[it.Signal].Item, it.Body) }

func hasOddID(m *Message, b []byte) bool {
	for i := 0; i < len(b); {
		tag, start, end := wire.FieldAt(b, i)
		f, value := m.Lookup(tag), b[start:end]
		if isOddID(f, value) || f.Kind == KindMessage && hasOddID(f.Msg, value) {
			return true
		}
		i = end
	}
	return false
}
