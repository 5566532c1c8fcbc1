package check

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/kafka"
)

// handshakes notes how far connections got. A broker tells its API versions
// before it asks for credentials, so a failure after that is one of authentication.
type handshakes struct{ connected, sasl atomic.Bool }

// OnBrokerRead implements kgo.HookBrokerRead.
func (h *handshakes) OnBrokerRead(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, err error) {
	switch {
	case err != nil:
	case kmsg.Key(key) == kmsg.ApiVersions:
		h.connected.Store(true)
	case kmsg.Key(key) == kmsg.SASLHandshake:
		h.sasl.Store(true)
	}
}

// checkKafka reports on the connection, authentication and each topic.
func checkKafka(ctx context.Context, w *delivery.Writer, seen *handshakes) []Result {
	brokers, err := w.Producer().Ping(ctx)
	connection := Result{OK, "connection", fmt.Sprintf("brokers reached: %d of %[1]d", brokers)}
	authentication := Result{OK, "authentication", "accepted without SASL"}
	if seen.sasl.Load() {
		authentication.Detail = "the SASL credentials are accepted"
	}
	switch {
	case err == nil:
	case brokers > 0:
		connection.Status, connection.Detail = Failed, err.Error()
	case seen.connected.Load():
		connection.Detail = "a broker answers"
		authentication.Status, authentication.Detail = Failed, err.Error()
		if seen.sasl.Load() && errors.Is(err, io.EOF) {
			authentication.Detail = "the broker hung up during SASL (fix: check SASL_MECHANISM and the SASL credentials)"
		}
	default:
		connection.Status, connection.Detail = Failed, err.Error()
		authentication.Status, authentication.Detail = Skipped, "needs a connection"
	}

	results := []Result{connection, authentication}
	for _, d := range w.Destinations() {
		result := Result{Skipped, "topic " + d.Topic, "needs an authenticated connection"}
		if d.Topic == "" {
			result.Name, result.Detail = "topics for "+d.Signal.String(), noDefault
		} else if authentication.Status == OK {
			result.Status, result.Detail = checkTopic(ctx, w.Producer(), d.Topic)
			if d.Templated {
				result.Name += " (a template's default; its other topics are not tried)"
			}
		}
		results = append(results, result)
	}
	return results
}

func checkTopic(ctx context.Context, p *kafka.Producer, name string) (Status, string) {
	info, err := p.Inspect(ctx, name)
	if named, ok := errors.AsType[*kafka.TopicError](err); ok {
		err = named.Err
	}
	if err != nil {
		return Failed, err.Error()
	}
	if !info.Exists {
		return OK, fmt.Sprintf("missing, and can be created at first use, %s; Write and the size limit show once it exists", describeReplicas(info))
	}
	writable, limit := "writable", fmt.Sprintf("size limit %d bytes", info.MaxMessageBytes)
	if !info.RightsListed {
		writable = "the cluster does not tell whether it is writable"
	}
	if info.MaxMessageBytes == 0 {
		limit = "size limit unknown (reading it takes DescribeConfigs, which is optional)"
	}
	detail := fmt.Sprintf("exists, partitions: %d, %s, %s, %s", info.Partitions, describeReplicas(info), writable, limit)
	if info.LoneReplica() {
		return Warning, detail + "; " + kafka.LoneReplicaRisk
	}
	return OK, detail
}

func describeReplicas(info kafka.TopicInfo) string {
	known := func(n int) string {
		if n == 0 {
			return "unknown"
		}
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("replicas: %s, min.insync.replicas: %s", known(info.Replicas), known(info.MinInSync))
}

const noDefault = "the topic is a template without a default, so there is no name to try"
