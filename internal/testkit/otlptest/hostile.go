package otlptest

import (
	"bytes"
	"compress/gzip"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// Wrap returns the fields as one length-delimited field.
func Wrap(number protowire.Number, fields ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(fields...))
}

// Gzip compresses data.
func Gzip(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data) // a bytes.Buffer cannot fail
	_ = w.Close()
	return out.Bytes()
}

// GzipBomb returns about 1 KB of gzip for each MiB that it inflates to.
func GzipBomb(mebibytes int) []byte { return bytes.Repeat(Gzip(make([]byte, 1<<20)), mebibytes) }

// DeepJSON returns a log whose body is the given number of nested arrays.
func DeepJSON(arrays int) []byte {
	return []byte(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":` +
		strings.Repeat(`{"arrayValue":{"values":[`, arrays) + `{}` + strings.Repeat(`]}}`, arrays) + `}]}]}]}`)
}

// DeepProtobuf is DeepJSON as protobuf. It is built back to front, so that the
// cost is linear.
func DeepProtobuf(arrays int) []byte {
	var reversed []byte
	enclose := func(number protowire.Number) {
		head := protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.BytesType), uint64(len(reversed)))
		slices.Reverse(head)
		reversed = append(reversed, head...)
	}
	for range arrays {
		enclose(1) // values
		enclose(5) // array_value
	}
	for _, number := range []protowire.Number{5, 2, 2, 1} { // body, then the envelope
		enclose(number)
	}
	slices.Reverse(reversed)
	return reversed
}

// WideResource returns tiny logs under one resource of the given size.
func WideResource(resourceBytes, logs int) []byte {
	attribute := Wrap(1, Wrap(1, []byte("big")), Wrap(2, Wrap(1, bytes.Repeat([]byte("x"), resourceBytes))))
	severityInfo := []byte{2 << 3, 9}
	return Wrap(1, Wrap(1, attribute), Wrap(2, bytes.Repeat(Wrap(2, severityInfo), logs)))
}
