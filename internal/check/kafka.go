package check

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output"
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
func checkKafka(ctx context.Context, w *delivery.Writer, cfg delivery.Config, seen *handshakes) []Result {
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
			result = Result{Unknown, "topics for " + d.Signal.String(), noDefault}
		} else if authentication.Status == OK {
			result.Status, result.Detail = checkTopic(ctx, w.Producer(), d, cfg)
			if d.Templated {
				result.Name += " (a template's default; its other topics are not tried)"
			}
		}
		results = append(results, result)
	}
	return results
}

func checkTopic(ctx context.Context, p *kafka.Producer, d delivery.Destination, cfg delivery.Config) (Status, string) {
	info, err := p.Inspect(ctx, d.Topic)
	if named, ok := errors.AsType[*kafka.TopicError](err); ok {
		err = named.Err
	}
	if err != nil {
		return Failed, err.Error()
	}
	v := describeTopic(info, cfg.Kafka.RequestRoom())
	judgeCompaction(&v, info.CleanupPolicy, d.Signal, cfg.Output.WithDefaults())
	if info.ValidatesSchemas {
		v.add(Unknown, "the broker validates schema IDs, which only a write can try; by default it needs a schema-registry format and "+valueSubjectSetting)
	}
	if info.Replicas > 0 && info.MinInSync > info.Replicas {
		v.add(Unknown, "some brokers refuse every write while min.insync.replicas is above the replicas")
	}
	if info.LoneReplica() {
		v.add(Warning, kafka.LoneReplicaRisk)
	}
	return v.status, v.detail
}

// A verdict gathers findings, and has the status of the gravest.
type verdict struct {
	status Status
	detail string
}

var gravity = []Status{OK, Unknown, Warning, Failed}

func (v *verdict) add(status Status, detail string) {
	if slices.Index(gravity, status) > slices.Index(gravity, v.status) {
		v.status = status
	}
	v.detail += "; " + detail
}

func describeTopic(info kafka.TopicInfo, requestRoom int) verdict {
	if !info.Exists {
		return verdict{Unknown, fmt.Sprintf("missing, and can be created at first use, %s; Write and the size limit show once it exists", describeReplicas(info))}
	}
	status, writable, limit := OK, "writable", fmt.Sprintf("size limit %d bytes", info.MaxMessageBytes)
	if info.MaxMessageBytes > requestRoom {
		limit = fmt.Sprintf("size limit %d bytes (MAX_REQUEST_BYTES; the topic's own is %d)", requestRoom, info.MaxMessageBytes)
	}
	if !info.RightsListed {
		status, writable = Unknown, "the cluster does not tell whether it is writable"
	}
	if info.MaxMessageBytes == 0 {
		status, limit = Unknown, "size limit unknown, as is compaction (reading them takes DescribeConfigs, which is optional)"
	}
	return verdict{status, fmt.Sprintf("exists, partitions: %d, %s, %s, %s", info.Partitions, describeReplicas(info), writable, limit)}
}

// judgeCompaction adds what a compacted topic would do to a signal's records.
func judgeCompaction(v *verdict, cleanupPolicy string, signal otlp.Signal, out output.Config) {
	const fix = " (fix: set the topic's cleanup.policy to delete)"
	switch {
	case !strings.Contains(cleanupPolicy, "compact"):
	case signal != otlp.Auto && (out.Layout.Packed || out.Keys[signal] == output.KeyNone):
		v.add(Failed, "it is compacted, and so refuses these records, which have no key"+fix)
	case signal != otlp.Auto && out.ByTrace(signal):
		v.add(Warning, "it is compacted, and so refuses items without a trace ID and keeps only the last record of each key"+fix)
	default:
		v.add(Warning, "it is compacted, and so keeps only the last record of each key"+fix)
	}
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
