package otlp

import (
	"encoding/base64"
	"math"
	"strconv"

	"github.com/otelsink/otelsink/internal/jsontext"
	"github.com/otelsink/otelsink/internal/wire"
)

var (
	arrayValue  = AnyValue.Field("array_value")
	kvlistValue = AnyValue.Field("kvlist_value")
)

// AppendText appends an AnyValue as text: a string as it is, bytes in base64, a
// number or boolean as JSON writes it but never in quotes, and nested values as
// JSON. An empty value gives nothing. Nested values can take many times their
// own size, so they are left unfinished once dst is longer than limit.
func AppendText(dst, value []byte, limit int) []byte {
	if len(value) == 0 {
		return dst
	}
	tag, start, end := wire.FieldAt(value, 0)
	switch f := AnyValue.Lookup(tag); f.Kind {
	case KindString:
		return append(dst, value[start:end]...)
	case KindBytes:
		return base64.StdEncoding.AppendEncode(dst, value[start:end])
	case KindDouble:
		v, _ := wire.NumberAt(f.Wire, value, start)
		return jsontext.AppendDouble(dst, math.Float64frombits(v))
	}
	return AppendPlainJSON(dst, value, limit)
}

// AppendPlainJSON appends an AnyValue as the JSON value that it stands for.
func AppendPlainJSON(dst, value []byte, limit int) []byte {
	if len(value) == 0 {
		return append(dst, "null"...)
	}
	tag, start, end := wire.FieldAt(value, 0)
	f, inner := AnyValue.Lookup(tag), value[start:end]
	switch {
	case f == arrayValue:
		dst = append(dst, '[')
		for c := wire.Elements(inner, f.Msg.Fields[0].Tag); len(dst) <= limit && c.Next(); {
			dst = append(AppendPlainJSON(dst, c.Value, limit), ',')
		}
		return jsontext.CloseWith(dst, ']')
	case f == kvlistValue:
		dst = append(dst, '{')
		for c := wire.Elements(inner, f.Msg.Fields[0].Tag); len(dst) <= limit && c.Next(); {
			key, value := KeyAndValue(c.Value)
			dst = append(AppendPlainJSON(append(jsontext.AppendQuoted(dst, key, limit), ':'), value, limit), ',')
		}
		return jsontext.CloseWith(dst, '}')
	case f.Kind == KindString:
		return jsontext.AppendQuoted(dst, inner, limit)
	case f.Kind == KindBytes:
		return jsontext.AppendBase64(dst, inner)
	}
	v, _ := wire.NumberAt(f.Wire, inner, 0)
	switch f.Kind {
	case KindBool:
		return strconv.AppendBool(dst, v != 0)
	case KindDouble:
		return jsontext.AppendDoubleValue(dst, math.Float64frombits(v))
	}
	return jsontext.AppendInt(dst, int64(v))
}
