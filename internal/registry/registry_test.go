package registry_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/otelsink/otelsink/internal/registry"
	"github.com/otelsink/otelsink/internal/testkit/registrytest"
	otelv1 "github.com/otelsink/otelsink/proto/redpanda/otel/v1"
)

const common = "redpanda/otel/v1/common.proto"

var (
	spanSchema = registry.Schema{Message: new(otelv1.Span).ProtoReflect().Descriptor()}
	resource   = &otelv1.Resource{DroppedAttributesCount: 1, Attributes: []*otelv1.KeyValue{{Key: "k"}}}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func start(t *testing.T, options ...srfake.Option) *srfake.Registry {
	fake := srfake.New(options...)
	t.Cleanup(fake.Close)
	return fake
}

func resolve(t *testing.T, cfg registry.Config, s registry.Schema) ([]byte, error) {
	return must(registry.New(cfg)).Resolve(t.Context(), "spans", "traces", s)
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatal("no error")
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
	if strings.Contains(err.Error(), "secret") || strings.ContainsAny(err.Error(), "\n\x1b") {
		t.Errorf("error %q holds a credential or a control character", err)
	}
}

func TestRecordsDecodeFromTheRegistryAlone(t *testing.T) {
	for _, record := range []proto.Message{
		&otelv1.Span{Resource: resource, TraceId: []byte{1}},
		&otelv1.Metric{Resource: resource, Name: "m"},
		&otelv1.LogRecord{Resource: resource, TimeUnixNano: 1 << 63},
		&otelv1.Span_Link{TraceState: "a nested message has a longer index"},
	} {
		for _, s := range []registry.Schema{{}, {Language: registry.JSON}, {Language: registry.JSON, SnakeCase: true}} {
			s.Message = record.ProtoReflect().Descriptor()
			t.Run(fmt.Sprint(s.Message.Name(), s.Language, s.SnakeCase), func(t *testing.T) {
				fake := start(t)
				prefix := must(resolve(t, registry.Config{URL: fake.URL()}, s))
				body := must(proto.Marshal(record))
				if s.Language == registry.JSON {
					body = must(protojson.MarshalOptions{UseProtoNames: s.SnakeCase}.Marshal(record))
				}
				decoded := must(must(registrytest.NewDecoder(fake.URL())).Decode(t.Context(), append(prefix, body...)))
				got := record.ProtoReflect().New().Interface()
				if err := protojson.Unmarshal(decoded.JSON, got); err != nil || !proto.Equal(got, record) {
					t.Errorf("decoded %s (%v), want %v", decoded.JSON, err, record)
				}
			})
		}
	}
}

func TestDecoderRefusesBadRecords(t *testing.T) {
	fake := start(t)
	asJSON := must(resolve(t, registry.Config{URL: fake.URL(), Subject: "j"}, registry.Schema{Message: spanSchema.Message, Language: registry.JSON}))
	asProtobuf := must(resolve(t, registry.Config{URL: fake.URL()}, spanSchema))
	decoder := must(registrytest.NewDecoder(fake.URL()))
	for name, value := range map[string]string{
		"unframed":       `{"name":"x"}`,
		"unknown ID":     "\x00\x00\x00\x09\x09{}",
		"wrong spelling": string(asJSON) + `{"trace_id":""}`,
		"truncated":      string(asProtobuf) + "\x0a\x05",
		"wrong index":    string(asProtobuf[:5]) + "\x02\x10",
	} {
		if _, err := decoder.Decode(t.Context(), []byte(value)); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func TestPrefixAndReferenceFollowTheRegistry(t *testing.T) {
	fake := start(t, srfake.WithGlobalCompat(sr.CompatNone))
	fake.SeedSchema(common, 1, 300, sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; message Old {}`})
	r := must(registry.New(registry.Config{URL: fake.URL() + "/", Subject: "{signal}.{topic}-value"}))
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			prefix, err := r.Resolve(t.Context(), "spans", "traces", spanSchema)
			stored, _ := fake.GetSchema("traces.spans-value", 1)
			if want := []byte{0, 0, 0, byte(stored.ID >> 8), byte(stored.ID), 0}; err != nil || !bytes.Equal(prefix, want) {
				t.Errorf("prefix %v (%v), want %v", prefix, err, want)
			}
			if want := (sr.SchemaReference{Name: common, Subject: common, Version: 2}); len(stored.References) != 1 || stored.References[0] != want {
				t.Errorf("references %v, want %v", stored.References, want)
			}
		})
	}
	group.Wait()
}

func TestReadAccessIsEnoughOnceRegistered(t *testing.T) {
	fake := start(t)
	want := must(resolve(t, registry.Config{URL: fake.URL()}, spanSchema))
	fake.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if strings.HasPrefix(r.URL.Path, "/subjects/") && !strings.HasSuffix(r.URL.Path, "/versions") {
			return false
		}
		w.WriteHeader(http.StatusForbidden)
		return true
	})
	if got := must(resolve(t, registry.Config{URL: fake.URL()}, spanSchema)); !bytes.Equal(got, want) {
		t.Errorf("prefix %v, want %v", got, want)
	}
	_, err := resolve(t, registry.Config{URL: fake.URL(), Subject: "new"}, spanSchema)
	wantError(t, err, `register subject "new"`, "403", "read and write")
}

func TestRefusalsNameSubjectCauseAndFix(t *testing.T) {
	for _, c := range []struct {
		status           int
		body, cause, fix string
	}{
		{409, `{"error_code":409,"message":"type\nchanged"}`, `type\nchanged`, "OTELSINK_SCHEMA_SUBJECT"},
		{422, `{"error_code":42205,"message":"read-only"}`, "read-only", "READWRITE"},
		{422, `{"error_code":42201,"message":"bad type"}`, "bad type", "OTELSINK_FORMAT"},
		{401, `{"message":"bad password secret"}`, "401", "credentials"},
		{502, "<p>Authorization: secret</p>", "502", "health"},
		{404, "", "404", "OTELSINK_SCHEMA_REGISTRY_URL"},
		{200, "{}", "no schema version", "OTELSINK_SCHEMA_REGISTRY_URL"},
	} {
		fake := start(t)
		fake.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
			w.WriteHeader(c.status)
			_, _ = w.Write([]byte(c.body))
			return true
		})
		_, err := resolve(t, registry.Config{URL: fake.URL()}, spanSchema)
		wantError(t, err, common, c.cause, c.fix)
	}
}

func TestURLCredentialsAreSentAndNeverShown(t *testing.T) {
	fake := start(t, srfake.WithAuth("Basic "+base64.StdEncoding.EncodeToString([]byte("secret-user:secret/1"))))
	cfg := registry.Config{URL: strings.Replace(fake.URL(), "//", "//secret-user:secret%2F1@", 1)}
	if _, err := resolve(t, cfg, spanSchema); err != nil {
		t.Fatal(err)
	}
	fake.Intercept(func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) })
	_, err := resolve(t, cfg, spanSchema)
	wantError(t, err, common, "OTELSINK_SCHEMA_REGISTRY_URL")
}

func TestNewRefusesBadSettings(t *testing.T) {
	for _, url := range []string{
		"", "localhost:8081", "u:secret@localhost", "http://u:secret%zz@localhost", "http://u:1/secret@localhost",
		"http://u:1#secret@localhost", "http://localhost?token=secret", "http://localhost,http://localhost",
	} {
		_, err := registry.New(registry.Config{URL: url})
		wantError(t, err, "schema registry URL")
	}
	_, err := registry.New(registry.Config{URL: "http://localhost", Subject: "{topics}"})
	wantError(t, err, "{topics}", "{signal}")
}
