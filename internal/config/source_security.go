package config

import (
	"crypto/tls"
	"log/slog"

	"github.com/otelsink/otelsink/internal/auth"
	"github.com/otelsink/otelsink/internal/source"
)

// tenantHeader holds the name of the sender's token.
const tenantHeader = "otel-tenant"

// sourceTLS returns nil if no TLS file is set.
func (c *checker) sourceTLS(log *slog.Logger) *tls.Config {
	const cert, key = "otlp-tls-cert-file", "otlp-tls-key-file"
	files := auth.TLS{CA: c.file("otlp-tls-ca-file"), Cert: c.file(cert), Key: c.file(key)}
	if !files.Given() {
		return nil
	}
	if files.Cert.Path == "" || files.Key.Path == "" {
		c.require(cert, "the other TLS files of the source")
		c.require(key, "the other TLS files of the source")
		return nil
	}
	server, err := files.Server(log)
	c.usable(server, err)
	return server
}

// sourceGuard returns nil if no token is demanded.
func (c *checker) sourceGuard(log *slog.Logger) source.Guard {
	const direct, inFile, named = "otlp-token", "otlp-token-file", "otlp-tokens-file"
	var given []string
	for _, flag := range []string{direct, inFile, named} {
		if c.text(flag) != "" {
			given = append(given, flag)
		}
	}
	switch {
	case len(given) == 0:
		return nil
	case len(given) > 1:
		c.fail(given[0], "%s is set too; use one of them", variable(given[1]))
		return nil
	case given[0] == named:
		tokens, err := auth.NamedTokens(c.file(named), log)
		c.usable(tokens, err)
		return tokenGuard{tokens}
	}
	tokens, err := auth.OneToken(variable(direct), auth.Secret{Value: c.text(direct), File: c.file(inFile)}, log)
	c.usable(tokens, err)
	return tokenGuard{tokens}
}

// A tokenGuard admits senders who have a token. A token's name replaces any tenant
// that the sender claims.
type tokenGuard struct{ tokens *auth.Tokens }

func (g tokenGuard) Admit(authorization string, headers *source.Headers) bool {
	name, ok := g.tokens.Check(authorization)
	if name != "" {
		headers.Set(tenantHeader, name)
	}
	return ok
}
