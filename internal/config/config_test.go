package config

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output"
	"github.com/otelsink/otelsink/internal/registry"
	"github.com/otelsink/otelsink/internal/route"
)

// load parses args and variables, which are named without OTELSINK_.
func load(t *testing.T, vars []string, args ...string) (Config, error) {
	t.Helper()
	environ := []string{prefix + "BROKERS=kafka:9092"}
	for _, v := range vars {
		environ = append(environ, prefix+v)
	}
	return Load(parse(t, environ, args...), nil)
}

func parse(t *testing.T, environ []string, args ...string) []string {
	t.Helper()
	var stderr bytes.Buffer
	_, environ, err := Parse(&struct{}{}, "sink", "", args, environ, io.Discard, &stderr)
	if err != nil || stderr.Len() > 0 {
		t.Fatalf("Parse: %v, stderr %q", err, &stderr)
	}
	return environ
}

func wantConfig(t *testing.T, got Config, err error, want delivery.Config) {
	t.Helper()
	got.Input.Formats = nil // functions cannot be compared
	if err != nil || !reflect.DeepEqual(got.Config, want) {
		t.Errorf("got  %+v, %v\nwant %+v", got.Config, err, want)
	}
}

func TestDefaults(t *testing.T) {
	t.Setenv("OTELSINK_FORMAT", "protobuf") // only the given environment counts
	got, err := load(t, []string{"TIMEOUT="})
	wantConfig(t, got, err, delivery.Config{
		Input:    input.Config{Format: "otlp", Limits: otlp.Limits{MaxItems: 1e6, MaxDepth: 100}},
		Output:   output.Config{Keys: [4]string{"", "span", "name", "none"}, Layout: output.Layouts[0], Format: output.Format{Name: "json"}, MaxBytes: 1 << 30},
		Kafka:    kafka.Config{Brokers: []string{"kafka:9092"}, ClientID: "otelsink", Compression: "snappy", Partitions: 3},
		Registry: registry.Config{Subject: "{topic}"},
		Topics:   route.Config{Traces: "otel-traces", Metrics: "otel-metrics", Logs: "otel-logs", DeadLetter: "otel-dead-letter", MaxTopics: 256},
		Timeout:  30 * time.Second, MaxBufferedBytes: 16 << 20,
	})
}

func TestEverySettingArrives(t *testing.T) {
	got, err := load(t, []string{
		"BROKERS= a:1, [::1]:2 ,b,", "CLIENT_ID=from-variable", "COMPRESSION=ZSTD", "TIMEOUT=2m",
		"TRACES_TOPIC=T", "METRICS_TOPIC=m", "LOGS_TOPIC=l", "CREATE_TOPICS=False", "TOPIC_PARTITIONS=12", "TOPIC_REPLICATION_FACTOR=2",
		"SIGNAL=Logs", "FORMAT=Schema-Registry-JSON", "JSON_NAMES=snake", "SCHEMA_REGISTRY_URL=https://r:8081", "SCHEMA_SUBJECT=fixed",
		"ON_INVALID=drop", "DEAD_LETTER_TOPIC=d", "LAYOUT=Table", "MAX_TOPICS=9", "COPY_HEADERS=X-Tenant, b", "HEADERS=env=prod, q=a=b",
		"MAX_PAYLOAD_BYTES=2MB", "MAX_ITEMS=9", "MAX_DEPTH=7", "MAX_OUTPUT_BYTES=3Gi", "MAX_BUFFERED_BYTES=4096",
	}, "--client-id=from-flag")
	wantConfig(t, got, err, delivery.Config{
		CopyHeaders: []string{"X-Tenant", "b"},
		Headers:     []kgo.RecordHeader{{Key: "env", Value: []byte("prod")}, {Key: "q", Value: []byte("a=b")}},
		Input:       input.Config{Format: "otlp", Limits: otlp.Limits{Signal: otlp.Logs, MaxPayloadBytes: 2e6, MaxItems: 9, MaxDepth: 7}},
		Output:      output.Config{Keys: [4]string{"", "span", "name", "none"}, Layout: output.Layouts[1], Format: output.Format{Name: "schema-registry-json", Framed: true}, SnakeCase: true, MaxBytes: 3 << 30},
		Kafka: kafka.Config{
			Brokers: []string{"a:1", "[::1]:2", "b"}, ClientID: "from-flag", Compression: "zstd",
			NoCreateTopics: true, Partitions: 12, ReplicationFactor: 2,
		},
		Registry:  registry.Config{URL: "https://r:8081", Subject: "fixed"},
		Topics:    route.Config{Traces: "T", Metrics: "m", Logs: "l", DeadLetter: "d", MaxTopics: 9},
		OnInvalid: delivery.Drop, Timeout: 2 * time.Minute, MaxBufferedBytes: 4096,
	})
}

func TestSwitchFlag(t *testing.T) {
	for arg, off := range map[string]bool{"--create-topics": false, "--create-topics=off": true} {
		if cfg, err := load(t, []string{"CREATE_TOPICS=maybe"}, arg); err != nil || cfg.Kafka.NoCreateTopics != off {
			t.Errorf("%s: NoCreateTopics = %v, %v", arg, cfg.Kafka.NoCreateTopics, err)
		}
	}
}

func TestProblems(t *testing.T) {
	const registry = "SCHEMA_REGISTRY_URL=http://r "
	for vars, want := range map[string]string{
		"BROKERS=,":                              "OTELSINK_BROKERS (--brokers): required",
		"BROKERS=PLAINTEXT://k:9092":             "without a scheme",
		"BROKERS=k:99999":                        `"k:99999" is not allowed`,
		"BROKERS=me:hunter2@k:9092":              "holds credentials",
		"FORMAT=avro":                            "one of json, protobuf, schema-registry-json, schema-registry-protobuf",
		"FORMAT=schema-registry-json":            "OTELSINK_SCHEMA_REGISTRY_URL (--schema-registry-url): required",
		"SCHEMA_REGISTRY_URL=me:hunter2@r":       "http:// or https://",
		"SCHEMA_SUBJECT={Topic}-value":           "only placeholders are {topic} and {signal}",
		"TIMEOUT=30":                             "with a unit",
		"TIMEOUT=0s":                             "positive",
		"LOGS_TOPIC=a\x1b[2J":                    `"a\x1b[2J" is not allowed`,
		"LOGS_TOPIC=..":                          "OTELSINK_LOGS_TOPIC",
		"LOGS_TOPIC=" + strings.Repeat("x", 250): "1 to 249",
		"DEAD_LETTER_TOPIC=otel-logs":            "also the topic for logs",
		"CREATE_TOPICS=maybe":                    "true or false",
		"TOPIC_PARTITIONS=0":                     "from 1 to",
		"TOPIC_REPLICATION_FACTOR=40000":         "from 0 to 32767",
		"MAX_PAYLOAD_BYTES=1025MiB":              "to 1073741824 bytes",
		"MAX_OUTPUT_BYTES=99999999999999999GiB":  "such as 64MiB",
		"MAX_BUFFERED_BYTES=1.5MiB":              "whole number",
		"MAX_REQUEST_BYTES=1000":                 "at least 64KiB",
		"LOG_LEVEL=loud":                         "one of debug, info, warn, error",
		registry + "LOGS_TOPIC=otel-traces":      `traces and logs would share the subject "otel-traces"`,

		"LOGS_TOPIC={resource.a}":                "must begin with fixed text",
		"LOGS_TOPIC=l-{resource.a":               "a placeholder must be",
		"LOGS_TOPIC=l-{scope.a}":                 "a placeholder must be",
		"LOGS_TOPIC=l-{header.a:}":               "a placeholder must be",
		"LOGS_TOPIC=l-{header.a:b/c}":            "name must be",
		"LOGS_TOPIC=l-}":                         "name must be",
		"LOGS_TOPIC=otel-{header.a:dead-letter}": "kept for dead letters",
		"HEADERS=hunter2":                        "entry 1 is not NAME=VALUE",

		"SIGNAL=logs SPANS_TO_KAFKA=on LOGS_TOPIC=otel-{header.a:traces}": "kept for traces",
		"SIGNAL=logs SPANS_TO_KAFKA=on DEAD_LETTER_TOPIC=otel-traces":     "also the topic for traces",
		registry + "SIGNAL=logs SPANS_TO_KAFKA=on SCHEMA_SUBJECT=one":     `traces and logs would share the subject "one"`,
	} {
		_, err := load(t, strings.Split(vars, " "))
		if err == nil || !strings.Contains(err.Error(), want) || strings.ContainsAny(err.Error(), "\n\x1b") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want one problem with %q", vars, err, want)
		}
	}
	for _, vars := range []string{"LOGS_TOPIC=otel-traces", registry + "LOGS_TOPIC=otel-traces SCHEMA_SUBJECT={topic}-{signal}"} {
		if _, err := load(t, strings.Split(vars, " ")); err != nil {
			t.Errorf("%q: %v", vars, err)
		}
	}
}

func TestEveryProblemAtOnce(t *testing.T) {
	// These take any text, or are judged only together with other settings.
	free := regexp.MustCompile(`^(client-id|copy-headers|socket-dir|(sasl|schema-registry)-(username|password|token|oauth|kerberos).*|(otlp-)?tls-(cert|key)-file|otlp-tokens?-file|(rules|hash-key)-file)$`)
	var args []string
	for _, f := range allSettings() {
		args = append(args, "--"+f.name+"={wrong}")
	}
	_, err := load(t, nil, args...)
	_, sourceErr := LoadSource(parse(t, nil, args...), nil)
	err = errors.Join(err, sourceErr)
	for _, f := range allSettings() {
		if !free.MatchString(f.name) && (err == nil || !strings.Contains(err.Error(), variable(f.name)+" (")) {
			t.Errorf("no problem reported for %s in:\n%v", f.name, err)
		}
	}
}

func TestUnknownVariables(t *testing.T) {
	got := unknownVariables(variables([]string{
		"OTELSINK_BROKER=hunter2", "OTELSINK_LOG_TOPIC=x", "OTELSINK_FORMAT=json", "PATH=/bin",
		"OTELSINK_SERVICE_HOST=10.0.0.1", "OTELSINK_SERVICE_PORT=80", "OTELSINK_SERVICE_PORT_HTTP=80",
		"OTELSINK_PORT=tcp://10.0.0.1:80", "OTELSINK_PORT_80_TCP_ADDR=10.0.0.1",
		"OTELSINK_MV_DAEMON_SVC_PORT=tcp://10.0.0.2:4327", "OTELSINK_IN_PORT_8443_TCP=tcp://10.0.0.3:8443", "OTELSINK_IN_SERVICE_HOST=10.0.0.3",
	}))
	want := []string{
		`"OTELSINK_BROKER" is not a setting and is ignored; the nearest is OTELSINK_BROKERS`,
		`"OTELSINK_LOG_TOPIC" is not a setting and is ignored; the nearest is OTELSINK_LOGS_TOPIC`,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestIdentity(t *testing.T) {
	for vars, want := range map[string]string{
		"NUMAFLOW_PIPELINE_NAME=p NUMAFLOW_VERTEX_NAME=v NUMAFLOW_POD=p-v-0": "p/v/p-v-0",
		"NUMAFLOW_MONO_VERTEX_NAME=m":                                        "m/m",
	} {
		environ := strings.Fields(vars + " NUMAFLOW_UD_CONTAINER_TYPE=fb-udsink")
		cfg, err := Load(parse(t, environ, "--brokers=k"), nil)
		if err != nil || cfg.Origin != want || cfg.ContainerType != "fb-udsink" {
			t.Errorf("%s: got %+v, %q, %v", vars, cfg.Origin, cfg.ContainerType, err)
		}
	}
}

func TestHelpAndVersion(t *testing.T) {
	for arg, want := range map[string]string{"--help": "($OTELSINK_JSON_NAMES)", "--version": "sink " + Version()} {
		var out bytes.Buffer
		_, _, err := Parse(&struct{}{}, "sink", "", []string{arg}, nil, &out, io.Discard)
		if !errors.Is(err, ErrDone) || !strings.Contains(out.String(), want) {
			t.Errorf("%s: %v\n%s", arg, err, &out)
		}
	}
}

func TestLogger(t *testing.T) {
	var out bytes.Buffer
	log := Logger(parse(t, nil, "--log-level=WARN", "--log-format=Text"), &out)
	log.Info("quiet")
	log.Warn("loud")
	if got := out.String(); strings.Contains(got, "quiet") || !strings.Contains(got, "level=WARN msg=loud") {
		t.Errorf("logged %q", got)
	}
}
