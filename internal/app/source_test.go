package app_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"

	"github.com/otelsink/otelsink/internal/app"
	"github.com/otelsink/otelsink/internal/config"
	"github.com/otelsink/otelsink/internal/testkit/kafkatest"
	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A running is a source behind which every message is acknowledged.
type running struct {
	t    *testing.T
	mu   sync.Mutex
	log  bytes.Buffer
	last map[string]string // the headers of the latest message
	// The log gives these addresses.
	GRPC    string `json:"grpc_addr"`
	HTTP    string `json:"http_addr"`
	Metrics string `json:"addr"`
}

func (r *running) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.log.Write(line)
	return len(line), json.Unmarshal(line, r)
}

func (r *running) seen() (log string, headers map[string]string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String(), r.last
}

// start takes settings that are named without OTELSINK_.
func start(t *testing.T, settings ...string) *running {
	r, dir := &running{t: t}, sinktest.SocketDir(t)
	var environ []string
	for _, s := range append(settings, "SOCKET_DIR="+dir, "OTLP_GRPC_ADDR=127.0.0.1:0", "OTLP_HTTP_ADDR=127.0.0.1:0", "METRICS_ADDR=127.0.0.1:0") {
		environ = append(environ, "OTELSINK_"+s)
	}
	cfg, err := config.LoadSource(environ, slog.New(slog.NewJSONHandler(r, nil)))
	must(t, err)
	var work sync.WaitGroup
	t.Cleanup(work.Wait)
	work.Go(func() {
		if err := app.RunSource(t.Context(), cfg); err != nil {
			t.Error(err)
		}
	})
	numaflow := sinktest.DialSource(t, dir)
	work.Go(func() {
		_ = numaflow.Forward(t.Context(), func(_ context.Context, batch []numaflowtest.Message) ([]numaflowtest.Result, error) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.last = batch[len(batch)-1].Headers
			return make([]numaflowtest.Result, len(batch)), nil
		})
	})
	return r
}

// admits sends over both protocols on new connections, claiming the tenant "forged".
// It returns how many of the two succeeded.
func (r *running) admits(client *tls.Config, authorization string) (succeeded int) {
	ctx := r.t.Context()
	conn, err := grpc.NewClient("passthrough:///"+r.GRPC, grpc.WithTransportCredentials(credentials.NewTLS(client)))
	must(r.t, err)
	defer func() { _ = conn.Close() }()
	sending := metadata.AppendToOutgoingContext(ctx, "authorization", authorization, "otel-tenant", "forged")
	if _, err := tracepb.NewTraceServiceClient(conn).Export(sending, &tracepb.ExportTraceServiceRequest{}); err == nil {
		succeeded++
	}

	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+r.HTTP+"/v1/traces", strings.NewReader("{}"))
	must(r.t, err)
	req.Header = http.Header{"Authorization": {authorization}, "OTEL-Tenant": {"forged"}, "Content-Type": {"application/json"}}
	resp, err := (&http.Transport{TLSClientConfig: client.Clone(), DisableKeepAlives: true, ForceAttemptHTTP2: true}).RoundTrip(req)
	if err != nil {
		return succeeded
	}
	_ = resp.Body.Close()
	if resp.StatusCode == http.StatusOK {
		succeeded++
	}
	return succeeded
}

func (r *running) want(succeeded int, client *tls.Config, authorization string) {
	r.t.Helper()
	if got := r.admits(client, authorization); got != succeeded {
		r.t.Fatalf("with %q, %d requests succeeded, want %d", authorization, got, succeeded)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

func trusting(server kafkatest.Identity, own ...kafkatest.Identity) *tls.Config {
	cfg := &tls.Config{RootCAs: x509.NewCertPool()}
	cfg.RootCAs.AppendCertsFromPEM([]byte(server.Cert))
	for _, id := range own {
		cfg.Certificates = id.ServerTLS().Certificates
	}
	return cfg
}

func TestMutualTLSRotates(t *testing.T) {
	t.Parallel()
	server, client := kafkatest.NewIdentity(t, "server"), kafkatest.NewIdentity(t, "client")
	nextServer, nextClient := kafkatest.NewIdentity(t, "server"), kafkatest.NewIdentity(t, "client")
	cert, key, ca := kafkatest.File(t, server.Cert), kafkatest.File(t, server.Key), kafkatest.File(t, "\uFEFF"+client.Cert)
	r := start(t, "OTLP_TLS_CERT_FILE="+cert, "OTLP_TLS_KEY_FILE="+key, "OTLP_TLS_CA_FILE="+ca)
	r.want(2, trusting(server, client), "")
	r.want(0, trusting(server), "")
	r.want(0, trusting(server, nextClient), "")

	must(t, os.WriteFile(ca, []byte(nextClient.Cert+client.Cert[:100]), 0o600))
	eventually(t, "a warning", func() bool {
		r.want(2, trusting(server, client), "")
		log, _ := r.seen()
		return strings.Contains(log, "OTELSINK_OTLP_TLS_CA_FILE: the file ends in the middle")
	})

	for path, content := range map[string]string{cert: nextServer.Cert, key: nextServer.Key, ca: nextClient.Cert} {
		must(t, os.WriteFile(path, []byte(content), 0o600))
	}
	eventually(t, "the new files", func() bool { return r.admits(trusting(nextServer, nextClient), "") == 2 })
	r.want(0, trusting(nextServer, client), "")
}

func TestNamedTokensSetTheTenantAndAreCounted(t *testing.T) {
	t.Parallel()
	server := kafkatest.NewIdentity(t, "server")
	tokens, client := kafkatest.File(t, "shop=hunter2\n"), trusting(server)
	r := start(t, "OTLP_TLS_CERT_FILE="+kafkatest.File(t, server.Cert), "OTLP_TLS_KEY_FILE="+kafkatest.File(t, server.Key), "OTLP_TOKENS_FILE="+tokens)
	r.want(2, client, "Bearer hunter2")
	for _, wrong := range []string{"", "Bearer", "hunter2", "Basic hunter2", "Bearer hunter", "Bearer hunter22", "Bearer shop"} {
		r.want(0, client, wrong)
	}
	if _, headers := r.seen(); headers["otel-tenant"] != "shop" || headers["authorization"] != "" {
		t.Errorf("the headers are %v", headers)
	}

	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+r.Metrics+"/metrics", nil)
	must(t, err)
	resp, err := http.DefaultClient.Do(req)
	must(t, err)
	page, err := io.ReadAll(resp.Body)
	must(t, err)
	must(t, resp.Body.Close())
	for _, series := range []string{
		`requests_total{outcome="acknowledged",protocol="grpc",signal="traces"} 1`,
		`requests_total{outcome="unauthenticated",protocol="http",signal="traces"} 7`,
		`requests_total{outcome="queue_full",protocol="http",signal="logs"} 0`,
		"request_bytes_total 2", "ack_latency_seconds_count 2", "queued_bytes 0", "pending_messages 0", "connected 1",
	} {
		if !strings.Contains(string(page), "\notelsink_source_"+series+"\n") {
			t.Errorf("the metrics lack %s", series)
		}
	}
	if log, _ := r.seen(); strings.Count(log, "a request was refused") != 1+strings.Count(log, "suppressed") {
		t.Errorf("refusals are not throttled:\n%s", log)
	}

	must(t, os.WriteFile(tokens, []byte("billing=hunter3\nhunter4"), 0o600))
	eventually(t, "a warning", func() bool {
		r.want(2, client, "Bearer hunter2")
		log, _ := r.seen()
		return strings.Contains(log, "line 2 is not NAME=TOKEN")
	})
	must(t, os.WriteFile(tokens, []byte("billing=hunter3"), 0o600))
	eventually(t, "the new token", func() bool { return r.admits(client, "bearer hunter3") == 2 })
	r.want(0, client, "Bearer hunter2")
	if log, headers := r.seen(); headers["otel-tenant"] != "billing" || strings.Contains(log, "hunter") {
		t.Errorf("the headers are %v, and the log is:\n%s", headers, log)
	}
}
