package main

import (
	"context"

	"github.com/numaproj/numaflow-go/pkg/sinker"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"google.golang.org/protobuf/proto"

	"github.com/otelsink/otelsink/bench/internal/input"
	"github.com/otelsink/otelsink/bench/internal/plainexport"
	"github.com/otelsink/otelsink/bench/internal/sdkdata"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/pkg/convert"
	"github.com/otelsink/otelsink/pkg/exporter"
)

// exporters has at least the function for a job's signal.
type exporters struct {
	spans   func(context.Context, []sdktrace.ReadOnlySpan) error
	metrics func(context.Context, *metricdata.ResourceMetrics) error
	logs    func(context.Context, []sdklog.Record) error
}

func otelsinkExporters(job input.Job) (exporters, error) {
	format := exporter.SerializationFormatProtobuf
	if job.Format.JSON() {
		format = exporter.SerializationFormatJSON
	}
	options := []exporter.Option{exporter.WithBrokers(job.Broker), exporter.WithTopic(job.Topic), exporter.WithSerializationFormat(format)}
	switch job.Signal {
	case convert.Traces:
		e, err := exporter.NewTraceExporter(options...)
		if err != nil {
			return exporters{}, err
		}
		return exporters{spans: e.ExportSpans}, nil
	case convert.Metrics:
		e, err := exporter.NewMetricExporter(options...)
		if err != nil {
			return exporters{}, err
		}
		return exporters{metrics: e.Export}, nil
	}
	e, err := exporter.NewLogExporter(options...)
	if err != nil {
		return exporters{}, err
	}
	return exporters{logs: e.Export}, nil
}

func straightforwardExporters(job input.Job) (exporters, error) {
	client, err := newClient(job)
	e := plainexport.Exporter{Client: client, JSON: job.Format.JSON()}
	return exporters{e.ExportSpans, e.ExportMetrics, e.ExportLogs}, err
}

// exporting makes a contender that turns every payload into the SDK's data
// beforehand, and exports the one that each message names.
func exporting(open func(input.Job) (exporters, error)) func(context.Context, input.Job) error {
	return func(ctx context.Context, job input.Job) error {
		e, err := open(job)
		if err != nil {
			return err
		}
		switch job.Signal {
		case convert.Traces:
			return serveExports(ctx, job, sdkdata.Spans, e.spans)
		case convert.Metrics:
			return serveExports(ctx, job, sdkdata.Metrics, e.metrics)
		}
		return serveExports(ctx, job, sdkdata.Logs, e.logs)
	}
}

func serveExports[Request proto.Message, Data any](ctx context.Context, job input.Job, prepare func(Request) Data, export func(context.Context, Data) error) error {
	payloads, err := job.Load()
	if err != nil {
		return err
	}
	var ready []Data
	for _, payload := range payloads {
		request, err := otlptest.DecodeRequest(job.Signal, payload.Bytes)
		if err != nil {
			return err
		}
		ready = append(ready, prepare(request.(Request)))
	}
	return serve(ctx, job, func(d sinker.Datum) error {
		i, err := payloadIndex(d)
		if err != nil {
			return err
		}
		return export(ctx, ready[i])
	}, func() error { return nil })
}
