package sinker_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"
	sinksdk "github.com/numaproj/numaflow-go/pkg/sinker"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
	"github.com/otelsink/otelsink/pkg/sinker"
)

// joinParts requires the parts of one letter, each once and in order.
func joinParts(t *testing.T, parts []*kgo.Record) (value []byte) {
	t.Helper()
	for i, part := range parts {
		if got, want := sinktest.Header(part, "otelsink.part"), fmt.Sprintf("%d/%d", i+1, len(parts)); len(parts) > 1 && got != want {
			t.Fatalf("part %q, want %q", got, want)
		}
		value = append(value, part.Value...)
	}
	return value
}

func TestLargeUnreadablePayloadComesBack(t *testing.T) {
	t.Parallel()
	noise := make([]byte, 3<<20)
	_, err := rand.NewChaCha8([32]byte{}).Read(noise)
	must(t, err)
	for name, newRig := range map[string]func(testing.TB) *sinktest.Rig{
		"at once": sinktest.New, "midway": func(t testing.TB) *sinktest.Rig { return sinktest.NewFake(t) },
	} {
		t.Run(name, func(t *testing.T) {
			rig := newRig(t)
			stream := rig.Start(rig.Config(convert.FormatJSON)).Dial()
			batch := sinktest.Messages(otlptest.Numbered(convert.Logs, 0, 5), noise, otlptest.Numbered(convert.Logs, 5, 5))
			if name == "midway" {
				denied := denyAfter(rig, rig.DeadLetterTopic(), 2)
				batch[1].EventTime = time.Unix(1_700_000_000, 0) // the retry's has more digits
				stream.Expect(sinkpb.Status_FAILURE, batch[1:2])
				batch[1].EventTime = time.Unix(1_700_000_000, 123_456_789)
				wantLetters(t, rig, 2)
				denied.Remove()
			}
			stream.Expect(sinkpb.Status_SUCCESS, batch)
			eachOnce(t, numbers(t, rig, convert.Logs, convert.FormatJSON), 10)
			if !bytes.Equal(joinParts(t, rig.Read(rig.DeadLetterTopic())), noise) {
				t.Error("the letter differs from the payload")
			}
		})
	}
}

func TestPoliciesInEveryContainer(t *testing.T) {
	t.Parallel()
	for _, container := range []string{"udsink", sinksdk.UDContainerFallbackSink, sinksdk.UDContainerOnSuccessSink} {
		for name, policy := range map[string]string{"dead-letter": "dead-letter", "fallback": "fallback", "drop": "drop"} {
			t.Run(container+"/"+name, func(t *testing.T) {
				status, letters := sinkpb.Status_SUCCESS, 2
				if policy == "drop" {
					letters = 0
				} else if policy == "fallback" && container == "udsink" {
					status, letters = sinkpb.Status_FALLBACK, 1
				}
				rig := sinktest.New(t)
				rig.CreateTopic(rig.Topic(convert.Logs), 1, limitOf(10_000))
				cfg := rig.Config(convert.FormatJSON)
				cfg.Set("NUMAFLOW_UD_CONTAINER_TYPE", container)
				cfg.Set("ON_INVALID", policy)
				stream := rig.Start(cfg).Dial()
				stream.Expect(status, sinktest.Messages(invalid))
				stream.Deliver(logsAndOne(3, 20_000))
				eachOnce(t, numbers(t, rig, convert.Logs, convert.FormatJSON), 3)
				wantLetters(t, rig, letters)
			})
		}
	}
}

func TestUnwritableDeadLetterTopic(t *testing.T) {
	t.Parallel()
	rig := sinktest.New(t)
	rig.CreateTopic(rig.Topic(convert.Logs), 1, nil)
	cfg := rig.Config(convert.FormatJSON)
	cfg.Set("CREATE_TOPICS", false)
	log := recordLog(&cfg)
	stream := rig.Start(cfg).Dial()
	eventually(t, rig, "the probe's warning", func() bool { return log.count("dead-letter topic cannot be written") == 1 })
	stream.Deliver(logs("sound", 1))
	batch := sinktest.Messages(invalid)
	stream.Expect(sinkpb.Status_FAILURE, batch)
	rig.CreateTopic(rig.DeadLetterTopic(), 1, nil)
	settle(t, rig, stream, batch)
	wantLetters(t, rig, 1)
	eventually(t, rig, "the probe's all-clear", func() bool { return log.count("dead-letter topic can be written") == 1 })
}

func TestBehindTheSDKServer(t *testing.T) {
	t.Parallel()
	rig := sinktest.New(t)
	sink, err := sinker.New(rig.Config(convert.FormatJSON).Config)
	must(t, err)
	defer sink.Close(rig.Ctx)
	dir, err := os.MkdirTemp("", "sdk")
	must(t, err)
	defer func() { must(t, os.RemoveAll(dir)) }()
	server := sinksdk.NewServer(sink,
		sinksdk.WithSockAddr(filepath.Join(dir, "sink.sock")), sinksdk.WithServerInfoFilePath(filepath.Join(dir, "sinker-server-info")))
	ctx, stop := context.WithCancel(rig.Ctx)
	served := make(chan error, 1)
	go func() { served <- server.Start(ctx) }()
	defer func() { stop(); must(t, <-served) }()

	client, err := numaflowtest.Dial(ctx, dir, numaflowtest.Options{})
	must(t, err)
	defer func() { _ = client.Close() }()
	results, err := client.Send(ctx, sinktest.Messages(otlptest.Numbered(convert.Logs, 0, 50), invalid))
	must(t, err)
	if results[0].Status != sinkpb.Status_SUCCESS || results[1].Status != sinkpb.Status_SUCCESS {
		t.Fatalf("results %v", results)
	}
	eachOnce(t, numbers(t, rig, convert.Logs, convert.FormatJSON), 50)
	wantLetters(t, rig, 1)
}
