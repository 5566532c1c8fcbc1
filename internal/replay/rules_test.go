package replay_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/otelsink/otelsink/internal/deadletter"
	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/header"
	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/replay"
	"github.com/otelsink/otelsink/internal/rules"
	"github.com/otelsink/otelsink/internal/rules/subject"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
)

// fromTenant is a condition on a header.
type fromTenant struct{}

func (fromTenant) Headers() []string { return []string{"Tenant"} }

func (fromTenant) Holds(s *subject.Subject) (bool, error) {
	return header.Get(s.Headers, "tenant") == "noisy", nil
}

// droppingTenant returns settings whose one rule drops all that the noisy tenant sends.
func (s scene) droppingTenant() delivery.Config {
	cfg := delivery.Config{Kafka: kafka.Config{Brokers: s.Brokers}}
	cfg.Input.Rules = &rules.Set{Rules: []rules.Rule{{
		When:  func() rules.Condition { return fromTenant{} },
		Drops: func(*subject.Subject) bool { return true },
	}}}
	return cfg
}

func (s scene) wantOutcomesWithRules(want ...replay.Outcome) {
	s.t.Helper()
	store, err := replay.Open(s.Ctx, s.droppingTenant())
	if err != nil {
		s.t.Fatal(err)
	}
	defer store.Close()
	var got outcomes
	err = store.Replay(s.Ctx, replay.Options{Report: func(_ *deadletter.Entry, outcome replay.Outcome, _ string) { got = append(got, outcome) }})
	if err != nil || !slices.Equal(got, want) {
		s.t.Fatalf("outcomes %q and error %v, want %q", got, err, want)
	}
}

func TestRulesRunUnlessTheyHave(t *testing.T) {
	for state, records := range map[deadletter.Rules]int{deadletter.RulesApplied: 2, deadletter.RulesOwed: 0, "": 0} {
		s := newScene(t, letter(twoLogs, 1, func(l *deadletter.Letter) {
			l.Rules, l.MessageHeaders = state, map[string]string{"tenant": "noisy"}
		}))
		s.wantOutcomesWithRules(replay.Replayed)
		s.wantRecords(logsTopic, records)
	}
}

func TestRulesLettersInAReplayWithoutRules(t *testing.T) {
	s := newScene(t, slices.Concat(
		letter(twoLogs, 1, func(l *deadletter.Letter) { l.Rules = deadletter.RulesOwed }),
		letter(twoLogs, 1, func(l *deadletter.Letter) { l.Rules, l.Omitted = deadletter.RulesOwed, true }),
		letter(twoLogs, 1, func(l *deadletter.Letter) { l.Rules = deadletter.RulesApplied }),
	))
	s.wantOutcomes(replay.Options{}, replay.RulesOwed, replay.Omitted, replay.Replayed)
	s.wantRecords(logsTopic, 2)
	s.wantOutcomesWithRules(replay.Omitted, replay.AlreadyReplayed, replay.Replayed)
	s.wantRecords(logsTopic, 4)
}

func TestRulesSeeTheSameHeadersInAReplay(t *testing.T) {
	s := newScene(t, nil)
	cfg := s.droppingTenant()
	cfg.Input.MaxItems = 1
	writer, err := delivery.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close(s.Ctx)
	batch := writer.Batch(s.Ctx)
	batch.Add(&delivery.Message{ID: "m", Value: twoLogs, Headers: map[string]string{"TENANT": "noisy", "authorization": "private"}})
	batch.Wait()
	written := s.Read(lettersTopic)
	if len(written) != 1 || sinktest.Header(written[0], deadletter.HeaderRules) != "owed" {
		t.Fatalf("letters %v, want one that is owed", written)
	}
	for _, h := range written[0].Headers {
		if strings.Contains(string(h.Value), "private") {
			t.Errorf("%s holds a header that no condition reads", h.Key)
		}
	}
	s.wantOutcomesWithRules(replay.Replayed)
	s.wantRecords(logsTopic, 0)
}
