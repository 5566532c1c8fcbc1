package otlpjson

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"math"
	"math/big"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otelsink/otelsink/internal/jsontext"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/wire"
)

// integerRanges gives the magnitudes of each integer kind's extremes.
var integerRanges = [...]struct{ negative, positive uint64 }{
	otlp.KindEnum:     {1 << 31, math.MaxInt32},
	otlp.KindInt32:    {1 << 31, math.MaxInt32},
	otlp.KindSint32:   {1 << 31, math.MaxInt32},
	otlp.KindUint32:   {0, math.MaxUint32},
	otlp.KindFixed32:  {0, math.MaxUint32},
	otlp.KindInt64:    {1 << 63, math.MaxInt64},
	otlp.KindSfixed64: {1 << 63, math.MaxInt64},
	otlp.KindUint64:   {0, math.MaxUint64},
	otlp.KindFixed64:  {0, math.MaxUint64},
}

// number appends the boolean, enum or number at the cursor, without a tag.
func (r *Reader) number(f *member) bool {
	c, start := r.Peek(), r.Pos
	var text []byte
	switch {
	case f.Kind == otlp.KindBool:
		if !r.Take("true") && !r.Take("false") {
			return r.Expected("true or false")
		}
		r.out = wire.AppendVarint(r.out, protowire.EncodeBool(c == 't'))
		return true
	case c == '"':
		var ok bool
		text, ok = r.Quoted()
		if !ok {
			return false
		}
	default:
		text = r.NumberText()
		if text == nil {
			if f.Kind == otlp.KindEnum {
				return r.Expected("a number or a name")
			}
			return r.Expected("a number")
		}
	}
	v, problem := parseNumber(f, text)
	if problem != "" {
		r.Pos = start
		return r.Failf("%s", problem)
	}
	r.out = wire.AppendNumber(r.out, f.Wire, v)
	return true
}

// parseNumber returns a number's bits as they go on the wire, or what is wrong.
func parseNumber(f *member, text []byte) (v uint64, problem string) {
	if f.Kind == otlp.KindDouble {
		return parseDouble(text)
	}
	if f.Kind == otlp.KindEnum && (len(text) == 0 || text[0] != '-' && !jsontext.IsDigit(text[0])) {
		values := f.Desc.Enum().Values()
		if value := values.ByName(protoreflect.Name(text)); value != nil {
			return uint64(value.Number()), ""
		}
		return 0, "expected a number or a name such as " + string(values.Get(1).Name()) + ", found an unknown name"
	}
	digits, negative := bytes.CutPrefix(text, []byte{'-'})
	v, problem = parseMagnitude(digits)
	if problem != "" {
		return 0, problem
	}
	limits := integerRanges[f.Kind]
	if negative && v > limits.negative || !negative && v > limits.positive {
		return 0, "the number is out of range for " + f.Desc.Kind().String()
	}
	if negative {
		v = -v
	}
	if f.Kind == otlp.KindSint32 {
		v = protowire.EncodeZigZag(int64(v))
	}
	return v, ""
}

const notANumber = "expected a number, found a string that holds none"

// parseMagnitude reads a whole number without a sign, keeping every digit.
func parseMagnitude(text []byte) (v uint64, problem string) {
	const safeDigits = 19 // any number of this length fits
	plain := len(text) > 0 && len(text) <= safeDigits
	for _, c := range text {
		plain = plain && jsontext.IsDigit(c)
		v = v*10 + uint64(c-'0')
	}
	if plain {
		return v, ""
	}
	if len(text) == 0 || text[0] == '-' || jsontext.NumberLength(text) != len(text) {
		return 0, "expected a whole number, found other text"
	}
	// Forms such as 1.0 and 1.5e18. The rough value bounds the exponent, and
	// with it the cost of the exact one.
	mantissa, _, _ := bytes.Cut(bytes.ToLower(text), []byte{'e'})
	if len(bytes.Trim(mantissa, "0.")) == 0 {
		return 0, ""
	}
	const longest = 100
	rough, _ := strconv.ParseFloat(string(text), 64)
	if rough > 2*math.MaxUint64 || len(text) > longest {
		return 0, "the number is out of range"
	}
	var exact big.Rat
	if rough >= 1 {
		exact.SetString(string(text))
	}
	switch {
	case rough < 1 || !exact.IsInt():
		return 0, "expected a whole number, found a fraction"
	case !exact.Num().IsUint64():
		return 0, "the number is out of range"
	}
	return exact.Num().Uint64(), ""
}

func parseDouble(text []byte) (v uint64, problem string) {
	// ParseFloat also reads hexadecimal, which JSON does not have.
	d, err := strconv.ParseFloat(string(text), 64)
	switch isNumber := len(text) > 0 && jsontext.NumberLength(text) == len(text); {
	case isNumber && err != nil:
		return 0, "the number is out of range for double"
	case !isNumber && (err != nil || !math.IsNaN(d) && !math.IsInf(d, 0)):
		return 0, notANumber
	}
	return math.Float64bits(d), ""
}

// binary appends an ID or other bytes with their tag.
func (r *Reader) binary(f *member, text []byte) bool {
	out, start := wire.Open(r.out, f.Tag)
	if f.Kind == otlp.KindID && (!r.base64IDs || len(text) == hex.EncodedLen(f.IDLength)) {
		if decoded, ok := appendHexID(out, text, f.IDLength); ok {
			r.closeBinary(f, decoded, start)
			return true
		}
	}
	encoding := base64.RawStdEncoding
	if bytes.ContainsAny(text, "-_") {
		encoding = base64.RawURLEncoding
	}
	out, err := encoding.AppendDecode(out, bytes.TrimRight(text, "="))
	switch {
	case f.Kind == otlp.KindID && (err != nil || len(out)-start != f.IDLength && !isPadded(text) || placeholders[string(text)]):
		// Nearly any word is base64 without padding, a UUID too.
		return r.Failf("expected an ID in hex or base64, found other text")
	case err != nil:
		return r.Failf("expected base64, found other text")
	}
	r.closeBinary(f, out, start)
	return true
}

// closeBinary ends the bytes that began at start. An ID of another length than
// the proper one is for the normaliser to repair.
func (r *Reader) closeBinary(f *member, out []byte, start int) {
	length := len(out) - start
	r.irregular = r.irregular || f.Kind == otlp.KindID && length != 0 && length != f.IDLength
	r.out = wire.Close(out, start)
}

// placeholders holds what programs print for a missing ID and is also base64 of three bytes.
var placeholders = map[string]bool{"null": true, "Null": true, "NULL": true, "none": true, "None": true, "NONE": true}

// isPadded reports whether text could be standard base64 with its padding.
func isPadded(text []byte) bool { return len(text)%4 == 0 && !bytes.ContainsAny(text, "-_") }

// appendHexID decodes an ID unless it is base64. A proper ID in base64 ends in
// '=' and so is never hex; without its padding it can be, and is taken for
// base64 only when it begins with three zero bytes.
func appendHexID(dst, text []byte, idLength int) ([]byte, bool) {
	if len(text) == base64.RawStdEncoding.EncodedLen(idLength) && bytes.HasPrefix(text, []byte("AAAA")) {
		return dst, false
	}
	if len(text)%2 == 1 { // a leading zero was left out
		text = append([]byte{'0'}, text...)
	}
	dst, err := hex.AppendDecode(dst, text)
	return dst, err == nil
}
