// Package config declares the sink's settings once. The declaration gives the
// flag, the OTELSINK_* variable, the --help text and the docs table.
//
// [Parse] only collects text. [Settings.Sinker] interprets it, so that one
// error lists every problem and a command may fill in settings between the two.
package config

import (
	"io"
	"log/slog"
	"strings"
)

// Settings holds each setting as it was written. Embed it in a command's kong
// struct and fill it with [Parse], which supplies the defaults.
//
// To add a setting, declare it in its group, read it in that group's method
// in sinker.go and run "make generate". A "choices" tag lists the allowed
// values, which ignore case.
type Settings struct {
	Brokers     []string `group:"Kafka" placeholder:"HOST:PORT" help:"Seed brokers, comma-separated. Required."`
	ClientID    string   `group:"Kafka" placeholder:"ID" default:"otelsink" help:"The client ID that brokers see."`
	Compression string   `group:"Kafka" placeholder:"CODEC" default:"snappy" choices:"snappy,none,gzip,lz4,zstd" help:"Compression of record batches."`
	Timeout     string   `group:"Kafka" placeholder:"DURATION" default:"30s" help:"How long a message may wait for Kafka before the unfinished messages of its batch are answered Failure."`

	TLS                 Switch   `group:"Kafka security" name:"tls" help:"Connect to the brokers with TLS. On by default if a TLS file is set or the mechanism is plain, oauthbearer or aws-msk-iam; false lets the first two send their secret in the clear."`
	TLSFiles            TLSFiles `group:"Kafka security" embed:"" prefix:"tls-"`
	SASLMechanism       string   `group:"Kafka security" name:"sasl-mechanism" placeholder:"NAME" choices:"plain,scram-sha-256,scram-sha-512,oauthbearer,aws-msk-iam" help:"SASL mechanism; unset for none."`
	SASLLogin           Login    `group:"Kafka security" embed:"" prefix:"sasl-"`
	SASLOAuth           OAuth    `group:"Kafka security" embed:"" prefix:"sasl-oauth-"`
	SASLOAuthExtensions []string `group:"Kafka security" name:"sasl-oauth-extensions" placeholder:"NAME=VALUE" help:"SASL extensions, comma-separated, such as Confluent Cloud's logicalCluster and identityPoolId."`

	TracesTopic            string `group:"Topics" placeholder:"TOPIC" default:"otel-traces" help:"Topic for spans, or a template with {resource.KEY:default} and {header.NAME:default}."`
	MetricsTopic           string `group:"Topics" placeholder:"TOPIC" default:"otel-metrics" help:"Topic for metrics, or a template."`
	LogsTopic              string `group:"Topics" placeholder:"TOPIC" default:"otel-logs" help:"Topic for logs, or a template."`
	MaxTopics              string `group:"Topics" placeholder:"N" default:"256" help:"Most topics that templates may name in one process, apart from their defaults."`
	CreateTopics           Switch `group:"Topics" default:"true" help:"Create a missing topic at first use."`
	TopicPartitions        string `group:"Topics" placeholder:"N" default:"3" help:"Partitions of a topic that the sink creates."`
	TopicReplicationFactor string `group:"Topics" placeholder:"N" default:"0" help:"Replicas of a topic that the sink creates; 0 is the broker's default, but at least 3, or as many as there are brokers."`

	Signal      string   `group:"Records" placeholder:"SIGNAL" default:"auto" choices:"auto,traces,metrics,logs" help:"The signal that payloads hold; auto finds it from each payload."`
	Format      string   `group:"Records" placeholder:"FORMAT" default:"json" choices:"json,protobuf,schema-registry-json,schema-registry-protobuf" help:"Encoding of a record's value."`
	Layout      string   `group:"Records" placeholder:"LAYOUT" default:"otlp" choices:"otlp,table" help:"Shape of a record: OTLP's own, or a flat row for each span, log and data point."`
	CopyHeaders []string `group:"Records" placeholder:"NAME" help:"Message headers to copy onto records, comma-separated, matched in any case."`
	Headers     []string `group:"Records" placeholder:"NAME=VALUE" help:"Fixed headers for every record, comma-separated."`
	JSONNames   string   `group:"Records" placeholder:"STYLE" name:"json-names" default:"camel" choices:"camel,snake" help:"Field names in the JSON formats: traceId or trace_id. Rows always have the second."`

	SchemaRegistryURL string `group:"Schema registry" placeholder:"URL" help:"Required by the registry formats. With a plain format, schemas are registered and records stay unframed."`
	SchemaSubject     string `group:"Schema registry" placeholder:"TEMPLATE" default:"{topic}" help:"Subject of a signal's schema: any text with {topic} and {signal}, such as {topic}-value."`
	SchemaRegister    Switch `group:"Schema registry" default:"true" help:"Register a schema that the registry lacks; false only looks schemas up."`
	TracesSchemaID    string `group:"Schema registry" placeholder:"ID" help:"Fixed schema ID for spans, used without asking the registry."`
	MetricsSchemaID   string `group:"Schema registry" placeholder:"ID" help:"Fixed schema ID for metrics, used without asking the registry."`
	LogsSchemaID      string `group:"Schema registry" placeholder:"ID" help:"Fixed schema ID for logs, used without asking the registry."`

	RegistryLogin           Login    `group:"Schema registry security" embed:"" prefix:"schema-registry-"`
	SchemaRegistryToken     string   `group:"Schema registry security" placeholder:"SECRET" help:"Bearer token."`
	SchemaRegistryTokenFile string   `group:"Schema registry security" placeholder:"FILE" help:"File that holds the bearer token."`
	RegistryOAuth           OAuth    `group:"Schema registry security" embed:"" prefix:"schema-registry-oauth-"`
	SchemaRegistryHeaders   []string `group:"Schema registry security" placeholder:"NAME=VALUE" help:"Further request headers, comma-separated, such as Confluent Cloud's target-sr-cluster and Confluent-Identity-Pool-Id."`
	RegistryTLS             TLSFiles `group:"Schema registry security" embed:"" prefix:"schema-registry-tls-"`

	OnInvalid       string `group:"Invalid payloads" placeholder:"ACTION" default:"dead-letter" choices:"dead-letter,fallback,drop" help:"What becomes of an invalid payload. Numaflow exits on fallback unless the vertex has a fallback sink."`
	DeadLetterTopic string `group:"Invalid payloads" placeholder:"TOPIC" default:"otel-dead-letter" help:"Topic for dead letters."`

	MaxPayloadBytes  string `group:"Limits" placeholder:"SIZE" help:"Largest payload, after decompression, up to 1GiB. The default is a sixteenth of the container's memory limit, from 1MiB to 64MiB."`
	MaxItems         string `group:"Limits" placeholder:"N" default:"1000000" help:"Most items in one payload. In the table layout each data point is one."`
	MaxDepth         string `group:"Limits" placeholder:"N" default:"100" help:"Deepest nesting of messages in a payload."`
	MaxOutputBytes   string `group:"Limits" placeholder:"SIZE" default:"1GiB" help:"Largest total size of one payload's records."`
	MaxBufferedBytes string `group:"Limits" placeholder:"SIZE" default:"16MiB" help:"Total size of the records waiting for Kafka at which the sink stops reading."`

	SpansToKafka Switch `group:"Tracing" default:"false" help:"Write the sink's own spans to the traces topic, with or without an OTLP endpoint."`

	SocketDir   string `group:"Process" placeholder:"DIR" default:"/var/run/numaflow" help:"Folder of the socket and server-info file that Numaflow looks for."`
	MetricsAddr string `group:"Process" placeholder:"ADDR" default:":9464" help:"Address of the Prometheus endpoint /metrics, or off. A port that is taken is logged and does not stop the sink."`
	LogLevel    string `group:"Process" placeholder:"LEVEL" default:"info" choices:"debug,info,warn,error" help:"Least severe level that is logged."`
	LogFormat   string `group:"Process" placeholder:"FORMAT" default:"json" choices:"json,text" help:"Format of the log lines on standard error."`
}

var logLevels = map[string]slog.Level{
	"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError,
}

// Logger returns a logger that writes to w. A wrong level or format gives the
// default here, so that there is a logger when [Settings.Sinker] reports it.
func (s *Settings) Logger(w io.Writer) *slog.Logger {
	opts := &slog.HandlerOptions{Level: logLevels[strings.ToLower(s.LogLevel)]}
	if strings.EqualFold(s.LogFormat, "text") {
		return slog.New(slog.NewTextHandler(w, opts))
	}
	return slog.New(slog.NewJSONHandler(w, opts))
}
