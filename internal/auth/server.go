package auth

import (
	"crypto/tls"
	"log/slog"
)

// Server returns the configuration of a server that shows Cert and, if there is a
// CA, demands a client certificate that it has signed. New connections follow
// changes to the files. The error is a [*FileError].
func (t TLS) Server(log *slog.Logger) (*tls.Config, error) {
	configs, err := newRotating(t.loadServer, log, t.CA, t.Cert, t.Key)
	if err != nil {
		return nil, err
	}
	current := func(*tls.ClientHelloInfo) (*tls.Config, error) { return configs.current(), nil }
	return &tls.Config{MinVersion: tls.VersionTLS12, GetConfigForClient: current}, nil
}

func (t TLS) loadServer() (*tls.Config, error) {
	cfg, err := t.Load()
	if err != nil {
		return nil, err
	}
	cfg.NextProtos = []string{"h2", "http/1.1"}
	// A resumed session would skip the certificates that are in force now.
	cfg.SessionTicketsDisabled = true
	if cfg.RootCAs != nil {
		cfg.ClientCAs, cfg.ClientAuth = cfg.RootCAs, tls.RequireAndVerifyClientCert
	}
	return cfg, nil
}
