package otlpjson

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otelsink/otelsink/internal/jsontext"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/wire"
)

// This file reads scalars that are not as OTLP prescribes and have one meaning.
// Each counts as a repair.

// unquoted appends a string that is written as a number, or bytes that are
// written as numbers.
func (r *Reader) unquoted(f *member) bool {
	at := r.Pos
	if f.Kind == otlp.KindString {
		r.Pos += jsontext.NumberLength(r.Data[at:])
		if r.Pos == at {
			return r.Expected("a string")
		}
		r.out = wire.AppendBytes(r.out, f.Tag, r.Data[at:r.Pos])
	} else {
		var start int
		r.out, start = wire.Open(r.out, f.Tag)
		if !r.byteList() && !r.byteObject(at, start) {
			r.Pos = at
			return r.Expected("a string")
		}
		r.closeBinary(f, r.out, start)
	}
	r.payload.Repairs++
	return true
}

// byteList appends a list of numbers as bytes.
func (r *Reader) byteList() bool {
	if r.Peek() != '[' {
		return false
	}
	for more := r.Open('[', ']'); more; more = r.More(']') {
		if !r.oneByte() {
			return false
		}
	}
	return r.Err == nil
}

// byteObject appends the object at the given position if it is Node's Buffer,
// {"type":"Buffer","data":[1]}, or its Uint8Array, {"0":1}. The bytes begin at start.
func (r *Reader) byteObject(at, start int) bool {
	if r.Pos != at || r.Peek() != '{' {
		return false
	}
	var named, listed bool
	for more := r.Open('{', '}'); more; more = r.More('}') {
		key, ok := r.Key()
		r.Peek()
		switch length := len(r.out) - start; {
		case !ok:
		case string(key) == "type":
			named, ok = true, r.Take(`"Buffer"`)
		case string(key) == "data" && length == 0:
			listed, ok = true, r.byteList()
		default:
			ok = !listed && string(key) == strconv.Itoa(length) && r.oneByte()
		}
		if !ok {
			return false
		}
	}
	return r.Err == nil && named == listed
}

// oneByte appends a byte, which Java writes with a sign.
func (r *Reader) oneByte() bool {
	r.Peek()
	n, err := strconv.Atoi(string(r.NumberText()))
	r.out = append(r.out, byte(n))
	return err == nil && n >= math.MinInt8 && n <= math.MaxUint8
}

// oddNumber tries again on a value that was refused as f, which began at start in
// the text and at before in the output. If it fails too, the first error stands.
func (r *Reader) oddNumber(f *member, before, start int) bool {
	again := jsontext.Reader{Data: r.Data, Pos: start}
	var text []byte
	if again.Peek() == '"' {
		text, _ = again.Quoted()
	} else {
		text = again.NumberText()
	}
	var v uint64
	var ok bool
	tag, wireType := f.Tag, f.Wire
	switch f.Kind {
	case otlp.KindEnum:
		v, ok = shortEnum(f.Desc.Enum().Values(), text)
	case otlp.KindInt64, otlp.KindSfixed64:
		if double := doubleBeside(f.Desc); double != nil {
			v, ok = hugeInteger(text)
			tag, wireType = protowire.EncodeTag(double.Number(), protowire.Fixed64Type), protowire.Fixed64Type
		}
	}
	if !ok {
		return false
	}
	r.out = wire.AppendNumber(wire.AppendVarint(r.out[:before], tag), wireType, v)
	r.Pos, r.Err = again.Pos, nil
	r.payload.Repairs++
	return true
}

// shortEnum finds a name whatever its case and underscores, with or without the
// prefix that all of the enum's names have.
func shortEnum(values protoreflect.EnumValueDescriptors, text []byte) (uint64, bool) {
	first := []byte(values.Get(0).Name())
	prefix := fold(first[:bytes.LastIndexByte(first, '_')])
	want := prefix + strings.TrimPrefix(fold(text), prefix)
	for i := range values.Len() {
		if value := values.Get(i); fold([]byte(value.Name())) == want {
			return uint64(value.Number()), true
		}
	}
	return 0, false
}

// doubleBeside returns the double in an integer's oneof, or nil.
func doubleBeside(integer protoreflect.FieldDescriptor) protoreflect.FieldDescriptor {
	oneof := integer.ContainingOneof()
	for i := 0; oneof != nil && i < oneof.Fields().Len(); i++ {
		if f := oneof.Fields().Get(i); f.Kind() == protoreflect.DoubleKind {
			return f
		}
	}
	return nil
}

// hugeInteger returns the bits of a number that is past int64, as a double.
func hugeInteger(text []byte) (uint64, bool) {
	bits, problem := parseDouble(text)
	d := math.Float64frombits(bits)
	return bits, problem == "" && jsontext.IsFinite(d) && math.Abs(d) >= 1<<63
}
