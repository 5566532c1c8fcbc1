package config

import (
	"math"

	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/input/formats"
	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output"
	"github.com/otelsink/otelsink/internal/registry"
	"github.com/otelsink/otelsink/internal/route"
)

// A setting is one flag and its OTELSINK_* variable. Its declaration also gives
// the --help text and the row in the docs, which "make generate" rewrites.
type setting struct {
	name string
	// placeholder stands for the value in --help. A switch has none.
	placeholder string
	// initial is the default, which is printed with fmt.Sprint. It is nil if there is none.
	initial any
	// choices, if not nil, lists the allowed values, which ignore case.
	choices []string
	list    bool
	help    string
	// read puts the value in the struct that uses it. It is not called for a setting
	// that has no value, and is nil if the group's check reads the setting.
	read func(v value, c *Config)
}

// A group is settings that belong together.
type group struct {
	title    string
	settings []setting
	// check, if not nil, runs after they are read. It may use earlier groups.
	check func(*checker, *Config)
}

func names[T any](all []T, name func(T) string) (names []string) {
	for _, one := range all {
		names = append(names, name(one))
	}
	return names
}

var (
	inputNames  = names(formats.All, func(f input.Format) string { return f.Name })
	formatNames = names(output.Formats, func(f output.Format) string { return f.Name })
	layoutNames = names(output.Layouts, func(l *output.Layout) string { return l.Name })
)

var processGroup = group{"Process", []setting{
	{name: "socket-dir", placeholder: "DIR", initial: "/var/run/numaflow", help: "Folder of the socket and server-info file that Numaflow looks for.",
		read: func(v value, c *Config) { c.SocketDir = v.text }},
	{name: "metrics-addr", placeholder: "ADDR", initial: ":9464",
		help: "Address of the Prometheus endpoint /metrics, or off. The source's default is :9465. A port that is taken is logged, and stops nothing.",
		read: func(v value, c *Config) { c.MetricsAddr = v.listenAddress() }},
	{name: "log-level", placeholder: "LEVEL", initial: "info", choices: []string{"debug", "info", "warn", "error"}, help: "Least severe level that is logged."},
	{name: "log-format", placeholder: "FORMAT", initial: "json", choices: []string{"json", "text"}, help: "Format of the log lines on standard error."},
}, nil}

// declarations returns every setting.
func declarations() []group { return append(sinkGroups(), sourceGroup) }

func sinkGroups() []group {
	return []group{
		{"Kafka", []setting{
			{name: "brokers", placeholder: "HOST:PORT", list: true, help: "Seed brokers, comma-separated. Required.",
				read: func(v value, c *Config) { c.Kafka.Brokers = v.addresses() }},
			{name: "client-id", placeholder: "ID", initial: kafka.DefaultClientID, help: "The client ID that brokers see.",
				read: func(v value, c *Config) { c.Kafka.ClientID = v.text }},
			{name: "compression", placeholder: "CODEC", initial: kafka.Codecs[0], choices: kafka.Codecs, help: "Compression of record batches.",
				read: func(v value, c *Config) { c.Kafka.Compression = v.text }},
			{name: "max-request-bytes", placeholder: "SIZE",
				help: "Largest request to a broker, from 64KiB up. It also bounds records and the parts of dead letters. The default is 100MiB, as Kafka's is.",
				read: func(v value, c *Config) { c.Kafka.MaxRequestBytes = int(v.size(kafka.MostRequestBytes)) }},
			{name: "timeout", placeholder: "DURATION", initial: delivery.DefaultTimeout,
				help: "How long a message may wait for Kafka before the unfinished messages of its batch are answered Failure.",
				read: func(v value, c *Config) { c.Timeout = v.duration() }},
		}, checkBrokers},

		{"Kafka security", kafkaSecuritySettings, checkKafkaSecurity},

		{"Topics", []setting{
			{name: "traces-topic", placeholder: "TOPIC", initial: route.DefaultTracesTopic,
				help: "Topic for spans, or a template with {resource.KEY:default} and {header.NAME:default}.",
				read: func(v value, c *Config) { c.Topics.Traces = v.template() }},
			{name: "metrics-topic", placeholder: "TOPIC", initial: route.DefaultMetricsTopic, help: "Topic for metrics, or a template.",
				read: func(v value, c *Config) { c.Topics.Metrics = v.template() }},
			{name: "logs-topic", placeholder: "TOPIC", initial: route.DefaultLogsTopic, help: "Topic for logs, or a template.",
				read: func(v value, c *Config) { c.Topics.Logs = v.template() }},
			{name: "max-topics", placeholder: "N", initial: route.DefaultMaxTopics,
				help: "Most topics that templates may name in one process, apart from their defaults.",
				read: func(v value, c *Config) { c.Topics.MaxTopics = v.number(1, 100_000) }},
			{name: "source-cluster", placeholder: "WHICH", initial: "same", choices: []string{"same", "other"},
				help: "Whether a Kafka source reads the cluster that the sink writes to. If so, the sink refuses to feed its own input.",
				read: func(v value, c *Config) { c.Topics.OtherCluster = v.text == "other" }},
			{name: "create-topics", initial: true, help: "Create a missing topic at first use.",
				read: func(v value, c *Config) { c.Kafka.NoCreateTopics = !v.on() }},
			{name: "topic-partitions", placeholder: "N", initial: kafka.DefaultPartitions, help: "Partitions of a topic that the sink creates.",
				read: func(v value, c *Config) { c.Kafka.Partitions = int32(v.number(1, math.MaxInt32)) }},
			{name: "topic-replication-factor", placeholder: "N", initial: 0,
				help: "Replicas of a topic that the sink creates; 0 means the greater of the broker's default and min(3, brokers).",
				read: func(v value, c *Config) { c.Kafka.ReplicationFactor = int16(v.number(0, math.MaxInt16)) }},
		}, nil},

		{"Payloads", []setting{
			{name: "input", placeholder: "FORMAT", initial: inputNames[0], choices: inputNames,
				help: "The format of payloads. An otel-input header overrides it for one message.",
				read: func(v value, c *Config) { c.Input.Formats, c.Input.Format = formats.All, v.text }},
			{name: "signal", placeholder: "SIGNAL", initial: otlp.Auto, choices: otlp.SignalNames,
				help: "The signal that payloads hold; auto finds it from each payload.",
				read: func(v value, c *Config) { c.Input.Signal = otlp.Signal(v.choice) }},
		}, nil},

		rulesGroup,

		{"Records", []setting{
			{name: "format", placeholder: "FORMAT", initial: formatNames[0], choices: formatNames, help: "Encoding of a record's value.",
				read: func(v value, c *Config) { c.Output.Format = output.Formats[v.choice] }},
			{name: "layout", placeholder: "LAYOUT", initial: layoutNames[0], choices: layoutNames,
				help: "Shape of a record: one item in OTLP's own shape, a flat row, or an OTLP request of many items.",
				read: func(v value, c *Config) { c.Output.Layout = output.Layouts[v.choice] }},
			key(otlp.Traces, "Key of a span: its trace ID and span ID, or the trace ID alone. The trace ID picks the partition either way."),
			key(otlp.Metrics, "Key of a metric: its name, or that and a hash of its resource."),
			key(otlp.Logs, "Key of a log: none, its trace ID, or a hash of its resource."),
			{name: "copy-headers", placeholder: "NAME", list: true, help: "Message headers to copy onto records, comma-separated, matched in any case.",
				read: func(v value, c *Config) { c.CopyHeaders = v.list() }},
			{name: "headers", placeholder: "NAME=VALUE", list: true, help: "Fixed headers for every record, comma-separated.",
				read: func(v value, c *Config) { c.Headers = v.recordHeaders() }},
			{name: "json-names", placeholder: "STYLE", initial: "camel", choices: []string{"camel", "snake"},
				help: "Field names in the JSON formats: traceId or trace_id. Rows always have the second.",
				read: func(v value, c *Config) { c.Output.SnakeCase = v.text == "snake" }},
		}, checkOutput},

		{"Tracing", []setting{
			{name: "spans-to-kafka", initial: false, help: "Write the sink's own spans to the traces topic, with or without an OTLP endpoint.",
				read: func(v value, c *Config) { c.Topics.OwnSpans = v.on() }},
		}, nil},

		{"Schema registry", []setting{
			{name: "schema-registry-url", placeholder: "URL",
				help: "Required by the registry formats. With a plain format, schemas are registered and records stay unframed.",
				read: func(v value, c *Config) { c.Registry.URL = v.text }},
			{name: "schema-subject", placeholder: "TEMPLATE", initial: registry.DefaultSubject,
				help: "Subject of a signal's schema: any text with {topic} and {signal}, such as {topic}-value.",
				read: func(v value, c *Config) { c.Registry.Subject = v.text }},
			{name: "schema-register", initial: true, help: "Register a schema that the registry lacks; false only looks schemas up.",
				read: func(v value, c *Config) { c.Registry.LookupOnly = !v.on() }},
			schemaID(otlp.Traces, "spans"), schemaID(otlp.Metrics, "metrics"), schemaID(otlp.Logs, "logs"),
		}, checkRegistry},

		{"Schema registry security", registrySecuritySettings, checkRegistrySecurity},

		{"Invalid payloads", []setting{
			{name: "on-invalid", placeholder: "ACTION", initial: delivery.Policies[0], choices: delivery.Policies,
				help: "What becomes of an invalid payload. Numaflow exits on fallback unless the vertex has a fallback sink.",
				read: func(v value, c *Config) { c.OnInvalid = delivery.OnInvalid(v.choice) }},
			{name: "dead-letter-topic", placeholder: "TOPIC", initial: route.DefaultDeadLetterTopic, help: "Topic for dead letters.",
				read: func(v value, c *Config) { c.Topics.DeadLetter = v.topic() }},
		}, checkTopics},

		{"Limits", []setting{
			{name: "max-payload-bytes", placeholder: "SIZE",
				help: "Largest payload, after decompression, up to 1GiB. The default is a sixteenth of the container's memory limit, from 1MiB to 64MiB.",
				read: func(v value, c *Config) { c.Input.MaxPayloadBytes = int(v.size(otlp.LargestPayload)) }},
			{name: "max-items", placeholder: "N", initial: otlp.DefaultMaxItems, help: "Most items in one payload. In the table layout each data point is one.",
				read: func(v value, c *Config) { c.Input.MaxItems = v.number(1, math.MaxInt32) }},
			{name: "max-depth", placeholder: "N", initial: otlp.DefaultMaxDepth, help: "Deepest nesting of messages in a payload.",
				read: func(v value, c *Config) { c.Input.MaxDepth = v.number(1, 10_000) }},
			{name: "max-output-bytes", placeholder: "SIZE", initial: size(output.DefaultMaxBytes), help: "Largest total size of one payload's records.",
				read: func(v value, c *Config) { c.Output.MaxBytes = v.size(1 << 40) }},
			{name: "max-buffered-bytes", placeholder: "SIZE", initial: size(delivery.DefaultMaxBufferedBytes),
				help: "Total size of the records waiting for Kafka at which the sink stops reading.",
				read: func(v value, c *Config) { c.MaxBufferedBytes = v.size(1 << 40) }},
		}, nil},

		processGroup,
	}
}

func key(signal otlp.Signal, help string) setting {
	return setting{
		name: signal.String() + "-key", placeholder: "KEY", initial: output.Keys[signal][0], choices: output.Keys[signal], help: help,
		read: func(v value, c *Config) { c.Output.Keys[signal] = v.text },
	}
}

func schemaID(signal otlp.Signal, items string) setting {
	return setting{
		name: signal.String() + "-schema-id", placeholder: "ID", help: "Fixed schema ID for " + items + ", verified if the registry can be read.",
		read: func(v value, c *Config) {
			if !c.Output.Format.Framed {
				v.fail("needs %s to be one of the schema-registry formats", variable("format"))
			}
			if c.Registry.IDs == nil {
				c.Registry.IDs = map[string]int{}
			}
			c.Registry.IDs[signal.String()] = v.number(1, math.MaxInt32)
		},
	}
}
