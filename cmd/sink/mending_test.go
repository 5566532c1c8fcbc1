package main

import (
	"strings"
	"testing"
	"time"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"

	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func TestShowAndDiscard(t *testing.T) {
	o := operator{sinktest.NewFake(t), t, sinktest.Build(t)}
	broken := "{\x1b[2J\xff" + strings.Repeat("x", 2<<20)
	batch := sinktest.Messages([]byte(broken))
	batch[0].EventTime, batch[0].Headers = time.Unix(7, 123456789), map[string]string{"Content-Encoding": "identity"}
	o.post(o.letter("a", oneLog, 1), o.letter("b", oneLog, 1), o.letter("c", oneLog, 1), o.letter("d", oneLog, 2))
	o.Exec(o.binary).Dial().Expect(sinkpb.Status_SUCCESS, batch)

	o.run("list --json", 0, `"input":"otlp","event_time":"1970-01-01T00:00:07.123456789Z","content_encoding":"identity"`)
	if got := o.run("show --reason=malformed,not_otlp", 0); got != broken {
		t.Errorf("show gave %d bytes that are not the letter's %d", len(got), len(broken))
	}
	if got := o.run("list --json --position=0/1", 0, `"message_id":"b"`); strings.Count(got, "\n") != 1 {
		t.Errorf("one position listed:\n%s", got)
	}
	o.run("show", exitUsage, "--position")
	o.run("show --position=7", exitUsage, "such as 0/17")
	o.run("show --position=0/0,0/1", exitFailure, "more than one")
	o.run("show --position=0/3", exitFailure, "incomplete")
	o.run("discard", exitUsage, "--position")
	o.run("discard --position=0/1,5/0", exitFailure, "no letter is listed at 5/0")

	o.run("discard --position=0/0,0/3", 0, "2 discarded.")
	o.run("replay --position=0/1", 0, "1 replayed.")
	o.run("discard --position=0/0,0/1", 0, "0 discarded.")
	o.run("list --position=0/0 --json", 0, `"state":"discarded"`)
	o.run("replay --reason=too_deep", 0, "1 already replayed, 2 discarded, 1 replayed.")
	o.wantRecords(o.Topic(convert.Logs), 2)
}

func TestALetterIsEscapedForATerminal(t *testing.T) {
	var out strings.Builder
	err := writeEscaped(&out, []byte("a\x1b[2J\r\nb\u009b\x9b"))
	if want := "a\\x1b[2J\\r\nb\\u009b\ufffd\n"; err != nil || out.String() != want {
		t.Errorf("got %q, %v; want %q", &out, err, want)
	}
}
