package main

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/otelsink/otelsink/internal/deadletter"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

// postLogs posts letters of one numbered log each.
func (o operator) postLogs(n int) {
	var letters []*kgo.Record
	for i := range n {
		letters = append(letters, o.letter(fmt.Sprint(i), otlptest.Numbered(convert.Logs, i, 1), 1))
	}
	o.post(letters...)
}

// interrupt starts a replay, and sends it SIGTERM while the broker holds its
// nth write to a topic. The replay must then fail, and say why.
func (o operator) interrupt(topic string, nth int) string {
	o.t.Helper()
	o.CreateTopic(topic, 1, nil)
	id := o.Cluster.TopicInfo(topic).TopicID
	held, released := make(chan struct{}), make(chan struct{})
	o.Cluster.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		for _, written := range request.(*kmsg.ProduceRequest).Topics {
			if written.TopicID != id && written.Topic != topic {
				continue
			}
			if nth--; nth == 0 {
				close(held)
				o.Cluster.SleepControl(func() { <-released })
			}
		}
		return nil, nil, false
	})

	var out bytes.Buffer
	cmd := o.command("replay")
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := cmd.Start(); err != nil {
		o.t.Fatal(err)
	}
	select {
	case <-held:
	case <-o.Ctx.Done():
	}
	_ = cmd.Process.Signal(syscall.SIGTERM) // its status is checked below
	time.Sleep(300 * time.Millisecond)      // time for a replay that does not drain to give up
	close(released)
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != exitFailure {
		o.t.Fatalf("%v, want status %d\n%s", err, exitFailure, &out)
	}
	return out.String()
}

func TestAnInterruptedReplayRepeatsNothing(t *testing.T) {
	binary := sinktest.Build(t)
	const letters = 2100 // several batches

	t.Run("during a write", func(t *testing.T) {
		o := operator{sinktest.NewFake(t, kfake.SleepOutOfOrder()), t, binary}
		o.postLogs(letters)
		out := o.interrupt(o.Topic(convert.Logs), 1)
		o.run("replay", 0)
		o.wantRecords(o.Topic(convert.Logs), letters)
		if !strings.Contains(out, "interrupted; replay again") {
			t.Errorf("the replay ended with %q", out[max(0, len(out)-200):])
		}
	})

	t.Run("between tries at a letter that is half written", func(t *testing.T) {
		o := operator{sinktest.NewFake(t), t, binary}
		value := append(otlptest.JSON(otlptest.NumberedRequest(convert.Traces, 0, 0, 0)), otlptest.JSON(otlptest.NumberedRequest(convert.Metrics, 0, 0))...)
		half := deadletter.Letter{ID: deadletter.ContentID(value), Reason: "too_deep", Time: time.Now()}
		o.post(&kgo.Record{Key: []byte("half"), Value: value, Headers: half.Headers(1, 1)}, o.letter("whole", oneLog, 1))
		denied := o.Cluster.Fault(sinktest.Refusal(o.Topic(convert.Metrics), kerr.TopicAuthorizationFailed, -1))
		// The first marker is the probe, and the second ends the first try.
		o.interrupt(o.DeadLetterTopic()+"-replayed", 2)
		denied.Remove()
		o.run("replay", 0, "1 already replayed, 1 replayed.")
		o.wantRecords(o.Topic(convert.Traces), 2)
		o.wantRecords(o.Topic(convert.Metrics), 1)
	})

	t.Run("by a closed pipe", func(t *testing.T) {
		o := operator{sinktest.NewFake(t), t, binary}
		o.postLogs(letters)
		reading, writing, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		_ = reading.Close()
		defer func() { _ = writing.Close() }()
		cmd := o.command("replay")
		cmd.Stdout = writing
		if err := cmd.Run(); err != nil {
			t.Error(err)
		}
		o.run("replay", 0)
		o.wantRecords(o.Topic(convert.Logs), letters)
	})
}
