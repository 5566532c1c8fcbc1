package sinker_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"

	"github.com/otelsink/otelsink/internal/deadletter"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

// teams returns a payload with a resource of two logs for each team. A team in
// braces is a JSON AnyValue, and "-" has no attribute.
func teams(names ...string) []byte {
	resources := make([]string, len(names))
	for i, name := range names {
		key, value := "team", name
		if name == "-" {
			key = "other"
		}
		if !strings.HasPrefix(name, "{") {
			value = fmt.Sprintf(`{"stringValue":%q}`, name)
		}
		resources[i] = fmt.Sprintf(`{"resource":{"attributes":[{"key":%q,"value":%s}]},"scopeLogs":[`+
			`{"logRecords":[{"body":{"stringValue":"one"}}]},{"logRecords":[{"body":{"stringValue":"two"}}]}]}`, key, value)
	}
	return []byte(`{"resourceLogs":[` + strings.Join(resources, ",") + `]}`)
}

func teamTopic(rig *sinktest.Rig, team string) string { return rig.Topic(convert.Logs) + "-" + team }

func byTeam(rig *sinktest.Rig, format convert.Format) sinktest.Config {
	cfg := rig.Config(format)
	cfg.Set("LOGS_TOPIC", teamTopic(rig, "{resource.team:shared}"))
	return cfg
}

func wantTeams(t *testing.T, rig *sinktest.Rig, want map[string]int) {
	t.Helper()
	for team, n := range want {
		if got := len(rig.Read(teamTopic(rig, team))); got != n {
			t.Fatalf("%s has %d records, want %d", team, got, n)
		}
	}
}

func wantReasons(t *testing.T, rig *sinktest.Rig, want map[string]int) {
	t.Helper()
	got := map[string]int{}
	for _, rec := range rig.Read(rig.DeadLetterTopic()) {
		got[sinktest.Header(rec, deadletter.HeaderReason)]++
	}
	if !maps.Equal(got, want) {
		t.Fatalf("letters %v, want %v", got, want)
	}
}

func TestTenantValues(t *testing.T) {
	t.Parallel()
	rig := sinktest.New(t)
	rig.Start(byTeam(rig, convert.FormatJSON)).Dial().Deliver(teams("red", "../x", "blue", "", "-", strings.Repeat("x", 300),
		`{"intValue":"42"}`, `{"boolValue":true}`, `{"arrayValue":{}}`, `{"kvlistValue":{}}`, "red"))
	wantTeams(t, rig, map[string]int{"red": 4, "blue": 2, "shared": 4, "42": 2, "true": 2})
	wantReasons(t, rig, map[string]int{"topic_invalid": 4})
	for _, team := range []string{"red", "blue"} {
		for _, rec := range rig.Read(teamTopic(rig, team)) {
			if !strings.Contains(string(rec.Value), `"`+team+`"`) {
				t.Errorf("%s holds %s", team, rec.Value)
			}
		}
	}
	for _, rec := range rig.Read(rig.DeadLetterTopic()) {
		if v := string(rec.Value); strings.Count(v, "one") != 1 || strings.Count(v, "two") != 1 || strings.Contains(v, "red") {
			t.Errorf("a letter holds %q", v)
		}
	}
}

func TestReservedNamesAndTheCap(t *testing.T) {
	t.Parallel()
	rig := sinktest.New(t)
	cfg := rig.Config(convert.FormatJSON)
	cfg.Set("LOGS_TOPIC", strings.TrimSuffix(cfg.Get("LOGS_TOPIC"), "logs")+"{resource.team}")
	cfg.Set("MAX_TOPICS", 2)
	cfg.Set("SIGNAL", convert.Logs)
	cfg.Set("SPANS_TO_KAFKA", true)
	rig.Start(cfg).Dial().Deliver(teams("dead-letter", "dead-letter-replayed", "traces", "-", "logs-a", "logs-b", "logs-c", "logs-a"))
	wantTeams(t, rig, map[string]int{"a": 4, "b": 2, "c": 0})
	wantReasons(t, rig, map[string]int{"topic_reserved": 3, "topic_invalid": 1, "too_many_topics": 1})
}

func TestHeaderTemplatesAndRecordHeaders(t *testing.T) {
	t.Parallel()
	rig := sinktest.New(t)
	cfg := rig.Config(convert.FormatJSON)
	cfg.Set("LOGS_TOPIC", teamTopic(rig, "{header.Team:shared}"))
	cfg.Set("COPY_HEADERS", "Region,env,absent")
	cfg.Set("HEADERS", "env=prod")
	batch := sinktest.Messages(logs("x", 1), logs("x", 1))
	batch[0].Headers = map[string]string{"TEAM": "a", "region": "eu", "env": "test", "authorization": "secret"}
	rig.Start(cfg).Dial().Expect(sinkpb.Status_SUCCESS, batch)
	for team, want := range map[string]string{"a": "[{env prod} {Region eu}]", "shared": "[{env prod}]"} {
		if got := fmt.Sprintf("%s", only(t, rig.Read(teamTopic(rig, team))).Headers); got != want {
			t.Errorf("%s: headers %s, want %s", team, got, want)
		}
	}
}
