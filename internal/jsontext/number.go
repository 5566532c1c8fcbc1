package jsontext

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"
)

// AppendInt appends an integer.
func AppendInt(dst []byte, v int64) []byte {
	if v < 0 {
		return AppendUint(append(dst, '-'), -uint64(v))
	}
	return AppendUint(dst, uint64(v))
}

const asciiZeros = lowBits * '0'

// AppendUint writes eight digits at a time, straight into dst. Metrics are
// mostly counts and 19-digit times, and strconv took a tenth of their cost.
func AppendUint(dst []byte, v uint64) []byte {
	switch {
	case v < 10:
		return append(dst, '0'+byte(v))
	case v >= 1e8:
		return binary.LittleEndian.AppendUint64(AppendUint(dst, v/1e8), eightDigits(v%1e8)|asciiZeros)
	}
	digits := eightDigits(v)
	zeros := bits.TrailingZeros64(digits) / 8
	dst = binary.LittleEndian.AppendUint64(dst, (digits|asciiZeros)>>(8*zeros))
	return dst[:len(dst)-zeros]
}

// eightDigits returns the digits of v, which is below 1e8, one to a byte with
// the first lowest. It halves the digits three times, in all lanes at once.
func eightDigits(v uint64) uint64 {
	fours := v/10000 | v%10000<<32
	high := fours * 5243 >> 19 & 0x0000007f0000007f // each lane / 100
	twos := high | (fours-100*high)<<16
	high = twos * 103 >> 10 & 0x000f000f000f000f // each lane / 10
	return high | (twos-10*high)<<8
}

// IsFinite reports whether JSON has a number for d.
func IsFinite(d float64) bool { return math.Abs(d) <= math.MaxFloat64 }

// AppendDouble appends the shortest text that reads back as d, with an exponent
// where JavaScript would use one.
func AppendDouble(dst []byte, d float64) []byte {
	// Most bounds and many values have at most three decimals. With no more than
	// 15 digits, such a decimal is the only short one that reads back as d.
	if thousandths := uint64(d*1000 + 0.5); d > 0 && d < 1e12 && float64(thousandths)/1000 == d {
		dst = AppendUint(dst, thousandths/1000)
		if rest := thousandths % 1000; rest != 0 {
			dst = append(dst, '.', '0'+byte(rest/100), '0'+byte(rest/10%10), '0'+byte(rest%10))
			for dst[len(dst)-1] == '0' {
				dst = dst[:len(dst)-1]
			}
		}
		return dst
	}
	switch size := math.Abs(d); {
	case math.IsNaN(d):
		return append(dst, "NaN"...)
	case math.IsInf(d, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(d, -1):
		return append(dst, "-Infinity"...)
	case size == 0 || size >= 1e-6 && size < 1e21:
		return strconv.AppendFloat(dst, d, 'f', -1, 64)
	}
	dst = strconv.AppendFloat(dst, d, 'e', -1, 64)
	if n := len(dst); string(dst[n-4:n-1]) == "e-0" {
		dst = append(dst[:n-2], dst[n-1])
	}
	return dst
}

// AppendDecimal is AppendDoubleValue with a decimal point in every number, for
// readers that take a number's type from its spelling.
func AppendDecimal(dst []byte, d float64) []byte {
	at := len(dst)
	dst = AppendDoubleValue(dst, d)
	for at < len(dst) && (IsDigit(dst[at]) || dst[at] == '-') {
		at++
	}
	switch {
	case at == len(dst):
		return append(dst, ".0"...)
	case dst[at] == 'e':
		return slices.Insert(dst, at, '.', '0')
	}
	return dst
}

// AppendDoubleValue appends d as a number, or in quotes if it is not finite.
func AppendDoubleValue(dst []byte, d float64) []byte {
	if IsFinite(d) {
		return AppendDouble(dst, d)
	}
	return append(AppendDouble(append(dst, '"'), d), '"')
}
