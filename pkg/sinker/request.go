package sinker

import (
	"errors"
	"runtime"
	"slices"

	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/otelsink/otelsink/internal/delivery"
)

// The fields of sink.v1.SinkRequest that the sink reads:
//
//	SinkRequest   { 1: Request, 2: TransmissionStatus { 1: eot } }
//	Request       { 2: value, 5: id, 6: map headers, 7: Metadata }
//	Metadata      { 2: map sys_metadata, of KeyValueGroup }
//	KeyValueGroup { 1: map key_value }
const (
	fieldRequest, fieldStatus                        = 1, 2
	fieldEOT                                         = 1
	fieldValue, fieldID, fieldHeaders, fieldMetadata = 2, 5, 6, 7
	fieldSysMetadata, fieldKeyValue                  = 2, 1
	fieldMapKey, fieldMapValue                       = 1, 2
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

	var w walker
	for outer := r.bytes; w.next(&outer); {
		switch inner := w.value; w.number {
		case fieldRequest:
			r.decodeRequest(&w, inner)
		case fieldStatus:
			for w.next(&inner) {
				if w.varintNumber == fieldEOT {
					r.eot = w.varint != 0
				}
			}
		}
	}
	if w.broken {
		return errors.New("the request is not a SinkRequest")
	}
	return nil
}

func (r *request) decodeRequest(w *walker, b []byte) {
	for w.next(&b) {
		switch w.number {
		case fieldValue:
			r.message.Value = w.value
		case fieldID:
			r.message.ID = string(w.value)
		case fieldHeaders:
			if r.message.Headers == nil {
				r.message.Headers = map[string]string{}
			}
			name, value := w.mapEntry()
			both := string(name) + string(value)
			r.message.Headers[both[:len(name)]] = both[len(name):]
		case fieldMetadata:
			r.metadata.decode(w, w.value)
		}
	}
}

// metadata is sys_metadata. It has a handful of entries, so a list beats a map.
type metadata []metadataEntry

type metadataEntry struct{ group, key, value []byte }

func (m *metadata) decode(w *walker, b []byte) {
	for w.next(&b) {
		if w.number != fieldSysMetadata {
			continue
		}
		entry := w.value
		group, _ := w.mapEntry()
		// A group replaces an earlier one of its name.
		*m = slices.DeleteFunc(*m, func(e metadataEntry) bool { return string(e.group) == string(group) })
		for w.next(&entry) {
			if w.number == fieldMapValue {
				m.decodeGroup(w, group, w.value)
			}
		}
	}
}

func (m *metadata) decodeGroup(w *walker, group, b []byte) {
	for w.next(&b) {
		if w.number == fieldKeyValue {
			key, value := w.mapEntry()
			*m = append(*m, metadataEntry{group, key, value})
		}
	}
}

// Value implements tracectx.Metadata.
func (m *metadata) Value(group, key string) []byte {
	for i := len(*m) - 1; i >= 0; i-- { // the last of a repeated key counts
		if e := &(*m)[i]; string(e.group) == group && string(e.key) == key {
			return e.value
		}
	}
	return nil
}

// A walker holds the last field read, and whether any was malformed. A field
// of the wrong wire type is an unknown one, so each type has its own number.
type walker struct {
	number       protowire.Number // zero unless the field is length-delimited
	varintNumber protowire.Number // zero unless it is a varint
	value        []byte
	varint       uint64
	broken       bool
}

// next moves one field from the front of *b into the walker.
func (w *walker) next(b *[]byte) bool {
	if len(*b) == 0 {
		return false
	}
	// Nearly every field has a one-byte tag and a one-byte length.
	if s := *b; len(s) > 1 && s[0]&0x87 == byte(protowire.BytesType) && s[0] >= 8 && s[1] < 0x80 && int(s[1])+2 <= len(s) {
		end := 2 + int(s[1])
		w.number, w.varintNumber, w.value, *b = protowire.Number(s[0]>>3), 0, s[2:end], s[end:]
		return true
	}
	number, wire, n := protowire.ConsumeTag(*b)
	w.number, w.varintNumber = 0, 0
	if n >= 0 {
		switch *b = (*b)[n:]; wire {
		case protowire.BytesType:
			w.number = number
			w.value, n = protowire.ConsumeBytes(*b)
		case protowire.VarintType:
			w.varintNumber = number
			w.varint, n = protowire.ConsumeVarint(*b)
		default:
			n = protowire.ConsumeFieldValue(number, wire, *b)
		}
	}
	if n < 0 {
		w.broken = true
		return false
	}
	*b = (*b)[n:]
	return true
}

// mapEntry reads the current field as an entry of a map.
func (w *walker) mapEntry() (key, value []byte) {
	for entry := w.value; w.next(&entry); {
		switch w.number {
		case fieldMapKey:
			key = w.value
		case fieldMapValue:
			value = w.value
		}
	}
	return key, value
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
