package table

import (
	"github.com/otelsink/otelsink/internal/jsontext"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/wire"
)

var (
	arrayValue  = otlp.AnyValue.Field("array_value")
	kvlistValue = otlp.AnyValue.Field("kvlist_value")
)

// nested returns the field and the elements of an AnyValue that is an array or a
// map. For any other the field is nil.
func nested(value []byte) (*otlp.Field, wire.Cursor) {
	if len(value) > 0 {
		tag, start, end := wire.FieldAt(value, 0)
		if tag == arrayValue.Tag || tag == kvlistValue.Tag {
			f := otlp.AnyValue.Lookup(tag)
			return f, wire.Elements(value[start:end], f.Msg.Fields[0].Tag)
		}
	}
	return nil, wire.Cursor{}
}

// appendText is otlp.AppendText with the keys of every map sorted.
func (w *Protobuf) appendText(dst, value []byte) []byte {
	if f, _ := nested(value); f != nil {
		return w.appendNested(dst, value, w.start+w.limit)
	}
	return otlp.AppendText(dst, value, w.start+w.limit)
}

// appendNested is otlp.AppendPlainJSON with the keys of every map sorted.
func (w *Protobuf) appendNested(dst, value []byte, limit int) []byte {
	switch f, list := nested(value); f {
	case arrayValue:
		dst = append(dst, '[')
		for len(dst) <= limit && list.Next() {
			dst = append(w.appendNested(dst, list.Value, limit), ',')
		}
		return jsontext.CloseWith(dst, ']')
	case kvlistValue:
		m := w.sort(list)
		dst = append(dst, '{')
		for i := 0; i < len(m.order) && len(dst) <= limit; i++ {
			dst = append(jsontext.AppendQuoted(dst, m.at(i).key, limit), ':')
			dst = append(w.appendNested(dst, m.at(i).value, limit), ',')
		}
		w.sorter.release(&m)
		return jsontext.CloseWith(dst, '}')
	}
	return otlp.AppendPlainJSON(dst, value, limit)
}
