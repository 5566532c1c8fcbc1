package route_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output"
	"github.com/otelsink/otelsink/internal/route"
)

func always(value string) func(string) string { return func(string) string { return value } }

func TestParseRefuses(t *testing.T) {
	for _, text := range []string{
		"", ".", "..", "a b", "a}", strings.Repeat("a", 250),
		"{header.x}", "a{header.x", "a{header.}", "a{scope.x}", "a{header.x:}", "a{header.x:b c}",
	} {
		if _, err := route.Parse(text); err == nil {
			t.Errorf("%q is taken", text)
		}
	}
}

func TestExpand(t *testing.T) {
	for _, c := range []struct{ text, attribute, header, want, fallback string }{
		{"Plain_1.x", "a", "h", "Plain_1.x", "Plain_1.x"},
		{"t-{resource.k}-{header.K}.x", "a", "h", "t-a-h.x", ""},
		{"t-{resource.k:shared}", "", "h", "t-shared", "t-shared"},
		{"t-{resource.k}", "", "h", "", ""},
		{"t-{resource.k:shared}", "secret/1", "", "", "t-shared"},
		{"t-{resource.k}", "é", "", "", ""},
		{"t{header.k}", "", strings.Repeat("h", 248), "t" + strings.Repeat("h", 248), ""},
		{"t{header.k}x", "", strings.Repeat("h", 248), "", ""},
	} {
		template, err := route.Parse(c.text)
		if err != nil {
			t.Fatal(err)
		}
		got, err := template.Expand(always(c.attribute), always(c.header))
		if got != c.want || (err != nil) != (c.want == "") || template.Default() != c.fallback {
			t.Errorf("%q gives %q, %v and the default %q; want %q and %q", c.text, got, err, template.Default(), c.want, c.fallback)
		}
		if err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("the error quotes a value: %v", err)
		}
	}
}

func TestSetKeepsTopicsApart(t *testing.T) {
	set, err := route.Config{Logs: "otel-{header.x}", Traces: "otel-traces-{header.x}"}.Set(otlp.Auto)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		signal otlp.Signal
		value  string
		want   otlp.Reason
	}{
		{otlp.Logs, "a", ""},
		{otlp.Logs, "", route.ReasonTopicInvalid},
		{otlp.Logs, "dead-letter", route.ReasonTopicReserved},
		{otlp.Logs, "dead-letter-replayed", route.ReasonTopicReserved},
		{otlp.Logs, "metrics", route.ReasonTopicReserved},
		{otlp.Logs, "traces-a", route.ReasonTopicReserved},
		{otlp.Traces, "a", ""},
		{otlp.Metrics, "", ""},
	} {
		name, refusal := set.TopicOf(&otlp.Item{Signal: c.signal}, always(c.value))
		if reasonOf(refusal) != c.want || set.HoldsRecords(name) != (c.want == "") {
			t.Errorf("%v of %q: topic %q and refusal %v, want the reason %q", c.signal, c.value, name, refusal, c.want)
		}
	}
}

func reasonOf(refusal *otlp.Error) otlp.Reason {
	if refusal == nil {
		return ""
	}
	return refusal.Reason
}

func TestCapAndOutages(t *testing.T) {
	const grace = time.Second
	denied := kerr.TopicAuthorizationFailed
	// A step is one batch, in which the default topic takes a write.
	type step struct {
		after       time.Duration
		tenant      string
		answer      error
		lettersFail bool
		want        otlp.Reason
	}
	refused, refusedLater := step{tenant: "a", answer: denied}, step{after: grace, tenant: "a", answer: denied}
	for name, steps := range map[string][]step{
		"the cap spares the default and known topics": {
			{tenant: "a"}, {tenant: "b", want: route.ReasonTooManyTopics}, {tenant: "a"}, {tenant: ""},
		},
		"a topic is set aside after the grace, and tried again later": {
			refused, refusedLater, {tenant: "a", want: route.ReasonTopicUnavailable}, {after: 6 * grace, tenant: "a"}, {tenant: "a"},
		},
		"a shorter outage sets nothing aside": {refused, {after: grace - 1, tenant: "a", answer: denied}, {tenant: "a"}},
		"a write ends an outage":              {refused, {tenant: "a"}, refusedLater, {tenant: "a"}},
		"refusals far apart are unrelated":    {refused, {after: time.Hour, tenant: "a", answer: denied}, {tenant: "a"}},
		"a passing error is no outage": {
			{tenant: "a", answer: kerr.NotEnoughReplicas}, {after: grace, tenant: "a", answer: kerr.NotEnoughReplicas}, {tenant: "a"},
		},
		"refused letters restart the grace": {
			refused, refusedLater, {tenant: "a", lettersFail: true, want: route.ReasonTopicUnavailable}, {tenant: "a"},
		},
		"a name that never had a topic gives way, and keeps its outage": {
			refused, refusedLater, {tenant: "b"}, {tenant: "a", want: route.ReasonTopicUnavailable},
		},
		"a topic that once existed keeps its place": {
			{tenant: "a"}, refused, refusedLater, {tenant: "b", want: route.ReasonTooManyTopics},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				set, err := route.Config{Logs: "logs-{header.x:shared}"}.Set(otlp.Logs)
				if err != nil {
					t.Fatal(err)
				}
				router := route.NewRouter(set, 1, grace, new(kafka.Producer), nil, output.Config{})
				log := &otlp.Item{Signal: otlp.Logs}
				for i, s := range steps {
					time.Sleep(s.after)
					table := router.Table()
					table.For(log, always("")).Note(nil)
					r := table.For(log, always(s.tenant))
					if got := reasonOf(r.Refusal); got != s.want {
						t.Fatalf("step %d is refused as %q, want %q", i, got, s.want)
					}
					if r.Refusal == nil {
						r.Note(s.answer)
					}
					if r.Refusal == nil && s.answer == nil {
						r.Kafka = new(kafka.Topic)
					}
					if s.lettersFail {
						table.To(route.Key{Topic: set.DeadLetter}).Note(denied)
					}
					table.Review(t.Context())
				}
			})
		})
	}
}
