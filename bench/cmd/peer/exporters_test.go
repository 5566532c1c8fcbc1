package main

import (
	"errors"
	"slices"
	"testing"

	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/otelsink/otelsink/bench/internal/input"
	"github.com/otelsink/otelsink/bench/internal/sdkdata"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

// The comparison is fair only if neither leaves out what the other writes.
func TestExportersWriteTheSameRecords(t *testing.T) {
	const items = 512
	rig := sinktest.NewFake(t)
	for _, signal := range convert.Signals {
		written := func(name string, open func(input.Job) (exporters, error)) (records []string) {
			job := input.Job{Spec: input.Spec{Signal: signal}, Format: convert.FormatProtobuf, Broker: rig.Brokers[0], Topic: name + "-" + signal.String()}
			rig.CreateTopic(job.Topic, 1, nil)
			e, err := open(job)
			if err != nil {
				t.Fatal(err)
			}
			switch request := otlptest.Workload(signal, 1, items).(type) {
			case *tracepb.TracesData:
				err = e.spans(rig.Ctx, sdkdata.Spans(request))
			case *metricspb.MetricsData:
				err = e.metrics(rig.Ctx, sdkdata.Metrics(request))
			case *logspb.LogsData:
				err = e.logs(rig.Ctx, sdkdata.Logs(request))
			}
			for _, r := range rig.Read(job.Topic) {
				m, decodeErr := otlptest.DecodeRecord(signal, job.Format, r.Value)
				wire, encodeErr := proto.Marshal(m)
				records, err = append(records, string(r.Key)+" "+string(wire)), errors.Join(err, decodeErr, encodeErr)
			}
			if err != nil || len(records) != items {
				t.Fatalf("%s: %d records, error %v", job.Topic, len(records), err)
			}
			return records
		}
		if !slices.Equal(written("ours", otelsinkExporters), written("plain", straightforwardExporters)) {
			t.Errorf("the records of %s differ", signal)
		}
	}
}
