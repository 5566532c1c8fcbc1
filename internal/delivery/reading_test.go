package delivery_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/route"
)

// words reads each word as a log, except those that stand for a finding.
type words struct{}

var readWords = input.Config{Formats: []input.Format{{Name: "words", New: func() input.Decoder { return words{} }}, input.OTLP}}

func (words) Decode(p *otlp.Payload, doc input.Document) *otlp.Error {
	var good []string
	for word := range strings.FieldsSeq(string(doc.Bytes)) {
		switch word {
		case "bad":
			why := otlp.Errorf(otlp.ReasonMalformed, "a bad word")
			why.Signal = otlp.Logs
			if e := p.SetAside([]byte(word), why); e != nil {
				return e
			}
		case "unknown":
			p.NoteUnknown([]byte(word), func() string { return "resourceLogs" })
		case "renumbered":
			p.Renumbered = true
		default:
			good = append(good, word)
		}
	}
	return input.OTLP.New().Decode(p, input.Document{Bytes: logs(good...)})
}

func TestBadItems(t *testing.T) {
	const delivered, returned = delivery.Delivered, delivery.Returned
	huge := strings.Repeat("x", 2*largestRecord)
	afterFirst := otlp.Set{{From: 1 << 32, To: otlp.Everything.To}}
	for name, c := range map[string]struct {
		policy  delivery.OnInvalid
		value   string
		message delivery.Message
		want    summary
	}{
		"a letter each":               {value: "bad a bad b", want: summary{delivered, 2, 2, 0}},
		"all bad":                     {value: "bad bad", want: summary{delivered, 0, 2, 0}},
		"beside one too large":        {value: "bad a " + huge, want: summary{delivered, 1, 2, 0}},
		"drop":                        {policy: delivery.Drop, value: "bad a bad", want: summary{delivered, 1, 0, 2}},
		"fallback":                    {policy: delivery.Fallback, value: "a bad", want: summary{returned, 0, 0, 0}},
		"replayed":                    {value: "a bad", message: delivery.Message{Replay: true}, want: summary{delivered, 1, 1, 0}},
		"replayed, all bad":           {value: "bad bad", message: delivery.Message{Replay: true}, want: summary{returned, 0, 0, 0}},
		"replayed, bad and too large": {value: "bad " + huge, message: delivery.Message{Replay: true}, want: summary{returned, 0, 0, 0}},
		"progress":                    {value: "a b bad renumbered", message: delivery.Message{Only: afterFirst}, want: summary{delivered, 1, 1, 0}},
		"old progress":                {value: "a b", message: delivery.Message{Only: afterFirst, OldNumbering: true}, want: summary{delivered, 1, 0, 0}},
		"old progress, bad item":      {value: "a b bad", message: delivery.Message{Only: afterFirst, OldNumbering: true}, want: summary{delivered, 2, 1, 0}},
		"old progress, renumbered":    {value: "a b renumbered", message: delivery.Message{Only: afterFirst, OldNumbering: true}, want: summary{delivered, 2, 0, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			w, _ := start(t, delivery.Config{Input: readWords, OnInvalid: c.policy})
			c.message.Value = []byte(c.value)
			r := try(t, w, &c.message)
			if got := summarize(r); got != c.want {
				t.Errorf("got %+v with the error %v, want %+v", got, r.Err, c.want)
			}
		})
	}
}

func TestARetryRepeatsNoBadItemAndNoCount(t *testing.T) {
	for _, topic := range []string{route.DefaultLogsTopic, route.DefaultDeadLetterTopic} {
		w, cluster := start(t, delivery.Config{Input: readWords})
		cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: topic, Err: kerr.TopicAuthorizationFailed, Count: 1})
		m := &delivery.Message{ID: "1", Value: []byte("bad a unknown bad unknown b")}
		first, second := try(t, w, m), try(t, w, m)
		second.Add(&first.Tally)
		if got := summarize(second); first.Outcome != delivery.Failed || got != (summary{delivery.Delivered, 2, 2, 0}) || second.Unknown != 2 {
			t.Errorf("%s refused once (%v): got %+v and %d unknown fields", topic, first.Err, got, second.Unknown)
		}
	}
}

func TestTheEventTimeTellsMessagesApartUnlessTheyAreOTLP(t *testing.T) {
	for format, c := range map[string]struct {
		value   []byte
		written int
	}{
		"words": {[]byte("a " + strings.Repeat("x", largestRecord)), 1},
		"OTLP":  {logs("a", strings.Repeat("x", largestRecord)), 0},
	} {
		w, cluster := start(t, delivery.Config{Input: readWords})
		cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: route.DefaultDeadLetterTopic, Err: kerr.TopicAuthorizationFailed, Count: 1})
		m := &delivery.Message{ID: "1", Value: c.value, Headers: map[string]string{input.FormatHeader: format}, EventTime: time.Unix(1, 0)}
		try(t, w, m)
		m.EventTime = time.Unix(2, 0)
		if got := try(t, w, m).Written[otlp.Logs].Records; got != c.written {
			t.Errorf("%s: the second message wrote %d records, want %d", format, got, c.written)
		}
	}
}
