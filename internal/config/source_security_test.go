package config

import (
	"strings"
	"testing"

	"github.com/otelsink/otelsink/internal/source"
	"github.com/otelsink/otelsink/internal/testkit/kafkatest"
)

func TestTokenFilesAsUsersSaveThem(t *testing.T) {
	for _, c := range []struct{ setting, content, tenant string }{
		{"TOKEN_FILE", "t0k==", "claimed"},
		{"TOKEN_FILE", "\uFEFFt0k== \r\n\r\n", "claimed"},
		{"TOKEN_FILE", "\xff\xfet\x000\x00k\x00=\x00=\x00\r\x00\n\x00", "claimed"},
		{"TOKENS_FILE", "\uFEFFshop=t0k==\r\nother=x\r\n", "shop"},
		{"TOKENS_FILE", "# tenants\n\n  shop = \"t0k==\"  # new\nshop=old", "shop"},
	} {
		cfg, err := LoadSource([]string{prefix + "OTLP_" + c.setting + "=" + kafkatest.File(t, c.content)}, nil)
		if err != nil {
			t.Fatalf("%q: %v", c.content, err)
		}
		guard, headers := cfg.Source.Guard, source.Headers{{Name: tenantHeader, Value: "claimed"}}
		if !guard.Admit("Bearer t0k==", &headers) || len(headers) != 1 || headers.Get(tenantHeader) != c.tenant || guard.Admit("Bearer t0k", &headers) {
			t.Errorf("%q: misjudged, or the headers are wrong: %v", c.content, headers)
		}
	}
}

func TestWrongSourceSettings(t *testing.T) {
	for settings, want := range map[string]string{
		"GRPC_ADDR=off;HTTP_ADDR=off":                                 "nothing could be received",
		"MAX_MESSAGE_BYTES=960":                                       "at least 4KiB",
		"TOKEN=Bearer hunter2":                                        "OTLP_TOKEN (--otlp-token): use one token",
		"TOKEN=hunter2;TOKENS_FILE=x":                                 "use one of them",
		"TOKEN_FILE=hunter2":                                          "cannot read the file",
		"TOKEN_FILE=" + kafkatest.File(t, " \n"):                      "use one token",
		"TOKENS_FILE=" + kafkatest.File(t, ""):                        "the file is empty",
		"TOKENS_FILE=" + kafkatest.File(t, "a=b\nhunter2=="):          "line 2 is not",
		"TOKENS_FILE=" + kafkatest.File(t, "a= # hunter2"):            "line 1 is not",
		"TOKENS_FILE=" + kafkatest.File(t, "a=hunter2\nb=hunter2"):    "already has another name",
		"TLS_CA_FILE=ca":                                              "(--otlp-tls-cert-file): required",
		"TLS_CERT_FILE=cert":                                          "(--otlp-tls-key-file): required",
		"TLS_KEY_FILE=hunter2;TLS_CERT_FILE=" + kafkatest.File(t, ""): "(--otlp-tls-key-file): cannot read",
	} {
		var environ []string
		for s := range strings.SplitSeq(settings, ";") {
			environ = append(environ, prefix+"OTLP_"+s)
		}
		_, err := LoadSource(environ, nil)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}
