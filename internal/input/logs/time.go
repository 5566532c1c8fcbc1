package logs

import (
	"bytes"
	"math"
	"time"

	"github.com/otelsink/otelsink/internal/jsontext"
)

// parseTime reads a string as RFC 3339, or as an epoch number.
func parseTime(text []byte) (nanos uint64, ok bool) {
	if jsontext.NumberLength(text) == len(text) {
		return parseEpoch(text)
	}
	return parseRFC3339(text)
}

var firstTime, lastTime = time.Unix(0, 1), time.Unix(0, math.MaxInt64)

// unixNanos returns a time as OTLP holds it, if every reader of OTLP can hold it.
func unixNanos(t time.Time) (nanos uint64, ok bool) {
	return uint64(t.UnixNano()), !t.Before(firstTime) && !t.After(lastTime)
}

// parseEpoch reads a JSON number of seconds, milliseconds, microseconds or
// nanoseconds. From 1973 to 2262 a time has 18 or 19 digits in nanoseconds, so at
// most one unit fits, and a duration or a date such as 20240131 fits none. The
// digits never pass through a double, which would round them.
func parseEpoch(number []byte) (nanos uint64, ok bool) {
	if len(number) == 0 || number[0] < '1' || number[0] > '9' {
		return 0, false
	}
	whole, rest := cutDigits(number)
	fraction, rest := cutFraction(rest)
	length := len(whole) + parseExponent(rest)
	const shortest, unitDigits = 9, 3
	if length < shortest || length > int64Digits || length%unitDigits == 2 {
		return 0, false
	}
	width := int64Digits - 1 + length%unitDigits
	nanos = shiftIn(0, whole, min(len(whole), width))
	nanos = shiftIn(nanos, fraction, width-len(whole))
	return nanos, nanos <= math.MaxInt64
}

// parseExponent reads the end of a JSON number, such as "e+09", which may be empty.
func parseExponent(text []byte) int {
	exponent := 0
	for _, c := range text {
		if jsontext.IsDigit(c) {
			exponent = min(exponent*10+int(c-'0'), math.MaxInt32)
		}
	}
	if bytes.IndexByte(text, '-') >= 0 {
		return -exponent
	}
	return exponent
}

// parseRFC3339 also takes a space for the T, a comma for the point, and a zone
// without its colon, as zap writes it. time.Parse would allocate for many zones,
// and for every string that is no time.
func parseRFC3339(text []byte) (nanos uint64, ok bool) {
	const date, clock = "0000-00-00", "00:00:00"
	const clockAt, clockEnd = len(date) + 1, len(date) + 1 + len(clock)
	if len(text) <= clockEnd || !hasShape(text[:len(date)], date) || !hasShape(text[clockAt:clockEnd], clock) {
		return 0, false
	}
	if between := text[len(date)]; between != 'T' && between != 't' && between != ' ' {
		return 0, false
	}
	year, month, day := decimal(text[0:4]), time.Month(decimal(text[5:7])), decimal(text[8:10])
	hour, minute, second := decimal(text[11:13]), decimal(text[14:16]), decimal(text[17:19])
	fraction, zone := cutFraction(text[clockEnd:])
	offset, ok := parseZone(zone)
	const nanoDigits = 9
	t := time.Date(year, month, day, hour, minute, second, int(shiftIn(0, fraction, nanoDigits)), time.UTC)
	// Date carries a day that its month does not have into another month.
	if !ok || month < time.January || month > time.December || t.Day() != day || hour > 23 || minute > 59 || second > 59 {
		return 0, false
	}
	return unixNanos(t.Add(-offset))
}

func parseZone(zone []byte) (offset time.Duration, ok bool) {
	if string(zone) == "Z" || string(zone) == "z" {
		return 0, true
	}
	if len(zone) == 0 || !hasShape(zone[1:], "00:00") && !hasShape(zone[1:], "0000") {
		return 0, false
	}
	hours, minutes := decimal(zone[1:3]), decimal(zone[len(zone)-2:])
	if hours > 23 || minutes > 59 {
		return 0, false
	}
	offset = time.Duration(hours)*time.Hour + time.Duration(minutes)*time.Minute
	if zone[0] == '-' {
		return -offset, true
	}
	return offset, zone[0] == '+'
}

// hasShape reports whether text is shape with any digit for each zero.
func hasShape(text []byte, shape string) bool {
	if len(text) != len(shape) {
		return false
	}
	for i, c := range text {
		if c != shape[i] && (shape[i] != '0' || !jsontext.IsDigit(c)) {
			return false
		}
	}
	return true
}

func cutDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && jsontext.IsDigit(text[n]) {
		n++
	}
	return text[:n], text[n:]
}

// cutFraction returns the digits after a leading point or comma, if there are any.
func cutFraction(text []byte) (digits, rest []byte) {
	if len(text) < 2 || text[0] != '.' && text[0] != ',' || !jsontext.IsDigit(text[1]) {
		return nil, text
	}
	return cutDigits(text[1:])
}

// shiftIn puts n more digits at the end of v: those given, and then zeros.
func shiftIn(v uint64, digits []byte, n int) uint64 {
	for i := range n {
		v *= 10
		if i < len(digits) {
			v += uint64(digits[i] - '0')
		}
	}
	return v
}

func decimal(digits []byte) int { return int(shiftIn(0, digits, len(digits))) }
