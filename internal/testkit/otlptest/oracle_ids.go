package otlptest

import (
	"encoding/hex"
	"strings"
)

// spanID models the repair of an ID that is its own hex text.
func spanID(id []byte) []byte {
	if decoded, err := hex.DecodeString(string(id)); err == nil && len(decoded) == 8 {
		return decoded
	}
	return id
}

// traceID models the repair of a trace ID that is short, or is its own hex text.
func traceID(id []byte) []byte {
	text := string(id)
	if len(id) <= 16 {
		text = hex.EncodeToString(id)
	}
	if len(text) == 0 || len(text) > 32 {
		return id
	}
	if decoded, err := hex.DecodeString(strings.Repeat("0", 32-len(text)) + text); err == nil {
		return decoded
	}
	return id
}
