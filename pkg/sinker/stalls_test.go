package sinker_test

import (
	"testing"
	"time"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func TestEvictedTenantsCostNoSecondGrace(t *testing.T) {
	t.Parallel()
	rig := sinktest.NewFake(t, kfake.SeedTopics(1, "otel-logs-shared", "otel-dead-letter"))
	cfg := byTeam(rig, convert.FormatJSON)
	cfg.Set("TIMEOUT", time.Second)
	cfg.Set("CREATE_TOPICS", false)
	cfg.Set("MAX_TOPICS", 1)
	stream := rig.Start(cfg).Dial()
	settle(t, rig, stream, sinktest.Messages(teams("x")))
	settle(t, rig, stream, sinktest.Messages(teams("y")))
	for _, team := range []string{"x", "y", "x", "y"} {
		// A fresh look at the topic costs one retry, and a grace several.
		results, err := stream.Write(rig.Ctx, sinktest.Messages(teams(team, "-")))
		must(t, err)
		if results[0].Retries > 1 {
			t.Fatalf("%s cost %d retries", team, results[0].Retries)
		}
	}
	wantTeams(t, rig, map[string]int{"shared": 8})
	wantReasons(t, rig, map[string]int{"topic_unavailable": 6})
}

func TestTenantTopicThatRefusesRecords(t *testing.T) {
	t.Parallel()
	for _, refusal := range []*kerr.Error{
		kerr.InvalidRecord, kerr.CorruptMessage, kerr.InvalidTimestamp, kerr.PolicyViolation,
		kerr.UnsupportedForMessageFormat, kerr.UnsupportedCompressionType,
	} {
		t.Run(refusal.Message, func(t *testing.T) {
			t.Parallel()
			rig := sinktest.NewFake(t)
			cfg := byTeam(rig, convert.FormatJSON)
			cfg.Set("TIMEOUT", grace)
			rig.Cluster.Fault(sinktest.Refusal("otel-logs-bad", refusal, -1))
			sink := rig.Start(cfg)
			sink.Options.MaxRetries = 40
			settle(t, rig, sink.Dial(), sinktest.Messages(teams("a", "bad", "a")))
			wantTeams(t, rig, map[string]int{"a": 4, "bad": 0})
			wantReasons(t, rig, map[string]int{"topic_unavailable": 1})
		})
	}
}

func TestRefusedItemIsWrittenOnceTheLimitIsRaised(t *testing.T) {
	t.Parallel()
	for _, limit := range []string{"readable", "hidden"} {
		t.Run(limit, func(t *testing.T) {
			t.Parallel()
			rig := sinktest.NewFake(t)
			topic := rig.Topic(convert.Logs)
			rig.CreateTopic(topic, 1, limitOf(40_000))
			if limit == "hidden" {
				hideLimits(rig)
			}
			stream := rig.Start(uncompressed(rig, convert.FormatProtobuf)).Dial()
			stream.Deliver(logs("first", 1))
			// The item is refused alone, and cannot be set aside for now.
			letters := rig.Cluster.Fault(denial(rig.DeadLetterTopic()))
			padding := map[string]int{"readable": 30_000, "hidden": 1 << 20}[limit]
			batch := sinktest.Messages(logsAndOne(0, padding))
			if limit == "readable" {
				rig.Cluster.Fault(sinktest.Refusal(topic, kerr.MessageTooLarge, 2)) // in a batch, then alone
			}
			stream.Expect(sinkpb.Status_FAILURE, batch)
			stream.Expect(sinkpb.Status_FAILURE, batch)
			setLimit(t, rig, topic, 2<<20)
			letters.Remove()
			settle(t, rig, stream, batch)
			wantLetters(t, rig, 0)
			if n := len(rig.Read(topic)); n != 2 {
				t.Errorf("%d records, want 2", n)
			}
		})
	}
}

func TestRefusalsSlowerThanTheTimeoutStillSetAnItemAside(t *testing.T) {
	t.Parallel()
	rig := sinktest.NewFake(t)
	rig.CreateTopic(rig.Topic(convert.Logs), 1, limitOf(10_000))
	hideLimits(rig)
	cfg := uncompressed(rig, convert.FormatProtobuf)
	cfg.Set("TIMEOUT", 50*time.Millisecond)
	rig.Cluster.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		rig.Cluster.SleepControl(func() { <-time.After(150 * time.Millisecond) })
		return nil, nil, false
	})
	settle(t, rig, rig.Start(cfg).Dial(), sinktest.Messages(logsAndOne(0, 1<<20)))
	if reason := sinktest.Header(rig.Read(rig.DeadLetterTopic())[0], "otelsink.reason"); reason != "item_too_large" {
		t.Errorf("the letter's reason is %q", reason)
	}
}
