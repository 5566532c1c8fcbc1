package config

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/otelsink/otelsink/internal/auth"
	"github.com/otelsink/otelsink/pkg/sinker"
)

// TLSFiles are the TLS settings that Kafka and the registry each have.
type TLSFiles struct {
	CAFile   string `name:"ca-file" placeholder:"FILE" help:"PEM certificates of the CAs to trust, in place of the system's."`
	CertFile string `placeholder:"FILE" help:"PEM client certificate, with its chain, for mutual TLS."`
	KeyFile  string `placeholder:"FILE" help:"Unencrypted PEM key of the client certificate."`
}

// Login is the user name and password that Kafka and the registry each have.
type Login struct {
	Username     string `placeholder:"NAME" help:"User name or API key."`
	Password     string `placeholder:"SECRET" help:"Password or API secret."`
	PasswordFile string `placeholder:"FILE" help:"File that holds the password."`
}

// OAuth is the client credentials grant that Kafka and the registry each have.
type OAuth struct {
	TokenURL         string   `placeholder:"URL" help:"OAuth token endpoint, for the client credentials grant."`
	ClientID         string   `placeholder:"ID" help:"OAuth client ID."`
	ClientSecret     string   `placeholder:"SECRET" help:"OAuth client secret."`
	ClientSecretFile string   `placeholder:"FILE" help:"File that holds the client secret."`
	Scopes           []string `placeholder:"SCOPE" help:"OAuth scopes, comma-separated."`
	CAFile           string   `name:"ca-file" placeholder:"FILE" help:"PEM certificates of the CAs to trust for the token endpoint, in place of the system's."`
}

// A given is a flag and its text, empty if it is not set.
type given struct{ flag, text string }

func (f TLSFiles) flags(prefix string) []given {
	return []given{{prefix + "ca-file", f.CAFile}, {prefix + "cert-file", f.CertFile}, {prefix + "key-file", f.KeyFile}}
}

func (l Login) flags(prefix string) []given {
	return []given{{prefix + "username", l.Username}, {prefix + "password", l.Password}, {prefix + "password-file", l.PasswordFile}}
}

func (o OAuth) flags(prefix string) []given {
	return []given{
		{prefix + "token-url", o.TokenURL}, {prefix + "client-id", o.ClientID},
		{prefix + "client-secret", o.ClientSecret}, {prefix + "client-secret-file", o.ClientSecretFile},
		{prefix + "scopes", strings.Join(o.Scopes, "")}, {prefix + "ca-file", o.CAFile},
	}
}

// firstSet returns the first flag that is set, or "".
func firstSet(flags []given) string {
	for _, g := range flags {
		if g.text != "" {
			return g.flag
		}
	}
	return ""
}

// forbid reports each of the flags that is set.
func (c *checker) forbid(why string, flags ...given) {
	for _, g := range flags {
		if g.text != "" {
			c.fail(g.flag, "%s", why)
		}
	}
}

func (c *checker) require(flag, text, by string) {
	if text == "" {
		c.fail(flag, "required by %s", by)
	}
}

func file(flag, path string) auth.File { return auth.File{Setting: variable(flag), Path: path} }

// usable reports the failure of a first reading of files.
func (c *checker) usable(_ any, err error) {
	if failure, ok := errors.AsType[*auth.FileError](err); ok {
		c.fail(declared(failure.Setting).Name, "%v", failure.Err)
	}
}

func (c *checker) secret(flag, value, path, by string) auth.Secret {
	secret := auth.Secret{Value: value, File: file(flag+"-file", path)}
	switch {
	case !secret.Given():
		c.fail(flag, "required by %s; set it or %s", by, secret.File.Setting)
	case value != "" && path != "":
		c.fail(flag, "%s is set too; use one of them", secret.File.Setting)
	default:
		c.usable(secret.Read())
	}
	return secret
}

func (c *checker) tls(prefix string, f TLSFiles) auth.TLS {
	files := auth.TLS{CA: file(prefix+"ca-file", f.CAFile), Cert: file(prefix+"cert-file", f.CertFile), Key: file(prefix+"key-file", f.KeyFile)}
	if (f.CertFile == "") == (f.KeyFile == "") {
		c.usable(files.Load())
	} else {
		c.require(prefix+"cert-file", f.CertFile, files.Key.Setting)
		c.require(prefix+"key-file", f.KeyFile, files.Cert.Setting)
	}
	return files
}

func (c *checker) login(prefix string, l Login, by string) auth.Login {
	c.require(prefix+"username", l.Username, by)
	return auth.Login{Username: l.Username, Password: c.secret(prefix+"password", l.Password, l.PasswordFile, by)}
}

func (c *checker) oauth(prefix string, o OAuth, by string) *auth.OAuth {
	c.require(prefix+"token-url", o.TokenURL, by)
	if u := webURL(o.TokenURL); o.TokenURL != "" && (u == nil || strings.Contains(o.TokenURL, "@")) {
		c.fail(prefix+"token-url", "use an https:// or http:// URL without credentials")
	}
	c.require(prefix+"client-id", o.ClientID, by)
	return &auth.OAuth{
		Settings: variable(prefix) + "*", TokenURL: o.TokenURL, ClientID: o.ClientID, Scopes: list(o.Scopes),
		ClientSecret: c.secret(prefix+"client-secret", o.ClientSecret, o.ClientSecretFile, by),
		TLS:          c.tls(prefix, TLSFiles{CAFile: o.CAFile}),
	}
}

// webURL returns nil unless text is an http or https URL.
func webURL(text string) *url.URL {
	u, err := url.Parse(text)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
		return nil
	}
	return u
}

var pair = regexp.MustCompile(`^([\w-]+)=([ -~]+)$`)

// pairs reads NAME=VALUE entries. The name reserved is the one for credentials.
func (c *checker) pairs(flag string, entries []string, reserved string) map[string]string {
	found := map[string]string{}
	for i, entry := range list(entries) {
		if m := pair.FindStringSubmatch(entry); m != nil && !strings.EqualFold(m[1], reserved) {
			found[m[1]] = m[2]
		} else {
			c.fail(flag, "entry %d is not allowed; use NAME=VALUE in printable ASCII, with a name other than %s", i+1, reserved)
		}
	}
	return found
}

const (
	oauthBearer = "oauthbearer"
	mskIAM      = "aws-msk-iam"
)

// sendsSecret holds the mechanisms that send a password or a token as it is.
var sendsSecret = map[string]bool{"plain": true, oauthBearer: true}

func (s *Settings) kafkaSecurity(c *checker, cfg *sinker.Config) {
	files := c.tls("tls-", s.TLSFiles)
	name := strings.ToLower(s.SASLMechanism)
	needed := files.Given() || name == mskIAM
	encrypt, hint := needed, ""
	switch {
	case s.TLS != "":
		encrypt = c.on("tls", s.TLS)
		if needed && !encrypt {
			c.fail("tls", "must be true or unset with the TLS files or the mechanism %s", mskIAM)
		}
	case !needed && sendsSecret[name]:
		encrypt = true
		hint = fmt.Sprintf("the mechanism %s turns TLS on: if the listener has none, set %s=false to consent to sending the secret in the clear",
			name, variable("tls"))
	}
	if encrypt {
		cfg.Kafka.Options = append(cfg.Kafka.Options, kgo.Dialer(files.Dialer(hint)))
	}
	if mechanism := s.mechanism(c); mechanism != nil {
		cfg.Kafka.Options = append(cfg.Kafka.Options, kgo.SASL(mechanism))
	}
}

var passwordMechanisms = map[string]func(auth.Login) sasl.Mechanism{
	"plain": auth.Login.Plain, "scram-sha-256": auth.Login.ScramSHA256, "scram-sha-512": auth.Login.ScramSHA512,
}

// mechanism returns nil if there is no SASL.
func (s *Settings) mechanism(c *checker) (mechanism sasl.Mechanism) {
	name := s.SASLMechanism
	if name != "" {
		if name = c.choice("sasl-mechanism", name); name == "" {
			return nil
		}
	}
	by, needs := "the mechanism "+name, "needs "+variable("sasl-mechanism")+" to be "
	if build := passwordMechanisms[name]; build != nil {
		mechanism = build(c.login("sasl-", s.SASLLogin, by))
	} else {
		c.forbid(needs+"plain, scram-sha-256 or scram-sha-512", s.SASLLogin.flags("sasl-")...)
	}
	if name == oauthBearer {
		mechanism = c.oauth("sasl-oauth-", s.SASLOAuth, by).Bearer(c.pairs("sasl-oauth-extensions", s.SASLOAuthExtensions, "auth"))
	} else {
		c.forbid(needs+oauthBearer, append(s.SASLOAuth.flags("sasl-oauth-"), given{"sasl-oauth-extensions", strings.Join(s.SASLOAuthExtensions, "")})...)
	}
	if name == mskIAM {
		var err error
		if mechanism, err = auth.MSKIAM(); err != nil {
			c.fail("sasl-mechanism", "%v", err)
		}
	}
	return mechanism
}

func (s *Settings) schemaIDs(c *checker, cfg *sinker.Config) {
	cfg.Registry.LookupOnly = !c.on("schema-register", s.SchemaRegister)
	for _, id := range []struct{ signal, text string }{{"traces", s.TracesSchemaID}, {"metrics", s.MetricsSchemaID}, {"logs", s.LogsSchemaID}} {
		if id.text == "" {
			continue
		}
		flag := id.signal + "-schema-id"
		if !cfg.Convert.Format.Framed() {
			c.fail(flag, "needs %s to be schema-registry-json or schema-registry-protobuf", variable("format"))
		}
		if cfg.Registry.IDs == nil {
			cfg.Registry.IDs = map[string]int{}
		}
		cfg.Registry.IDs[id.signal] = c.number(flag, id.text, 1, math.MaxInt32)
	}
}

func (s *Settings) registrySecurity(c *checker, cfg *sinker.Config) {
	const p = "schema-registry-"
	access := auth.Registry{TLS: c.tls(p+"tls-", s.RegistryTLS), Headers: c.pairs(p+"headers", s.SchemaRegistryHeaders, "Authorization")}
	var kinds []string // a flag for each kind of credentials
	u := webURL(s.SchemaRegistryURL)
	if u != nil && u.User != nil {
		access.LoginInURL, kinds = true, append(kinds, p+"url")
	}
	if flag := firstSet(s.RegistryLogin.flags(p)); flag != "" {
		access.Login, kinds = c.login(p, s.RegistryLogin, variable(flag)), append(kinds, flag)
	}
	if flag := firstSet([]given{{p + "token", s.SchemaRegistryToken}, {p + "token-file", s.SchemaRegistryTokenFile}}); flag != "" {
		access.Token, kinds = c.secret(p+"token", s.SchemaRegistryToken, s.SchemaRegistryTokenFile, variable(flag)), append(kinds, flag)
	}
	if flag := firstSet(s.RegistryOAuth.flags(p + "oauth-")); flag != "" {
		access.OAuth, kinds = c.oauth(p+"oauth-", s.RegistryOAuth, variable(flag)), append(kinds, flag)
	}
	if len(kinds) > 1 {
		c.fail(kinds[1], "%s gives credentials too; use one kind", variable(kinds[0]))
	}
	if len(kinds) > 0 {
		c.require(p+"url", s.SchemaRegistryURL, variable(kinds[0]))
	}
	if u == nil || u.Scheme != "https" {
		c.forbid("needs "+variable(p+"url")+" to begin with https://", s.RegistryTLS.flags(p+"tls-")...)
	}
	cfg.Registry.Options = access.Options()
}
