package sinker

import (
	"errors"
	"runtime"
	"slices"
	"time"

	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"

	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/wire"
)

// The fields of sink.v1.SinkRequest that the sink reads:
//
//	SinkRequest   { 1: Request, 2: TransmissionStatus { 1: eot } }
//	Request       { 2: value, 3: Timestamp event_time, 5: id, 6: map headers, 7: Metadata }
//	Timestamp     { 1: seconds, 2: nanos }
//	Metadata      { 2: map sys_metadata, of KeyValueGroup }
//	KeyValueGroup { 1: map key_value }
const (
	fieldRequest, fieldStatus                        = 1, 2
	fieldEOT                                         = 1
	fieldValue, fieldID, fieldHeaders, fieldMetadata = 2, 5, 6, 7
	fieldSysMetadata, fieldKeyValue                  = 2, 1
	fieldEventTime, fieldSeconds, fieldNanos         = 3, 1, 2
	fieldMapValue                                    = 2
)

// A request is a SinkRequest that is decoded in place and reused for a whole
// stream. Its payload and metadata are valid until the next one is received.
type request struct {
	message  delivery.Message
	metadata metadata
	eot      bool
	bytes    []byte
}

// reusedBytes is the largest request whose memory is kept for the next one.
const reusedBytes = 2 * windowBytes

// hugeBytes is the size from which the last request's memory is collected before
// the next is copied. The collector's own pace lets a small pod hold three at once.
const hugeBytes = 32 << 20

// release lets go of the memory that an unusually large request took.
func (r *request) release() {
	if r.message.Given {
		*r = request{}
	}
}

func (r *request) decode(data mem.BufferSlice) error {
	if data.Len() > hugeBytes {
		runtime.GC()
	}
	if cap(r.bytes) < data.Len() {
		r.bytes = make([]byte, max(data.Len(), min(2*cap(r.bytes), reusedBytes)))
	}
	r.bytes = r.bytes[:data.Len()]
	data.CopyTo(r.bytes)
	clear(r.message.Headers)
	r.message, r.metadata, r.eot = delivery.Message{Headers: r.message.Headers, Given: len(r.bytes) > reusedBytes}, r.metadata[:0], false

	var w wire.Walker
	for outer := r.bytes; w.Next(&outer); {
		switch inner := w.Value; w.Number {
		case fieldRequest:
			r.decodeRequest(&w, inner)
		case fieldStatus:
			for w.Next(&inner) {
				if w.VarintNumber == fieldEOT {
					r.eot = w.Varint != 0
				}
			}
		}
	}
	if w.Broken {
		return errors.New("the request is not a SinkRequest")
	}
	return nil
}

func (r *request) decodeRequest(w *wire.Walker, b []byte) {
	for w.Next(&b) {
		switch w.Number {
		case fieldValue:
			r.message.Value = w.Value
		case fieldEventTime:
			r.message.EventTime = decodeTimestamp(w, w.Value)
		case fieldID:
			r.message.ID = string(w.Value)
		case fieldHeaders:
			if r.message.Headers == nil {
				r.message.Headers = map[string]string{}
			}
			name, value := w.MapEntry()
			both := string(name) + string(value)
			r.message.Headers[both[:len(name)]] = both[len(name):]
		case fieldMetadata:
			r.metadata.decode(w, w.Value)
		}
	}
}

func decodeTimestamp(w *wire.Walker, b []byte) time.Time {
	var seconds int64
	var nanos int32
	for w.Next(&b) {
		switch w.VarintNumber {
		case fieldSeconds:
			seconds = int64(w.Varint)
		case fieldNanos:
			nanos = int32(w.Varint)
		}
	}
	return time.Unix(seconds, int64(nanos))
}

// metadata is sys_metadata. It has a handful of entries, so a list beats a map.
type metadata []metadataEntry

type metadataEntry struct{ group, key, value []byte }

func (m *metadata) decode(w *wire.Walker, b []byte) {
	for w.Next(&b) {
		if w.Number != fieldSysMetadata {
			continue
		}
		entry := w.Value
		group, _ := w.MapEntry()
		// A group replaces an earlier one of its name.
		*m = slices.DeleteFunc(*m, func(e metadataEntry) bool { return string(e.group) == string(group) })
		for w.Next(&entry) {
			if w.Number == fieldMapValue {
				m.decodeGroup(w, group, w.Value)
			}
		}
	}
}

func (m *metadata) decodeGroup(w *wire.Walker, group, b []byte) {
	for w.Next(&b) {
		if w.Number == fieldKeyValue {
			key, value := w.MapEntry()
			*m = append(*m, metadataEntry{group, key, value})
		}
	}
}

// Value implements tracectx.Metadata.
func (m *metadata) Value(group, key string) []byte {
	for i := len(*m) - 1; i >= 0; i-- { // The last of a repeated key counts.
		if e := &(*m)[i]; string(e.group) == group && string(e.key) == key {
			return e.value
		}
	}
	return nil
}

// A codec is gRPC's protobuf codec, except that it decodes a request in place.
type codec struct{ encoding.CodecV2 }

func newCodec() codec { return codec{encoding.GetCodecV2(proto.Name)} }

func (c codec) Unmarshal(data mem.BufferSlice, v any) error {
	if r, ok := v.(*request); ok {
		return r.decode(data)
	}
	return c.CodecV2.Unmarshal(data, v)
}
