// Command collector is the OpenTelemetry Collector's OTLP receiver wired straight
// to its Kafka exporter. With no queue, processor or self-telemetry, this is the
// cheapest that the Collector can be, and like the sink it answers only after
// Kafka has.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os/signal"
	"syscall"

	"github.com/open-telemetry/opentelemetry-collector-contrib/exporter/kafkaexporter"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/receiver/receivertest"
)

var (
	broker   = flag.String("broker", "", "Kafka's address")
	topic    = flag.String("topic", "", "topic to write")
	name     = flag.String("signal", "", "traces, metrics or logs")
	encoding = flag.String("encoding", "", "otlp_proto or otlp_json")
	protocol = flag.String("protocol", "", "grpc or http")
	socket   = flag.String("socket", "", "Unix socket to listen on")
	addr     = flag.String("addr", "", "TCP address to listen on, in place of the socket")
	codec    = flag.String("compression", "snappy", "compression of record batches")
	rules    = flag.Bool("rules", false, "filter, sample and redact as the benchmark's rules do")
	large    = flag.Int("max-message-bytes", 0, "raises the size limits, for requests that the defaults refuse")
)

type object = map[string]any

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	producer := object{"compression": *codec, "required_acks": -1}
	listener := object{"endpoint": *socket, "transport": "unix"}
	if *addr != "" {
		listener = object{"endpoint": *addr}
	}
	if *large > 0 {
		producer["max_message_bytes"] = *large
		if *protocol == "grpc" {
			listener["max_recv_msg_size_mib"] = *large >> 20
		}
	}
	exporters, receivers := kafkaexporter.NewFactory(), otlpreceiver.NewFactory()
	exporting, receiving := exporters.CreateDefaultConfig(), receivers.CreateDefaultConfig()
	err := errors.Join(
		confmap.NewFromStringMap(object{
			"brokers": []any{*broker}, *name: object{"topic": *topic, "encoding": *encoding},
			"producer": producer, "sending_queue": object{"enabled": false},
		}).Unmarshal(exporting),
		confmap.NewFromStringMap(object{"protocols": object{*protocol: listener}}).Unmarshal(receiving),
	)
	if err != nil {
		return err
	}

	out, in := exportertest.NewNopSettings(exporters.Type()), receivertest.NewNopSettings(receivers.Type())
	var pipeline []component.Component
	switch *name {
	case "traces":
		e, exportErr := exporters.CreateTraces(ctx, out, exporting)
		next, rulesErr := tracesThroughRules(ctx, e, &pipeline)
		r, receiveErr := receivers.CreateTraces(ctx, in, receiving, next)
		pipeline, err = append(pipeline, e, r), errors.Join(exportErr, rulesErr, receiveErr)
	case "metrics":
		e, exportErr := exporters.CreateMetrics(ctx, out, exporting)
		r, receiveErr := receivers.CreateMetrics(ctx, in, receiving, e)
		pipeline, err = append(pipeline, e, r), errors.Join(exportErr, receiveErr)
	case "logs":
		e, exportErr := exporters.CreateLogs(ctx, out, exporting)
		next, rulesErr := logsThroughRules(ctx, e, &pipeline)
		r, receiveErr := receivers.CreateLogs(ctx, in, receiving, next)
		pipeline, err = append(pipeline, e, r), errors.Join(exportErr, rulesErr, receiveErr)
	default:
		err = fmt.Errorf("unknown signal %q", *name)
	}
	if err != nil {
		return err
	}
	for _, c := range pipeline {
		if err := c.Start(ctx, componenttest.NewNopHost()); err != nil {
			return err
		}
	}
	<-ctx.Done()
	return nil
}
