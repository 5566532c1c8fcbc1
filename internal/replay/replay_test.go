package replay_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/deadletter"
	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/replay"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

const (
	lettersTopic = "otel-dead-letter"
	markersTopic = "otel-dead-letter-replayed"
	logsTopic    = "otel-logs"
	tracesTopic  = "otel-traces"
)

var (
	noon    = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	twoLogs = otlptest.JSON(otlptest.NumberedRequest(convert.Logs, 0, 0, 0))
)

type outcomes = []replay.Outcome

// letter returns the records of a letter that is cut into the given number of parts.
func letter(value []byte, parts int, changes ...func(*deadletter.Letter)) []*kgo.Record {
	l := deadletter.Letter{ID: deadletter.ContentID(value), Reason: "too_deep", Time: noon}
	for _, change := range changes {
		change(&l)
	}
	var records []*kgo.Record
	for part := range slices.Chunk(value, (len(value)+parts-1)/parts) {
		records = append(records, &kgo.Record{Key: []byte("message"), Value: part, Headers: l.Headers(len(records)+1, parts)})
	}
	return records
}

// A scene is a broker whose dead-letter topic holds some records.
type scene struct {
	*sinktest.Rig
	t *testing.T
}

func newScene(t *testing.T, records []*kgo.Record) scene {
	s := scene{sinktest.NewFake(t), t}
	s.post(lettersTopic, records...)
	return s
}

func (s scene) post(topic string, records ...*kgo.Record) {
	s.t.Helper()
	s.CreateTopic(topic, 1, nil)
	client, err := kgo.NewClient(kgo.SeedBrokers(s.Brokers...), kgo.DefaultProduceTopic(topic))
	if err != nil {
		s.t.Fatal(err)
	}
	defer client.Close()
	if err := client.ProduceSync(s.Ctx, records...).FirstErr(); err != nil {
		s.t.Fatal(err)
	}
}

// replay opens the store and replays it under ctx.
func (s scene) replay(ctx context.Context, opts replay.Options) (got outcomes, err error) {
	store, err := replay.Open(s.Ctx, delivery.Config{Kafka: kafka.Config{Brokers: s.Brokers}})
	if err != nil {
		return nil, err
	}
	defer store.Close()
	opts.Report = func(_ *deadletter.Entry, outcome replay.Outcome, _ string) { got = append(got, outcome) }
	err = store.Replay(ctx, opts)
	return got, err
}

func (s scene) wantOutcomes(opts replay.Options, want ...replay.Outcome) {
	s.t.Helper()
	got, err := s.replay(s.Ctx, opts)
	if err != nil || !slices.Equal(got, want) {
		s.t.Fatalf("outcomes %q and error %v, want %q", got, err, want)
	}
}

func (s scene) wantRecords(topic string, want int) {
	s.t.Helper()
	if got := len(s.Read(topic)); got != want {
		s.t.Errorf("%s holds %d records, want %d", topic, got, want)
	}
}

// Each case replays twice, and the second replay must write no further record.
func TestWhatBecomesOfALetter(t *testing.T) {
	otherLayout := func(l *deadletter.Letter) { l.Output = deadletter.Output{Layout: "table", Format: "json"} }
	replayed, already := outcomes{replay.Replayed}, outcomes{replay.AlreadyReplayed}
	for name, c := range map[string]struct {
		records []*kgo.Record
		opts    replay.Options
		first   outcomes
		second  outcomes // the same as first, if nil
		logs    int
	}{
		"a whole letter is sent once": {records: letter(twoLogs, 1), first: replayed, second: already, logs: 2},
		"parts are joined":            {records: letter(twoLogs, 3), first: replayed, second: already, logs: 2},
		"equal letters are each sent": {
			records: append(letter(twoLogs, 1), letter(twoLogs, 1)...),
			first:   slices.Repeat(replayed, 2), second: slices.Repeat(already, 2), logs: 4,
		},
		"a letter that lacks a part is left":  {records: letter(twoLogs, 3)[:2], first: outcomes{replay.Incomplete}},
		"a record that is no letter is left":  {records: []*kgo.Record{{Value: twoLogs}}, first: outcomes{replay.Foreign}},
		"a payload that is still bad fails":   {records: letter([]byte("{not OTLP"), 1), first: outcomes{replay.Failed}},
		"a letter of another layout is left":  {records: letter(twoLogs, 1, otherLayout), first: outcomes{replay.Mismatched}},
		"Convert sends one of another layout": {records: letter(twoLogs, 1, otherLayout), opts: replay.Options{Convert: true}, first: replayed, second: already, logs: 2},
		"a dry run sends and records nothing": {records: letter(twoLogs, 1), opts: replay.Options{DryRun: true}, first: outcomes{replay.WouldReplay}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, c.records)
			if c.second == nil {
				c.second = c.first
			}
			s.wantOutcomes(c.opts, c.first...)
			s.wantOutcomes(c.opts, c.second...)
			s.wantRecords(logsTopic, c.logs)
			s.wantRecords(lettersTopic, len(c.records))
			if c.opts.DryRun && s.Partitions(markersTopic) > 0 {
				t.Error("the marker topic was created")
			}
		})
	}
}

func TestFilters(t *testing.T) {
	s := newScene(t, letter(twoLogs, 1))
	for name, c := range map[string]struct {
		filter   replay.Filter
		selected int
	}{
		"none":               {replay.Filter{}, 1},
		"one of the reasons": {replay.Filter{Reasons: []string{"malformed", "too_deep"}}, 1},
		"another reason":     {replay.Filter{Reasons: []string{"malformed"}}, 0},
		"since its own time": {replay.Filter{Since: noon}, 1},
		"since a later time": {replay.Filter{Since: noon.Add(time.Millisecond)}, 0},
		"until its own time": {replay.Filter{Until: noon}, 0},
		"until a later time": {replay.Filter{Until: noon.Add(time.Millisecond)}, 1},
	} {
		got, err := s.replay(s.Ctx, replay.Options{Filter: c.filter, DryRun: true})
		if err != nil || len(got) != c.selected {
			t.Errorf("%s: outcomes %q and error %v, want %d outcomes", name, got, err, c.selected)
		}
	}
}

func TestWhatMarkersMean(t *testing.T) {
	key := fmt.Appendf(nil, "0/0/%d/%s", noon.UnixMilli(), deadletter.ContentID(twoLogs))
	done := []byte("2026-03-01T13:00:00Z")
	for name, c := range map[string]struct {
		markers []*kgo.Record
		want    outcomes
		err     string
	}{
		"a time says that all was sent":     {markers: []*kgo.Record{{Key: key, Value: done}}, want: outcomes{replay.AlreadyReplayed}},
		"a tombstone undoes a marker":       {markers: []*kgo.Record{{Key: key, Value: done}, {Key: key}}, want: outcomes{replay.WouldReplay}},
		"a list says that some is left":     {markers: []*kgo.Record{{Key: key, Value: []byte(`[{"From":1,"To":2}]`)}}, want: outcomes{replay.WouldReplay}},
		"another letter's marker is unused": {markers: []*kgo.Record{{Key: []byte("0/0/0/other"), Value: done}}, want: outcomes{replay.WouldReplay}},
		"a broken list stops the replay":    {markers: []*kgo.Record{{Key: key, Value: []byte("[oops")}}, err: "unreadable marker at offset 0"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, letter(twoLogs, 1))
			s.post(markersTopic, c.markers...)
			if c.err == "" {
				s.wantOutcomes(replay.Options{DryRun: true}, c.want...)
				return
			}
			_, err := s.replay(s.Ctx, replay.Options{})
			if err == nil || !strings.Contains(err.Error(), c.err) {
				t.Errorf("error %v, want %q", err, c.err)
			}
		})
	}
}

func TestAFailedReplayIsResumed(t *testing.T) {
	twoSpans := otlptest.JSON(otlptest.NumberedRequest(convert.Traces, 0, 0, 0))
	s := newScene(t, letter(slices.Concat(twoSpans, twoLogs), 1))
	refusal := s.Cluster.Fault(sinktest.Refusal(logsTopic, kerr.TopicAuthorizationFailed, -1))
	s.wantOutcomes(replay.Options{}, replay.Failed)
	s.wantRecords(tracesTopic, 2)
	refusal.Remove()
	s.wantOutcomes(replay.Options{}, replay.Replayed)
	s.wantRecords(tracesTopic, 2)
	s.wantRecords(logsTopic, 2)
}

func TestAFailedWriteIsRetried(t *testing.T) {
	s := newScene(t, letter(twoLogs, 1))
	s.Cluster.Fault(sinktest.Refusal(logsTopic, kerr.TopicAuthorizationFailed, 1))
	s.wantOutcomes(replay.Options{RetryFor: time.Minute}, replay.Replayed)
	s.wantRecords(logsTopic, 2)
}

func TestNothingIsSentUnlessItCanBeMarked(t *testing.T) {
	s := newScene(t, letter(twoLogs, 1))
	s.Cluster.Fault(sinktest.Refusal(markersTopic, kerr.TopicAuthorizationFailed, -1))
	got, err := s.replay(s.Ctx, replay.Options{})
	if len(got) > 0 || !errors.Is(err, kerr.TopicAuthorizationFailed) {
		t.Errorf("outcomes %q and error %v, want only the refusal", got, err)
	}
	s.wantRecords(logsTopic, 0)
}

func TestAnInterruptedReplaySendsNothingMore(t *testing.T) {
	s := newScene(t, letter(twoLogs, 1))
	ctx, interrupt := context.WithCancel(s.Ctx)
	interrupt()
	_, err := s.replay(ctx, replay.Options{})
	if !errors.Is(err, replay.ErrInterrupted) {
		t.Errorf("error %v, want ErrInterrupted", err)
	}
	s.wantRecords(logsTopic, 0)
}
