package replay_test

import (
	"slices"
	"testing"

	"github.com/otelsink/otelsink/internal/deadletter"
	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/replay"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func TestReplayKeepsRequestsWithinTheLimit(t *testing.T) {
	const limit, logs = kafka.LeastRequestBytes, 40
	s := scene{sinktest.NewFake(t, sinktest.LimitRequests(limit)), t}
	// The letter is posted compressed, and so fits in a request.
	payload := otlptest.JSON(otlptest.NumberedRequest(convert.Logs, 0, slices.Repeat([]int{limit / 10}, logs)...))
	s.post(lettersTopic, letter(payload, 1)...)

	store, err := replay.Open(s.Ctx, delivery.Config{Kafka: kafka.Config{Brokers: s.Brokers, Compression: "none", MaxRequestBytes: limit}})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	if err := store.Replay(s.Ctx, replay.Options{Report: func(*deadletter.Entry, replay.Outcome, string) {}}); err != nil {
		t.Fatal(err)
	}
	s.wantRecords(logsTopic, logs)
}
