package config

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/otelsink/otelsink/internal/testkit/kafkatest"
)

func TestSecurityProblems(t *testing.T) {
	const (
		plain = "SASL_MECHANISM=plain SASL_USERNAME=u "
		oauth = "SASL_MECHANISM=oauthbearer SASL_OAUTH_CLIENT_ID=c SASL_OAUTH_CLIENT_SECRET=hunter2 "
		url   = "SCHEMA_REGISTRY_URL=http://r "
	)
	text, cert := kafkatest.File(t, "hunter2"), kafkatest.File(t, kafkatest.NewIdentity(t, "a").Cert)
	for _, c := range []struct{ vars, setting, want string }{
		{"TLS=off TLS_CA_FILE=" + cert, "TLS", "must be true or unset"},
		{"TLS_CA_FILE=" + text, "TLS_CA_FILE", "no PEM certificate"},
		{"TLS_CERT_FILE=" + cert, "TLS_KEY_FILE", "required by OTELSINK_TLS_CERT_FILE"},
		{"TLS_KEY_FILE=" + text + " TLS_CERT_FILE=" + cert, "TLS_CERT_FILE", "OTELSINK_TLS_KEY_FILE"},
		{"SASL_MECHANISM=ntlm", "SASL_MECHANISM", "one of plain"},
		{"SASL_KERBEROS_REALM=A", "SASL_KERBEROS_REALM", "to be gssapi"},
		{"SASL_MECHANISM=gssapi SASL_USERNAME=u SASL_PASSWORD=hunter2 SASL_KERBEROS_CONFIG_FILE=" + text, "SASL_KERBEROS_CONFIG_FILE", "no default_realm"},
		{"SASL_PASSWORD=hunter2", "SASL_PASSWORD", "needs OTELSINK_SASL_MECHANISM"},
		{"SASL_MECHANISM=plain SASL_PASSWORD=hunter2", "SASL_USERNAME", "required"},
		{plain, "SASL_PASSWORD", "required"},
		{plain + "SASL_PASSWORD=hunter2 SASL_PASSWORD_FILE=" + text, "SASL_PASSWORD", "use one"},
		{plain + "SASL_PASSWORD_FILE=hunter2", "SASL_PASSWORD_FILE", "no such file"},
		{plain + "SASL_PASSWORD_FILE=" + kafkatest.File(t, "\n"), "SASL_PASSWORD_FILE", "empty"},
		{plain + "SASL_PASSWORD=hunter2 SASL_OAUTH_SCOPES=a", "SASL_OAUTH_SCOPES", "oauthbearer"},
		{oauth, "SASL_OAUTH_TOKEN_URL", "required"},
		{oauth + "SASL_OAUTH_TOKEN_URL=https://u:hunter2@idp", "SASL_OAUTH_TOKEN_URL", "without credentials"},
		{oauth + "SASL_OAUTH_TOKEN_URL=https://idp SASL_OAUTH_EXTENSIONS=a=b,hunter2", "SASL_OAUTH_EXTENSIONS", "entry 2"},
		{"SCHEMA_REGISTRY_TOKEN=hunter2", "SCHEMA_REGISTRY_URL", "required by OTELSINK_SCHEMA_REGISTRY_TOKEN"},
		{"SCHEMA_REGISTRY_URL=http://u:hunter2@r SCHEMA_REGISTRY_TOKEN=hunter2", "SCHEMA_REGISTRY_TOKEN", "use one kind"},
		{url + "SCHEMA_REGISTRY_USERNAME=u", "SCHEMA_REGISTRY_PASSWORD", "required"},
		{url + "SCHEMA_REGISTRY_HEADERS=authorization=hunter2", "SCHEMA_REGISTRY_HEADERS", "other than Authorization"},
		{url + "SCHEMA_REGISTRY_TLS_CA_FILE=" + cert, "SCHEMA_REGISTRY_TLS_CA_FILE", "https://"},
		{url + "LOGS_SCHEMA_ID=1", "LOGS_SCHEMA_ID", "needs OTELSINK_FORMAT"},
		{url + "FORMAT=schema-registry-json LOGS_SCHEMA_ID=0", "LOGS_SCHEMA_ID", "from 1"},
	} {
		_, err := load(t, strings.Fields(c.vars))
		problems, _ := errors.AsType[Problems](err)
		if len(problems) != 1 || !strings.HasPrefix(problems[0], prefix+c.setting+" (") || !strings.Contains(problems[0], c.want) || strings.Contains(problems[0], "hunter2") {
			t.Errorf("%s: got %v, want one problem of %s with %q", c.vars, err, c.setting, c.want)
		}
	}
}

func TestHelpShowsNoValues(t *testing.T) {
	var environ []string
	for _, f := range allSettings() {
		environ = append(environ, variable(f.name)+"=hunter2")
	}
	var out bytes.Buffer
	_, _, err := Parse(&struct{}{}, "sink", "", []string{"--sasl-password=hunter2", "--help"}, environ, &out, &out)
	if !errors.Is(err, ErrDone) || strings.Contains(out.String(), "hunter2") {
		t.Errorf("%v\n%s", err, &out)
	}
}
