package kafkatest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"
)

// An Identity is a self-signed certificate for 127.0.0.1 with its key, in PEM.
// It is its own CA, and suits a server or a client.
type Identity struct {
	Cert, Key string
	pair      tls.Certificate
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// NewIdentity makes an identity whose subject is CN=name.
func NewIdentity(t testing.TB, name string) Identity {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	pkcs8, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	return Identity{
		Cert: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})),
		Key:  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: pkcs8})),
		pair: tls.Certificate{Certificate: [][]byte{cert}, PrivateKey: key},
	}
}

// ServerTLS serves as this identity. If clients are given, only they may connect.
func (id Identity) ServerTLS(clients ...Identity) *tls.Config {
	cfg := &tls.Config{Certificates: []tls.Certificate{id.pair}, ClientCAs: x509.NewCertPool()}
	for _, client := range clients {
		cfg.ClientAuth = tls.RequireAndVerifyClientCert
		cfg.ClientCAs.AppendCertsFromPEM([]byte(client.Cert))
	}
	return cfg
}

// File writes content to a new file that lasts for the test, and returns its path.
func File(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// JWTHeader begins every token of a [TokenEndpoint]. It is {"alg":"none"}.
const JWTHeader = "eyJhbGciOiJub25lIn0"

// A TokenEndpoint gives one OAuth client unsigned JWTs that name it and the
// scope it asked for. A refusal echoes the secret, as a careless server might.
type TokenEndpoint struct {
	URL string
	// Issued counts the tokens.
	Issued atomic.Int64
}

// NewTokenEndpoint serves on loopback until the test ends.
func NewTokenEndpoint(t testing.TB, clientID, secret string, lifetime time.Duration) *TokenEndpoint {
	endpoint := &TokenEndpoint{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if id, given, _ := r.BasicAuth(); id != clientID || given != secret || r.FormValue("grant_type") != "client_credentials" {
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = fmt.Fprintf(w, `{"error":"invalid_client","error_description":%q}`, given+r.FormValue("client_secret"))
			return
		}
		endpoint.Issued.Add(1)
		claims := fmt.Appendf(nil, `{"sub":%q,"scope":%q,"exp":%d}`, clientID, r.FormValue("scope"), time.Now().Add(lifetime).Unix())
		_, _ = fmt.Fprintf(w, `{"access_token":"%s.%s.","token_type":"Bearer","expires_in":%.0f}`,
			JWTHeader, base64.RawURLEncoding.EncodeToString(claims), lifetime.Seconds())
	}))
	t.Cleanup(server.Close)
	endpoint.URL = server.URL
	return endpoint
}
