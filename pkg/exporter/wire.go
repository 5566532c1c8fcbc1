package exporter

import (
	"encoding/binary"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	rawwire "github.com/otelsink/otelsink/internal/wire"
)

// wire appends protobuf fields. Methods whose names begin with put always
// write their field; the others leave out a zero, as proto3 does.
type wire struct {
	b              []byte
	depth, deepest int // of open messages
}

func (w *wire) tag(n protowire.Number, t protowire.Type) {
	if n < 16 {
		w.b = append(w.b, byte(n)<<3|byte(t))
	} else {
		w.b = protowire.AppendTag(w.b, n, t)
	}
}

// open starts a message, leaving one byte for its length. Pass the result to close.
func (w *wire) open(n protowire.Number) int {
	w.tag(n, protowire.BytesType)
	w.b = append(w.b, 0)
	w.depth++
	w.deepest = max(w.deepest, w.depth)
	return len(w.b)
}

func (w *wire) close(start int) {
	w.depth--
	w.b = rawwire.Close(w.b, start)
}

func (w *wire) putVarint(n protowire.Number, v uint64) {
	w.tag(n, protowire.VarintType)
	w.b = binary.AppendUvarint(w.b, v)
}

func (w *wire) putFixed64(n protowire.Number, v uint64) {
	w.tag(n, protowire.Fixed64Type)
	w.b = protowire.AppendFixed64(w.b, v)
}

func (w *wire) putDouble(n protowire.Number, v float64) { w.putFixed64(n, math.Float64bits(v)) }

func (w *wire) putRaw(n protowire.Number, s string) {
	w.tag(n, protowire.BytesType)
	w.b = append(binary.AppendUvarint(w.b, uint64(len(s))), s...)
}

func (w *wire) varint(n protowire.Number, v uint64) {
	if v != 0 {
		w.putVarint(n, v)
	}
}

func (w *wire) fixed32(n protowire.Number, v uint32) {
	if v != 0 {
		w.tag(n, protowire.Fixed32Type)
		w.b = protowire.AppendFixed32(w.b, v)
	}
}

func (w *wire) fixed64(n protowire.Number, v uint64) {
	if v != 0 {
		w.putFixed64(n, v)
	}
}

func (w *wire) double(n protowire.Number, v float64) { w.fixed64(n, math.Float64bits(v)) }

func (w *wire) sint32(n protowire.Number, v int32) { w.varint(n, protowire.EncodeZigZag(int64(v))) }

// count writes a uint32, to which it clamps v.
func (w *wire) count(n protowire.Number, v int) { w.varint(n, min(uint64(max(v, 0)), math.MaxUint32)) }

// time writes nanoseconds since 1970, and nothing for an earlier time.
func (w *wire) time(n protowire.Number, t time.Time) { w.fixed64(n, uint64(max(t.UnixNano(), 0))) }

func (w *wire) bytes(n protowire.Number, v []byte) {
	if len(v) > 0 {
		w.tag(n, protowire.BytesType)
		w.b = protowire.AppendBytes(w.b, v)
	}
}

// text writes a string, with U+FFFD for invalid UTF-8.
func (w *wire) text(n protowire.Number, s string) {
	if s == "" {
		return
	}
	if !utf8.ValidString(s) {
		s = strings.ToValidUTF8(s, "\uFFFD")
	}
	w.putRaw(n, s)
}

// packed writes a repeated number.
func packed[T any](w *wire, n protowire.Number, values []T, appendOne func([]byte, T) []byte) {
	if len(values) == 0 {
		return
	}
	list := w.open(n)
	for _, v := range values {
		w.b = appendOne(w.b, v)
	}
	w.close(list)
}
