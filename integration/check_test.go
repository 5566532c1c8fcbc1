package integration

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output"
	"github.com/otelsink/otelsink/internal/registry"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

// A checkCase is a configuration for logs, right or wrong.
type checkCase struct {
	name string
	// settings are parted by spaces, and lack their prefix.
	settings string
	prepare  func(*trial)
	// line is a pattern for a line of the report. Delivery must fail if it begins with FAIL.
	line string
}

// A trial is one case under way.
type trial struct {
	*scene
	topic    string
	settings []string
}

const (
	asJSON     = "FORMAT=schema-registry-json"
	asProtobuf = "FORMAT=schema-registry-protobuf"
	asAvro     = "FORMAT=schema-registry-avro LAYOUT=table"
)

// Schemas of someone else's records.
var (
	otherAvro     = sr.Schema{Type: sr.TypeAvro, Schema: `{"type":"record","name":"Order","fields":[{"name":"trace_id","type":"boolean"}]}`}
	otherJSON     = sr.Schema{Type: sr.TypeJSON, Schema: `{"type":"object","properties":{"id":{"type":"integer"}},"additionalProperties":false}`}
	otherProtobuf = sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; message Order { int64 id = 1; }`}
)

var checkCases = []checkCase{
	{"a new topic", "", nil, "unknown topic .*logs missing"},
	{"an existing topic", "", withPolicy("delete"), "ok topic .*logs exists"},
	{"no topic, no creation", "CREATE_TOPICS=false", nil, "FAIL topic .*logs"},
	{"too many replicas", "TOPIC_REPLICATION_FACTOR=5", nil, "FAIL topic .*logs"},
	{"compacted, no key", "", refusingKeyless("compact"), "FAIL topic .*compacted"},
	{"compacted and deleted, rows", "LAYOUT=table", refusingKeyless("compact,delete"), "FAIL topic .*compacted"},
	{"compacted, batches", "LAYOUT=batch", refusingKeyless("compact"), "FAIL topic .*compacted"},
	{"compacted, keyed", "LOGS_KEY=resource", withPolicy("compact"), "warn topic .*compacted"},

	{"new JSON subject", asJSON, nil, "unknown schema logs .*is new"},
	{"new protobuf subject", asProtobuf, nil, "unknown schema logs .*is new"},
	{"new Avro subject", asAvro, nil, "unknown schema logs .*is new"},
	{"registered", asProtobuf + " SCHEMA_REGISTER=false", func(c *trial) { c.register(otlp.Logs, registry.Protobuf) }, "ok schema logs"},
	{"not registered", asJSON + " SCHEMA_REGISTER=false", nil, "FAIL schema logs"},
	{"a web server's 404", asJSON, serving(http.StatusNotFound, "no such page"), "FAIL schema logs .*SCHEMA_REGISTRY_URL"},
	{"an API's 404", asProtobuf, serving(http.StatusNotFound, `{"error_code":404}`), "FAIL schema logs .*SCHEMA_REGISTRY_URL"},
	{"an API's 200", asJSON, serving(http.StatusOK, "{}"), "FAIL schema logs .*SCHEMA_REGISTRY_URL"},
	{"a wrong path", asJSON, func(c *trial) { c.set("SCHEMA_REGISTRY_URL=" + c.RegistryURL + "/wrong") }, "FAIL schema logs"},
	{"refused credentials", asJSON, serving(http.StatusUnauthorized, ""), "FAIL schema logs .*credentials"},
	{"incompatible JSON", asJSON + " LAYOUT=table", holding(otherJSON), "FAIL schema logs"},
	{"incompatible protobuf", asProtobuf, holding(otherProtobuf), "FAIL schema logs"},
	{"incompatible Avro", asAvro, holding(otherAvro), "FAIL schema logs"},
	{"Avro subject, JSON records", asJSON, holding(otherAvro), "FAIL schema logs"},
	{"Avro subject, protobuf records", asProtobuf, holding(otherAvro), "FAIL schema logs"},

	{"right JSON ID", asJSON, fixing(otlp.Logs, registry.JSON), "ok schema logs fixed"},
	{"right protobuf ID", asProtobuf, fixing(otlp.Logs, registry.Protobuf), "ok schema logs fixed"},
	{"absent ID", asJSON + " LOGS_SCHEMA_ID=99999", nil, "FAIL schema logs .*not in the registry"},
	{"ID of another type", asProtobuf, fixing(otlp.Logs, registry.JSON), "FAIL schema logs .*of type JSON"},
	{"JSON ID of spans", asJSON, fixing(otlp.Traces, registry.JSON), "FAIL schema logs .*other records"},
	{"protobuf ID of metrics", asProtobuf, fixing(otlp.Metrics, registry.Protobuf), "FAIL schema logs .*other records"},
	{"ID of another layout", asProtobuf + " LAYOUT=table ON_INVALID=drop", fixing(otlp.Logs, registry.Protobuf), "FAIL schema logs .*other records"},
	{"unreadable ID", asJSON + " LOGS_SCHEMA_ID=7", serving(http.StatusForbidden, ""), "unknown schema logs fixed"},
	{"ID without a registry", asJSON + " LOGS_SCHEMA_ID=7", serving(http.StatusNotFound, ""), "unknown schema logs fixed"},
	{"ID with a silent registry", asJSON + " LOGS_SCHEMA_ID=7 TIMEOUT=4s", silentRegistry, "unknown schema logs fixed"},
}

func TestCheckFailsExactlyWhenDeliveryDoes(t *testing.T) {
	binary := sinktest.Build(t)
	for _, c := range slices.Concat(checkCases, startCheckServices(t)) {
		t.Run(c.name, func(t *testing.T) {
			// Apicurio's in-memory database locks up under concurrent registrations.
			usesRegistry := strings.Contains(c.settings, "schema-registry")
			if !usesRegistry || os.Getenv("SINKTEST_REGISTRY_URL") == "" {
				t.Parallel()
			}
			run := &trial{scene: &scene{Rig: sinktest.New(t), t: t}}
			run.topic = run.Topic(convert.Logs)
			run.set("SIGNAL=logs BROKERS=" + run.Brokers[0] + " LOGS_TOPIC=" + run.topic + " DEAD_LETTER_TOPIC=" + run.DeadLetterTopic())
			if usesRegistry {
				run.set("SCHEMA_REGISTRY_URL=" + run.RegistryURL)
			}
			if c.prepare != nil {
				c.prepare(run)
			}
			run.set(c.settings)

			check := exec.CommandContext(run.Ctx, binary, "check")
			check.Env = run.settings
			report, err := check.CombinedOutput()
			t.Logf("%s", report)
			wrong := strings.HasPrefix(c.line, "FAIL")
			if failed := err != nil; failed != wrong {
				t.Errorf("the check failed: %t, want %t", failed, wrong)
			}
			if !regexp.MustCompile("(?m)^" + strings.ReplaceAll(c.line, " ", " +")).Match(report) {
				t.Errorf("no line matches %q", c.line)
			}

			want, records := sinkpb.Status_SUCCESS, 1
			if wrong {
				want, records = sinkpb.Status_FAILURE, 0
				run.set("TIMEOUT=1s")
			}
			stream := run.Exec(binary, run.settings...).Dial()
			t.Log(stream.Expect(want, sinktest.Messages(otlptest.Numbered(convert.Logs, 0, 1)))[0].Err)
			if got := len(run.Read(run.topic)); got != records {
				t.Errorf("%d records, want %d", got, records)
			}
		})
	}
}

func (c *trial) set(settings string) {
	for setting := range strings.FieldsSeq(settings) {
		c.settings = append(c.settings, "OTELSINK_"+setting)
	}
}

// register puts the schema of a signal's records under the topic's subject, and returns its ID.
func (c *trial) register(signal otlp.Signal, language registry.Language) int {
	schemas, err := registry.New(registry.Config{URL: c.RegistryURL})
	must(c.t, err)
	schema := registry.Schema{Message: output.LayoutOTLP.Message(signal).Desc, Language: language}
	prefix, err := schemas.Resolve(c.Ctx, c.topic, signal.String(), schema)
	must(c.t, err)
	id, _, err := new(sr.ConfluentHeader).DecodeID(prefix)
	must(c.t, err)
	return id
}

func fixing(signal otlp.Signal, language registry.Language) func(*trial) {
	return func(c *trial) { c.set("LOGS_SCHEMA_ID=" + strconv.Itoa(c.register(signal, language))) }
}

func withPolicy(policy string) func(*trial) {
	return func(c *trial) { c.CreateTopic(c.topic, 1, map[string]*string{"cleanup.policy": &policy}) }
}

// refusingKeyless makes a compacted topic. The stand-in must be told to refuse as Kafka does.
func refusingKeyless(policy string) func(*trial) {
	return func(c *trial) {
		withPolicy(policy)(c)
		if c.Cluster != nil {
			c.Cluster.Fault(sinktest.Refusal(c.topic, kerr.InvalidRecord, -1))
		}
	}
}

// holding fills the topic's subject. The stand-in must be told that nothing is compatible with it.
func holding(schema sr.Schema) func(*trial) {
	return func(c *trial) {
		client, err := sr.NewClient(sr.URLs(c.RegistryURL))
		must(c.t, err)
		_, err = client.RegisterSchema(c.Ctx, c.topic, schema, -1, -1)
		must(c.t, err)
		if c.Registry == nil {
			return
		}
		c.Registry.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			switch r.Method + " " + r.URL.Path {
			case "POST /subjects/" + c.topic + "/versions":
				http.Error(w, `{"error_code":409}`, http.StatusConflict)
			case "POST /compatibility/subjects/" + c.topic + "/versions/latest":
				_, _ = io.WriteString(w, `{"is_compatible":false}`)
			default:
				return false
			}
			return true
		})
	}
}

// serving puts a server that has one answer in the registry's place.
func serving(status int, body string) func(*trial) {
	return func(c *trial) {
		c.replaceRegistry(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		})
	}
}

func silentRegistry(c *trial) {
	c.replaceRegistry(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
}

func (c *trial) replaceRegistry(handler http.HandlerFunc) {
	server := httptest.NewServer(handler)
	c.t.Cleanup(server.Close)
	c.set("SCHEMA_REGISTRY_URL=" + server.URL)
}
