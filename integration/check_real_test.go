//go:build integration

package integration

import (
	"testing"

	"github.com/otelsink/otelsink/internal/testkit/kafkatest"
	"github.com/otelsink/otelsink/internal/testkit/registrytest"
)

// startCheckServices starts the broker and the registry that all cases share.
// It returns the cases for the broker's secured listeners.
func startCheckServices(t *testing.T) []checkCase {
	server, client, other := kafkatest.NewIdentity(t, "broker"), kafkatest.NewIdentity(t, "sink"), kafkatest.NewIdentity(t, "other")
	secured := securedKafka(t, server, client)
	t.Setenv("SINKTEST_BROKERS", secured.Addr())
	t.Setenv("SINKTEST_REGISTRY_URL", registrytest.StartApicurio(t).URL)

	ca := "TLS_CA_FILE=" + kafkatest.File(t, server.Cert)
	on := func(listener string) func(*trial) {
		return func(c *trial) {
			withPolicy("delete")(c)
			c.set("BROKERS=" + secured.ListenerAddr(listener))
		}
	}
	certificate := func(id kafkatest.Identity) string {
		return ca + " TLS_CERT_FILE=" + kafkatest.File(t, id.Cert) + " TLS_KEY_FILE=" + kafkatest.File(t, id.Key)
	}
	login := func(mechanism, user, password string) string {
		return ca + " SASL_MECHANISM=" + mechanism + " SASL_USERNAME=" + user + " SASL_PASSWORD=" + password
	}
	const works = "ok topic .*logs exists"
	return []checkCase{
		{"TLS", ca, on("TLS"), works},
		{"TLS, wrong CA", "TLS_CA_FILE=" + kafkatest.File(t, other.Cert), on("TLS"), "FAIL connection"},
		{"TLS left off", "", on("TLS"), "FAIL connection"},
		{"mutual TLS", certificate(client), on("MTLS"), works},
		{"mutual TLS, wrong certificate", certificate(other), on("MTLS"), "FAIL connection"},
		{"SCRAM", login("scram-sha-512", "sink", rightSecret), on("SASL"), works},
		{"wrong password", login("plain", "sink", wrongSecret), on("SASL"), "FAIL authentication"},
		{"SASL left off", ca, on("SASL"), "FAIL authentication"},
		{"no rights", login("plain", "stranger", rightSecret), on("SASL"), "FAIL topic .*logs .*grant"},
	}
}
