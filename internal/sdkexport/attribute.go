package sdkexport

import (
	"unicode/utf8"

	"go.opentelemetry.io/otel/attribute"
	"google.golang.org/protobuf/encoding/protowire"
)

func (w *fields) attributes(n protowire.Number, list []attribute.KeyValue) {
	for i := range list {
		w.attribute(n, &list[i])
	}
}

func (w *fields) attributeSet(n protowire.Number, it attribute.Iterator) {
	for it.Next() {
		kv := it.Attribute()
		w.attribute(n, &kv)
	}
}

func (w *fields) attribute(n protowire.Number, kv *attribute.KeyValue) {
	pair := w.open(n)
	w.text(pairKey, string(kv.Key))
	w.value(pairValue, &kv.Value)
	w.close(pair)
}

// value writes an AnyValue.
func (w *fields) value(n protowire.Number, v *attribute.Value) {
	value := w.open(n)
	switch v.Type() {
	case attribute.STRING:
		// The official exporters keep invalid UTF-8 whole, as bytes.
		if s := v.AsString(); utf8.ValidString(s) {
			w.putRaw(stringValue, s)
		} else {
			w.putRaw(bytesValue, s)
		}
	case attribute.BOOL:
		w.putNumber(boolValue, protowire.VarintType, protowire.EncodeBool(v.AsBool()))
	case attribute.INT64:
		w.putNumber(intValue, protowire.VarintType, uint64(v.AsInt64()))
	case attribute.FLOAT64:
		w.putDouble(doubleValue, v.AsFloat64())
	case attribute.BYTESLICE:
		w.putRaw(bytesValue, string(v.AsByteSlice()))
	case attribute.STRINGSLICE:
		array(w, v.AsStringSlice(), attribute.StringValue)
	case attribute.BOOLSLICE:
		array(w, v.AsBoolSlice(), attribute.BoolValue)
	case attribute.INT64SLICE:
		array(w, v.AsInt64Slice(), attribute.Int64Value)
	case attribute.FLOAT64SLICE:
		array(w, v.AsFloat64Slice(), attribute.Float64Value)
	case attribute.SLICE:
		array(w, v.AsSlice(), func(v attribute.Value) attribute.Value { return v })
	case attribute.MAP:
		list := w.open(kvlistValue)
		w.attributes(listValues, v.AsMap())
		w.close(list)
	}
	w.close(value)
}

func array[T any](w *fields, elements []T, toValue func(T) attribute.Value) {
	list := w.open(arrayValue)
	for _, element := range elements {
		v := toValue(element)
		w.value(listValues, &v)
	}
	w.close(list)
}
