package exporter_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/sr"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/otelsink/otelsink/pkg/exporter"
)

func TestRegistryCredentialsDoNotFollowARedirectOutOfTLS(t *testing.T) {
	unencrypted := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("a request came in the clear")
	}))
	defer unencrypted.Close()
	front := httptest.NewTLSServer(http.RedirectHandler(unencrypted.URL, http.StatusTemporaryRedirect))
	defer front.Close()
	trust := front.Client().Transport.(*http.Transport).TLSClientConfig
	broker, err := kfake.NewCluster(kfake.NumBrokers(1))
	must(t, err)
	defer broker.Close()

	spans, err := exporter.NewTraceExporter(
		exporter.WithBrokers(broker.ListenAddrs()...),
		exporter.WithSerializationFormat(exporter.SerializationFormatSchemaRegistryProtobuf),
		exporter.WithSchemaRegistryURL(front.URL),
		exporter.WithSchemaRegistryOptions(sr.DialTLSConfig(trust), sr.BasicAuth("me", "secret")))
	must(t, err)
	err = spans.ExportSpans(t.Context(), tracetest.SpanStubs{{Name: "span"}}.Snapshots())
	wantError(t, err, "a redirect from https to http is not followed")
	must(t, spans.Shutdown(t.Context()))
}
