package main

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/deadletter"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

// An operator runs the binary's dead-letters commands against a rig.
type operator struct {
	*sinktest.Rig
	t      testing.TB
	binary string
}

func (o operator) environ() []string {
	return []string{"OTELSINK_BROKERS=" + strings.Join(o.Brokers, ","), "OTELSINK_DEAD_LETTER_TOPIC=" + o.DeadLetterTopic()}
}

func (o operator) command(args string) *exec.Cmd {
	cmd := exec.CommandContext(o.Ctx, o.binary, strings.Fields("dead-letters "+args)...)
	cmd.Env = o.environ()
	return cmd
}

func (o operator) run(args string, status int, wants ...string) string {
	o.t.Helper()
	cmd := o.command(args)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		o.t.Fatalf("%s: %v, want status %d\n%s", args, err, status, out)
	}
	for _, want := range wants {
		if !strings.Contains(string(out), want) {
			o.t.Fatalf("%s: no %q in\n%s", args, want, out)
		}
	}
	return string(out)
}

func (o operator) wantRecords(topic string, want int) {
	o.t.Helper()
	if got := len(o.Read(topic)); got != want {
		o.t.Fatalf("%s holds %d records, want %d", topic, got, want)
	}
}

func (o operator) post(records ...*kgo.Record) {
	o.t.Helper()
	o.CreateTopic(o.DeadLetterTopic(), 1, nil)
	client, err := kgo.NewClient(kgo.SeedBrokers(o.Brokers...), kgo.DefaultProduceTopic(o.DeadLetterTopic()),
		kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	if err != nil {
		o.t.Fatal(err)
	}
	defer client.Close()
	if err := client.ProduceSync(o.Ctx, records...).FirstErr(); err != nil {
		o.t.Fatal(err)
	}
}

// letter returns part 1 of a letter that was bound for the rig's topic of logs.
func (o operator) letter(key string, value []byte, parts int) *kgo.Record {
	l := deadletter.Letter{ID: deadletter.ContentID(value), Reason: "too_deep", Time: time.Now(), Topic: o.Topic(convert.Logs)}
	return &kgo.Record{Key: []byte(key), Value: value[:len(value)/parts], Headers: l.Headers(1, parts)}
}

func TestDeadLetters(t *testing.T) {
	binary := sinktest.Build(t)
	scenario := func(name string, test func(*testing.T, operator, string)) {
		t.Run(name, func(t *testing.T) {
			rig := sinktest.New(t)
			test(t, operator{rig, t, binary}, rig.Topic(convert.Logs))
		})
	}

	scenario("no topic", func(t *testing.T, o operator, _ string) {
		o.run("list", 0, "No dead letters.")
		o.run("replay", 0, "No dead letters.")
		o.run("list --since=yesterday", exitUsage, "an age such as 2h")
		if o.Partitions(o.DeadLetterTopic())+o.Partitions(o.DeadLetterTopic()+"-replayed") > 0 {
			t.Error("a topic was created")
		}
	})

	scenario("the tenth log", func(t *testing.T, o operator, logs string) {
		o.CreateTopic(logs, 1, map[string]*string{"max.message.bytes": new("1000000")})
		o.Exec(binary).Dial().Deliver(otlptest.Protobuf(otlptest.NumberedRequest(convert.Logs, 0, 0, 0, 0, 0, 2<<20, 0, 0, 0, 0, 0)))
		o.wantRecords(logs, 9)
		parts := len(o.Read(o.DeadLetterTopic()))
		o.run("list --since=1h --reason=item_too_large", 0, "item_too_large", "waiting")
		o.run("list --until=1h", 0, "No dead letters.")
		o.run("replay --reason=malformed", 0, "No dead letters.")
		o.run("replay --on-invalid=drop", exitFailure, "over the limit of 1000000 bytes", "1 failed.")

		if _, err := o.Admin.AlterTopicConfigs(o.Ctx, []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("4000000")}}, logs); err != nil {
			t.Fatal(err)
		}
		o.run("replay --dry-run", 0, "1 would replay.")
		o.wantRecords(logs, 9)
		o.run("replay", 0, "1 replayed.")
		o.run("replay", 0, "1 already replayed.")
		o.run("list --json", 0, `"state":"replayed"`)
		o.wantRecords(logs, 10)
		o.wantRecords(o.DeadLetterTopic(), parts)
		last := o.Read(logs)[9].Value
		n, err := otlptest.Number(convert.Logs, convert.Options{}.Format, last)
		if n != 4 || err != nil || len(last) < 2<<20 {
			t.Errorf("the last record is item %d of %d bytes (%v)", n, len(last), err)
		}
	})

	scenario("equal, incomplete and foreign", func(t *testing.T, o operator, logs string) {
		const hostile = "\x1b[2J\u009b\u202e"
		o.post(o.letter("a", oneLog, 1), o.letter("a", oneLog, 1), o.letter("b", oneLog, 2), &kgo.Record{Key: []byte(hostile)})
		lines := o.run("list --json", 0)
		out := lines + o.run("list", 0, "incomplete", "(foreign)") + o.run("replay", exitFailure, "1 foreign, 1 incomplete, 2 replayed.")
		if strings.ContainsAny(out, "\x1b\u009b\u202e") || strings.Contains(out, "private text") {
			t.Errorf("unsafe output: %q", out)
		}
		var foreign row
		if err := json.Unmarshal([]byte(strings.Split(lines, "\n")[2]), &foreign); err != nil || foreign.MessageID != hostile {
			t.Errorf("got %+v, %v", foreign, err)
		}
		o.run("replay", exitFailure, "2 already replayed")
		o.wantRecords(logs, 2)
	})

	scenario("tenants", func(t *testing.T, o operator, logs string) {
		template := logs + "-{header.team}"
		stream := o.Exec(binary, "OTELSINK_LOGS_TOPIC="+template, "OTELSINK_MAX_TOPICS=2", "OTELSINK_COPY_HEADERS=Region",
			"OTELSINK_CREATE_TOPICS=false", "OTELSINK_TIMEOUT=500ms").Dial()
		for _, name := range []string{o.DeadLetterTopic(), logs + "-a"} {
			o.CreateTopic(name, 1, nil)
		}
		batch := sinktest.Messages(oneLog, oneLog, oneLog, oneLog)
		for i, team := range []string{"a", "missing", "capped", ""} {
			batch[i].Headers = map[string]string{"Team": team, "region": "eu"}
		}
		if _, err := stream.Write(o.Ctx, batch); err != nil {
			t.Fatal(err)
		}
		o.run("list", 0, "topic_unavailable", "too_many_topics", "topic_invalid")
		o.run("replay --copy-headers=Region --logs-topic="+template, exitFailure, "1 failed, 2 replayed.")
		o.run("replay --copy-headers=Region --logs-topic="+logs+"-{header.team:shared}", 0, "2 already replayed, 1 replayed.")
		o.wantRecords(o.DeadLetterTopic(), 3)
		for _, team := range []string{"a", "missing", "capped", "shared"} {
			o.wantRecords(logs+"-"+team, 1)
			if got := sinktest.Header(o.Read(logs + "-" + team)[0], "Region"); got != "eu" {
				t.Errorf("%s: the copied header is %q", team, got)
			}
		}
	})

	scenario("another layout or format", func(t *testing.T, o operator, logs string) {
		o.post(o.letter("says nothing of its format", oneLog, 1))
		for _, settings := range []string{"OTELSINK_FORMAT=protobuf", "OTELSINK_LAYOUT=table", "OTELSINK_JSON_NAMES=snake"} {
			o.Exec(binary, settings, "OTELSINK_SIGNAL=traces").Dial().Deliver(oneLog)
		}
		replay := "replay --logs-topic=" + logs
		o.run("list --json", 0, `"layout":"otlp","format":"json","json_names":"snake"`)
		o.run(replay+" --dry-run", exitFailure, "3 mismatched, 1 would replay.")
		o.run(replay, exitFailure, "3 mismatched, 1 replayed.", "--convert",
			"the sink had --layout=otlp --format=protobuf, and this replay has --layout=otlp --format=json --json-names=camel")
		o.wantRecords(logs, 1)

		// The spelling makes no difference to protobuf or to rows.
		o.run(replay+" --format=protobuf --json-names=snake", exitFailure, "2 mismatched, 1 replayed.")
		o.run(replay+" --layout=table --json-names=snake", exitFailure, "1 mismatched, 1 replayed.")
		o.run(replay+" --convert", 0, "3 already replayed, 1 replayed.")
		o.wantRecords(logs, 4)
		var values string
		for _, record := range o.Read(logs) {
			values += string(record.Value)
		}
		if camel := strings.Count(values, "stringValue"); camel != 2 {
			t.Errorf("%d records are in the default format, want the older letter's and the converted one's", camel)
		}
	})

	scenario("missing topics", func(_ *testing.T, o operator, logs string) {
		o.post(o.letter("a", oneLog, 1))
		o.run("replay --create-topics=false", exitFailure, "nothing was replayed")
		o.CreateTopic(o.DeadLetterTopic()+"-replayed", 1, map[string]*string{"cleanup.policy": new("compact")})
		o.run("replay --create-topics=false --retry-for=100ms", exitFailure, "CREATE_TOPICS is off", "1 failed.")
		o.run("replay", 0, "1 replayed.")
		o.wantRecords(logs, 1)
	})
}
