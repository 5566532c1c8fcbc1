package auth_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/otelsink/otelsink/internal/registry"
	"github.com/otelsink/otelsink/internal/testkit/kafkatest"
	otelv1 "github.com/otelsink/otelsink/proto/redpanda/otel/v1"
)

// resolver returns a function that gives the prefix of a span's record.
func resolver(t *testing.T, url string, args ...string) func() ([]byte, error) {
	t.Helper()
	r, err := registry.New(configure(t, append(args, "--brokers=127.0.0.1", "--format=schema-registry-protobuf", "--schema-registry-url="+url)...).Registry)
	must(t, err)
	return func() ([]byte, error) {
		return r.Resolve(t.Context(), "spans", "traces", registry.Schema{Message: new(otelv1.Span).ProtoReflect().Descriptor()})
	}
}

func fakeRegistry(t *testing.T) *srfake.Registry {
	fake := srfake.New()
	t.Cleanup(fake.Close)
	return fake
}

func TestRegistryCredentialsRotate(t *testing.T) {
	const p = "--schema-registry-"
	tokens := kafkatest.NewTokenEndpoint(t, "sink", "hunter2", time.Hour)
	for header, args := range map[string][]string{
		"Basic c2luazpodW50ZXIy":        {p + "username=sink", p + "password-file"},
		"Bearer hunter2":                {p + "token-file"},
		"Bearer " + kafkatest.JWTHeader: {p + "oauth-token-url=" + tokens.URL, p + "oauth-client-id=sink", p + "oauth-client-secret-file"},
	} {
		fake := fakeRegistry(t)
		fake.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			given := r.Header.Get("Authorization")
			if strings.HasPrefix(given, header) && r.Header.Get("target-sr-cluster") == "lsrc-1" {
				return false
			}
			http.Error(w, given, http.StatusUnauthorized)
			return true
		})
		secret := kafkatest.File(t, "old-hunter2")
		resolve := resolver(t, fake.URL(), append(args, secret, p+"headers=target-sr-cluster=lsrc-1")...)
		_, err := resolve()
		refused(t, err, "HTTP 401")
		rotate(t, secret, "")
		_, err = resolve()
		refused(t, err, "_FILE: the file is empty; the registry was not asked")
		rotate(t, secret, "hunter2\n")
		_, err = resolve()
		must(t, err)
	}
}

func TestRegistryCertificatesRotate(t *testing.T) {
	server, client := kafkatest.NewIdentity(t, "registry"), kafkatest.NewIdentity(t, "sink")
	front := httptest.NewUnstartedServer(fakeRegistry(t).Handler())
	front.TLS = server.ServerTLS(client)
	front.StartTLS()
	defer front.Close()
	const p = "--schema-registry-tls-"
	ca := kafkatest.File(t, client.Cert)
	resolve := resolver(t, front.URL, p+"ca-file", ca, p+"cert-file", kafkatest.File(t, client.Cert), p+"key-file", kafkatest.File(t, client.Key))
	_, err := resolve()
	refused(t, err, "set OTELSINK_SCHEMA_REGISTRY_TLS_CA_FILE")
	rotate(t, ca, server.Cert)
	_, err = resolve()
	must(t, err)
}

func TestLookupOnly(t *testing.T) {
	fake := fakeRegistry(t)
	lookUp := resolver(t, fake.URL(), "--schema-register=false")
	_, err := lookUp()
	refused(t, err, "the schema is not registered")
	if fake.SubjectExists("spans") || fake.SubjectExists("redpanda/otel/v1/common.proto") {
		t.Error("a schema was registered")
	}
	want, err := resolver(t, fake.URL())()
	must(t, err)
	if got, err := lookUp(); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
}

func TestAFixedIDNeedsNoRequest(t *testing.T) {
	fake := fakeRegistry(t)
	fake.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		t.Errorf("the registry got %s", r.URL)
		return false
	})
	got, err := resolver(t, fake.URL(), "--traces-schema-id=258", "--logs-schema-id=9")()
	if want := []byte{0, 0, 0, 1, 2, 0}; err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
}
