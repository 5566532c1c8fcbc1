package wire_test

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/otelsink/otelsink/internal/wire"
)

// The tags of these field numbers take one, two and five bytes.
var fieldNumbers = []protowire.Number{1, 16, protowire.MaxValidNumber}

func TestBytesFieldsAgreeWithProtowire(t *testing.T) {
	for _, number := range fieldNumbers {
		for _, size := range []int{0, 1, 127, 128, 16383, 16384} {
			tag, value := protowire.EncodeTag(number, protowire.BytesType), []byte(strings.Repeat("abc", size)[:size])
			want := protowire.AppendBytes(protowire.AppendVarint(nil, tag), value)
			opened, start := wire.Open(nil, tag)
			if !bytes.Equal(wire.Close(append(opened, value...), start), want) || !bytes.Equal(wire.AppendBytes(nil, tag, value), want) {
				t.Errorf("field %d of %d bytes is written wrongly", number, size)
			}
			gotTag, got, n := wire.ConsumeField(want)
			if gotTag != tag || !bytes.Equal(got, value) || n != len(want) || wire.Find(want, tag) == nil {
				t.Errorf("field %d of %d bytes is read wrongly", number, size)
			}
			var w wire.Walker
			found := w.Next(&want)
			if !found || w.Number != number || !bytes.Equal(w.Value, value) || len(want) != 0 {
				t.Errorf("field %d of %d bytes is walked wrongly", number, size)
			}
		}
	}
}

func TestNumberFieldsAgreeWithProtowire(t *testing.T) {
	for _, c := range []struct {
		kind    protowire.Type
		value   uint64
		encoded []byte
	}{
		{protowire.VarintType, 0, []byte{0}},
		{protowire.VarintType, 128, protowire.AppendVarint(nil, 128)},
		{protowire.VarintType, math.MaxUint64, protowire.AppendVarint(nil, math.MaxUint64)},
		{protowire.Fixed32Type, 1<<31 + 1, protowire.AppendFixed32(nil, 1<<31+1)},
		{protowire.Fixed64Type, 1<<63 + 1, protowire.AppendFixed64(nil, 1<<63+1)},
	} {
		for _, number := range fieldNumbers {
			tag := protowire.EncodeTag(number, c.kind)
			field := wire.AppendNumberField(nil, tag, c.value)
			got, found := wire.FindNumber(field, tag)
			if !found || got != c.value || !bytes.Equal(field, append(protowire.AppendVarint(nil, tag), c.encoded...)) {
				t.Errorf("%d in field %d is written as %x and read as %d", c.value, number, field, got)
			}
		}
		if wire.NumberLength(c.kind, c.encoded) != len(c.encoded) || wire.NumberLength(c.kind, c.encoded[:len(c.encoded)-1]) >= 0 {
			t.Errorf("the length of %x is wrong, whole or cut short", c.encoded)
		}
	}
}

func TestCursorSkipsOtherFields(t *testing.T) {
	var got []string
	for c := wire.Elements([]byte("\x0a\x01a\x10\x05\x1a\x01x\x0a\x00\x0a\x01b"), 0x0a); c.Next(); {
		got = append(got, string(c.Value))
	}
	if want := []string{"a", "", "b"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWalkerNoticesBrokenBytes(t *testing.T) {
	for input, broken := range map[string]bool{
		"":                 false,
		"\x08\x01\x12\x00": false,
		"\x0b\x08\x01\x0c": false, // a group
		"\x0b\x08\x01":     true,  // a group with no end
		"\x02\x00":         true,  // field 0
		"\x0a":             true,  // no length
		"\x0a\x02a":        true,  // a short value
		"\x08\x80":         true,  // a short varint
		"\x0d\x00":         true,  // a short fixed32
		"\x0f\x00":         true,  // no such wire type
	} {
		var w wire.Walker
		for b, more := []byte(input), true; more; {
			more = w.Next(&b)
		}
		if w.Broken != broken {
			t.Errorf("%q: Broken is %v", input, w.Broken)
		}
	}
}

func TestTextIsCheckedAtEveryOffset(t *testing.T) {
	for size := range 20 {
		for at := range size + 1 {
			for insert, want := range map[string][2]bool{"": {true, true}, "é": {false, true}, "\xff": {false, false}} {
				text := []byte(strings.Repeat("a", at) + insert + strings.Repeat("a", size-at))
				if got := [2]bool{wire.IsASCII(text), wire.ValidText(text)}; got != want {
					t.Errorf("%q: ASCII and valid are %v, want %v", text, got, want)
				}
			}
		}
	}
}
