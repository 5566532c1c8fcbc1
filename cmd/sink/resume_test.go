package main

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/deadletter"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func TestReplayGoesOnWhereAFailedOneStopped(t *testing.T) {
	o := operator{sinktest.NewFake(t), t, sinktest.Build(t)}
	value := append(otlptest.JSON(otlptest.NumberedRequest(convert.Traces, 0, 0, 0)), otlptest.JSON(otlptest.NumberedRequest(convert.Logs, 0, 0, 0, 0))...)
	letter := deadletter.Letter{ID: deadletter.ContentID(value), Reason: "too_deep", Time: time.Now()}
	o.post(&kgo.Record{Key: []byte("m"), Value: value, Headers: letter.Headers(1, 1)})

	denied := o.Cluster.Fault(sinktest.Refusal(o.Topic(convert.Logs), kerr.TopicAuthorizationFailed, -1))
	for range 2 {
		o.run("replay --retry-for=0s", exitFailure, "1 failed.")
		o.wantRecords(o.Topic(convert.Traces), 2)
	}
	o.run("list", 0, "waiting")
	denied.Remove()
	o.run("replay", 0, "1 replayed.")
	o.run("replay", 0, "1 already replayed.")
	o.wantRecords(o.Topic(convert.Traces), 2)
	o.wantRecords(o.Topic(convert.Logs), 3)
}

func TestAPasswordThatLooksLikeAFlagIsNotEchoed(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), sinktest.Build(t), "--sasl-password", "-hunter2").CombinedOutput()
	if err == nil || !strings.Contains(string(out), "OTELSINK_BROKERS") || strings.Contains(string(out), "hunter2") {
		t.Errorf("%v\n%s", err, out)
	}
}
