// Package otlptest makes OTLP payloads for tests and benchmarks, and holds the
// oracle: a plain converter against which the real one is checked.
//
// A request is a *TracesData, *MetricsData or *LogsData, which encode exactly
// as OTLP's export requests do. Functions that encode or build panic on
// misuse; those that read bytes return an error. All are safe for concurrent
// use and keep none of their arguments.
package otlptest

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"

	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otelsink/otelsink/pkg/convert"
)

// NewRequest returns an empty request of the signal.
func NewRequest(signal convert.Signal) proto.Message {
	switch signal {
	case convert.Traces:
		return &tracepb.TracesData{}
	case convert.Metrics:
		return &metricspb.MetricsData{}
	case convert.Logs:
		return &logspb.LogsData{}
	}
	panic(fmt.Sprintf("otlptest: signal %v has no request", signal))
}

// Protobuf encodes a request as OTLP protobuf.
func Protobuf(request proto.Message) []byte {
	return must(proto.Marshal(request))
}

// Reversed encodes a request as OTLP protobuf with the fields of every message
// in descending order, so that items come before their resource and scope.
// The elements of a list keep their order.
func Reversed(request proto.Message) []byte {
	return reverse(Protobuf(request), request.ProtoReflect().Descriptor())
}

func reverse(wire []byte, message protoreflect.MessageDescriptor) []byte {
	type field struct {
		number protowire.Number
		wire   []byte
	}
	var fields []field
	for len(wire) > 0 {
		number, _, size := protowire.ConsumeField(wire)
		f := field{number, wire[:size]}
		if nested := message.Fields().ByNumber(number).Message(); nested != nil {
			body, _ := protowire.ConsumeBytes(f.wire[protowire.SizeTag(number):])
			f.wire = protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), reverse(body, nested))
		}
		fields = append(fields, f)
		wire = wire[size:]
	}
	slices.SortStableFunc(fields, func(a, b field) int { return cmp.Compare(b.number, a.number) })
	var out []byte
	for _, f := range fields {
		out = append(out, f.wire...)
	}
	return out
}

// JSON encodes a request as OTLP/JSON: camelCase names, enums as numbers and
// IDs in hex.
func JSON(request proto.Message) []byte {
	doc := must(protojson.MarshalOptions{UseEnumNumbers: true}.Marshal(request))
	return must(respellIDs(doc, base64.StdEncoding.AppendDecode, hex.AppendEncode))
}

// DecodeRequest reads OTLP protobuf, or one OTLP/JSON document with camelCase
// names and hex IDs.
func DecodeRequest(signal convert.Signal, payload []byte) (proto.Message, error) {
	request := NewRequest(signal)
	if !bytes.HasPrefix(payload, []byte("{")) {
		return request, proto.Unmarshal(payload, request)
	}
	doc, err := respellIDs(payload, hex.AppendDecode, base64.StdEncoding.AppendEncode)
	if err != nil {
		return nil, err
	}
	return request, protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(doc, request)
}

// respellIDs re-encodes the string after every key that ends in "Id". IDs are
// where OTLP/JSON departs from protojson.
func respellIDs(doc []byte, decode func(dst, src []byte) ([]byte, error), encode func(dst, src []byte) []byte) ([]byte, error) {
	const keyEnd, space = `Id"`, " \t\r\n"
	out := make([]byte, 0, len(doc))
	for {
		before, after, found := bytes.Cut(doc, []byte(keyEnd))
		out = append(out, before...)
		if !found {
			return out, nil
		}
		out, doc = append(out, keyEnd...), after
		value, isKey := bytes.CutPrefix(bytes.TrimLeft(after, space), []byte(":"))
		value, isString := bytes.CutPrefix(bytes.TrimLeft(value, space), []byte(`"`))
		if !isKey || !isString {
			continue
		}
		value, doc, _ = bytes.Cut(value, []byte(`"`))
		id, err := decode(nil, value)
		if err != nil {
			return nil, fmt.Errorf("ID %q: %w", value, err)
		}
		out = append(encode(append(out, `:"`...), id), '"')
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Errorf("otlptest: %w", err))
	}
	return value
}
