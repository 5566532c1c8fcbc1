package sinker_test

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/numaproj/numaflow-go/pkg/apis/proto/common"
	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"
	"github.com/twmb/franz-go/pkg/kerr"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

// A failingBatch has been sent once. Its first message, a span, failed. The
// others, 30 logs and an invalid payload, succeeded.
type failingBatch struct {
	rig      *sinktest.Rig
	sink     *sinktest.Sink
	stream   *sinktest.Stream
	messages []numaflowtest.Message
	fix      func()
}

func startFailingBatch(t *testing.T) *failingBatch {
	t.Helper()
	rig := sinktest.NewFake(t)
	b := &failingBatch{rig: rig, sink: rig.Start(rig.Config(convert.FormatProtobuf))}
	b.stream, b.fix = b.sink.Dial(), rig.Cluster.Fault(denial(rig.Topic(convert.Traces))).Remove
	b.messages = sinktest.Messages(otlptest.Numbered(convert.Traces, 0, 1),
		otlptest.Numbered(convert.Logs, 0, 10), otlptest.Numbered(convert.Logs, 10, 20), invalid)
	_, err := b.stream.Send(rig.Ctx, b.messages)
	must(t, err)
	b.stream.Expect(sinkpb.Status_FAILURE, b.messages[:1])
	return b
}

func (b *failingBatch) reconnect() {
	_ = b.stream.Close()
	b.stream = b.sink.Dial()
}

// retryOnNewStream resends the failure with its retry count, as Numaflow's main
// branch does after it has redialled.
func (b *failingBatch) retryOnNewStream(t *testing.T) {
	t.Helper()
	conn, err := grpc.NewClient("unix://"+filepath.Join(b.sink.SocketDir, "sink.sock"), grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	defer func() { _ = conn.Close() }()
	stream, err := sinkpb.NewSinkClient(conn).SinkFn(b.rig.Ctx)
	must(t, err)
	count := map[string]*common.KeyValueGroup{"sink": {KeyValue: map[string][]byte{"retry_count": []byte("2")}}}
	for _, request := range []*sinkpb.SinkRequest{
		{Handshake: &sinkpb.Handshake{Sot: true}},
		{Request: &sinkpb.SinkRequest_Request{Id: b.messages[0].ID, Value: b.messages[0].Value, Metadata: &common.Metadata{SysMetadata: count}}},
		{Status: &sinkpb.TransmissionStatus{Eot: true}},
	} {
		must(t, stream.Send(request))
	}
	for ended := false; !ended; {
		reply, err := stream.Recv()
		must(t, err)
		ended = reply.GetStatus().GetEot()
	}
}

// wantWritten requires the successes to be in Kafka this many times.
func (b *failingBatch) wantWritten(t *testing.T, times int) {
	t.Helper()
	if n := len(b.rig.Read(b.rig.Topic(convert.Logs))); n != 30*times {
		t.Fatalf("%d logs, want %d", n, 30*times)
	}
	wantLetters(t, b.rig, times)
}

func TestSuccessesAreRememberedUntilTheBatchSettles(t *testing.T) {
	t.Parallel()
	for name, settleBatch := range map[string]func(*testing.T, *failingBatch){
		"retried": func(_ *testing.T, b *failingBatch) {
			b.fix()
			b.stream.Expect(sinkpb.Status_SUCCESS, b.messages[:1])
		},
		"given up on": func(_ *testing.T, b *failingBatch) {
			b.stream.Deliver(payload("Metrics", gauge("next")))
		},
		"redelivered twice": func(t *testing.T, b *failingBatch) {
			b.reconnect()
			_, err := b.stream.Send(b.rig.Ctx, b.messages)
			must(t, err)
			b.reconnect()
			b.fix()
			b.stream.Expect(sinkpb.Status_SUCCESS, b.messages)
		},
		"redelivered in pieces": func(t *testing.T, b *failingBatch) {
			b.reconnect()
			b.fix()
			b.rig.Cluster.Fault(sinktest.Refusal("", kerr.TopicAuthorizationFailed, 1))
			for piece := range slices.Chunk(b.messages, 1) {
				settle(t, b.rig, b.stream, piece)
			}
		},
		"retried on a new stream": func(t *testing.T, b *failingBatch) {
			_ = b.stream.Close()
			b.fix()
			b.retryOnNewStream(t)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := startFailingBatch(t)
			settleBatch(t, b)
			b.wantWritten(t, 1)
			b.sink.Dial().Expect(sinkpb.Status_SUCCESS, b.messages[1:])
			b.wantWritten(t, 2)
		})
	}
}

func TestStreamBreaksDuringTheFirstTry(t *testing.T) {
	t.Parallel()
	rig := sinktest.NewFake(t)
	cfg := rig.Config(convert.FormatProtobuf)
	log := recordLog(&cfg)
	sink := rig.Start(cfg)
	// The client retries the span without end.
	stuck := rig.Cluster.Fault(sinktest.Refusal(rig.Topic(convert.Traces), kerr.NotEnoughReplicas, -1))
	batch := sinktest.Messages(otlptest.Numbered(convert.Logs, 0, 10), otlptest.Numbered(convert.Traces, 0, 1))
	stream := sink.Dial()
	ctx, breakStream := context.WithCancel(rig.Ctx)
	defer breakStream()
	go func() { _, _ = stream.Send(ctx, batch) }()
	eventually(t, rig, "the logs", func() bool { return stuck.Hits() > 1 && len(rig.Read(rig.Topic(convert.Logs))) == 10 })
	breakStream()
	eventually(t, rig, "the end of the batch", func() bool { return log.count("messages failed") > 0 })
	stuck.Remove()
	settle(t, rig, sink.Dial(), batch)
	eachOnce(t, numbers(t, rig, convert.Logs, convert.FormatProtobuf), 10)
	eachOnce(t, numbers(t, rig, convert.Traces, convert.FormatProtobuf), 1)
}

// Neighbouring spans go to different partitions, so each fails on its own.
func TestScatteredFailuresAreNotForgotten(t *testing.T) {
	t.Parallel()
	const messages, spansEach = 270, 8000
	spans := make([]string, spansEach)
	for i := range spans {
		spans[i] = fmt.Sprintf(`{"traceId":"%032x"}`, i+1)
	}
	both := fmt.Sprintf("%s,%s", bytes.TrimSuffix(logs("line", 1), []byte("}")), payload("Spans", spans...)[1:])
	rig := sinktest.NewFake(t)
	cfg := rig.Config(convert.FormatProtobuf)
	cfg.Set("TIMEOUT", 2*time.Minute)
	cfg.Set("TOPIC_PARTITIONS", 16)
	rig.Cluster.Fault(denial(rig.Topic(convert.Traces)))
	stream := rig.Start(cfg).Dial()
	batch := sinktest.Messages(slices.Repeat([][]byte{[]byte(both)}, messages)...)
	stream.Expect(sinkpb.Status_FAILURE, batch)
	stream.Expect(sinkpb.Status_FAILURE, batch[:1]) // the oldest would be forgotten first
	if n := len(rig.Read(rig.Topic(convert.Logs))); n != messages {
		t.Errorf("%d logs, want %d", n, messages)
	}
}

func TestForgettingIsLogged(t *testing.T) {
	t.Parallel()
	const remembered = 1 << 15
	rig := sinktest.NewFake(t)
	cfg := rig.Config(convert.FormatProtobuf)
	log := recordLog(&cfg)
	rig.Cluster.Fault(denial(rig.Topic(convert.Traces)))
	failures := slices.Repeat([][]byte{payload("Spans", "{}")}, remembered+2)
	successes := slices.Repeat([][]byte{payload("Logs", "{}")}, remembered+3)
	_, err := rig.Start(cfg).Dial().Send(rig.Ctx, sinktest.Messages(append(failures, successes...)...))
	must(t, err)
	if log.count(`was forgotten" messages_so_far=5`) != 1 {
		t.Error("five forgotten messages were not logged")
	}
}
