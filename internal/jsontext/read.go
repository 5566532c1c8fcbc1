// Package jsontext reads and writes JSON's tokens, numbers and escapes. It knows
// nothing of what they mean.
package jsontext

import (
	"bytes"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// A Reader is a cursor over JSON syntax. A method that fails sets Err and returns
// false. No error quotes the text.
type Reader struct {
	Data    []byte
	Pos     int
	Err     error
	scratch []byte    // the last string that had escapes
	nesting []bracket // those that Skip has entered
	// Revisits makes Skip remember where long values end, for a caller that looks
	// ahead at each level of nesting and must still take linear time.
	Revisits bool
	ends     map[int]int
	// Place has counted so many line breaks before placed, the last just before lineStart.
	placed, breaks, lineStart int
}

// Reset starts on other data, and keeps the Reader's scratch space.
func (t *Reader) Reset(data []byte) {
	t.Data, t.Pos, t.Err, t.ends = data, 0, nil, nil
	t.placed, t.breaks, t.lineStart = 0, 0, 0
}

var byteOrderMark = []byte("\xef\xbb\xbf")

// Peek passes over white space and returns the next byte, or 0 at the end.
func (t *Reader) Peek() byte {
	for ; t.Pos < len(t.Data); t.Pos++ {
		if c := t.Data[t.Pos]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

// NextDocument is peek between documents, where byte-order marks may stand too.
func (t *Reader) NextDocument() (c byte, more bool) {
	for c = t.Peek(); bytes.HasPrefix(t.Data[t.Pos:], byteOrderMark); c = t.Peek() {
		t.Pos += len(byteOrderMark)
	}
	return c, t.Pos < len(t.Data)
}

// Failf fails with the given cause.
func (t *Reader) Failf(format string, args ...any) bool {
	t.Err = fmt.Errorf(format, args...)
	return false
}

// Expected fails with what should have been at the cursor and what is.
func (t *Reader) Expected(what string) bool {
	found := "other text"
	switch c := t.Peek(); {
	case t.endsInToken():
		found = "the end of the payload, which is cut short"
	case c == '{':
		found = "an object"
	case c == '[':
		found = "a list"
	case c == '"':
		found = "a string"
	case c == '-' || IsDigit(c):
		found = "a number"
	case c == '}' || c == ']' || c == ',' || c == ':':
		found = fmt.Sprintf("%q", c)
	case t.At("true") || t.At("false"):
		found = "a boolean"
	case t.At("null"):
		found = "null"
	}
	return t.Failf("expected %s, found %s", what, found)
}

// endsInToken reports whether all that is left is an unfinished word or number.
func (t *Reader) endsInToken() bool {
	rest := t.Data[t.Pos:]
	for _, word := range []string{"true", "false", "null", "NaN", "Infinity", "-Infinity", ".0", "e+0", "e-0", "E+0", "E-0"} {
		if len(rest) < len(word) && word[:len(rest)] == string(rest) {
			return true
		}
	}
	return false
}

// Place describes the cursor's position. It counts on from the last one.
func (t *Reader) Place() string {
	if t.Pos < t.lineStart {
		t.breaks -= bytes.Count(t.Data[t.Pos:t.lineStart], []byte{'\n'})
		t.lineStart = bytes.LastIndexByte(t.Data[:t.Pos], '\n') + 1
	} else if t.Pos > t.placed {
		passed := t.Data[t.placed:t.Pos]
		if n := bytes.Count(passed, []byte{'\n'}); n > 0 {
			t.breaks += n
			t.lineStart = t.placed + bytes.LastIndexByte(passed, '\n') + 1
		}
	}
	t.placed = t.Pos
	return fmt.Sprintf("JSON, line %d, column %d", 1+t.breaks, 1+t.Pos-t.lineStart)
}

// At reports whether word is at the cursor.
func (t *Reader) At(word string) bool {
	return len(t.Data)-t.Pos >= len(word) && string(t.Data[t.Pos:t.Pos+len(word)]) == word
}

// Take passes over word if it is at the cursor.
func (t *Reader) Take(word string) bool {
	if !t.At(word) {
		return false
	}
	t.Pos += len(word)
	return true
}

// Open enters an object or a list and reports whether it has a first member.
func (t *Reader) Open(opening, closing byte) bool {
	if t.Peek() != opening {
		if opening == '{' {
			return t.Expected("an object")
		}
		return t.Expected("a list")
	}
	t.Pos++
	if t.Peek() == closing {
		t.Pos++
		return false
	}
	return true
}

// More follows a member and reports whether another comes.
func (t *Reader) More(closing byte) bool {
	switch t.Peek() {
	case ',':
		t.Pos++
		return true
	case closing:
		t.Pos++
		return false
	}
	return t.Expected(fmt.Sprintf("',' or %q", closing))
}

// Key reads a member's name and its colon.
func (t *Reader) Key() ([]byte, bool) {
	if t.Peek() != '"' {
		return nil, t.Expected("a key in quotes")
	}
	key, ok := t.Quoted()
	if !ok {
		return nil, false
	}
	if t.Peek() != ':' {
		return nil, t.Expected("':'")
	}
	t.Pos++
	return key, true
}

// Quoted reads the string at the cursor. The result is valid until the next
// call, and may not be UTF-8.
func (t *Reader) Quoted() ([]byte, bool) {
	start := t.Pos + 1
	end := start + PlainLength(t.Data[start:])
	if end < len(t.Data) && t.Data[end] == '"' {
		t.Pos = end + 1
		return t.Data[start:end], true
	}
	t.Pos, t.scratch = end, append(t.scratch[:0], t.Data[start:end]...)
	for t.Pos < len(t.Data) {
		switch t.Data[t.Pos] {
		case '"':
			t.Pos++
			return t.scratch, true
		case '\\':
			if !t.escape() {
				return nil, t.Failf("a string has an escape that is unknown or cut short")
			}
		default:
			return nil, t.Failf("a string has a line break or another control character without an escape")
		}
		n := PlainLength(t.Data[t.Pos:])
		t.scratch = append(t.scratch, t.Data[t.Pos:t.Pos+n]...)
		t.Pos += n
	}
	return nil, t.Expected("the end of a string")
}

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// escape moves the escape at the cursor to scratch.
func (t *Reader) escape() bool {
	if t.Pos+1 < len(t.Data) && unescaped[t.Data[t.Pos+1]] != 0 {
		t.scratch = append(t.scratch, unescaped[t.Data[t.Pos+1]])
		t.Pos += 2
		return true
	}
	r, ok := t.codeUnit()
	if !ok {
		return false
	}
	t.Pos += len(`\u0000`)
	if utf16.IsSurrogate(r) {
		low, _ := t.codeUnit()
		r = utf16.DecodeRune(r, low)
		if r == utf8.RuneError {
			// Half a pair is invalid text, to be repaired and counted like any other.
			t.scratch = append(t.scratch, 0xff)
			return true
		}
		t.Pos += len(`\u0000`)
	}
	t.scratch = utf8.AppendRune(t.scratch, r)
	return true
}

func (t *Reader) codeUnit() (rune, bool) {
	if !t.At(`\u`) || len(t.Data)-t.Pos < len(`\u0000`) {
		return 0, false
	}
	unit, err := strconv.ParseUint(string(t.Data[t.Pos+2:t.Pos+6]), 16, 16)
	return rune(unit), err == nil
}

// IsDigit reports whether c is a decimal digit.
func IsDigit(c byte) bool { return c-'0' < 10 }

// NumberText reads a number, or one of the words that Python and others write
// for doubles that JSON has no number for.
func (t *Reader) NumberText() []byte {
	start := t.Pos
	t.Pos += NumberLength(t.Data[start:])
	if t.Pos == start && !t.Take("NaN") && !t.Take("Infinity") && !t.Take("-Infinity") {
		return nil
	}
	return t.Data[start:t.Pos]
}

// NumberLength returns the length of the JSON number that b begins with, or 0.
func NumberLength(b []byte) int {
	digits := func(i int) int {
		for i < len(b) && IsDigit(b[i]) {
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
	if end+1 < len(b) && b[end] == '.' && IsDigit(b[end+1]) {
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
