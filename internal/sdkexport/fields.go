package sdkexport

import (
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/otelsink/otelsink/internal/wire"
)

// fields writes the SDK's Go values as protobuf fields. Methods whose names begin
// with put always write their field; the others leave out a zero, as proto3 does.
type fields struct {
	b              []byte
	depth, deepest int // of open messages
}

// open starts a message. Pass the result to close.
func (w *fields) open(n protowire.Number) (start int) {
	w.b, start = wire.Open(w.b, protowire.EncodeTag(n, protowire.BytesType))
	w.depth++
	w.deepest = max(w.deepest, w.depth)
	return start
}

func (w *fields) close(start int) {
	w.depth--
	w.b = wire.Close(w.b, start)
}

func (w *fields) putNumber(n protowire.Number, t protowire.Type, v uint64) {
	w.b = wire.AppendNumber(wire.AppendVarint(w.b, protowire.EncodeTag(n, t)), t, v)
}

func (w *fields) putDouble(n protowire.Number, v float64) {
	w.putNumber(n, protowire.Fixed64Type, math.Float64bits(v))
}

func (w *fields) putRaw(n protowire.Number, s string) {
	w.b = wire.AppendBytes(w.b, protowire.EncodeTag(n, protowire.BytesType), s)
}

func (w *fields) number(n protowire.Number, t protowire.Type, v uint64) {
	if v != 0 {
		w.putNumber(n, t, v)
	}
}

func (w *fields) varint(n protowire.Number, v uint64) { w.number(n, protowire.VarintType, v) }

func (w *fields) fixed32(n protowire.Number, v uint32) { w.number(n, protowire.Fixed32Type, uint64(v)) }

func (w *fields) fixed64(n protowire.Number, v uint64) { w.number(n, protowire.Fixed64Type, v) }

func (w *fields) double(n protowire.Number, v float64) { w.fixed64(n, math.Float64bits(v)) }

func (w *fields) sint32(n protowire.Number, v int32) { w.varint(n, protowire.EncodeZigZag(int64(v))) }

// count writes a uint32, to which it clamps v.
func (w *fields) count(n protowire.Number, v int) {
	w.varint(n, min(uint64(max(v, 0)), math.MaxUint32))
}

// time writes nanoseconds since 1970, and nothing for an earlier time.
func (w *fields) time(n protowire.Number, t time.Time) { w.fixed64(n, uint64(max(t.UnixNano(), 0))) }

func (w *fields) bytes(n protowire.Number, v []byte) {
	if len(v) > 0 {
		w.b = wire.AppendBytes(w.b, protowire.EncodeTag(n, protowire.BytesType), v)
	}
}

// text writes a string, with U+FFFD for invalid UTF-8.
func (w *fields) text(n protowire.Number, s string) {
	if s == "" {
		return
	}
	if !utf8.ValidString(s) {
		s = strings.ToValidUTF8(s, "\uFFFD")
	}
	w.putRaw(n, s)
}

// packed writes a repeated number.
func packed[T any](w *fields, n protowire.Number, values []T, appendOne func([]byte, T) []byte) {
	if len(values) == 0 {
		return
	}
	list := w.open(n)
	for _, v := range values {
		w.b = appendOne(w.b, v)
	}
	w.close(list)
}
