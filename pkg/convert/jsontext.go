package convert

import (
	"bytes"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// A jsonText is a cursor over JSON syntax. A method that fails sets err and
// returns false.
type jsonText struct {
	data    []byte
	pos     int
	err     *Error
	scratch []byte // the last string that had escapes
	nesting []byte // the closing brackets that skip still expects
}

var byteOrderMark = []byte("\xef\xbb\xbf")

// peek passes over white space and returns the next byte, or 0 at the end.
func (t *jsonText) peek() byte {
	for ; t.pos < len(t.data); t.pos++ {
		if c := t.data[t.pos]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

// nextDocument is peek between documents, where byte-order marks may stand too.
func (t *jsonText) nextDocument() (c byte, more bool) {
	for c = t.peek(); bytes.HasPrefix(t.data[t.pos:], byteOrderMark); c = t.peek() {
		t.pos += len(byteOrderMark)
	}
	return c, t.pos < len(t.data)
}

func (t *jsonText) failf(format string, args ...any) bool {
	t.err = errorf(ReasonMalformed, format, args...)
	return false
}

// expected fails with what should have been at the cursor and what is.
func (t *jsonText) expected(what string) bool {
	found := "other text"
	switch c := t.peek(); {
	case t.endsInToken():
		found = "the end of the payload, which is cut short"
	case c == '{':
		found = "an object"
	case c == '[':
		found = "a list"
	case c == '"':
		found = "a string"
	case c == '-' || isDigit(c):
		found = "a number"
	case c == '}' || c == ']' || c == ',' || c == ':':
		found = fmt.Sprintf("%q", c)
	case t.at("true") || t.at("false"):
		found = "a boolean"
	case t.at("null"):
		found = "null"
	}
	return t.failf("expected %s, found %s", what, found)
}

// endsInToken reports whether all that is left is an unfinished word or number.
func (t *jsonText) endsInToken() bool {
	rest := t.data[t.pos:]
	for _, word := range []string{"true", "false", "null", "NaN", "Infinity", "-Infinity", ".0", "e+0", "e-0", "E+0", "E-0"} {
		if len(rest) < len(word) && word[:len(rest)] == string(rest) {
			return true
		}
	}
	return false
}

// place describes the cursor's position.
func (t *jsonText) place() string {
	before := t.data[:t.pos]
	return fmt.Sprintf("JSON, line %d, column %d",
		1+bytes.Count(before, []byte{'\n'}), t.pos-bytes.LastIndexByte(before, '\n'))
}

func (t *jsonText) at(word string) bool {
	return len(t.data)-t.pos >= len(word) && string(t.data[t.pos:t.pos+len(word)]) == word
}

// take passes over word if it is at the cursor.
func (t *jsonText) take(word string) bool {
	if !t.at(word) {
		return false
	}
	t.pos += len(word)
	return true
}

// open enters an object or a list and reports whether it has a first member.
func (t *jsonText) open(opening, closing byte) bool {
	if t.peek() != opening {
		if opening == '{' {
			return t.expected("an object")
		}
		return t.expected("a list")
	}
	if t.pos++; t.peek() == closing {
		t.pos++
		return false
	}
	return true
}

// more follows a member and reports whether another comes.
func (t *jsonText) more(closing byte) bool {
	switch t.peek() {
	case ',':
		t.pos++
		return true
	case closing:
		t.pos++
		return false
	}
	return t.expected(fmt.Sprintf("',' or %q", closing))
}

// key reads a member's name and its colon.
func (t *jsonText) key() ([]byte, bool) {
	if t.peek() != '"' {
		return nil, t.expected("a key in quotes")
	}
	key, ok := t.quoted()
	if !ok {
		return nil, false
	}
	if t.peek() != ':' {
		return nil, t.expected("':'")
	}
	t.pos++
	return key, true
}

// quoted reads the string at the cursor. The result is valid until the next
// call, and may not be UTF-8.
func (t *jsonText) quoted() ([]byte, bool) {
	start := t.pos + 1
	end := start + plainLength(t.data[start:])
	if end < len(t.data) && t.data[end] == '"' {
		t.pos = end + 1
		return t.data[start:end], true
	}
	t.pos, t.scratch = end, append(t.scratch[:0], t.data[start:end]...)
	for t.pos < len(t.data) {
		switch t.data[t.pos] {
		case '"':
			t.pos++
			return t.scratch, true
		case '\\':
			if !t.escape() {
				return nil, t.failf("a string has an escape that is unknown or cut short")
			}
		default:
			return nil, t.failf("a string has a line break or another control character without an escape")
		}
		n := plainLength(t.data[t.pos:])
		t.scratch = append(t.scratch, t.data[t.pos:t.pos+n]...)
		t.pos += n
	}
	return nil, t.expected("the end of a string")
}

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// escape moves the escape at the cursor to scratch.
func (t *jsonText) escape() bool {
	if t.pos+1 < len(t.data) && unescaped[t.data[t.pos+1]] != 0 {
		t.scratch = append(t.scratch, unescaped[t.data[t.pos+1]])
		t.pos += 2
		return true
	}
	r, ok := t.codeUnit()
	if !ok {
		return false
	}
	t.pos += len(`\u0000`)
	if utf16.IsSurrogate(r) {
		low, _ := t.codeUnit()
		if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
			// Half a pair is invalid text, to be repaired and counted like any other.
			t.scratch = append(t.scratch, 0xff)
			return true
		}
		t.pos += len(`\u0000`)
	}
	t.scratch = utf8.AppendRune(t.scratch, r)
	return true
}

func (t *jsonText) codeUnit() (rune, bool) {
	if !t.at(`\u`) || len(t.data)-t.pos < len(`\u0000`) {
		return 0, false
	}
	unit, err := strconv.ParseUint(string(t.data[t.pos+2:t.pos+6]), 16, 16)
	return rune(unit), err == nil
}

func isDigit(c byte) bool { return c-'0' < 10 }

// numberText reads a number, or one of the words that Python and others write
// for doubles that JSON has no number for.
func (t *jsonText) numberText() []byte {
	start := t.pos
	t.pos += jsonNumberLength(t.data[start:])
	if t.pos == start && !t.take("NaN") && !t.take("Infinity") && !t.take("-Infinity") {
		return nil
	}
	return t.data[start:t.pos]
}

// jsonNumberLength returns the length of the JSON number that b begins with, or 0.
func jsonNumberLength(b []byte) int {
	digits := func(i int) int {
		for i < len(b) && isDigit(b[i]) {
			i++
		}
		return i
	}
	start := 0
	if len(b) > 0 && b[0] == '-' {
		start++
	}
	end := digits(start)
	if end == start || b[start] == '0' && end > start+1 {
		return 0
	}
	if end+1 < len(b) && b[end] == '.' && isDigit(b[end+1]) {
		end = digits(end + 1)
	}
	if end+1 < len(b) && b[end]|0x20 == 'e' {
		i := end + 1
		if b[i] == '+' || b[i] == '-' {
			i++
		}
		if digits(i) > i {
			end = digits(i)
		}
	}
	return end
}

// deepestSkipped is more than the highest limit on depth lets any reader enter.
const deepestSkipped = 1 << 16

// skip checks and passes over one value, without recursion.
func (t *jsonText) skip() bool {
	t.nesting = t.nesting[:0]
	for {
		entered := false
		switch c := t.peek(); c {
		case '{', '[':
			closing := c + 2 // in ASCII, for both kinds
			if entered = t.open(c, closing); entered {
				t.nesting = append(t.nesting, closing)
			}
			if len(t.nesting) > deepestSkipped {
				t.err = errorf(ReasonTooDeep, "the JSON is nested more than %d deep", deepestSkipped)
				return false
			}
		case '"':
			if _, ok := t.quoted(); !ok {
				return false
			}
		default:
			if t.numberText() == nil && !t.take("true") && !t.take("false") && !t.take("null") {
				return t.expected("a value")
			}
		}
		for !entered && len(t.nesting) > 0 && !t.more(t.nesting[len(t.nesting)-1]) {
			if t.err != nil {
				return false
			}
			t.nesting = t.nesting[:len(t.nesting)-1]
		}
		if len(t.nesting) == 0 {
			return true
		}
		if t.nesting[len(t.nesting)-1] == '}' {
			if _, ok := t.key(); !ok {
				return false
			}
		}
	}
}
