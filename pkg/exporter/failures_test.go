package exporter_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sr"
	"go.opentelemetry.io/otel/attribute"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
	"github.com/otelsink/otelsink/pkg/exporter"
)

func wantRecords(t *testing.T, rig *sinktest.Rig, signal convert.Signal, want int) {
	t.Helper()
	if got := len(rig.Read(rig.Topic(signal))); got != want {
		t.Errorf("%s: %d records, want %d", signal, got, want)
	}
}

func wantIs(t *testing.T, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Errorf("got the error %v, want %v", err, target)
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	for want, opt := range map[string]exporter.Option{
		"WithBrokers":             exporter.WithBrokers(),
		"WithTopic":               exporter.WithTopic("otel-{service}"),
		"WithMaxRequestBytes":     exporter.WithMaxRequestBytes(1000),
		"WithTimeout":             exporter.WithTimeout(-1),
		"WithSerializationFormat": exporter.WithSerializationFormat(200),
		"WithTableLayout":         exporter.WithSerializationFormat(exporter.SerializationFormatSchemaRegistryAvro),
		"WithSchemaRegistryURL":   exporter.WithSerializationFormat(exporter.SerializationFormatSchemaRegistryJSON),
		"schema registry URL":     exporter.WithSchemaRegistryURL("registry"),
	} {
		_, err := exporter.NewLogExporter(exporter.WithBrokers("127.0.0.1:0"), opt)
		wantError(t, err, want)
	}
}

func TestOversizeItemIsNamedAndSiblingsAreWritten(t *testing.T) {
	noise := make([]byte, 20_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	data := requests(t, 100, map[int]attribute.Value{3: attribute.ByteSliceValue(noise)})
	for _, limit := range []string{"readable", "hidden"} {
		t.Run(limit, func(t *testing.T) {
			rig := sinktest.NewFake(t)
			if limit == "hidden" {
				rig.Cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Err: kerr.TopicAuthorizationFailed, Count: -1})
			}
			x := ours(t, rig)
			for _, signal := range convert.Signals {
				rig.CreateTopic(rig.Topic(signal), 1, map[string]*string{"max.message.bytes": new("10000")})
				err := x.export(rig.Ctx, signal, data)
				wantIs(t, err, exporter.ErrDropped)
				wantError(t, err, "1 of 100", `"item3"`, `"shop"`, "max.message.bytes")
				wantRecords(t, rig, signal, 99)
			}
			if rig.Partitions(rig.DeadLetterTopic()) != 0 {
				t.Error("a dead-letter topic was created")
			}
		})
	}
}

func TestUnwritableItemsSpareTheirSiblings(t *testing.T) {
	nested := func(arrays int) attribute.Value {
		v := attribute.IntValue(1)
		for range arrays {
			v = attribute.SliceValue(v)
		}
		return v
	}
	rig := sinktest.NewFake(t)
	x, data := ours(t, rig), requests(t, 3, nil)
	// A record, its body and two messages for each array make 100 and 102.
	data.logs[0].SetBody(nested(49))
	data.logs[1].SetBody(nested(50))
	wantError(t, x.export(rig.Ctx, convert.Logs, data), "1 of 3", `"item1"`, "100 messages deep")
	wantRecords(t, rig, convert.Logs, 2)

	metrics := data.metrics.ScopeMetrics[0].Metrics
	metrics[0].Data, metrics[2].Data = nil, metricdata.Sum[int64]{}
	wantError(t, x.export(rig.Ctx, convert.Metrics, data), "2 of 3", `metric "item0"`, "unknown aggregation")
	wantRecords(t, rig, convert.Metrics, 1)
}

func TestRefusalComesAtOnceAndTheSameDataCanFollow(t *testing.T) {
	rig := sinktest.NewFake(t)
	rig.CreateTopic(rig.Topic(convert.Traces), 1, nil)
	x, data := ours(t, rig), requests(t, 1, nil)
	rig.Cluster.Fault(sinktest.Refusal("", kerr.TopicAuthorizationFailed, 1)) // a retry would succeed
	wantIs(t, x.export(rig.Ctx, convert.Traces, data), kerr.TopicAuthorizationFailed)
	for range 2 {
		must(t, x.export(rig.Ctx, convert.Traces, data))
	}
	wantRecords(t, rig, convert.Traces, 2)
}

func TestOnlyABusyRegistryIsRetried(t *testing.T) {
	for status, retried := range map[int]bool{503: true, 429: true, 401: false} {
		rig := sinktest.NewFake(t)
		var answered atomic.Bool
		rig.Registry.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			if user, _, _ := r.BasicAuth(); user != "me" || r.UserAgent() != "mine" {
				t.Error("a registry option was lost")
			}
			if answered.Swap(true) {
				return false
			}
			w.WriteHeader(status)
			return true
		})
		x := ours(t, rig, exporter.WithSchemaRegistryURL(rig.RegistryURL),
			exporter.WithSchemaRegistryOptions(sr.BasicAuth("me", "secret")), exporter.WithSchemaRegistryOptions(sr.UserAgent("mine")))
		if err := x.export(rig.Ctx, convert.Logs, requests(t, 1, nil)); (err == nil) != retried {
			t.Errorf("after HTTP %d: %v", status, err)
		}
	}
}

// refuseDials makes a broker look down for the first n connections.
func refuseDials(n int64) exporter.Option {
	var dials atomic.Int64
	return exporter.WithKafkaOptions(kgo.RequestRetries(0), kgo.Dialer(func(ctx context.Context, network, host string) (net.Conn, error) {
		if dials.Add(1) <= n {
			return nil, &net.OpError{Op: "dial", Net: network, Err: syscall.ECONNREFUSED}
		}
		return new(net.Dialer).DialContext(ctx, network, host)
	}))
}

func TestBrokerThatIsDownIsRetriedUntilTheTimeout(t *testing.T) {
	rig, data := sinktest.NewFake(t), requests(t, 5, nil)
	err := ours(t, rig, refuseDials(1<<40), exporter.WithTimeout(300*time.Millisecond)).export(rig.Ctx, convert.Logs, data)
	wantIs(t, err, context.DeadlineExceeded)
	wantIs(t, err, syscall.ECONNREFUSED)
	must(t, ours(t, rig, refuseDials(4)).export(rig.Ctx, convert.Logs, data))
	wantRecords(t, rig, convert.Logs, 5)
}

func TestFlushAndShutdownWithAnExportUnderWay(t *testing.T) {
	for _, answered := range []bool{true, false} {
		rig := sinktest.NewFake(t)
		x, data := ours(t, rig), requests(t, 5, nil)
		held, release := rig.HoldProduce()
		exported := make(chan error, 1)
		go func() { exported <- x.export(rig.Ctx, convert.Logs, data) }()
		<-held
		short, cancel := context.WithTimeout(rig.Ctx, 20*time.Millisecond)
		wantIs(t, x.logs.ForceFlush(short), context.DeadlineExceeded)
		cancel()
		if answered {
			go release()
			must(t, x.logs.Shutdown(rig.Ctx))
			must(t, <-exported)
			wantRecords(t, rig, convert.Logs, 5)
		} else {
			wantIs(t, x.logs.Shutdown(short), context.DeadlineExceeded)
			wantIs(t, <-exported, exporter.ErrShutdown)
		}
	}
}

func TestNothingIsWrittenWhenEmptyCancelledOrShutDown(t *testing.T) {
	rig := sinktest.NewFake(t)
	x, data := ours(t, rig), requests(t, 1, nil)
	cancelled, cancel := context.WithCancel(rig.Ctx)
	cancel()
	for _, signal := range convert.Signals {
		must(t, x.export(rig.Ctx, signal, requests(t, 0, nil)))
		wantIs(t, x.export(cancelled, signal, data), context.Canceled)
	}
	must(t, errors.Join(x.shutdown(rig.Ctx)...))
	must(t, errors.Join(append(x.shutdown(cancelled), x.logs.ForceFlush(cancelled))...))
	for signal, want := range map[convert.Signal]error{
		convert.Traces: exporter.ErrShutdown, convert.Metrics: sdkmetric.ErrExporterShutdown, convert.Logs: sdklog.ErrExporterShutdown,
	} {
		wantIs(t, x.export(rig.Ctx, signal, data), want)
		wantRecords(t, rig, signal, 0)
	}
}
