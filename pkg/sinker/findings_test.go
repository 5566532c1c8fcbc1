package sinker_test

import (
	"bytes"
	"testing"
	"time"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"

	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func TestTheEventTimeReachesTheReader(t *testing.T) {
	t.Parallel()
	rig := sinktest.NewFake(t)
	batch := sinktest.Messages([]byte("a line\n"))
	batch[0].Headers, batch[0].EventTime = map[string]string{"otel-input": "logs"}, time.Unix(1700000000, 123456789)
	rig.Start(rig.Config(convert.Options{}.Format)).Dial().Expect(sinkpb.Status_SUCCESS, batch)
	if got := only(t, rig.Read(rig.Topic(convert.Logs))).Value; !bytes.Contains(got, []byte("1700000000123456789")) {
		t.Errorf("the record lacks the event time: %s", got)
	}
}
