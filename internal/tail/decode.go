// Package tail reads the sink's topics back for a person. It decodes records of any
// layout and format into items, and prints them as lines, as JSON or as a waterfall.
// Topics have other writers too, so it trusts no record's bytes.
package tail

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output"
	"github.com/otelsink/otelsink/internal/output/avroenc"
)

// A codec reads one layout in one encoding.
type codec struct {
	// read yields the items of a value, which is of one of the signals. An error says
	// why some or all are missing, and quotes nothing of the value.
	read func(d *Decoder, signals []otlp.Signal, body []byte, yield func(*Item)) error
	// spell returns the ways in which a value may write a trace ID.
	spell func(id []byte) [][]byte
}

type codecKey struct {
	layout   *output.Layout
	encoding output.Encoding
}

var codecs = map[codecKey]codec{
	{output.LayoutOTLP, output.JSON}:      {single(fromJSON, compactJSON), asBase64},
	{output.LayoutOTLP, output.Protobuf}:  {single(fromProtobuf, recordJSON), asBytes},
	{output.LayoutTable, output.JSON}:     {single(fromJSON, compactJSON), asHex},
	{output.LayoutTable, output.Protobuf}: {single(fromProtobuf, rowJSON), asHex},
	{output.LayoutTable, output.Avro}:     {single(avroenc.Unmarshal, rowJSON), asHex},
	{output.LayoutBatch, output.JSON}:     {readRequest, asHex},
	{output.LayoutBatch, output.Protobuf}: {readRequest, asBytes},
}

func asBytes(id []byte) [][]byte { return [][]byte{id} }

func asBase64(id []byte) [][]byte { return [][]byte{base64.RawStdEncoding.AppendEncode(nil, id)} }

func asHex(id []byte) [][]byte {
	lower := hex.AppendEncode(nil, id)
	return [][]byte{lower, bytes.ToUpper(lower)}
}

// A Filter chooses items. The zero value chooses all.
type Filter struct {
	Service string
	Trace   TraceID
}

// A TraceID is 16 bytes, or nil.
type TraceID []byte

// UnmarshalText reads 32 hex digits, or 16, which it pads as the sink does.
func (id *TraceID) UnmarshalText(text []byte) error {
	const size = 16
	read, err := hex.AppendDecode(nil, text)
	if err != nil || len(read) != size && len(read) != size/2 || otlp.IsNoID(read) {
		return fmt.Errorf("%q is not allowed; use a trace ID of 32 or 16 hex digits, not all zeros", text)
	}
	*id = append(make([]byte, size-len(read)), read...)
	return nil
}

func (id TraceID) String() string { return hex.EncodeToString(id) }

// A Decoder turns the values of records into items. It is for one goroutine.
type Decoder struct {
	cfg       output.Config
	codec     codec
	filter    Filter
	spellings [][]byte // of the filter's trace ID
	requests  requestReader
}

// NewDecoder returns a Decoder of what a sink with these settings writes.
func NewDecoder(limits otlp.Limits, cfg output.Config, filter Filter) (*Decoder, error) {
	cfg = cfg.WithDefaults()
	c, ok := codecs[codecKey{cfg.Layout, cfg.Format.Encoding}]
	if !ok {
		return nil, fmt.Errorf("the layout %s cannot be read back in the format %s", cfg.Layout.Name, cfg.Format.Name)
	}
	d := &Decoder{cfg: cfg, codec: c, filter: filter, requests: newRequestReader(limits)}
	if filter.Trace != nil {
		d.spellings = c.spell(filter.Trace)
	}
	return d, nil
}

// Decode yields the chosen items of a record's value, which is of one of the signals.
// When a trace is sought, a value without its ID is passed over undecoded.
func (d *Decoder) Decode(signals []otlp.Signal, value []byte, yield func(*Item)) error {
	if d.spellings != nil && !slices.ContainsFunc(d.spellings, func(id []byte) bool { return bytes.Contains(value, id) }) {
		return nil
	}
	body, err := unframe(d.cfg.Format, value)
	if err != nil {
		return errors.New("it has no schema registry prefix")
	}
	return d.DecodeBody(signals, body, yield)
}

// DecodeBody is Decode for a value without the registry's prefix.
func (d *Decoder) DecodeBody(signals []otlp.Signal, body []byte, yield func(*Item)) error {
	if len(body) == 0 {
		return errors.New("it is empty")
	}
	return d.codec.read(d, signals, body, func(it *Item) {
		if d.filter.chooses(it) {
			yield(it)
		}
	})
}

func (f *Filter) chooses(it *Item) bool {
	return (f.Service == "" || f.Service == it.service()) && (f.Trace == nil || strings.EqualFold(f.Trace.String(), it.traceID()))
}

func unframe(format output.Format, value []byte) ([]byte, error) {
	if !format.Framed {
		return value, nil
	}
	var prefix sr.ConfluentHeader
	_, body, err := prefix.DecodeID(value)
	if err == nil && format.Encoding == output.Protobuf {
		_, body, err = prefix.DecodeIndex(body, 1)
	}
	return body, err
}
