//go:build integration

package kafkatest_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/otelsink/otelsink/internal/testkit/kafkatest"
)

func TestOptionsMakeASecuredListener(t *testing.T) {
	broker := kafkatest.New(t, kafkatest.Options{
		Listeners: map[string]string{"SCRAM": "SASL_PLAINTEXT"},
		Properties: map[string]string{
			"sasl.enabled.mechanisms":                            "SCRAM-SHA-256",
			"listener.name.scram.scram-sha-256.sasl.jaas.config": "org.apache.kafka.common.security.scram.ScramLoginModule required;",
		},
		FormatArgs: []string{"--add-scram", "SCRAM-SHA-256=[name=sink,password=right]"},
	})
	for password, want := range map[string]error{"right": nil, "wrong": kerr.SaslAuthenticationFailed} {
		client, err := kgo.NewClient(kgo.SeedBrokers(broker.ListenerAddr("SCRAM")), kgo.SASL(scram.Auth{User: "sink", Pass: password}.AsSha256Mechanism()))
		if err != nil {
			t.Fatal(err)
		}
		if err := client.Ping(t.Context()); !errors.Is(err, want) {
			t.Errorf("the %s password: %v, want %v", password, err, want)
		}
		client.Close()
	}
}

func TestAFailedStartGivesItsCause(t *testing.T) {
	_, err := kafkatest.Start(t.Context(), kafkatest.Options{JVMFlags: []string{"-XX:+NoSuchFlag"}})
	if err == nil || !strings.Contains(err.Error(), "NoSuchFlag") {
		t.Errorf("got %v, want an error that names the flag", err)
	}
}
