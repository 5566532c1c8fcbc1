package schema_test

import (
	"bytes"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/bufbuild/protocompile"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otelsink/otelsink/internal/schema"
	"github.com/otelsink/otelsink/internal/testkit/registrytest"
	otelv1 "github.com/otelsink/otelsink/proto/redpanda/otel/v1"
)

var records = []proto.Message{&otelv1.Span{}, &otelv1.Metric{}, &otelv1.LogRecord{}}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// validator checks documents against a message's schema.
func validator(message protoreflect.MessageDescriptor, snake bool) func(string) error {
	compiled := must(registrytest.CompileJSON(string(must(schema.JSON(message, snake)))))
	return func(document string) error {
		return compiled.Validate(must(jsonschema.UnmarshalJSON(strings.NewReader(document))))
	}
}

var edges = map[string][]any{
	"double":   {math.NaN(), math.Inf(1), math.Inf(-1), 0.0, 1e300},
	"int64":    {int64(math.MinInt64), int64(0)},
	"sfixed64": {int64(math.MinInt64), int64(math.MaxInt64)},
	"fixed64":  {uint64(math.MaxUint64)},
	"uint64":   {uint64(math.MaxUint64)},
	"sint32":   {int32(math.MinInt32)},
	"uint32":   {uint32(math.MaxUint32)},
	"fixed32":  {uint32(math.MaxUint32)},
	"enum":     {protoreflect.EnumNumber(-1), protoreflect.EnumNumber(99)},
	"string":   {"\x00\n\ufffd"},
	"bytes":    {[]byte{0xff}, []byte{}},
	"bool":     {true},
}

// eachEdge puts each edge value in each field under m in turn, and calls visit.
func eachEdge(m protoreflect.Message, depth int, visit func()) {
	visit()
	fields := m.Descriptor().Fields()
	for i := 0; depth > 0 && i < fields.Len(); i++ {
		field := fields.Get(i)
		switch {
		case field.Message() != nil && field.IsList():
			eachEdge(m.Mutable(field).List().AppendMutable().Message(), depth-1, visit)
		case field.Message() != nil:
			eachEdge(m.Mutable(field).Message(), depth-1, visit)
		}
		for _, edge := range edges[field.Kind().String()] {
			if field.IsList() {
				m.Mutable(field).List().Append(protoreflect.ValueOf(edge))
			} else {
				m.Set(field, protoreflect.ValueOf(edge))
			}
			visit()
		}
		m.Clear(field)
	}
}

func TestAcceptsEdgeValuesInEveryField(t *testing.T) {
	for _, snake := range []bool{false, true} {
		for _, record := range records {
			m := record.ProtoReflect().New()
			validate := validator(m.Descriptor(), snake)
			eachEdge(m, 8, func() {
				document := must(protojson.MarshalOptions{UseEnumNumbers: true, UseProtoNames: snake}.Marshal(m.Interface()))
				if err := validate(string(document)); err != nil {
					t.Fatalf("%s: %v", document, err)
				}
			})
		}
	}
}

func TestRefusesWhatTheSinkNeverWrites(t *testing.T) {
	validate := validator(new(otelv1.LogRecord).ProtoReflect().Descriptor(), false)
	for _, document := range []string{
		`[]`, `{"event_name":"x"}`, `{"timeUnixNano":1}`, `{"timeUnixNano":"-1"}`, `{"traceId":"!"}`,
		`{"severityNumber":"SEVERITY_NUMBER_INFO"}`, `{"attributes":[1]}`, `{"body":{"doubleValue":"1"}}`,
		`{"body":{"arrayValue":{"values":[{"stringValueStrindex":1}]}}}`,
	} {
		if validate(document) == nil {
			t.Errorf("%s was accepted", document)
		}
	}
}

func TestMapsAndWellKnownTypes(t *testing.T) {
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{
		Accessor: protocompile.SourceAccessorFromMap(map[string]string{"t.proto": `syntax = "proto3";
			import "google/protobuf/timestamp.proto"; import "google/protobuf/any.proto";
			message Row { map<string, bool> tags = 1; google.protobuf.Timestamp time = 2; Row next = 3; }
			message Other { repeated google.protobuf.Any any = 1; }`}),
	})}
	messages := must(compiler.Compile(t.Context(), "t.proto"))[0].Messages()
	validate := validator(messages.Get(0), false)
	for document, valid := range map[string]bool{
		`{"tags":{"a":true},"next":{"time":"2020-01-02T03:04:05.000000006Z"}}`: true,
		`{"tags":{"a":1}}`: false,
		`{"time":"noon"}`:  false,
	} {
		if err := validate(document); (err == nil) != valid {
			t.Errorf("%s: error %v, want valid = %v", document, err, valid)
		}
	}
	if _, err := schema.JSON(messages.Get(1), false); err == nil || !strings.Contains(err.Error(), "google.protobuf.Any") {
		t.Errorf("error %v, want one naming google.protobuf.Any", err)
	}
}

func TestCommittedFilesAreCurrent(t *testing.T) {
	for _, record := range records {
		message := record.ProtoReflect().Descriptor()
		for _, names := range []string{"camel", "snake"} {
			path := "../../proto/" + strings.TrimSuffix(message.ParentFile().Path(), "proto") + names + ".schema.json"
			if !bytes.Equal(must(os.ReadFile(path)), must(schema.JSON(message, names == "snake"))) {
				t.Errorf("%s is stale: run go generate ./proto", path)
			}
		}
	}
}
