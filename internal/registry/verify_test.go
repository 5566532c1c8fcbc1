package registry_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/otelsink/otelsink/internal/registry"
	tablev1 "github.com/otelsink/otelsink/proto/otelsink/table/v1"
	otelv1 "github.com/otelsink/otelsink/proto/redpanda/otel/v1"
)

// storedAs returns what a registry holds after a schema's registration.
func storedAs(t *testing.T, s registry.Schema) sr.Schema {
	fake := start(t)
	must(resolve(t, registry.Config{URL: fake.URL()}, s))
	stored, _ := fake.GetSchema("spans", 1)
	return stored.Schema
}

// A holder is a registry with one schema under every ID, or none. It needs no
// socket, so that a test can run on a fake clock.
type holder struct{ atomic.Pointer[sr.Schema] }

func (h *holder) RoundTrip(r *http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	var body any = h.Load()
	if h.Load() == nil || !strings.HasPrefix(r.URL.Path, "/schemas/ids/") {
		reply.WriteHeader(http.StatusNotFound)
		body = map[string]int{"error_code": sr.ErrSchemaNotFound.Code}
	}
	err := json.NewEncoder(reply).Encode(body)
	return reply.Result(), err
}

func (h *holder) registry() *registry.Registry {
	options := []sr.ClientOpt{sr.HTTPClient(&http.Client{Transport: h})}
	return must(registry.New(registry.Config{URL: "http://127.0.0.1", IDs: map[string]int{"traces": 7}, Options: options}))
}

func isWrongID(t *testing.T, held sr.Schema, s registry.Schema) bool {
	var h holder
	h.Store(&held)
	_, err := h.registry().Preview(t.Context(), "spans", "traces", s)
	return errors.Is(err, registry.ErrWrongID)
}

func TestFixedIDOfAnEditedSchema(t *testing.T) {
	row := new(tablev1.LogRow).ProtoReflect().Descriptor()
	asProtobuf := registry.Schema{Message: row}
	asAvro := registry.Schema{Message: row, Language: registry.Avro}
	for name, c := range map[string]struct {
		schema   registry.Schema
		from, to string
		wrong    bool
	}{
		"protobuf without a later column": {asProtobuf, "map<string, string> special_values = 22;", "", false},
		"protobuf unsigned integer":       {asProtobuf, "int64 flags", "uint64 flags", false},
		"protobuf enum for an integer":    {asProtobuf, "optional int64 flags", "enum Flags { NONE = 0; } Flags flags", false},
		"protobuf bytes for text":         {asProtobuf, "string span_id", "bytes span_id", false},
		"protobuf other encoding":         {asProtobuf, "int64 flags", "fixed64 flags", true},
		"Avro comment":                    {asAvro, `"fields"`, `"doc": "Ours.", "fields"`, false},
		"Avro strings for Java":           {asAvro, `"string"`, `{"type": "string", "avro.java.string": "String"}`, false},
		"Avro type from a reference":      {asAvro, `"values": "string"`, `"values": "our.Text"`, false},
		"Avro other column":               {asAvro, `"flags"`, `"bits"`, true},
		"Avro other type":                 {asAvro, `"long"`, `"double"`, true},
		"Avro other values":               {asAvro, `"values": "string"`, `"values": ["null", "string"]`, true},
	} {
		held := storedAs(t, c.schema)
		if !strings.Contains(held.Schema, c.from) {
			t.Fatalf("%s: nothing to edit", name)
		}
		held.Schema = strings.ReplaceAll(held.Schema, c.from, c.to)
		if got := isWrongID(t, held, c.schema); got != c.wrong {
			t.Errorf("%s: wrong is %v, want %v", name, got, c.wrong)
		}
	}
	if !isWrongID(t, sr.Schema{Schema: `"string"`}, asAvro) {
		t.Error("an Avro string passes for a row")
	}
}

func TestFixedIDOfOtherRecords(t *testing.T) {
	var schemas []registry.Schema
	for _, s := range []registry.Schema{
		spanSchema,
		{Message: new(otelv1.Metric).ProtoReflect().Descriptor()},
		{Message: new(otelv1.LogRecord).ProtoReflect().Descriptor()},
	} {
		schemas = append(schemas, s, registry.Schema{Message: s.Message, Language: registry.JSON})
	}
	for _, language := range []registry.Language{registry.Protobuf, registry.JSON, registry.Avro} {
		schemas = append(schemas,
			registry.Schema{Message: new(tablev1.SpanRow).ProtoReflect().Descriptor(), Language: language},
			registry.Schema{Message: new(tablev1.MetricRow).ProtoReflect().Descriptor(), Language: language},
			registry.Schema{Message: new(tablev1.LogRow).ProtoReflect().Descriptor(), Language: language})
	}
	for _, other := range schemas {
		held := storedAs(t, other)
		for _, own := range schemas {
			if got := isWrongID(t, held, own); got != (own != other) {
				t.Errorf("%s in language %d for %s in %d: wrong is %v", other.Message.Name(), other.Language, own.Message.Name(), own.Language, got)
			}
		}
	}
}

func TestWrongIDIsAskedAboutAgain(t *testing.T) {
	right := storedAs(t, spanSchema)
	synctest.Test(t, func(t *testing.T) {
		var h holder
		verifier := registry.NewVerifier(h.registry())
		checkAfter := func(pause time.Duration, want error) {
			t.Helper()
			time.Sleep(pause)
			_ = verifier.Check(t.Context(), "spans", "traces", spanSchema) // This may start a request.
			synctest.Wait()
			if err := verifier.Check(t.Context(), "spans", "traces", spanSchema); !errors.Is(err, want) {
				t.Errorf("error %v, want %v", err, want)
			}
		}
		checkAfter(0, registry.ErrWrongID)
		right.References = nil
		h.Store(&right)
		checkAfter(9*time.Second, registry.ErrWrongID)
		checkAfter(2*time.Second, nil)
		h.Store(nil)
		checkAfter(time.Minute, nil)
	})
}
