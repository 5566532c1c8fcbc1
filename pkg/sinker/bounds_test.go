package sinker_test

import (
	"strings"
	"testing"
	"time"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"

	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func TestHeadersCountTowardsTheOutputLimit(t *testing.T) {
	t.Parallel()
	rig := sinktest.New(t)
	cfg := rig.Config(convert.FormatProtobuf)
	cfg.Set("MAX_OUTPUT_BYTES", 1<<20)
	cfg.Set("COPY_HEADERS", "note")
	batch := sinktest.Messages(otlptest.Numbered(convert.Logs, 0, 200), otlptest.Numbered(convert.Logs, 200, 2))
	for i := range batch {
		batch[i].Headers = map[string]string{"note": strings.Repeat("x", 8<<10)}
	}
	rig.Start(cfg).Dial().Expect(sinkpb.Status_SUCCESS, batch)
	letters := rig.Read(rig.DeadLetterTopic())
	if len(letters) != 1 || sinktest.Header(letters[0], "otelsink.reason") != "output_too_large" {
		t.Errorf("%d dead letters, want one for output_too_large", len(letters))
	}
	if got := len(rig.Read(rig.Topic(convert.Logs))); got != 2 {
		t.Errorf("%d records, want the small payload's 2", got)
	}
}

func TestAPayloadThatOutlastsTheTimeoutStillFinishes(t *testing.T) {
	t.Parallel()
	rig := sinktest.NewFake(t)
	cfg := rig.Config(convert.FormatJSON)
	cfg.Set("TIMEOUT", 40*time.Millisecond)
	slow := `{"body":{"stringValue":"` + strings.Repeat(`\u0001`, 5<<20) + `"}}`
	payload := otlptest.Gzip([]byte(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[` + slow + `,{"eventName":"good"}]}]}]}`))
	client, err := numaflowtest.Dial(rig.Ctx, rig.Start(cfg).SocketDir, numaflowtest.Options{MaxRetries: 100})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = client.Close() }()
	if _, err := client.Write(rig.Ctx, sinktest.Messages(payload)); err != nil {
		t.Fatal(err)
	}
	if records, letters := rig.Read(rig.Topic(convert.Logs)), rig.Read(rig.DeadLetterTopic()); len(records) != 1 || len(letters) == 0 {
		t.Errorf("%d records and %d parts of dead letters, want the good log and a letter", len(records), len(letters))
	}
}
