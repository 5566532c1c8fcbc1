package otlptest

import (
	"bytes"
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otelsink/otelsink/pkg/convert"
)

// Leaves returns a text for each span, log and data point of an OTLP request, with
// its resource, scope and metric. However requests are cut and joined, their leaves
// stay the same. A metric without points is one leaf.
func Leaves(signal convert.Signal, payload []byte) (leaves []string, err error) {
	records, err := Oracle(signal, payload, convert.Options{Format: convert.FormatProtobuf})
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		more, err := RecordLeaves(signal, record.Value)
		if err != nil {
			return nil, err
		}
		leaves = append(leaves, more...)
	}
	return leaves, nil
}

// RecordLeaves is [Leaves] for a protobuf record of the default layout.
func RecordLeaves(signal convert.Signal, value []byte) (leaves []string, err error) {
	record, err := DecodeRecord(signal, convert.FormatProtobuf, value)
	if err != nil {
		return nil, err
	}
	var points []protoreflect.Value
	m := record.ProtoReflect()
	if oneof := m.Descriptor().Oneofs().ByName("data"); oneof != nil && m.WhichOneof(oneof) != nil {
		data := m.Mutable(m.WhichOneof(oneof)).Message()
		points = elements(data, "data_points")
		data.Clear(data.Descriptor().Fields().ByName("data_points"))
	}
	item := string(must(protojson.Marshal(record)))
	for _, point := range points {
		leaves = append(leaves, item+string(must(protojson.Marshal(point.Message().Interface()))))
	}
	if len(points) == 0 {
		return []string{item}, nil
	}
	return leaves, nil
}

func elements(m protoreflect.Message, name protoreflect.Name) (all []protoreflect.Value) {
	list := m.Get(m.Descriptor().Fields().ByName(name)).List()
	for i := range list.Len() {
		all = append(all, list.Get(i))
	}
	return all
}

// ErrRepeated is the error of CheckBatch for a resource or a scope that is there twice.
var ErrRepeated = errors.New("written twice")

// CheckBatch returns an error unless the value is an OTLP request in the format, with
// no unknown field, no empty list of scopes or items, and each resource and scope once.
func CheckBatch(signal convert.Signal, format convert.Format, value []byte) error {
	request, err := DecodeRequest(signal, value)
	if err != nil {
		return err
	}
	if format == convert.FormatProtobuf {
		err = UnmarshalStrict(value, request)
	} else {
		err = checkJSONKeys(value, request)
	}
	if err != nil {
		return err
	}
	const levels = 2 // resources and scopes
	m := request.ProtoReflect()
	return checkLevels(m.Get(m.Descriptor().Fields().Get(0)).List(), levels)
}

// checkJSONKeys relies on DecodeRequest having read the IDs as hex.
func checkJSONKeys(value []byte, request proto.Message) error {
	if bytes.Contains(value, []byte(`_id":`)) || bytes.Contains(value, []byte(`_nano":`)) {
		return errors.New("a key in snake_case")
	}
	doc, err := respellIDs(value, func(dst, _ []byte) ([]byte, error) { return dst, nil }, func(dst, _ []byte) []byte { return dst })
	if err != nil {
		return err
	}
	return protojson.Unmarshal(doc, request.ProtoReflect().New().Interface())
}

func checkLevels(list protoreflect.List, levels int) error {
	const childrenField = 2 // of a resource and of a scope, in every signal
	if list.Len() == 0 {
		return errors.New("an empty list")
	}
	seen := map[string]bool{}
	for i := 0; levels > 0 && i < list.Len(); i++ {
		m := list.Get(i).Message()
		children := m.Descriptor().Fields().ByNumber(childrenField)
		if err := checkLevels(m.Get(children).List(), levels-1); err != nil {
			return err
		}
		m.Clear(children)
		head := string(Protobuf(m.Interface()))
		if seen[head] {
			return fmt.Errorf("%w: %s", ErrRepeated, m.Descriptor().Name())
		}
		seen[head] = true
	}
	return nil
}
