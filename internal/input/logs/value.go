package logs

import (
	"math"
	"strconv"

	"github.com/otelsink/otelsink/internal/jsontext"
	"github.com/otelsink/otelsink/internal/wire"
)

// readMember appends a KeyValue, at the given depth, for the value at the cursor.
func (d *decoder) readMember(tag uint64, key []byte, depth int) bool {
	var start int
	d.record, start = wire.Open(d.record, tag)
	d.noteText(key)
	d.record = wire.AppendBytes(d.record, keyTag, key)
	if !d.readValue(valueTag, depth+1) {
		return false
	}
	d.record = wire.Close(d.record, start)
	return true
}

// readValue appends an AnyValue, at the given depth, for the value at the cursor.
func (d *decoder) readValue(tag uint64, depth int) bool {
	if !d.within(depth) {
		return false
	}
	var start int
	d.record, start = wire.Open(d.record, tag)
	var ok bool
	switch d.json.Peek() {
	case '"':
		ok = d.readString()
	case '{':
		ok = d.within(depth+1) && d.readObject(depth+1)
	case '[':
		ok = d.within(depth+1) && d.readList(depth+1)
	default:
		ok = d.readWord()
	}
	if !ok {
		return false
	}
	d.record = wire.Close(d.record, start)
	return d.fits()
}

func (d *decoder) readString() bool {
	text, ok := d.json.Quoted()
	d.noteText(text)
	d.record = wire.AppendBytes(d.record, stringTag, text)
	return ok
}

func (d *decoder) readObject(depth int) bool {
	var start int
	d.record, start = wire.Open(d.record, kvlistTag)
	for more := d.json.Open('{', '}'); more; more = d.json.More('}') {
		key, ok := d.json.Key()
		if !ok || !d.readMember(memberTag, key, depth+1) {
			return false
		}
	}
	d.record = wire.Close(d.record, start)
	return d.json.Err == nil
}

func (d *decoder) readList(depth int) bool {
	var start int
	d.record, start = wire.Open(d.record, arrayTag)
	for more := d.json.Open('[', ']'); more; more = d.json.More(']') {
		if !d.readValue(elementTag, depth+1) {
			return false
		}
	}
	d.record = wire.Close(d.record, start)
	return d.json.Err == nil
}

// readWord reads a number, a boolean or null, which is the empty value.
func (d *decoder) readWord() bool {
	switch number := d.json.NumberText(); {
	case number != nil:
		d.record = appendNumber(d.record, number)
	case d.json.Take("true"):
		d.record = wire.AppendNumberField(d.record, boolTag, 1)
	case d.json.Take("false"):
		d.record = wire.AppendNumberField(d.record, boolTag, 0)
	case !d.json.Take("null"):
		return d.json.Expected("a value")
	}
	return true
}

// appendNumber appends an integer or a double. A number that is too large for its
// type becomes a string, since it is often an ID and every digit counts.
func appendNumber(dst, text []byte) []byte {
	digits, most := text, uint64(math.MaxInt64)
	negative := text[0] == '-'
	if negative {
		digits, most = text[1:], most+1
	}
	var whole uint64
	for _, c := range digits {
		if !jsontext.IsDigit(c) {
			return appendDouble(dst, text)
		}
		whole = whole*10 + uint64(c-'0')
	}
	if len(digits) > int64Digits || whole > most {
		return wire.AppendBytes(dst, stringTag, text)
	}
	if negative {
		whole = -whole
	}
	return wire.AppendNumberField(dst, intTag, whole)
}

// int64Digits is the length of the largest int64. Any number of that length fits a uint64.
const int64Digits = 19

func appendDouble(dst, text []byte) []byte {
	double, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		return wire.AppendBytes(dst, stringTag, text)
	}
	return wire.AppendNumberField(dst, doubleTag, math.Float64bits(double))
}

// appendString appends an AnyValue that is a string.
func appendString(dst []byte, tag uint64, text []byte) []byte {
	dst, start := wire.Open(dst, tag)
	dst = wire.AppendBytes(dst, stringTag, text)
	return wire.Close(dst, start)
}

// appendText is appendString for text that has not been checked.
func (d *decoder) appendText(dst []byte, tag uint64, text []byte) []byte {
	d.noteText(text)
	return appendString(dst, tag, text)
}

// noteText notes whether the request will need its text repaired.
func (d *decoder) noteText(text []byte) {
	if !wire.ValidText(text) {
		d.invalidText = true
	}
}
