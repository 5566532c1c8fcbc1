package config

import (
	"log/slog"
	"math"
	"net"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/pkg/convert"
	"github.com/otelsink/otelsink/pkg/sinker"
	"github.com/otelsink/otelsink/pkg/tracectx"
)

// Sinker checks the settings and turns them into the sink's configuration,
// adding what Numaflow says in the NUMAFLOW_* variables of environ. The error
// is a [Problems]. It reads the files that settings name, and does not touch
// the network.
func (s *Settings) Sinker(environ []string, log *slog.Logger) (sinker.Config, error) {
	cfg := numaflow(Getenv(environ))
	cfg.Logger, cfg.Kafka.Logger = log, log
	var c checker
	// In the order of the declarations; a group may read what earlier ones set.
	for _, group := range []func(*checker, *sinker.Config){
		s.kafka, s.kafkaSecurity, s.topics, s.records, s.registry, s.schemaIDs, s.registrySecurity, s.invalid, s.limits, s.tracing, s.process,
	} {
		group(&c, &cfg)
	}
	if len(c.problems) > 0 {
		return sinker.Config{}, c.problems
	}
	return cfg, nil
}

func numaflow(getenv func(string) string) sinker.Config {
	return sinker.Config{
		ContainerType: getenv("NUMAFLOW_UD_CONTAINER_TYPE"), Identity: tracectx.IdentityFromEnv(getenv), MemoryLimit: MemoryLimit(getenv),
	}
}

// MemoryLimit returns the container's limit in bytes, which Numaflow passes, or
// 0 if there is none.
func MemoryLimit(getenv func(string) string) int64 {
	limit, _ := strconv.ParseInt(getenv("NUMAFLOW_MEMORY_LIMIT"), 10, 64)
	return max(limit, 0)
}

func (s *Settings) kafka(c *checker, cfg *sinker.Config) {
	cfg.Kafka.Brokers = list(s.Brokers)
	if len(cfg.Kafka.Brokers) == 0 {
		c.fail("brokers", "required; use HOST:PORT, comma-separated, such as kafka:9092")
	}
	for _, broker := range cfg.Kafka.Brokers {
		c.address("brokers", broker)
	}
	cfg.Kafka.ClientID = s.ClientID
	cfg.Kafka.Compression = c.choice("compression", s.Compression)
	cfg.Timeout = c.duration("timeout", s.Timeout)
}

func (s *Settings) topics(c *checker, cfg *sinker.Config) {
	cfg.TracesTopic = c.template("traces-topic", s.TracesTopic)
	cfg.MetricsTopic = c.template("metrics-topic", s.MetricsTopic)
	cfg.LogsTopic = c.template("logs-topic", s.LogsTopic)
	cfg.MaxTopics = c.number("max-topics", s.MaxTopics, 1, 100_000)
	cfg.OwnSpans = s.WritesOwnSpans()
	cfg.Kafka.NoCreateTopics = !c.on("create-topics", s.CreateTopics)
	cfg.Kafka.Partitions = int32(c.number("topic-partitions", s.TopicPartitions, 1, math.MaxInt32))
	cfg.Kafka.ReplicationFactor = int16(c.number("topic-replication-factor", s.TopicReplicationFactor, 0, math.MaxInt16))
}

func (s *Settings) records(c *checker, cfg *sinker.Config) {
	// The checker has already reported any text that these two refuse.
	cfg.Convert.Signal, _ = convert.ParseSignal(c.choice("signal", s.Signal))
	cfg.Convert.Format, _ = convert.ParseFormat(c.choice("format", s.Format))
	cfg.Convert.SnakeCase = c.choice("json-names", s.JSONNames) == "snake"
	cfg.Convert.Layout, _ = convert.ParseLayout(c.choice("layout", s.Layout))
	cfg.CopyHeaders = list(s.CopyHeaders)
	for i, entry := range list(s.Headers) {
		name, value, ok := strings.Cut(entry, "=")
		if !ok || name == "" {
			c.fail("headers", "entry %d is not NAME=VALUE", i+1) // unquoted: it may hold a token
		}
		cfg.Headers = append(cfg.Headers, kgo.RecordHeader{Key: name, Value: []byte(value)})
	}
}

func (s *Settings) registry(c *checker, cfg *sinker.Config) {
	cfg.Registry.URL, cfg.Registry.Subject = s.SchemaRegistryURL, s.SchemaSubject
	const allowed = "use an http:// or https:// URL, such as http://registry:8081"
	if s.SchemaRegistryURL == "" {
		if cfg.Convert.Format.Framed() {
			c.fail("schema-registry-url", "required by the format %s; %s", cfg.Convert.Format, allowed)
		}
	} else if webURL(s.SchemaRegistryURL) == nil {
		c.fail("schema-registry-url", "not a registry's address; %s", allowed) // unquoted: it may hold a password
	}

	subject := func(r route) string {
		return strings.NewReplacer("{topic}", r.topic, "{signal}", r.signal.String()).Replace(s.SchemaSubject)
	}
	if s.SchemaSubject == "" || strings.ContainsAny(subject(route{}), "{}") {
		c.reject("schema-subject", s.SchemaSubject, "text whose only placeholders are {topic} and {signal}")
		return
	}
	if s.SchemaRegistryURL == "" {
		return
	}
	owners := map[string]convert.Signal{}
	for _, r := range s.routes(cfg) {
		name := subject(r)
		if owner, taken := owners[name]; taken {
			c.fail("schema-subject", "%s and %s would share the subject %q, but their schemas differ; add {signal}", owner, r.signal, name)
		}
		owners[name] = r.signal
	}
}

var invalidActions = map[string]sinker.OnInvalid{
	"dead-letter": sinker.DeadLetter, "fallback": sinker.Fallback, "drop": sinker.Drop,
}

func (s *Settings) invalid(c *checker, cfg *sinker.Config) {
	cfg.OnInvalid = invalidActions[c.choice("on-invalid", s.OnInvalid)]
	cfg.DeadLetterTopic = c.topic("dead-letter-topic", s.DeadLetterTopic)
	for _, r := range s.routes(cfg) {
		if r.topic == cfg.DeadLetterTopic {
			c.fail("dead-letter-topic", "%q is also the topic for %s, whose readers cannot decode dead letters; use another name", r.topic, r.signal)
		}
	}
	topics, err := cfg.Delivery().Topics()
	for _, signal := range convert.Signals {
		if t := topics.Templates[signal]; err == nil && t != nil && !t.Fixed() {
			if clash := topics.Check(signal, t.Default()); clash != nil {
				c.fail(signal.String()+"-topic", "the template's default cannot be used: %v", clash)
			}
		}
	}
}

func (s *Settings) limits(c *checker, cfg *sinker.Config) {
	if s.MaxPayloadBytes != "" {
		cfg.Convert.MaxPayloadBytes = int(c.size("max-payload-bytes", s.MaxPayloadBytes, convert.LargestPayload))
	}
	cfg.Convert.MaxItems = c.number("max-items", s.MaxItems, 1, math.MaxInt32)
	cfg.Convert.MaxDepth = c.number("max-depth", s.MaxDepth, 1, 10000)
	cfg.Convert.MaxOutputBytes = c.size("max-output-bytes", s.MaxOutputBytes, 1<<40)
	cfg.MaxBufferedBytes = c.size("max-buffered-bytes", s.MaxBufferedBytes, 1<<40)
}

func (s *Settings) tracing(c *checker, _ *sinker.Config) { c.on("spans-to-kafka", s.SpansToKafka) }

// WritesOwnSpans reports whether SpansToKafka is on. [Settings.Sinker] reports
// a wrong value, which is off here.
func (s *Settings) WritesOwnSpans() bool { return new(checker).on("spans-to-kafka", s.SpansToKafka) }

func (s *Settings) process(c *checker, _ *sinker.Config) {
	if s.SocketDir == "" {
		c.reject("socket-dir", s.SocketDir, "the path of a folder")
	}
	if _, port, err := net.SplitHostPort(s.MetricsAddr); s.ServesMetrics() && (err != nil || !isPort(port)) {
		c.reject("metrics-addr", s.MetricsAddr, "[HOST]:PORT or off")
	}
	c.choice("log-level", s.LogLevel)
	c.choice("log-format", s.LogFormat)
}

// ServesMetrics reports whether MetricsAddr is an address.
func (s *Settings) ServesMetrics() bool { return !strings.EqualFold(s.MetricsAddr, "off") }

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil
}

type route struct {
	signal convert.Signal
	topic  string
}

// routes lists the signals that the sink writes and whose topics are valid.
func (s *Settings) routes(cfg *sinker.Config) []route {
	var used []route
	for _, r := range []route{{convert.Traces, cfg.TracesTopic}, {convert.Metrics, cfg.MetricsTopic}, {convert.Logs, cfg.LogsTopic}} {
		accepted := cfg.Convert.Signal == convert.Auto || cfg.Convert.Signal == r.signal
		if r.topic != "" && (accepted || r.signal == convert.Traces && cfg.OwnSpans) {
			used = append(used, r)
		}
	}
	return used
}
