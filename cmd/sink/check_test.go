package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

// The passwords in these tests all hold this.
const secret = "hunter2"

func allow(topic string, operation kmsg.ACLOperation) kfake.ACL {
	return kfake.ACL{Resource: kmsg.ACLResourceTypeTopic, Name: topic, Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: operation, Allow: true}
}

// runCheck takes settings without their prefix, and a pattern for each line it wants.
func runCheck(t *testing.T, binary, settings string, status int, lines ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, binary, "check")
	for setting := range strings.FieldsSeq(settings + " LOG_LEVEL=debug") {
		cmd.Env = append(cmd.Env, "OTELSINK_"+setting)
	}
	out, err := cmd.CombinedOutput()
	t.Logf("%s\n%s", settings, out)
	if cmd.ProcessState.ExitCode() != status {
		t.Errorf("%v, want status %d", err, status)
	}
	if strings.Contains(string(out), secret) {
		t.Error("a secret is shown")
	}
	for _, line := range lines {
		if !regexp.MustCompile("(?m)^" + strings.ReplaceAll(line, " ", " +")).Match(out) {
			t.Errorf("no line matches %q", line)
		}
	}
}

func TestCheck(t *testing.T) {
	binary := sinktest.Build(t)

	t.Run("accounts", func(t *testing.T) {
		cluster, err := kfake.NewCluster(kfake.NumBrokers(2), kfake.EnableSASL(), kfake.EnableACLs(),
			kfake.SeedTopics(2, "otel-traces", "otel-metrics", "otel-logs"),
			kfake.Superuser("SCRAM-SHA-256", "admin", secret),
			kfake.User("SCRAM-SHA-256", "writer", secret, allow("*", kmsg.ACLOperationWrite)),
			kfake.User("SCRAM-SHA-256", "reader", secret, allow("otel-logs", kmsg.ACLOperationRead)))
		if err != nil {
			t.Fatal(err)
		}
		defer cluster.Close()
		brokers := "BROKERS=" + cluster.ListenAddrs()[0]
		as := brokers + " SASL_MECHANISM=scram-sha-256 SASL_PASSWORD=" + secret + " SASL_USERNAME="

		runCheck(t, binary, as+"admin", 0, "ok connection .*2 of 2", "ok authentication the SASL",
			`ok topic otel-logs exists, partitions: 2, replicas: 2, min.insync.replicas: 1, writable, size limit \d+ bytes`,
			"unknown topic otel-dead-letter missing, and can be created at first use, replicas: 2", "ok schemas")
		runCheck(t, binary, as+"admin CREATE_TOPICS=false", exitFailure, "FAIL topic otel-dead-letter .*CREATE_TOPICS is off")
		runCheck(t, binary, as+"writer ON_INVALID=drop", 0, "unknown topic otel-traces .* replicas: 2, min.insync.replicas: unknown, writable, size limit unknown")
		runCheck(t, binary, as+"writer", exitFailure, "FAIL topic otel-dead-letter .*cannot be created.*fix: create the topic")
		runCheck(t, binary, as+"reader", exitFailure, "FAIL topic otel-logs .*fix: grant the account Write", "FAIL topic otel-traces .*fix: grant")
		runCheck(t, binary, as+"admin SASL_PASSWORD=not-"+secret, exitFailure, "ok connection", "FAIL authentication .*fix: .*credentials", "skip topic otel-logs")
		runCheck(t, binary, brokers, exitFailure, "ok connection", "FAIL authentication .*fix: .*SASL")
	})

	t.Run("a lone replica", func(t *testing.T) {
		for brokers, want := range map[int]string{1: "ok topic otel-logs .*replicas: 1,", 3: "warn topic otel-logs .*replicas: 1,.*fix: add replicas"} {
			rig := sinktest.NewFake(t, kfake.NumBrokers(brokers))
			if _, err := rig.Admin.CreateTopic(rig.Ctx, 1, 1, nil, "otel-logs"); err != nil {
				t.Fatal(err)
			}
			runCheck(t, binary, "BROKERS="+rig.Brokers[0], 0, want)
		}
	})

	t.Run("templates and own spans", func(t *testing.T) {
		rig := sinktest.NewFake(t)
		settings := "BROKERS=" + rig.Brokers[0] + " SCHEMA_REGISTRY_URL=" + rig.RegistryURL
		runCheck(t, binary, settings+" LOGS_TOPIC=l-{resource.team:shared} METRICS_TOPIC=m-{header.team}", 0,
			`unknown topic l-shared \(a template's default`, "unknown topics for metrics .*without a default", "unknown schema logs", "unknown schema metrics")
		runCheck(t, binary, settings+" SIGNAL=logs SPANS_TO_KAFKA=true", 0, "unknown topic otel-traces", "unknown schema traces")
		runCheck(t, binary, settings+" LOGS_TOPIC={resource.team}", exitUsage, ".*must begin with fixed text")
	})

	t.Run("silent and absent services", func(t *testing.T) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		settings := "BROKERS=" + listener.Addr().String() + " SCHEMA_REGISTRY_URL=http://me:" + secret + "@" + listener.Addr().String()
		want := []string{"FAIL connection .*fix: check", "skip authentication", "FAIL schema logs .*SCHEMA_REGISTRY_URL"}
		runCheck(t, binary, settings+" TIMEOUT=300ms", exitFailure, want...)
		_ = listener.Close()
		runCheck(t, binary, settings, exitFailure, want...)
	})

	for _, format := range []string{"json", "protobuf"} {
		t.Run(format+" schemas", func(t *testing.T) {
			rig := sinktest.NewFake(t)
			format := "FORMAT=schema-registry-" + format
			settings := "BROKERS=" + rig.Brokers[0] + " SCHEMA_REGISTRY_URL=" + rig.RegistryURL + " " + format
			runCheck(t, binary, settings, 0, "unknown schema logs to be registered.*Connect.*{topic}-value", "unknown topic otel-logs missing")
			runCheck(t, binary, settings+" SCHEMA_REGISTER=false", exitFailure, "FAIL schema logs .*SCHEMA_REGISTER")
			if rig.Registry.SubjectExists("otel-logs") || rig.Registry.SubjectExists("redpanda/otel/v1/common.proto") || rig.Partitions("otel-logs") > 0 {
				t.Fatal("the check created something")
			}

			rig.Exec(binary, "OTELSINK_"+format, "OTELSINK_SCHEMA_REGISTRY_URL="+rig.RegistryURL).Dial().
				Deliver(otlptest.Protobuf(otlptest.NumberedRequest(convert.Logs, 0, 0)))
			runCheck(t, binary, settings, 0, `ok schema logs registered with ID [1-9]`, `unknown schema traces to be .*"otel-traces" is new`)
			runCheck(t, binary, settings+" SIGNAL=logs SCHEMA_REGISTER=false", 0, "ok schema logs registered")

			runCheck(t, binary, settings+" SIGNAL=logs SCHEMA_SUBJECT={topic}-value", 0, `unknown schema logs .*"otel-logs-value" is new$`)

			logs, _ := rig.Registry.GetSchema("otel-logs", 1)
			rig.Registry.SeedSchema("otel-traces", 1, logs.ID, logs.Schema)
			answerCompatibility(rig.Registry, http.StatusOK, `{"is_compatible":false}`)
			runCheck(t, binary, settings, exitFailure, "FAIL schema traces .*incompatible.*SCHEMA_SUBJECT", "ok schema logs")
			answerCompatibility(rig.Registry, http.StatusForbidden, secret)
			runCheck(t, binary, settings, 0, "unknown schema traces .*not open to this account")
			if _, added := rig.Registry.GetSchema("otel-traces", 2); added || len(rig.Read("otel-logs")) != 1 {
				t.Error("the check wrote something")
			}
		})
	}

	t.Run("registry credentials", func(t *testing.T) {
		guarded := srfake.New(srfake.WithAuth("Bearer " + secret))
		defer guarded.Close()
		settings := "BROKERS=" + sinktest.NewFake(t).Brokers[0] + " SCHEMA_REGISTRY_URL=" + guarded.URL() + " SCHEMA_REGISTRY_TOKEN="
		runCheck(t, binary, settings+secret, 0, "unknown schema logs .*is new")
		runCheck(t, binary, settings+"not-"+secret, exitFailure, "FAIL schema logs .*credentials")
	})
}

// answerCompatibility overrides the fake, which finds everything compatible.
func answerCompatibility(registry *srfake.Registry, status int, body string) {
	registry.ClearInterceptors()
	registry.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasPrefix(r.URL.Path, "/compatibility/") {
			return false
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
		return true
	})
}
