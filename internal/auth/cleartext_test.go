package auth_test

import (
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/testkit/kafkatest"
)

// greet pings a listener that hangs up on what it does not expect, as Kafka's
// does. It reports whether the client began with TLS, and the ping's error.
func greet(t *testing.T, args ...string) (encrypted bool, err error) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	var sawTLS, sawOther atomic.Bool
	go func() {
		for {
			conn, err := listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			}
			const handshakeRecord = 22
			greeting := make([]byte, 1<<16) // all of it, or closing would reset the connection
			if n, _ := conn.Read(greeting); n > 0 && greeting[0] == handshakeRecord {
				sawTLS.Store(true)
			} else {
				sawOther.Store(true)
			}
			_ = conn.Close()
		}
	}()
	cfg := configure(t, append(args, "--brokers="+listener.Addr().String())...).Kafka
	cfg.Options = append(cfg.Options, kgo.RequestRetries(0))
	p, err := kafka.New(cfg)
	must(t, err)
	defer p.Close(t.Context())
	_, err = p.Ping(t.Context())
	return sawTLS.Load() && !sawOther.Load(), err
}

func TestMechanismsThatSendTheSecretImplyTLS(t *testing.T) {
	const login = " --sasl-username=sink --sasl-password=hunter2"
	oauth := " --sasl-oauth-client-id=sink --sasl-oauth-client-secret=hunter2 --sasl-oauth-token-url=" +
		kafkatest.NewTokenEndpoint(t, "sink", "hunter2", time.Hour).URL
	for _, c := range []struct {
		args            string
		encrypted, hint bool
	}{
		{"plain" + login, true, true},
		{"PLAIN" + login, true, true},
		{"oauthbearer" + oauth, true, true},
		{"plain --tls=true" + login, true, false},
		{"plain --tls=false" + login, false, false},
		{"oauthbearer --tls=false" + oauth, false, false},
		{"scram-sha-512" + login, false, false},
	} {
		encrypted, err := greet(t, strings.Fields("--sasl-mechanism="+c.args)...)
		refused(t, err, "")
		if encrypted != c.encrypted || strings.Contains(err.Error(), "set OTELSINK_TLS=false") != c.hint {
			t.Errorf("%s: TLS is %t, want %t, and the hint wanted is %t: %v", c.args, encrypted, c.encrypted, c.hint, err)
		}
	}
}

func TestAnUntrustedCertificateDoesNotSuggestTurningTLSOff(t *testing.T) {
	server := httptest.NewUnstartedServer(nil)
	server.TLS = kafkatest.NewIdentity(t, "broker").ServerTLS()
	server.StartTLS()
	defer server.Close()
	p, err := kafka.New(configure(t, "--brokers="+server.Listener.Addr().String(),
		"--sasl-mechanism=plain", "--sasl-username=sink", "--sasl-password=hunter2").Kafka)
	must(t, err)
	defer p.Close(t.Context())
	_, err = p.Ping(t.Context())
	refused(t, err, "set TLS_CA_FILE")
	if strings.Contains(err.Error(), "TLS=false") {
		t.Error(err)
	}
}

func TestRegistryCredentialsDoNotFollowARedirectOutOfTLS(t *testing.T) {
	unencrypted := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("a request came in the clear, with the authorization %q", r.Header.Get("Authorization"))
	}))
	defer unencrypted.Close()
	identity := kafkatest.NewIdentity(t, "registry")
	front := httptest.NewUnstartedServer(http.RedirectHandler(unencrypted.URL, http.StatusTemporaryRedirect))
	front.TLS = identity.ServerTLS()
	front.StartTLS()
	defer front.Close()
	_, err := resolver(t, front.URL, "--schema-registry-token=hunter2", "--schema-registry-tls-ca-file", kafkatest.File(t, identity.Cert))()
	refused(t, err, "a redirect from https to http is not followed")
}
