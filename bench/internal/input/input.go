// Package input makes the payloads that every contender is given.
package input

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/pkg/convert"
)

// A Spec names a set of payloads.
type Spec struct {
	Signal convert.Signal
	// Encoding is protobuf, json, gzip (of protobuf) or sdk, which is protobuf
	// that the contender turns into the OpenTelemetry SDK's data beforehand.
	Encoding string
	// Items in each generated payload.
	Items int
	Seed  uint64
	// Capture is a file of real requests to use instead: JSON Lines, or a zstd
	// stream of length-prefixed protobuf.
	Capture string
}

// A Payload is one message's value, and what it holds.
type Payload struct {
	Bytes []byte
	Items int
	Rows  int // items, with a metric counting once for each data point
}

// Load makes or reads the payloads. There are enough that no compressor or
// cache sees the same one twice in a row.
func (s Spec) Load() ([]Payload, error) {
	if s.Capture != "" {
		return s.captured()
	}
	const items, fewest, most = 20_000, 8, 2000
	payloads := make([]Payload, min(max(items/s.Items, fewest), most))
	for i := range payloads {
		request := otlptest.Workload(s.Signal, s.Seed<<32+uint64(i), s.Items)
		wire := otlptest.Protobuf(request)
		switch s.Encoding {
		case "json":
			wire = otlptest.JSON(request)
		case "gzip":
			wire = otlptest.Gzip(wire)
		}
		payloads[i] = describe(wire, request)
	}
	return payloads, nil
}

func (s Spec) captured() ([]Payload, error) {
	data, err := os.ReadFile(s.Capture)
	if err != nil {
		return nil, err
	}
	var requests [][]byte
	if filepath.Ext(s.Capture) == ".jsonl" {
		requests = bytes.Split(bytes.TrimSpace(data), []byte("\n"))
	} else {
		if data, err = zstd.DecodeTo(nil, data); err != nil {
			return nil, err
		}
		for len(data) > 0 {
			end := 4 + binary.BigEndian.Uint32(data)
			requests, data = append(requests, data[4:end]), data[end:]
		}
	}
	payloads := make([]Payload, len(requests))
	for i, wire := range requests {
		request, err := otlptest.DecodeRequest(s.Signal, wire)
		if err != nil {
			return nil, fmt.Errorf("%s, request %d: %w", s.Capture, i, err)
		}
		payloads[i] = describe(wire, request)
	}
	return payloads, nil
}

// describe counts by reflection, so that the counts owe nothing to the converter.
func describe(wire []byte, request proto.Message) Payload {
	p := Payload{Bytes: wire}
	root := request.ProtoReflect()
	resources := root.Get(root.Descriptor().Fields().ByNumber(1)).List()
	for i := range resources.Len() {
		resource := resources.Get(i).Message()
		scopes := resource.Get(resource.Descriptor().Fields().ByNumber(2)).List()
		for j := range scopes.Len() {
			scope := scopes.Get(j).Message()
			items := scope.Get(scope.Descriptor().Fields().ByNumber(2)).List()
			p.Items += items.Len()
			for k := range items.Len() {
				item := items.Get(k).Message()
				p.Rows += max(points(item), 1)
			}
		}
	}
	return p
}

func points(item protoreflect.Message) int {
	if oneof := item.Descriptor().Oneofs().ByName("data"); oneof != nil && item.WhichOneof(oneof) != nil {
		data := item.Get(item.WhichOneof(oneof)).Message()
		return data.Get(data.Descriptor().Fields().ByName("data_points")).List().Len()
	}
	return 0
}
