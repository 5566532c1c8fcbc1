package config

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/otelsink/otelsink/internal/auth"
)

// firstSet returns the first of the settings that is set, or "".
func (c *checker) firstSet(settings []setting) string {
	for _, s := range settings {
		if c.text(s.name) != "" {
			return s.name
		}
	}
	return ""
}

// forbid reports each of the settings that is set.
func (c *checker) forbid(why string, settings []setting) {
	for _, s := range settings {
		if c.text(s.name) != "" {
			c.fail(s.name, "%s", why)
		}
	}
}

// require returns the text of a setting that must be set.
func (c *checker) require(flag, by string) string {
	if c.text(flag) == "" {
		c.fail(flag, "required by %s", by)
	}
	return c.text(flag)
}

func (c *checker) file(flag string) auth.File {
	return auth.File{Setting: variable(flag), Path: c.text(flag)}
}

// usable reports the failure of a first reading of files.
func (c *checker) usable(_ any, err error) {
	if failure, ok := errors.AsType[*auth.FileError](err); ok {
		c.fail(flagOf(failure.Setting), "%v", failure.Err)
	}
}

// secret reads a setting that has a twin ending in -file.
func (c *checker) secret(flag, by string) auth.Secret {
	secret := auth.Secret{Value: c.text(flag), File: c.file(flag + "-file")}
	switch {
	case !secret.Given():
		c.fail(flag, "required by %s; set it or %s", by, secret.File.Setting)
	case secret.Value != "" && secret.File.Path != "":
		c.fail(flag, "%s is set too; use one of them", secret.File.Setting)
	default:
		c.usable(secret.Read())
	}
	return secret
}

func (c *checker) tls(prefix string) auth.TLS {
	files := auth.TLS{CA: c.file(prefix + "ca-file"), Cert: c.file(prefix + "cert-file"), Key: c.file(prefix + "key-file")}
	if (files.Cert.Path == "") == (files.Key.Path == "") {
		c.usable(files.Load())
	} else {
		c.require(prefix+"cert-file", files.Key.Setting)
		c.require(prefix+"key-file", files.Cert.Setting)
	}
	return files
}

func (c *checker) login(prefix, by string) auth.Login {
	return auth.Login{Username: c.require(prefix+"username", by), Password: c.secret(prefix+"password", by)}
}

func (c *checker) oauth(prefix, by string) *auth.OAuth {
	endpoint := c.require(prefix+"token-url", by)
	if endpoint != "" && (webURL(endpoint) == nil || strings.Contains(endpoint, "@")) {
		c.fail(prefix+"token-url", "use an https:// or http:// URL without credentials")
	}
	o := &auth.OAuth{
		Settings: variable(prefix) + "*", TokenURL: endpoint, ClientID: c.require(prefix+"client-id", by), Scopes: c.value(prefix + "scopes").list(),
		ClientSecret: c.secret(prefix+"client-secret", by), TLS: auth.TLS{CA: c.file(prefix + "ca-file")},
	}
	c.usable(o.TLS.Load())
	return o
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
func (c *checker) pairs(flag, reserved string) map[string]string {
	found := map[string]string{}
	for i, entry := range c.value(flag).list() {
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

var mechanisms = []string{"plain", "scram-sha-256", "scram-sha-512", oauthBearer, gssapi, mskIAM}

// sendsSecret holds the mechanisms that send a password or a token as it is.
var sendsSecret = map[string]bool{"plain": true, oauthBearer: true}

func checkKafkaSecurity(c *checker, cfg *Config) {
	files := c.tls("tls-")
	name := strings.ToLower(c.text("sasl-mechanism"))
	needed := files.Given() || name == mskIAM
	encrypt, hint := needed, ""
	switch {
	case c.text("tls") != "":
		encrypt = c.value("tls").on()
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
	if mechanism := c.mechanism(name); mechanism != nil {
		cfg.Kafka.Options = append(cfg.Kafka.Options, kgo.SASL(mechanism))
	}
}

var passwordMechanisms = map[string]func(auth.Login) sasl.Mechanism{
	"plain": auth.Login.Plain, "scram-sha-256": auth.Login.ScramSHA256, "scram-sha-512": auth.Login.ScramSHA512,
}

// mechanism returns nil if there is no SASL.
func (c *checker) mechanism(name string) (mechanism sasl.Mechanism) {
	if name != "" && !slices.Contains(mechanisms, name) {
		return nil // it has been reported
	}
	by, needs := "the mechanism "+name, "needs "+variable("sasl-mechanism")+" to be "
	if build := passwordMechanisms[name]; build != nil {
		mechanism = build(c.login("sasl-", by))
	} else if name != gssapi {
		c.forbid(needs+"plain, scram-sha-256, scram-sha-512 or gssapi", loginSettings("sasl-"))
	}
	if name == gssapi {
		mechanism = c.kerberos(by)
	} else {
		c.forbid(needs+gssapi, kerberosSettings)
	}
	if name == oauthBearer {
		mechanism = c.oauth("sasl-oauth-", by).Bearer(c.pairs("sasl-oauth-extensions", "auth"))
	} else {
		c.forbid(needs+oauthBearer, bearerSettings)
	}
	if name == mskIAM {
		var err error
		mechanism, err = auth.MSKIAM()
		if err != nil {
			c.fail("sasl-mechanism", "%v", err)
		}
	}
	return mechanism
}

func checkRegistrySecurity(c *checker, cfg *Config) {
	const p = "schema-registry-"
	access := auth.Registry{TLS: c.tls(p + "tls-"), Headers: c.pairs(p+"headers", "Authorization")}
	var kinds []string // a flag for each kind of credentials
	u := webURL(cfg.Registry.URL)
	if u != nil && u.User != nil {
		access.LoginInURL, kinds = true, append(kinds, p+"url")
	}
	if flag := c.firstSet(loginSettings(p)); flag != "" {
		access.Login, kinds = c.login(p, variable(flag)), append(kinds, flag)
	}
	if flag := c.firstSet(registryTokenSettings); flag != "" {
		access.Token, kinds = c.secret(p+"token", variable(flag)), append(kinds, flag)
	}
	if flag := c.firstSet(oauthSettings(p + "oauth-")); flag != "" {
		access.OAuth, kinds = c.oauth(p+"oauth-", variable(flag)), append(kinds, flag)
	}
	if len(kinds) > 1 {
		c.fail(kinds[1], "%s gives credentials too; use one kind", variable(kinds[0]))
	}
	if len(kinds) > 0 {
		c.require(p+"url", variable(kinds[0]))
	}
	if u == nil || u.Scheme != "https" {
		c.forbid("needs "+variable(p+"url")+" to begin with https://", tlsSettings(p+"tls-"))
	}
	cfg.Registry.Options = access.Options()
}
