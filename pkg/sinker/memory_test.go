package sinker_test

import (
	"bytes"
	"slices"
	"strings"
	"sync"
	"testing"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"

	"github.com/otelsink/otelsink/internal/deadletter"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func paddedLogs(first, n, padding int) []byte {
	return otlptest.Protobuf(otlptest.NumberedRequest(convert.Logs, first, slices.Repeat([]int{padding}, n)...))
}

func TestThePayloadLimitFollowsTheMemory(t *testing.T) {
	rig, payload := sinktest.New(t), paddedLogs(0, 30, 100_000)
	cfg := rig.Config(convert.FormatProtobuf)
	cfg.Set("NUMAFLOW_MEMORY_LIMIT", 32<<20)
	rig.Start(cfg).Dial().Deliver(payload)
	letter := rig.Read(rig.DeadLetterTopic())[0]
	if text := sinktest.Header(letter, deadletter.HeaderError); !strings.Contains(text, "over 2097152 bytes") || !strings.Contains(text, "container's memory") {
		t.Errorf("the letter says %q", text)
	}
	cfg.Set("NUMAFLOW_MEMORY_LIMIT", 64<<20)
	rig.Start(cfg).Dial().Deliver(payload)
	eachOnce(t, numbers(t, rig, convert.Logs, convert.FormatProtobuf), 30)
}

func TestStreamsWaitForOneTurnAndNothingIsRefused(t *testing.T) {
	const streams, logsEach = 4, 50
	rig := sinktest.New(t)
	cfg := rig.Config(convert.FormatProtobuf)
	cfg.Set("NUMAFLOW_MEMORY_LIMIT", 256<<20)
	sink := rig.Start(cfg)
	var sending sync.WaitGroup
	for i := range streams {
		stream := sink.Dial()
		received, inflated := paddedLogs(2*i*logsEach, logsEach, 100_000), otlptest.Zstandard(paddedLogs((2*i+1)*logsEach, logsEach, 100_000))
		sending.Go(func() {
			results, err := stream.Send(rig.Ctx, sinktest.Messages(received, inflated))
			if err != nil || results[0].Status != sinkpb.Status_SUCCESS || results[1].Status != sinkpb.Status_SUCCESS {
				t.Errorf("%v, %v", results, err)
			}
		})
	}
	sending.Wait()
	eachOnce(t, numbers(t, rig, convert.Logs, convert.FormatProtobuf), 2*streams*logsEach)
	wantLetters(t, rig, 0)
}

func TestPastAThousandLettersTheRestShareOne(t *testing.T) {
	const resources = 5000
	rig := sinktest.New(t)
	cfg := rig.Config(convert.FormatProtobuf)
	cfg.Set("LOGS_TOPIC", cfg.Get("LOGS_TOPIC")+"-{resource.tenant}")
	rig.Start(cfg).Dial().Deliver(bytes.Repeat(otlptest.Wrap(1, otlptest.Wrap(2, otlptest.Wrap(2, []byte{2 << 3, 9}))), resources))
	items, reasons := 0, map[string]int{}
	for _, letter := range rig.Read(rig.DeadLetterTopic()) {
		p, err := convert.New(convert.Options{}).Parse(letter.Value, convert.Logs)
		must(t, err)
		items += p.Len()
		reasons[sinktest.Header(letter, deadletter.HeaderReason)]++
	}
	if items != resources || reasons["topic_invalid"] != 1000 || reasons["too_many_items"] != 1 {
		t.Errorf("%d items in letters of %v", items, reasons)
	}
}
