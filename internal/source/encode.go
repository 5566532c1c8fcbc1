package source

import (
	"encoding/binary"

	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/otelsink/otelsink/internal/wire"
)

// The tags of source.v1.ReadResponse that the source writes:
//
//	ReadResponse { 1: Result }
//	Result       { 1: payload, 2: Offset, 3: event_time, 5: map headers }
//	Offset       { 1: offset, 2: partition_id }
//	Timestamp    { 1: seconds, 2: nanos }
const (
	delimited, number = uint64(protowire.BytesType), uint64(protowire.VarintType)

	tagResult                                      = 1<<3 | delimited
	tagPayload, tagOffset, tagEventTime, tagHeader = 1<<3 | delimited, 2<<3 | delimited, 3<<3 | delimited, 5<<3 | delimited
	tagOffsetBytes, tagPartition                   = 1<<3 | delimited, 2<<3 | number
	tagSeconds, tagNanos                           = 1<<3 | number, 2<<3 | number
	tagName, tagValue                              = 1<<3 | delimited, 2<<3 | delimited
)

// encoded is a gRPC message that needs no marshalling.
type encoded mem.BufferSlice

// encode returns a message as a ReadResponse. The payload comes last, so that it
// goes to Numaflow from the buffers that it was received in.
func (svc *numaflowService) encode(m *message) encoded {
	const headroom, fixedFields = 1 + binary.MaxVarintLen32, 64
	b := make([]byte, headroom, headroom+fixedFields+m.headers.Size())

	b, offset := wire.Open(b, tagOffset)
	b, id := wire.Open(b, tagOffsetBytes)
	b = wire.Close(binary.BigEndian.AppendUint64(append(b, svc.process[:]...), m.number), id)
	b = wire.Close(wire.AppendNumberField(b, tagPartition, uint64(svc.replica)), offset)

	when := m.headers.eventTime(m.arrived)
	b, eventTime := wire.Open(b, tagEventTime)
	b = wire.AppendNumberField(b, tagSeconds, uint64(when.Unix()))
	b = wire.Close(wire.AppendNumberField(b, tagNanos, uint64(when.Nanosecond())), eventTime)

	for _, h := range m.headers {
		var entry int
		b, entry = wire.Open(b, tagHeader)
		b = wire.Close(wire.AppendBytes(wire.AppendBytes(b, tagName, h.Name), tagValue, h.Value), entry)
	}
	payloadBytes := m.body.Len()
	b = wire.AppendVarint(wire.AppendVarint(b, tagPayload), uint64(payloadBytes))

	// The result's own tag and length go at the end of the headroom.
	resultBytes := uint64(len(b) - headroom + payloadBytes)
	b = b[headroom-1-protowire.SizeVarint(resultBytes):]
	wire.AppendVarint(wire.AppendVarint(b[:0], tagResult), resultBytes)
	return append(append(make(encoded, 0, 1+len(m.body)), mem.SliceBuffer(b)), m.body...)
}

// A codec is gRPC's protobuf codec, except that it sends what is encoded as it is.
type codec struct{ encoding.CodecV2 }

func newCodec() codec { return codec{encoding.GetCodecV2(proto.Name)} }

func (c codec) Marshal(v any) (mem.BufferSlice, error) {
	if ready, ok := v.(encoded); ok {
		mem.BufferSlice(ready).Ref() // gRPC frees it once it is written
		return mem.BufferSlice(ready), nil
	}
	return c.CodecV2.Marshal(v)
}
