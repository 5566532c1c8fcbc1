package sinker_test

import (
	"strings"
	"testing"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"

	"github.com/otelsink/otelsink/internal/deadletter"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func TestSinkDoesNotFeedItsOwnInput(t *testing.T) {
	t.Parallel()
	record := []byte(`{"resource":{},"time_unix_nano":"1","body":{"string_value":"line-0"}}`)
	for _, c := range []struct {
		name, input, layout, cluster, suffix string
		value                                []byte
		refused                              bool
	}{
		{"records to records", "records", "otlp", "same", "", record, true},
		{"records to batches", "records", "batch", "same", "", record, true},
		{"batches to batches", "otlp", "batch", "same", "", logs("line", 1), true},
		{"another topic", "records", "batch", "same", "-old", record, false},
		{"another cluster", "records", "batch", "other", "", record, false},
		{"OTLP to records", "otlp", "otlp", "same", "", logs("line", 1), false},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			rig := sinktest.NewFake(t)
			topic := rig.Topic(convert.Logs)
			rig.CreateTopic(topic, 1, nil)
			cfg := rig.Config(convert.FormatJSON)
			cfg.Set("INPUT", c.input)
			cfg.Set("LAYOUT", c.layout)
			cfg.Set("SOURCE_CLUSTER", c.cluster)
			batch := sinktest.Messages(c.value)
			batch[0].Headers = map[string]string{"X-NF-Kafka-TopicName": topic + c.suffix}
			rig.Start(cfg).Dial().Expect(sinkpb.Status_SUCCESS, batch)

			holder := topic
			if c.refused {
				holder = rig.DeadLetterTopic()
				if n := len(rig.Read(topic)); n > 0 {
					t.Errorf("%d records went back to their source", n)
				}
			}
			kept := only(t, rig.Read(holder))
			if !strings.Contains(string(kept.Value), "line-0") {
				t.Errorf("the log is not in %q", kept.Value)
			}
			if reason := sinktest.Header(kept, deadletter.HeaderReason); c.refused && reason != "topic_reserved" {
				t.Errorf("got the reason %q", reason)
			}
		})
	}
}
