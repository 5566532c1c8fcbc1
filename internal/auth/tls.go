package auth

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/otelsink/otelsink/internal/registry"
)

// timeout bounds a dial or an HTTP request.
const timeout = 10 * time.Second

// TLS names PEM files. The zero value trusts the system's CAs and has no
// client certificate. Cert and Key go together.
type TLS struct{ CA, Cert, Key File }

// Given reports whether any file is named.
func (t TLS) Given() bool { return t.CA.Path != "" || t.Cert.Path != "" || t.Key.Path != "" }

// Load reads the files as they are now. The error is a [*FileError].
func (t TLS) Load() (*tls.Config, error) {
	cfg := &tls.Config{MinVersion: tls.VersionTLS12}
	if t.CA.Path != "" {
		bundle, err := t.CA.readPEM()
		if err != nil {
			return nil, err
		}
		if cfg.RootCAs = x509.NewCertPool(); !cfg.RootCAs.AppendCertsFromPEM(bundle) {
			return nil, t.CA.errorf("the file holds no PEM certificate")
		}
	}
	if t.Cert.Path == "" {
		return cfg, nil
	}
	cert, err := t.Cert.readPEM()
	if err != nil {
		return nil, err
	}
	key, err := t.Key.readPEM()
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, t.Cert.errorf("not a PEM certificate with its unencrypted key in %s: %v", t.Key.Setting, err)
	}
	cfg.Certificates = []tls.Certificate{pair}
	return cfg, nil
}

// readPEM refuses a file that is cut short. The standard library would take the
// certificates before the cut for the whole chain or bundle.
func (f File) readPEM() ([]byte, error) {
	content, err := f.read()
	if bytes.Count(content, []byte("-----BEGIN ")) > bytes.Count(content, []byte("-----END ")) {
		return nil, f.errorf("the file ends in the middle of a PEM block")
	}
	return content, err
}

// Dialer returns a function for kgo.Dialer that connects with the files as they
// are at the time. A hint, if given, is added to the error of a handshake in
// which the other end showed no certificate, as it may not speak TLS at all.
func (t TLS) Dialer(hint string) func(ctx context.Context, network, addr string) (net.Conn, error) {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		cfg, err := t.Load()
		if err != nil {
			return nil, err
		}
		cfg.ServerName, _, err = net.SplitHostPort(addr)
		if err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		raw, err := new(net.Dialer).DialContext(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		conn := tls.Client(raw, cfg)
		err = conn.HandshakeContext(ctx)
		if err == nil {
			return conn, nil
		}
		_ = raw.Close() // the handshake's error says more
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		if hint == "" || untrusted {
			return nil, fmt.Errorf("TLS handshake: %w", err)
		}
		if errors.Is(err, io.EOF) {
			// franz-go would put its own text in place of any error that wraps io.EOF.
			err = errors.New("the broker closed the connection")
		}
		return nil, fmt.Errorf("TLS handshake: %w; %s", err, hint)
	}
}

// RoundTrip sends a request on a connection of its own, made with the files as
// they are now. Tokens and schemas are cached, so requests are few.
func (t TLS) RoundTrip(req *http.Request) (*http.Response, error) {
	cfg, err := t.Load()
	if err != nil {
		if req.Body != nil {
			_ = req.Body.Close() // a RoundTripper must
		}
		return nil, err
	}
	return (&http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: cfg, DisableKeepAlives: true}).RoundTrip(req)
}

func (t TLS) httpClient() *http.Client {
	return &http.Client{Transport: t, Timeout: timeout, CheckRedirect: registry.StayEncrypted}
}
