package avroenc

import (
	"encoding/binary"
	"errors"
	"math"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// Unmarshal reads Avro into an empty row. It does not trust the bytes, and uses
// time and memory in proportion to their length.
func Unmarshal(b []byte, row proto.Message) error {
	r := reader{rest: b}
	r.record(row.ProtoReflect())
	if r.broken || len(r.rest) > 0 {
		return errors.New("the Avro does not follow the row's schema")
	}
	return nil
}

// A reader gives only zeros once it has met a fault, which ends every loop.
type reader struct {
	rest   []byte
	broken bool
}

func (r *reader) require(ok bool) {
	if !ok {
		r.rest, r.broken = nil, true
	}
}

func (r *reader) record(m protoreflect.Message) {
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		f := fields.Get(i)
		switch k := kindOf(f); k {
		case kindMap:
			r.blocks(func() { m.Mutable(f).Map().Set(r.text().MapKey(), r.text()) })
		case kindRecords:
			r.blocks(func() { r.record(m.Mutable(f).List().AppendMutable().Message()) })
		case kindIntegers:
			r.blocks(func() { m.Mutable(f).List().Append(protoreflect.ValueOfInt64(r.long())) })
		case kindTime:
			if r.present() {
				r.long() // the milliseconds, which the next field includes
			}
			if r.present() {
				m.Set(f, protoreflect.ValueOfMessage(timestamppb.New(time.Unix(0, r.long())).ProtoReflect()))
			}
		default:
			if r.present() {
				m.Set(f, r.scalar(f.Kind()))
			}
		}
	}
}

func (r *reader) scalar(k protoreflect.Kind) protoreflect.Value {
	switch k {
	case protoreflect.StringKind:
		return r.text()
	case protoreflect.DoubleKind:
		var bits [8]byte
		copy(bits[:], r.take(int64(len(bits))))
		return protoreflect.ValueOfFloat64(math.Float64frombits(binary.LittleEndian.Uint64(bits[:])))
	case protoreflect.BoolKind:
		var truth [1]byte
		copy(truth[:], r.take(1))
		r.require(truth[0] <= 1)
		return protoreflect.ValueOfBool(truth[0] == 1)
	case protoreflect.Int32Kind:
		v := r.long()
		r.require(v == int64(int32(v)))
		return protoreflect.ValueOfInt32(int32(v))
	default:
		return protoreflect.ValueOfInt64(r.long())
	}
}

// blocks calls element for each element of a map or an array.
func (r *reader) blocks(element func()) {
	for count := r.long(); count != 0; count = r.long() {
		if count < 0 {
			count = -count
			r.long() // the block's length in bytes
		}
		for ; count != 0 && !r.broken; count-- {
			element()
		}
	}
}

// present reads which branch a nullable column takes.
func (r *reader) present() bool {
	branch := r.long()
	r.require(branch == 0 || branch == 1)
	return branch == 1
}

func (r *reader) long() int64 {
	v, n := binary.Varint(r.rest)
	r.require(n > 0)
	r.take(int64(n))
	return v
}

func (r *reader) text() protoreflect.Value {
	text := r.take(r.long())
	r.require(utf8.Valid(text))
	return protoreflect.ValueOfString(string(text))
}

func (r *reader) take(n int64) []byte {
	r.require(n >= 0 && n <= int64(len(r.rest)))
	if r.broken {
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}
