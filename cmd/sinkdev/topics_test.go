package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const byTenant = "--logs-topic=otel-{resource.tenant:shared}"

// tenantLogs has one log for each tenant.
func tenantLogs(tenants ...string) string {
	var resources []string
	for _, tenant := range tenants {
		resources = append(resources, fmt.Sprintf(`{"resource":{"attributes":[{"key":"tenant","value":{"stringValue":%q}}]},`+
			`"scopeLogs":[{"logRecords":[{"body":{"stringValue":"hello"}}]}]}`, tenant))
	}
	return `{"resourceLogs":[` + strings.Join(resources, ",") + `]}`
}

func TestTenantsAreReadFromTheirTopics(t *testing.T) {
	for _, layout := range []string{"otlp", "table"} {
		stdout, _ := sinkdev(t, 0, tenantLogs("a", "b", ""), byTenant, "--layout", layout, "--format=schema-registry-protobuf", "-")
		contains(t, stdout, "otel-a[", "otel-b[", "otel-shared[", "3 logs")
	}
}

func TestTenantSetAsideFailsTheRun(t *testing.T) {
	for _, c := range []struct{ tenant, flag, cause string }{
		{"../x", "--layout=table", `attribute "tenant"`},
		{"../x", "--on-invalid=drop", `attribute "tenant"`},
		{strings.Repeat("x", 300), "--layout=otlp", "249"},
		{"dead-letter", "--layout=table", "otel-dead-letter"},
		{"b", "--max-topics=1", "MAX_TOPICS"},
	} {
		stdout, stderr := sinkdev(t, 1, tenantLogs("a", c.tenant, "a"), "--json", "--log-level=error", byTenant, c.flag, "-")
		jsonLines(t, stdout, 2)
		contains(t, stderr, "sinkdev: standard input: ", c.cause)
	}
}

func TestDeniedTenantIsTheSinksToReport(t *testing.T) {
	allow := func(topic string) kfake.ACL {
		return kfake.ACL{
			Resource: kmsg.ACLResourceTypeTopic, Name: topic, Pattern: kmsg.ACLResourcePatternTypeLiteral,
			Operation: kmsg.ACLOperationAll, Allow: true,
		}
	}
	_, brokers := broker(t, kfake.EnableSASL(), kfake.EnableACLs(), kfake.SeedTopics(1, "otel-a", "otel-b", "otel-dead-letter"),
		kfake.User("PLAIN", "dev", "dev", allow("otel-a"), allow("otel-dead-letter")))
	_, stderr := sinkdev(t, 1, tenantLogs("a", "b"), "--json", "--log-level=error", brokers, "--timeout=1s",
		"--tls=false", "--sasl-mechanism=plain", "--sasl-username=dev", "--sasl-password=dev", byTenant, "-")
	contains(t, stderr, `standard input: the sink could not write it: topic "otel-b": TOPIC_AUTHORIZATION_FAILED`)
}
