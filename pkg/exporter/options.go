package exporter

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output"
	"github.com/otelsink/otelsink/internal/route"
	"github.com/otelsink/otelsink/pkg/convert"
)

// A SerializationFormat is the encoding of a record's value.
type SerializationFormat = convert.Format

// The formats. The last three put a schema ID before each record, and need
// WithSchemaRegistryURL. Avro also needs WithTableLayout.
const (
	SerializationFormatJSON                   = convert.FormatJSON
	SerializationFormatProtobuf               = convert.FormatProtobuf
	SerializationFormatSchemaRegistryJSON     = convert.FormatSchemaRegistryJSON
	SerializationFormatSchemaRegistryProtobuf = convert.FormatSchemaRegistryProtobuf
	SerializationFormatSchemaRegistryAvro     = convert.FormatSchemaRegistryAvro
)

// An Option configures an exporter. Where one is given twice the last counts,
// except that WithKafkaOptions and WithSchemaRegistryOptions add up.
type Option func(*config)

type config struct {
	delivery.Config
	topic  string
	key    Key
	format SerializationFormat
}

// WithBrokers sets the seed brokers, each as host:port. It is required.
func WithBrokers(brokers ...string) Option {
	return func(c *config) { c.Kafka.Brokers = slices.Clone(brokers) }
}

// WithTopic sets the topic's name, which is not a template. The default is
// otel-traces, otel-metrics or otel-logs. A missing topic is created at the
// first export, with 3 partitions.
func WithTopic(name string) Option { return func(c *config) { c.topic = name } }

// WithClientID sets the Kafka client ID. The default is otel-kafka-exporter.
func WithClientID(id string) Option { return func(c *config) { c.Kafka.ClientID = id } }

// WithTimeout limits one export, retries included. The default, also for zero,
// is 30 seconds. An earlier deadline on the export's context wins.
func WithTimeout(timeout time.Duration) Option { return func(c *config) { c.Timeout = timeout } }

// WithMaxRequestBytes limits a request to a broker, and so each record too, to
// between 64 KiB and 1 GiB. The default, also for zero, is 100 MiB. It is the
// setting that errors call MAX_REQUEST_BYTES.
func WithMaxRequestBytes(limit int) Option {
	return func(c *config) { c.Kafka.MaxRequestBytes = limit }
}

// WithSerializationFormat sets the format. The default is SerializationFormatJSON.
func WithSerializationFormat(format SerializationFormat) Option {
	return func(c *config) { c.format = format }
}

// WithSnakeCaseJSON gives JSON records names like trace_id. The default is
// camelCase, like traceId.
func WithSnakeCaseJSON() Option { return func(c *config) { c.Output.SnakeCase = true } }

// WithTableLayout writes a flat row for each span, log and metric data point, in
// the package otelsink.table.v1. The default keeps OTLP's nesting.
func WithTableLayout() Option {
	return func(c *config) { c.Output.Layout = output.LayoutTable }
}

// WithBatchLayout writes OTLP export requests, which the Collector and Jaeger read:
// as few as the topic's partitions and size limit allow. It takes the two plain formats.
func WithBatchLayout() Option { return func(c *config) { c.Output.Layout = output.LayoutBatch } }

// A Key is a kind of record key. In the batch layout it only picks the partition.
type Key string

// The keys.
const (
	KeySpan     Key = "span"     // the default for spans: the trace ID and the span ID
	KeyTrace    Key = "trace"    // for spans and logs: the trace ID
	KeyName     Key = "name"     // the default for metrics
	KeyResource Key = "resource" // for logs, a hash of the resource; for metrics, the name and that
	KeyNone     Key = "none"     // the default for logs
)

// WithKey sets the key, which must be one that the exporter's signal can have.
func WithKey(key Key) Option { return func(c *config) { c.key = key } }

// WithSchemaRegistryURL names the registry in which the first export registers
// the record's schema. With a plain format, the records stay unframed.
func WithSchemaRegistryURL(url string) Option { return func(c *config) { c.Registry.URL = url } }

// WithSchemaSubject sets the schema's subject, in which {topic} and {signal}
// are replaced. The default is the topic's name.
func WithSchemaSubject(subject string) Option {
	return func(c *config) { c.Registry.Subject = subject }
}

// WithSchemaRegistryOptions adds options, such as credentials, to those of the
// registry's client.
func WithSchemaRegistryOptions(opts ...sr.ClientOpt) Option {
	return func(c *config) { c.Registry.Options = append(c.Registry.Options, opts...) }
}

// WithKafkaOptions adds options, such as TLS and SASL, after the exporter's
// own. Each replaces only what it sets, so a trace stays on one partition
// unless one of them is a partitioner. The exporter applies them to several
// clients.
func WithKafkaOptions(opts ...kgo.Opt) Option {
	return func(c *config) { c.Kafka.Options = append(c.Kafka.Options, opts...) }
}

func newConfig(signal otlp.Signal, opts []Option) (delivery.Config, error) {
	var c config
	for _, opt := range opts {
		opt(&c)
	}
	c.Topics.Traces, c.Topics.Metrics, c.Topics.Logs = c.topic, c.topic, c.topic
	c.Kafka.ClientID = cmp.Or(c.Kafka.ClientID, "otel-kafka-exporter")

	var err error
	switch {
	case len(c.Kafka.Brokers) == 0 || slices.Contains(c.Kafka.Brokers, ""):
		err = errors.New("WithBrokers is required, with a host:port for each broker")
	case c.topic != "" && !route.Legal(c.topic):
		err = fmt.Errorf("WithTopic(%q): want a plain name of up to 249 letters, digits, dots, hyphens and underscores", c.topic)
	case c.key != "" && !slices.Contains(output.Keys[signal], string(c.key)):
		err = fmt.Errorf("WithKey(%q): want one of %q", c.key, output.Keys[signal])
	case c.Timeout < 0:
		err = fmt.Errorf("WithTimeout(%v): must not be negative", c.Timeout)
	case c.Kafka.MaxRequestBytes != 0 && (c.Kafka.MaxRequestBytes < kafka.LeastRequestBytes || c.Kafka.MaxRequestBytes > kafka.MostRequestBytes):
		err = fmt.Errorf("WithMaxRequestBytes(%d): want from %d to %d", c.Kafka.MaxRequestBytes, kafka.LeastRequestBytes, kafka.MostRequestBytes)
	case int(c.format) >= len(output.Formats):
		err = fmt.Errorf("WithSerializationFormat(%d): want one of the SerializationFormat constants", c.format)
	case c.format == SerializationFormatSchemaRegistryAvro && c.Output.Layout != output.LayoutTable:
		err = fmt.Errorf("the format %s needs WithTableLayout", c.format)
	case c.format.Framed() && c.Output.Layout == output.LayoutBatch:
		err = fmt.Errorf("WithBatchLayout cannot have the format %s; use JSON or protobuf", c.format)
	case c.format.Framed() && c.Registry.URL == "":
		err = fmt.Errorf("the format %s needs WithSchemaRegistryURL", c.format)
	default:
		c.Output.Keys[signal] = string(c.key)
		c.Output.Format = output.Formats[c.format]
	}
	return c.Config, err
}
