package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// ErrTopicMissing is wrapped into the error for a topic that does not exist and
// will not be created.
var ErrTopicMissing = errors.New("the topic does not exist")

// fixes pairs causes with what an operator can do. The first match counts.
var fixes = []struct {
	matches func(error) bool
	fix     string
}{
	{is(ErrTopicMissing), "create the topic, or let the sink and its account create it"},
	{is(kerr.TopicAuthorizationFailed), "grant the account Write on the topic"},
	{is(kerr.ClusterAuthorizationFailed), "grant the account Write on its topics, and before Kafka 2.8 IdempotentWrite on the cluster"},
	{is(kerr.SaslAuthenticationFailed), "check the SASL credentials"},
	{is(kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState), "set SASL_MECHANISM to one that this listener offers"},
	{is(kerr.NotEnoughReplicas, kerr.NotEnoughReplicasAfterAppend), "bring back the replicas that min.insync.replicas asks for"},
	{is(kerr.MessageTooLarge, kerr.RecordListTooLarge), "none is needed, as the next try sends smaller batches"},
	{is(kerr.UnknownTopicOrPartition, kerr.UnknownTopicID), "check whether the topic was deleted"},
	{is(kerr.InvalidRecord), "check the topic's cleanup.policy (compaction refuses records without a key) and any schema validation"},
	{is(kerr.UnsupportedCompressionType, kerr.UnsupportedForMessageFormat), "the cluster refuses the codec: set COMPRESSION to one that it takes, or to none"},
	{is(errThrottled, kerr.ThrottlingQuotaExceeded), "raise the quota of this account or client ID, send less, or raise TIMEOUT"},
	{as[*largeRequestError], "set MAX_REQUEST_BYTES to the cluster's socket.request.max.bytes or less, such as 1000000 on Event Hubs"},
	{as[*tls.CertificateVerificationError], "set TLS_CA_FILE to the CA that signed the broker's certificate, and use a name that it covers"},
	{as[tls.RecordHeaderError], "the listener does not speak TLS: turn TLS off or use another port"},
	{isTLSAlert, "the broker refused the TLS handshake: check TLS_CERT_FILE and TLS_KEY_FILE"},
	{isTLSReply, "the listener speaks TLS: set TLS to true"},
	{as[*kgo.ErrFirstReadEOF], "check that the TLS and SASL settings match the listener"},
	{is(io.EOF), "the broker closed the connection: check that it is up and that the TLS and SASL settings match the listener"},
	{as[*net.OpError], "check BROKERS, and that the brokers are up and reachable at the addresses they advertise"},
	{is(context.DeadlineExceeded), "check that the brokers are up and answering"},
}

// is returns a test for an error that wraps any of the targets.
func is(targets ...error) func(error) bool {
	return func(err error) bool {
		return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
	}
}

// as reports whether err wraps an error of type T.
func as[T error](err error) bool {
	_, ok := errors.AsType[T](err)
	return ok
}

func isTLSAlert(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "remote error"
}

// isTLSReply goes by the text, as franz-go has no type for this error.
func isTLSReply(err error) bool { return strings.Contains(err.Error(), "speaking to a tls endpoint") }

func withFix(err error) error {
	for _, f := range fixes {
		if f.matches(err) {
			return fmt.Errorf("%w (fix: %s)", err, f.fix)
		}
	}
	return err
}
