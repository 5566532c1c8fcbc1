package otlptest

import (
	"math"
	"math/rand/v2"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otelsink/otelsink/pkg/convert"
)

const (
	// itemDepth is how many messages enclose an item: request, resource, scope.
	itemDepth = 3
	// nestingDepth is the depth from which values stop holding other values.
	nestingDepth = 12
)

var (
	edgeInt32  = []int32{0, 1, -1, 127, 128, math.MinInt32, math.MaxInt32}
	edgeUint32 = []uint32{0, 1, 255, 1 << 31, math.MaxUint32}
	edgeInt64  = []int64{0, 1, -1, 1<<53 + 1, -(1<<53 + 1), math.MinInt64, math.MaxInt64}
	edgeUint64 = []uint64{0, 1, 1<<53 + 1, 1 << 63, math.MaxUint64, 1_767_225_600_123_456_789}
	edgeEnums  = []protoreflect.EnumNumber{0, 1, 2, 5, 24, 25, 999, -1, math.MinInt32, math.MaxInt32}
	edgeFloats = []float64{
		0, math.Copysign(0, -1), math.NaN(), math.Inf(1), math.Inf(-1), 1, -1.5, 0.1, 1e-6, 1e-7, 1e20, 1e21,
		1 << 53, 1<<53 + 2, math.MaxFloat64, -math.MaxFloat64, math.SmallestNonzeroFloat64,
	}
	edgeStrings = []string{
		"", " ", "a", "http.request.method", "traceId", "null", "NaN", "123", `"quoted" \ back/slash`, `{"spanId":"00"}`,
		"\x00", "\x01\b\t\n\f\r\x1b[31m\x1f\x7f", "<a>&'", "é日本語", "😀\U0010ffff", "\u0080\u2028\u2029\ufeff\ufffd",
		// Lengths on both sides of a one-byte length prefix.
		strings.Repeat("x", 127), strings.Repeat("y", 128), strings.Repeat("eight ok\"", 20),
	}
	edgeLengths = []int{0, 1, 2, 3, 7, 17, 130}
)

// Edge returns a request of edge values, the same for the same seed, with at
// least one item. It walks OTLP's descriptors, so it reaches every field, also
// those that records leave out. Each field is set with the probability fill:
// 1 gives full items and 0 gives empty ones. Strings are valid UTF-8.
func Edge(signal convert.Signal, seed uint64, fill float64) proto.Message {
	request := NewRequest(signal)
	edges{newRandom(signal, seed), fill}.message(request.ProtoReflect(), 0)
	return request
}

type edges struct {
	random
	fill float64
}

func (e edges) message(m protoreflect.Message, depth int) {
	fields := m.Descriptor().Fields()
	// A oneof keeps the member met first, so a random order favours none.
	for _, i := range e.Perm(fields.Len()) {
		field := fields.Get(i)
		leadsToItems := depth < itemDepth && field.IsList() && field.Message() != nil
		tooDeep := depth >= nestingDepth && field.Message() != nil
		if tooDeep || !leadsToItems && e.Float64() >= e.fill {
			continue
		}
		if oneof := field.ContainingOneof(); oneof != nil && m.WhichOneof(oneof) != nil {
			continue
		}
		if !field.IsList() {
			m.Set(field, e.value(field, m.NewField(field), depth))
			continue
		}
		list, most := m.Mutable(field).List(), 2
		if field.IsPacked() {
			most = 20
		}
		for range 1 + e.IntN(most) {
			list.Append(e.value(field, list.NewElement(), depth))
		}
	}
}

func (e edges) value(field protoreflect.FieldDescriptor, zero protoreflect.Value, depth int) protoreflect.Value {
	var value any
	switch zero := zero.Interface().(type) {
	case protoreflect.Message:
		e.message(zero, depth+1)
		value = zero
	case bool:
		value = e.IntN(2) == 0
	case int32:
		value = pick(e.random, edgeInt32...)
	case uint32:
		value = pick(e.random, edgeUint32...)
	case int64:
		value = pick(e.random, edgeInt64...)
	case uint64:
		value = pick(e.random, edgeUint64...)
	case protoreflect.EnumNumber:
		value = pick(e.random, edgeEnums...)
	case float64:
		value = pick(e.random, edgeFloats...)
		if e.IntN(4) == 0 {
			value = math.Float64frombits(e.Uint64())
		}
	case string:
		value = pick(e.random, edgeStrings...)
	case []byte:
		value = e.binary(field.Name())
	}
	return protoreflect.ValueOf(value)
}

// binary gives an ID its proper length, or all zeros, two times in three.
func (e edges) binary(name protoreflect.Name) []byte {
	size := 8
	if name == "trace_id" {
		size = 16
	}
	switch e.IntN(6) {
	case 0, 1:
		length := pick(e.random, edgeLengths...)
		if name == "trace_id" && length > 0 && length < size {
			length += size // A short one would be repaired.
		}
		return e.bytes(length)
	case 2:
		return make([]byte, size)
	}
	return e.bytes(size)
}

type random struct{ *rand.Rand }

func newRandom(signal convert.Signal, seed uint64) random {
	return random{rand.New(rand.NewPCG(seed, uint64(signal)))}
}

func (r random) bytes(n int) []byte {
	b := make([]byte, n)
	for i := range b {
		b[i] = byte(r.Uint32())
	}
	return b
}

func pick[T any](r random, choices ...T) T {
	return choices[r.IntN(len(choices))]
}
