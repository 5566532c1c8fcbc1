package wire

import (
	"encoding/binary"
	"unicode/utf8"
)

// IsASCII examines b eight bytes at a time, since text is most of a payload.
func IsASCII(b []byte) bool {
	if len(b) < 8 {
		var all byte
		for _, c := range b {
			all |= c
		}
		return all < utf8.RuneSelf
	}
	all := binary.LittleEndian.Uint64(b[len(b)-8:])
	for ; len(b) > 8; b = b[8:] {
		all |= binary.LittleEndian.Uint64(b)
	}
	return all&0x8080808080808080 == 0
}

// ValidText reports whether b is UTF-8, as a protobuf string must be.
func ValidText(b []byte) bool { return IsASCII(b) || utf8.Valid(b) }
