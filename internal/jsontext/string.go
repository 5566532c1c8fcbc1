package jsontext

import (
	"encoding/base64"
	"encoding/binary"
	"math/bits"
)

// Text is most of a payload, so it is examined eight bytes at a time.
const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// specials has a high bit set if w holds a byte that JSON strings must escape:
// a control character, a quote or a backslash. The lowest such bit is exact.
func specials(w uint64) uint64 {
	return ((w - lowBits*0x20) | ((w ^ lowBits*'"') - lowBits) | ((w ^ lowBits*'\\') - lowBits)) &^ w & highBits
}

// PlainLength returns how many of b's first bytes JSON strings hold as they are.
func PlainLength(b []byte) int {
	i := 0
	for ; i+8 <= len(b); i += 8 {
		if found := specials(binary.LittleEndian.Uint64(b[i:])); found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	if len(b) >= 8 && specials(binary.LittleEndian.Uint64(b[len(b)-8:])) == 0 {
		return len(b)
	}
	for i < len(b) && b[i] >= 0x20 && b[i] != '"' && b[i] != '\\' {
		i++
	}
	return i
}

const hexDigits = "0123456789abcdef"

// shortEscapes gives the letter after the backslash, where JSON has one.
var shortEscapes = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

// AppendEscaped appends valid UTF-8 as the inside of a JSON string.
func AppendEscaped(dst, s []byte) []byte {
	// Most strings are short and need no escape: check and copy them in one pass.
	if n := len(s); n >= 8 && n <= cap(dst)-len(dst) {
		to, last := dst[len(dst):len(dst)+n], binary.LittleEndian.Uint64(s[n-8:])
		found := specials(last)
		for i := 0; i+8 < n && found == 0; i += 8 {
			w := binary.LittleEndian.Uint64(s[i : i+8])
			binary.LittleEndian.PutUint64(to[i:i+8], w)
			found = specials(w)
		}
		if found == 0 {
			binary.LittleEndian.PutUint64(to[n-8:], last)
			return dst[:len(dst)+n]
		}
	}
	for {
		n := PlainLength(s)
		dst = append(dst, s[:n]...)
		if n == len(s) {
			return dst
		}
		if c := s[n]; shortEscapes[c] != 0 {
			dst = append(dst, '\\', shortEscapes[c])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&15])
		}
		s = s[n+1:]
	}
}

// AppendQuoted appends a JSON string, unfinished once dst is longer than limit.
func AppendQuoted(dst, s []byte, limit int) []byte {
	const piece = 64 << 10
	dst = append(dst, '"')
	for len(s) > 0 && len(dst) <= limit {
		n := min(len(s), piece)
		dst, s = AppendEscaped(dst, s[:n]), s[n:]
	}
	return append(dst, '"')
}

// AppendBase64 appends bytes as a JSON string.
func AppendBase64(dst, b []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), b), '"')
}

// CloseWith ends an object or a list. Writers put a comma after every member, and
// this overwrites the last one.
func CloseWith(dst []byte, bracket byte) []byte {
	if last := len(dst) - 1; dst[last] == ',' {
		dst[last] = bracket
		return dst
	}
	return append(dst, bracket)
}
