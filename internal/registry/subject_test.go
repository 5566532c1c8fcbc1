package registry_test

import (
	"bytes"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/otelsink/otelsink/internal/registry"
	tablev1 "github.com/otelsink/otelsink/proto/otelsink/table/v1"
	otelv1 "github.com/otelsink/otelsink/proto/redpanda/otel/v1"
)

func TestLookUpGoesByMeaning(t *testing.T) {
	metric := new(otelv1.Metric).ProtoReflect().Descriptor()
	row := tablev1.File_otelsink_table_v1_span_proto.Messages().Get(0)
	asProtobuf := registry.Schema{Message: metric}
	asJSON := registry.Schema{Message: metric, Language: registry.JSON}
	asAvro := registry.Schema{Message: row, Language: registry.Avro}
	for name, c := range map[string]struct {
		schema   registry.Schema
		from, to string
		found    bool
	}{
		"protobuf comment":      {asProtobuf, "\nmessage ", "\n/* Ours. */  message ", true},
		"protobuf field":        {asProtobuf, "string unit ", "bytes unit ", false},
		"protobuf import":       {asProtobuf, "string key ", "bytes key ", false},
		"protobuf message move": {asProtobuf, "\nmessage Metric ", "\nmessage First {}\nmessage Metric ", false},
		"JSON comment":          {asJSON, `"$schema"`, ` "$comment": "Ours.", "$schema"`, true},
		"JSON property":         {asJSON, `"unit"`, `"units"`, false},
		"Avro comment":          {asAvro, `"fields"`, ` "doc": "Ours.", "fields"`, true},
		"Avro logical type":     {asAvro, "timestamp-millis", "timestamp-micros", false},
	} {
		t.Run(name, func(t *testing.T) {
			original, edited := start(t), start(t)
			must(resolve(t, registry.Config{URL: original.URL()}, c.schema))
			for i, subject := range []string{common, "spans"} {
				if stored, ok := original.GetSchema(subject, 1); ok {
					stored.Schema.Schema = strings.ReplaceAll(stored.Schema.Schema, c.from, c.to)
					edited.SeedSchema(subject, 1, 70+i, stored.Schema)
				}
			}
			edited.SeedSchema("spans", 2, 99, sr.Schema{Schema: `"string"`})
			prefix, err := resolve(t, registry.Config{URL: edited.URL(), LookupOnly: true}, c.schema)
			if c.found && !bytes.HasPrefix(prefix, []byte{0, 0, 0, 0, 71}) {
				t.Errorf("prefix %v (%v), want ID 71", prefix, err)
			}
			if !c.found && !errors.Is(err, registry.ErrNotRegistered) {
				t.Errorf("prefix %v (%v), want no schema", prefix, err)
			}
		})
	}
}

func TestReferencesStayInTheSubjectsContext(t *testing.T) {
	fake := start(t)
	must(resolve(t, registry.Config{URL: fake.URL(), Subject: ":.team:{topic}"}, spanSchema))
	stored, _ := fake.GetSchema(":.team:spans", 1)
	want := sr.SchemaReference{Name: common, Subject: ":.team:" + common, Version: 1}
	if len(stored.References) != 1 || stored.References[0] != want || fake.SubjectExists(common) {
		t.Errorf("references %v, want %v and nothing outside the context", stored.References, want)
	}
}

// refuse answers with a status the requests for which when is true.
func refuse(fake *srfake.Registry, status int, when func(*http.Request) bool) {
	fake.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		refused := when(r)
		if refused {
			w.WriteHeader(status)
		}
		return refused
	})
}

func TestLaggingFollower(t *testing.T) {
	for misses, want := range map[int32]error{3: nil, 1000: registry.ErrBusy} {
		fake := start(t)
		var lookUps atomic.Int32
		refuse(fake, http.StatusNotFound, func(r *http.Request) bool {
			return r.URL.Path == "/subjects/spans" && lookUps.Add(1) <= misses
		})
		if _, err := resolve(t, registry.Config{URL: fake.URL()}, spanSchema); !errors.Is(err, want) {
			t.Errorf("after %d misses: error %v, want %v", misses, err, want)
		}
	}
}

func TestBrokenCompatibilityTestIsNotBusy(t *testing.T) {
	fake := start(t)
	fake.SeedSchema("spans", 1, 1, sr.Schema{Type: sr.TypeJSON, Schema: "{}"})
	asJSON := registry.Schema{Message: spanSchema.Message, Language: registry.JSON}
	refuse(fake, http.StatusInternalServerError, func(r *http.Request) bool {
		return r.Method == http.MethodPost && r.URL.Path == "/subjects/spans/versions"
	})
	if _, err := resolve(t, registry.Config{URL: fake.URL()}, asJSON); !errors.Is(err, registry.ErrBusy) {
		t.Errorf("a failed write gives %v, want busy", err)
	}
	refuse(fake, http.StatusInternalServerError, func(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/compatibility/") })
	_, err := resolve(t, registry.Config{URL: fake.URL()}, asJSON)
	wantError(t, err, "500", "test of compatibility", "NONE")
	if errors.Is(err, registry.ErrBusy) {
		t.Errorf("%v counts as busy", err)
	}
	_, err = must(registry.New(registry.Config{URL: fake.URL()})).Preview(t.Context(), "spans", "traces", asJSON)
	wantError(t, err, "500", "test of compatibility", "NONE")
}

func TestRegistrationNeedsNoListOfVersions(t *testing.T) {
	for status, want := range map[int]error{
		http.StatusBadRequest:         nil,
		http.StatusForbidden:          nil,
		http.StatusMethodNotAllowed:   nil,
		http.StatusServiceUnavailable: registry.ErrBusy,
	} {
		fake := start(t)
		refuse(fake, status, func(r *http.Request) bool { return r.Method == http.MethodGet })
		if _, err := resolve(t, registry.Config{URL: fake.URL()}, spanSchema); !errors.Is(err, want) {
			t.Errorf("with HTTP %d: error %v, want %v", status, err, want)
		}
	}
}
