package tail

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output"
	"github.com/otelsink/otelsink/internal/output/table"
)

// A speller writes an item as compact JSON.
type speller func(it *Item, cfg *output.Config) ([]byte, error)

// single returns the reading of a layout that has one item in a record. Of signals
// that share a topic, the first whose type fits the value has it.
func single(unmarshal func([]byte, proto.Message) error, spell speller) func(*Decoder, []otlp.Signal, []byte, func(*Item)) error {
	return func(d *Decoder, signals []otlp.Signal, body []byte, yield func(*Item)) error {
		for _, signal := range signals {
			m, err := newMessage(d.cfg.Layout, signal)
			if err != nil {
				return err
			}
			if unmarshal(body, m) == nil {
				yield(&Item{Signal: signal, Source: body, message: m, cfg: &d.cfg, spell: spell})
				return nil
			}
		}
		return fmt.Errorf("it is not of the layout %s in the format %s", d.cfg.Layout.Name, d.cfg.Format.Name)
	}
}

func newMessage(layout *output.Layout, signal otlp.Signal) (proto.Message, error) {
	kind, err := protoregistry.GlobalTypes.FindMessageByName(layout.Message(signal).Desc.FullName())
	if err != nil {
		return nil, err
	}
	return kind.New().Interface(), nil
}

func fromJSON(body []byte, m proto.Message) error { return protojson.Unmarshal(body, m) }

// fromProtobuf refuses unknown fields, since almost any message passes for any other with them.
func fromProtobuf(body []byte, m proto.Message) error {
	if err := proto.Unmarshal(body, m); err != nil {
		return err
	}
	if len(m.ProtoReflect().GetUnknown()) > 0 {
		return errors.New("unknown fields")
	}
	return nil
}

func compactJSON(it *Item, _ *output.Config) ([]byte, error) { return compact(it.Source) }

func compact(spaced []byte) ([]byte, error) {
	var line bytes.Buffer
	err := json.Compact(&line, spaced)
	return line.Bytes(), err
}

func recordJSON(it *Item, cfg *output.Config) ([]byte, error) {
	spaced, err := protojson.MarshalOptions{UseEnumNumbers: true, UseProtoNames: cfg.SnakeCase}.Marshal(it.message)
	if err != nil {
		return nil, err
	}
	return compact(spaced) // protojson varies its spacing on purpose
}

// rowJSON encodes the row afresh, because the table's writer takes only regular
// protobuf without unknown fields.
func rowJSON(it *Item, _ *output.Config) ([]byte, error) {
	whole, err := proto.Marshal(it.message)
	if err != nil {
		return nil, err
	}
	known := it.message.ProtoReflect().New().Interface()
	if err := (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(whole, known); err != nil {
		return nil, err
	}
	regular, err := proto.MarshalOptions{Deterministic: true}.Marshal(known)
	if err != nil {
		return nil, err
	}
	return table.AppendJSON(nil, it.Signal, regular), nil
}
