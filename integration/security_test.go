//go:build integration

package integration

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"time"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/otelsink/otelsink/internal/testkit/kafkatest"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

// Both hold the word for which the sink's output is searched.
const rightSecret, wrongSecret = "hunter2-right", "hunter2-wrong"

// securedKafka lets sink do anything, and writer and stranger what ACLs allow.
func securedKafka(t *testing.T, server, client kafkatest.Identity) *kafkatest.Broker {
	const jaas, modules = ".sasl.jaas.config", "org.apache.kafka.common.security."
	return kafkatest.New(t, kafkatest.Options{
		Listeners: map[string]string{"TLS": "SSL", "MTLS": "SSL", "SASL": "SASL_SSL", "CLEAR": "SASL_PLAINTEXT"},
		Properties: map[string]string{
			"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
			"super.users":           "User:ANONYMOUS;User:sink;User:CN=sink",

			"ssl.keystore.type": "PEM", "ssl.keystore.key": server.Key, "ssl.keystore.certificate.chain": server.Cert,
			"ssl.truststore.type": "PEM", "ssl.truststore.certificates": client.Cert,
			"listener.name.mtls.ssl.client.auth": "required",

			"sasl.enabled.mechanisms":                     "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
			"listener.name.clear.sasl.enabled.mechanisms": "PLAIN",
			"listener.name.clear.plain" + jaas:            modules + `plain.PlainLoginModule required user_sink="` + rightSecret + `";`,
			"listener.name.sasl.plain" + jaas:             modules + `plain.PlainLoginModule required user_sink="` + rightSecret + `" user_writer="` + rightSecret + `" user_stranger="` + rightSecret + `";`,
			"listener.name.sasl.scram-sha-256" + jaas:     modules + "scram.ScramLoginModule required;",
			"listener.name.sasl.scram-sha-512" + jaas:     modules + "scram.ScramLoginModule required;",
			"listener.name.sasl.oauthbearer" + jaas:       modules + `oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="kafka";`,
		},
		FormatArgs: []string{
			"--add-scram", "SCRAM-SHA-256=[name=sink,password=" + rightSecret + "]",
			"--add-scram", "SCRAM-SHA-512=[name=sink,password=" + rightSecret + "]",
		},
	})
}

// allowWriter makes the traces topic and gives writer Write on it, and no more.
func (s *scene) allowWriter() {
	topic := s.Topic(convert.Traces)
	s.CreateTopic(topic, 1, nil)
	acl := kadm.NewACLs().Allow("User:writer").AllowHosts().Topics(topic).ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpWrite)
	_, err := s.Admin.CreateACLs(s.Ctx, acl)
	must(s.t, err)
	s.until("the ACL is in force", func() bool {
		found, err := s.Admin.DescribeACLs(s.Ctx, acl)
		must(s.t, err)
		return len(found) > 0 && len(found[0].Described) > 0
	})
}

func TestSecuredKafka(t *testing.T) {
	server, client, other := kafkatest.NewIdentity(t, "broker"), kafkatest.NewIdentity(t, "sink"), kafkatest.NewIdentity(t, "other")
	secured := securedKafka(t, server, client)
	t.Setenv("SINKTEST_BROKERS", secured.Addr())
	binary := sinktest.Build(t)
	tokens := kafkatest.NewTokenEndpoint(t, "sink", rightSecret, time.Hour)

	ca := "TLS_CA_FILE=" + kafkatest.File(t, server.Cert)
	certificate := func(id kafkatest.Identity) []string {
		return []string{ca, "TLS_CERT_FILE=" + kafkatest.File(t, id.Cert), "TLS_KEY_FILE=" + kafkatest.File(t, id.Key)}
	}
	login := func(mechanism, user, password string) []string {
		return []string{ca, "SASL_MECHANISM=" + mechanism, "SASL_USERNAME=" + user, "SASL_PASSWORD=" + password}
	}
	onlyPlain := []string{"SASL_MECHANISM=plain", "SASL_USERNAME=sink", "SASL_PASSWORD=" + rightSecret}
	oauth := func(secret, scope string) []string {
		return []string{
			ca, "SASL_MECHANISM=oauthbearer", "SASL_OAUTH_TOKEN_URL=" + tokens.URL, "SASL_OAUTH_CLIENT_ID=sink",
			"SASL_OAUTH_CLIENT_SECRET=" + secret, "SASL_OAUTH_SCOPES=" + scope, "SASL_OAUTH_EXTENSIONS=logicalCluster=lkc-1",
		}
	}
	// This registry refuses everyone.
	refusing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error_code":401,"message":"Unauthorized"}`, http.StatusUnauthorized)
	}))
	t.Cleanup(refusing.Close)
	registry := func(url string, settings ...string) []string {
		all := []string{ca, "FORMAT=" + convert.FormatSchemaRegistryProtobuf.String(), "SCHEMA_REGISTRY_URL=" + url}
		for _, setting := range settings {
			all = append(all, "SCHEMA_REGISTRY_"+setting)
		}
		return all
	}
	registryOAuth := func(secret string) []string {
		return registry(refusing.URL, "OAUTH_TOKEN_URL="+tokens.URL, "OAUTH_CLIENT_ID=sink", "OAUTH_CLIENT_SECRET="+secret)
	}
	for _, c := range []struct {
		name, listener string
		settings       []string
		cause          string // empty if the records must arrive
	}{
		{"TLS", "TLS", []string{ca}, ""},
		{"TLS, wrong CA", "TLS", []string{"TLS_CA_FILE=" + kafkatest.File(t, other.Cert)}, "set TLS_CA_FILE"},
		{"TLS left off", "TLS", nil, "set TLS to true"},
		{"mutual TLS", "MTLS", certificate(client), ""},
		{"mutual TLS, wrong certificate", "MTLS", certificate(other), "TLS_CERT_FILE"},
		{"PLAIN", "SASL", login("plain", "sink", rightSecret), ""},
		{"PLAIN, wrong password", "SASL", login("plain", "sink", wrongSecret), "SASL_AUTHENTICATION_FAILED"},
		{"PLAIN implies TLS", "SASL", onlyPlain, "set TLS_CA_FILE"},
		{"PLAIN, listener without TLS", "CLEAR", onlyPlain, "set OTELSINK_TLS=false"},
		{"PLAIN in the clear by consent", "CLEAR", append([]string{"TLS=false"}, onlyPlain...), ""},
		{"SCRAM-256", "SASL", login("scram-sha-256", "sink", rightSecret), ""},
		{"SCRAM-256, wrong password", "SASL", login("scram-sha-256", "sink", wrongSecret), "SASL_AUTHENTICATION_FAILED"},
		{"SCRAM-512", "SASL", login("SCRAM-SHA-512", "sink", rightSecret), ""},
		{"SCRAM-512, wrong password", "SASL", login("scram-sha-512", "sink", wrongSecret), "SASL_AUTHENTICATION_FAILED"},
		{"SASL left off", "SASL", []string{ca}, "SASL"},
		{"OAuth", "SASL", oauth(rightSecret, "kafka"), ""},
		{"OAuth, wrong secret", "SASL", oauth(wrongSecret, "kafka"), "HTTP 401 invalid_client"},
		{"OAuth, wrong scope", "SASL", oauth(rightSecret, "mail"), "insufficient_scope"},
		{"registry, wrong password", "TLS", registry(refusing.URL, "USERNAME=sink", "PASSWORD="+wrongSecret), "401"},
		{"registry, password in the URL", "TLS", registry(strings.Replace(refusing.URL, "//", "//sink:"+wrongSecret+"@", 1)), "401"},
		{"registry, refused token", "TLS", registryOAuth(rightSecret), "401"},
		{"registry, wrong OAuth secret", "TLS", registryOAuth(wrongSecret), "invalid_client"},
		{"write only", "SASL", login("plain", "writer", rightSecret), ""},
		{"no rights", "SASL", login("plain", "stranger", rightSecret), "grant the account Write"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := &scene{Rig: sinktest.New(t), t: t}
			if c.name == "write only" {
				s.allowWriter()
			}
			environ := []string{"OTELSINK_BROKERS=" + secured.ListenerAddr(c.listener), "OTELSINK_LOG_LEVEL=debug"}
			spans := newSpanDump(t)
			environ = append(environ, spans.environ...)
			want, records := sinkpb.Status_SUCCESS, perPayload
			if c.cause != "" {
				want, records, environ = sinkpb.Status_FAILURE, 0, append(environ, "OTELSINK_TIMEOUT=4s")
			}
			for _, setting := range c.settings {
				environ = append(environ, "OTELSINK_"+setting)
			}
			sink := s.Exec(binary, environ...)
			stream := sink.Dial()
			answer := stream.Expect(want, sinktest.Messages(otlptest.Numbered(convert.Traces, 0, perPayload)))[0].Err
			t.Log(answer)
			if !strings.Contains(answer, c.cause) {
				t.Errorf("the answer lacks %q", c.cause)
			}
			if got := len(s.Read(s.Topic(convert.Traces))); got != records {
				t.Errorf("%d records, want %d", got, records)
			}
			_ = stream.Close()
			sink.Signal(syscall.SIGTERM)
			_, log := sink.Wait()
			exported := spans.text()
			if !strings.Contains(exported, "udf.sink.process") || strings.Contains(exported, "error.type") != (c.cause != "") {
				t.Errorf("no span tells how the write ended: %q", exported)
			}
			basicAuth := base64.StdEncoding.EncodeToString([]byte("sink:hunter2"))
			for _, secret := range []string{"hunter2", basicAuth, kafkatest.JWTHeader, "PRIVATE KEY"} {
				if strings.Contains(exported, secret) {
					t.Errorf("%q is in the spans: %q", secret, exported)
				}
				if strings.Contains(answer+log, secret) {
					t.Errorf("%q is in the answer or the log:\n%s", secret, log)
				}
			}
		})
	}
}
