package replay_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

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
	s.wantOutcomesUnder(s.droppingTenant(), want...)
}

// withRules returns settings with the rules of a YAML list.
func (s scene) withRules(list string) delivery.Config {
	s.t.Helper()
	set, err := rules.Parse(list, nil)
	if err != nil {
		s.t.Fatal(err)
	}
	cfg := delivery.Config{Kafka: kafka.Config{Brokers: s.Brokers}, Payloads: delivery.PayloadsKeep}
	cfg.Input.Rules = set
	return cfg
}

func (s scene) wantOutcomesUnder(cfg delivery.Config, want ...replay.Outcome) {
	s.t.Helper()
	store, err := replay.Open(s.Ctx, cfg)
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

// Two services have a topic each, of which the second refuses the first replay.
func TestAFailedReplayIsResumedUnderOtherRules(t *testing.T) {
	const resource = `{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"SERVICE"}}]},"scopeMetrics":[{"metrics":[
		{"name":"m","gauge":{"dataPoints":[POINTS]}}]}]}`
	var resources []string
	for _, service := range []string{"a", "b"} {
		var points []string
		for n := range 3 {
			points = append(points, fmt.Sprintf(`{"asInt":1,"attributes":[{"key":"id","value":{"stringValue":"point-%s%d"}}]}`, service, n))
		}
		resources = append(resources, strings.NewReplacer("SERVICE", service, "POINTS", strings.Join(points, ",")).Replace(resource))
	}
	payload := fmt.Appendf(nil, `{"resourceMetrics":[%s]}`, strings.Join(resources, ","))
	const dropFirst = `- {when: 'attributes["id"] == "point-a0"', drop: true}`
	const dropLast = `- {when: 'attributes["id"] == "point-b2"', drop: true}`
	const divide = `- {when: 'attributes["id"].endsWith("1")', set: {scope: {odd: true}}}`
	for name, c := range map[string]struct{ first, second, want string }{
		"a drop is lifted":     {dropFirst, "[]", "a1 a2 b0 b1 b2"},
		"a drop is added":      {"[]", dropFirst + "\n" + dropLast, "a0 a1 a2 b0 b1"},
		"metrics were divided": {divide, dropLast, "a0 a1 a2 b0 b1"},
		"metrics are divided":  {dropFirst, divide, "a1 a2 b0 b1 b2"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, letter(payload, 1, func(l *deadletter.Letter) { l.Rules = deadletter.RulesOwed }))
			byService := func(list string) delivery.Config {
				cfg := s.withRules(list)
				cfg.Topics.Metrics = "metrics-{resource.service.name:none}"
				return cfg
			}
			refusal := s.Cluster.Fault(sinktest.Refusal("metrics-b", kerr.TopicAuthorizationFailed, -1))
			s.wantOutcomesUnder(byService(c.first), replay.Failed)
			refusal.Remove()
			s.wantOutcomesUnder(byService(c.second), replay.Replayed)
			var got []string
			for _, record := range slices.Concat(s.Read("metrics-a"), s.Read("metrics-b")) {
				for _, rest := range strings.Split(string(record.Value), "point-")[1:] {
					got = append(got, rest[:2])
				}
			}
			slices.Sort(got)
			if !slices.Equal(got, strings.Fields(c.want)) {
				t.Errorf("the points %q were written, want %s", got, c.want)
			}
		})
	}
}
