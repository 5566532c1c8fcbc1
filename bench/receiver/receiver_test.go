//go:build integration

// Package receiver_test has the OpenTelemetry Collector's own Kafka receiver read the
// batch layout from Apache Kafka. It is in this module to keep the Collector out of
// the main one.
package receiver_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/open-telemetry/opentelemetry-collector-contrib/receiver/kafkareceiver"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/otelsink/otelsink/internal/testkit/kafkatest"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheCollectorGetsWhatWasSent(t *testing.T) {
	broker := kafkatest.New(t, kafkatest.Options{Properties: map[string]string{"group.initial.rebalance.delay.ms": "0"}})
	t.Setenv("SINKTEST_BROKERS", broker.Addr())
	for format, encoding := range map[convert.Format]string{convert.FormatProtobuf: "otlp_proto", convert.FormatJSON: "otlp_json"} {
		for _, signal := range convert.Signals {
			t.Run(signal.String()+" as "+encoding, func(t *testing.T) {
				rig := sinktest.New(t)
				topic := rig.Topic(signal)
				// The limit is low enough for the larger payloads to be cut.
				rig.CreateTopic(topic, 3, map[string]*string{"max.message.bytes": new("20000")})
				cfg := rig.Config(format)
				cfg.Set("LAYOUT", "batch")
				stream := rig.Start(cfg).Dial()
				var sent [][]byte
				for seed, items := range []int{1, 40, 600} {
					sent = append(sent, otlptest.Protobuf(otlptest.Workload(signal, uint64(seed), items)))
				}
				stream.Deliver(sent...)
				if signal == convert.Metrics {
					sent = asTheCollectorHolds(t, sent)
				}

				received, records := receive(t, signal, broker.Addr(), topic, encoding), len(rig.Read(topic))
				for len(received()) < records {
					select {
					case <-time.After(50 * time.Millisecond):
					case <-rig.Ctx.Done():
						t.Fatalf("the Collector passed on %d of %d records", len(received()), records)
					}
				}
				got, want := sortedLeaves(t, signal, received()), sortedLeaves(t, signal, sent)
				if !slices.Equal(got, want) {
					t.Fatalf("the Collector's %d items differ from the %d that were sent", len(got), len(want))
				}
				t.Logf("%d spans, logs or points in %d records", len(got), records)
			})
		}
	}
}

// asTheCollectorHolds passes metrics through the Collector's own types, which cannot
// tell some absent messages from empty ones.
func asTheCollectorHolds(t *testing.T, requests [][]byte) (held [][]byte) {
	t.Helper()
	for _, request := range requests {
		metrics, err := new(pmetric.ProtoUnmarshaler).UnmarshalMetrics(request)
		must(t, err)
		request, err = new(pmetric.ProtoMarshaler).MarshalMetrics(metrics)
		must(t, err)
		held = append(held, request)
	}
	return held
}

func sortedLeaves(t *testing.T, signal convert.Signal, requests [][]byte) (all []string) {
	t.Helper()
	for _, request := range requests {
		leaves, err := otlptest.Leaves(signal, request)
		must(t, err)
		all = append(all, leaves...)
	}
	slices.Sort(all)
	return all
}

// receive starts a receiver. The function returns what that has passed on so far, as protobuf.
func receive(t *testing.T, signal convert.Signal, broker, topic, encoding string) (received func() [][]byte) {
	t.Helper()
	factory := kafkareceiver.NewFactory()
	cfg, settings := factory.CreateDefaultConfig(), receivertest.NewNopSettings(factory.Type())
	must(t, confmap.NewFromStringMap(map[string]any{
		"brokers": []any{broker}, "group_id": topic, "initial_offset": "earliest",
		signal.String(): map[string]any{"topics": []any{topic}, "encoding": encoding},
	}).Unmarshal(cfg))

	var receiver component.Component
	var err error
	switch signal {
	case convert.Traces:
		next := new(consumertest.TracesSink)
		receiver, err = factory.CreateTraces(t.Context(), settings, cfg, next)
		received = marshalled(t, next.AllTraces, new(ptrace.ProtoMarshaler).MarshalTraces)
	case convert.Metrics:
		next := new(consumertest.MetricsSink)
		receiver, err = factory.CreateMetrics(t.Context(), settings, cfg, next)
		received = marshalled(t, next.AllMetrics, new(pmetric.ProtoMarshaler).MarshalMetrics)
	default:
		next := new(consumertest.LogsSink)
		receiver, err = factory.CreateLogs(t.Context(), settings, cfg, next)
		received = marshalled(t, next.AllLogs, new(plog.ProtoMarshaler).MarshalLogs)
	}
	must(t, err)
	must(t, receiver.Start(t.Context(), componenttest.NewNopHost()))
	t.Cleanup(func() { must(t, receiver.Shutdown(context.Background())) })
	return received
}

func marshalled[T any](t *testing.T, all func() []T, marshal func(T) ([]byte, error)) func() [][]byte {
	return func() (requests [][]byte) {
		for _, data := range all() {
			request, err := marshal(data)
			must(t, err)
			requests = append(requests, request)
		}
		return requests
	}
}
