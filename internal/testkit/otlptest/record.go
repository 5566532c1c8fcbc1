package otlptest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/otelsink/otelsink/pkg/convert"
	otelv1 "github.com/otelsink/otelsink/proto/redpanda/otel/v1"
)

// Record is one item's key and its value without the registry's prefix.
type Record struct{ Key, Value []byte }

// Unframe returns the part of a Kafka record's value that follows the
// registry's prefix, or all of it in a plain format.
func Unframe(format convert.Format, value []byte) ([]byte, error) {
	if !format.Framed() {
		return value, nil
	}
	size := 5 // a zero and the schema ID
	if !format.JSON() {
		size++ // a zero, for the first message in the file
	}
	if len(value) < size || value[0] != 0 || !format.JSON() && value[size-1] != 0 {
		return nil, fmt.Errorf("the record does not start with the prefix of %v", format)
	}
	return value[size:], nil
}

// DecodeRecord reads a value without the registry's prefix as an *otelv1.Span,
// *otelv1.Metric or *otelv1.LogRecord. Unknown fields at any depth, invalid
// UTF-8, repeated JSON keys and line breaks in JSON are errors.
func DecodeRecord(signal convert.Signal, format convert.Format, value []byte) (proto.Message, error) {
	var record proto.Message
	switch signal {
	case convert.Traces:
		record = &otelv1.Span{}
	case convert.Metrics:
		record = &otelv1.Metric{}
	case convert.Logs:
		record = &otelv1.LogRecord{}
	default:
		return nil, fmt.Errorf("signal %v has no record", signal)
	}
	if !format.JSON() {
		return record, UnmarshalStrict(value, record)
	}
	if bytes.ContainsAny(value, "\r\n") {
		return nil, errors.New("the JSON is not on one line")
	}
	return record, protojson.Unmarshal(value, record)
}

// UnmarshalStrict is proto.Unmarshal, except that an unknown field at any
// depth is an error.
func UnmarshalStrict(wire []byte, m proto.Message) error {
	if err := proto.Unmarshal(wire, m); err != nil {
		return err
	}
	size := proto.Size(m)
	if err := (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(wire, m); err != nil {
		return err
	}
	if extra := size - proto.Size(m); extra != 0 {
		return fmt.Errorf("%d bytes of unknown fields", extra)
	}
	return nil
}

// Compare describes the first difference between two lists of records, or
// returns nil. Values are compared as decoded: field order does not count, NaN
// equals NaN, and -0 differs from 0. JSON must also agree as generic JSON,
// which checks the names, the quoting of numbers and what is left out.
func Compare(signal convert.Signal, format convert.Format, got, want []Record) error {
	if len(got) != len(want) {
		return fmt.Errorf("got %d records, want %d", len(got), len(want))
	}
	for i := range got {
		if !bytes.Equal(got[i].Key, want[i].Key) {
			return fmt.Errorf("record %d: got key %q, want %q", i, got[i].Key, want[i].Key)
		}
		g, gotErr := canonical(signal, format, got[i].Value)
		w, wantErr := canonical(signal, format, want[i].Value)
		if err := errors.Join(gotErr, wantErr); err != nil {
			return fmt.Errorf("record %d: %w", i, err)
		}
		if !bytes.Equal(g, w) {
			return fmt.Errorf("record %d: %s", i, difference(g, w))
		}
	}
	return nil
}

// canonical returns JSON text that is the same for equal records.
func canonical(signal convert.Signal, format convert.Format, value []byte) ([]byte, error) {
	record, err := DecodeRecord(signal, format, value)
	if err != nil {
		return nil, err
	}
	if !format.JSON() {
		return protojson.Marshal(record)
	}
	var generic any
	if err := json.Unmarshal(value, &generic); err != nil {
		return nil, err
	}
	return json.Marshal(generic)
}

func difference(got, want []byte) string {
	const context = 100
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	around := func(b []byte) []byte { return b[max(0, at-context):min(len(b), at+context)] }
	return fmt.Sprintf("values differ\n got %#q\nwant %#q", around(got), around(want))
}
