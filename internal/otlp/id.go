package otlp

import (
	"bytes"
	"encoding/hex"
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
