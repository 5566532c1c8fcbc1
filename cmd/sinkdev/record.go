package main

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output"
	"github.com/otelsink/otelsink/internal/output/table"
	"github.com/otelsink/otelsink/internal/terminal"
)

// record is one of the sink's records, as read from Kafka.
type record struct {
	*kgo.Record
	signal otlp.Signal
	body   []byte // the value without the registry prefix
}

func unframe(format output.Format, value []byte) ([]byte, error) {
	if !format.Framed {
		return value, nil
	}
	var wire sr.ConfluentHeader
	_, body, err := wire.DecodeID(value)
	if err == nil && format.Encoding == output.Protobuf {
		_, body, err = wire.DecodeIndex(body, 1)
	}
	return body, err
}

// decode reads a record into its generated type.
func (r *rig) decode(rec record) (proto.Message, error) {
	kind, err := protoregistry.GlobalTypes.FindMessageByName(r.cfg.Output.Layout.Message(rec.signal).Desc.FullName())
	if err != nil {
		return nil, err
	}
	m := kind.New().Interface()
	if r.cfg.Output.Format.Encoding == output.JSON {
		return m, protojson.Unmarshal(rec.body, m)
	}
	return m, proto.Unmarshal(rec.body, m)
}

// jsonLine spells a record as the json format does.
func (r *rig) jsonLine(rec record) (string, error) {
	if r.cfg.Output.Format.Encoding == output.JSON {
		return string(rec.body), nil
	}
	m, err := r.decode(rec)
	if err != nil {
		return "", err
	}
	if r.cfg.Output.Layout.ByPoint {
		return string(table.AppendJSON(nil, rec.signal, rec.body)), nil
	}
	spaced, err := protojson.MarshalOptions{UseEnumNumbers: true, UseProtoNames: r.cfg.Output.SnakeCase}.Marshal(m)
	if err != nil {
		return "", err
	}
	var line bytes.Buffer
	err = json.Compact(&line, spaced) // protojson varies its spacing on purpose
	return line.String(), err
}

// summaryLine says where a record is and what it holds.
func (r *rig) summaryLine(rec record) (string, error) {
	m, err := r.decode(rec)
	if err != nil {
		return "", err
	}
	place := fmt.Sprintf("%s[%d]@%d", rec.Topic, rec.Partition, rec.Offset)
	return terminal.Safe(fmt.Sprintf("  %-19s %s", place, describe(m))), nil
}
