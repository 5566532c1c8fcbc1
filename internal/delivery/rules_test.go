package delivery_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/route"
	"github.com/otelsink/otelsink/internal/rules"
)

// The first message writes its small log and fails on its letter. The second has the
// same ID and payload, and writes that log only if it is not taken for a retry.
func TestHeadersThatConditionsNameTellMessagesApart(t *testing.T) {
	set, err := rules.Parse(`- {when: '"Tenant" in headers', set: {attributes: {shared: true}}}`, nil)
	if err != nil {
		t.Fatal(err)
	}
	type headers = map[string]string
	for name, c := range map[string]struct {
		first, second headers
		written       int
	}{
		"another value":    {headers{"tenant": "a"}, headers{"tenant": "b"}, 1},
		"empty, then none": {headers{"tenant": ""}, nil, 1},
		"another spelling": {headers{"tenant": "a"}, headers{"TENANT": "a"}, 0},
		"another header":   {headers{"other": "a"}, headers{"other": "b"}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			w, cluster := start(t, delivery.Config{Input: input.Config{Rules: set}})
			cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: route.DefaultDeadLetterTopic, Err: kerr.TopicAuthorizationFailed, Count: 1})
			value := logs("a", strings.Repeat("x", largestRecord))
			if r := try(t, w, &delivery.Message{ID: "1", Value: value, Headers: c.first}); r.Outcome != delivery.Failed {
				t.Fatalf("the first message came to %+v, want a failure", summarize(r))
			}
			r := try(t, w, &delivery.Message{ID: "1", Value: value, Headers: c.second})
			if got := r.Written[otlp.Logs].Records; got != c.written {
				t.Errorf("the second message wrote %d records, want %d", got, c.written)
			}
		})
	}
}
