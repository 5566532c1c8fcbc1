package golden

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/testkit/sinktest"
)

const letterTopic, markerTopic = "otel-dead-letter", "otel-dead-letter-replayed"

func testLetters(t *testing.T, sink string) {
	rig := sinktest.NewFake(t)
	rig.CreateTopic(letterTopic, 3, nil)
	rig.CreateTopic(markerTopic, 1, map[string]*string{"cleanup.policy": new("compact")})
	client, err := kgo.NewClient(kgo.SeedBrokers(rig.Brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	must(t, err)
	defer client.Close()
	letters := readRecords(t, v1+"letters/letters.records")
	must(t, client.ProduceSync(rig.Ctx, letters...).FirstErr())
	must(t, client.ProduceSync(rig.Ctx, readRecords(t, v1+"letters/markers.records")...).FirstErr())

	expect(t, v1+"letters/list-before.txt", list(t, rig, sink))
	// The malformed letter fails each time. The second replay must add nothing.
	const someFailed = 1
	for range 2 {
		deadLetters(t, rig, sink, someFailed, "replay")
		expect(t, v1+"letters/replayed.records", promised(delivered(t, rig)))
		expect(t, v1+"letters/list-after.txt", list(t, rig, sink))
	}
	if got := len(rig.Read(letterTopic)); got != len(letters) {
		t.Errorf("%s holds %d records, want the stored %d", letterTopic, got, len(letters))
	}
}

// deadLetters runs a command with settings under which every cause is cured.
func deadLetters(t *testing.T, rig *sinktest.Rig, sink string, status int, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(rig.Ctx, sink, append([]string{"dead-letters"}, args...)...)
	cmd.Env = []string{
		"OTELSINK_BROKERS=" + strings.Join(rig.Brokers, ","),
		"OTELSINK_LOGS_TOPIC=logs-{header.team:shared}",
		"OTELSINK_COPY_HEADERS=Region",
		"OTELSINK_TOPIC_PARTITIONS=12",
	}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != status {
		t.Fatalf("%v: %v, want status %d\n%s%s", args, err, status, out, &stderr)
	}
	return string(out)
}

// list returns those fields of each listed letter that c430c4f had.
func list(t *testing.T, rig *sinktest.Rig, sink string) string {
	t.Helper()
	var text string
	for row := range strings.Lines(deadLetters(t, rig, sink, 0, "list", "--json")) {
		var letter struct {
			MessageID                              string `json:"message_id"`
			State, Reason                          string
			Partition, Offset, Bytes               int
			Time, ID, Signal, Topic, Origin, Error string
		}
		must(t, json.Unmarshal([]byte(row), &letter))
		text += fmt.Sprintf("%+v\n", letter)
	}
	return text
}

// delivered returns the records of all topics but those of letters and markers.
func delivered(t *testing.T, rig *sinktest.Rig) []*kgo.Record {
	t.Helper()
	// A new client has no cached list of topics.
	client, err := kgo.NewClient(kgo.SeedBrokers(rig.Brokers...))
	must(t, err)
	defer client.Close()
	topics, err := kadm.NewClient(client).ListTopics(rig.Ctx)
	must(t, err)
	var records []*kgo.Record
	for topic := range topics {
		if topic != letterTopic && topic != markerTopic {
			records = append(records, rig.Read(topic)...)
		}
	}
	return records
}
