package main

import (
	"context"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/numaproj/numaflow-go/pkg/sinker"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/bench/internal/input"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/pkg/convert"
)

// newClient has franz-go's defaults: snappy, acks=all and idempotence.
func newClient(job input.Job) (*kgo.Client, error) {
	return kgo.NewClient(kgo.SeedBrokers(job.Broker), kgo.DefaultProduceTopic(job.Topic))
}

// serve runs a sinker on the SDK's server. It calls each for every message and
// then end, and fails the whole batch on any error.
func serve(ctx context.Context, job input.Job, each func(sinker.Datum) error, end func() error) error {
	return sinker.NewServer(sinker.SinkerFunc(func(_ context.Context, messages <-chan sinker.Datum) sinker.Responses {
		var responses sinker.Responses
		var err error
		for d := range messages {
			responses = append(responses, sinker.ResponseOK(d.ID()))
			if err == nil {
				err = each(d)
			}
		}
		if err == nil {
			err = end()
		}
		for i := 0; err != nil && i < len(responses); i++ {
			responses[i] = sinker.ResponseFailure(responses[i].ID, err.Error())
		}
		return responses
	}), sinker.WithSockAddr(filepath.Join(job.Dir, "sink.sock")),
		sinker.WithServerInfoFilePath(filepath.Join(job.Dir, "sinker-server-info"))).Start(ctx)
}

// payloadIndex returns the payload that the driver names in a message's ID.
func payloadIndex(d sinker.Datum) (int, error) {
	_, index, _ := strings.Cut(d.ID(), "-")
	return strconv.Atoi(index)
}

// straightforward decodes into structs, encodes each record, and produces the
// batch in one call.
func straightforward(ctx context.Context, job input.Job) error {
	client, err := newClient(job)
	if err != nil {
		return err
	}
	var batch []*kgo.Record
	return serve(ctx, job, func(d sinker.Datum) error {
		records, err := otlptest.Oracle(job.Signal, d.Value(), convert.Options{Format: job.Format})
		for _, r := range records {
			batch = append(batch, &kgo.Record{Key: r.Key, Value: r.Value})
		}
		return err
	}, func() error {
		defer func() { batch = nil }()
		return client.ProduceSync(ctx, batch...).FirstErr()
	})
}

// floor converts nothing. It receives each message through the SDK and produces
// its records, which were made beforehand.
func floor(ctx context.Context, job input.Job) error {
	client, err := newClient(job)
	if err != nil {
		return err
	}
	ready, err := readyMade(job)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	var failure error
	promise := func(_ *kgo.Record, err error) {
		if err != nil {
			mu.Lock()
			failure = err
			mu.Unlock()
		}
	}
	return serve(ctx, job, func(d sinker.Datum) error {
		i, err := payloadIndex(d)
		if err != nil {
			return err
		}
		records := append([]kgo.Record(nil), ready[i]...)
		for j := range records {
			client.Produce(ctx, &records[j], promise)
		}
		return nil
	}, func() error {
		if err := client.Flush(ctx); err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		return failure
	})
}

func readyMade(job input.Job) ([][]kgo.Record, error) {
	payloads, err := job.Load()
	if err != nil {
		return nil, err
	}
	converter, ready := convert.New(convert.Options{Format: job.Format}), make([][]kgo.Record, len(payloads))
	for i, payload := range payloads {
		p, err := converter.Parse(payload.Bytes, job.Signal)
		if err != nil {
			return nil, err
		}
		for it := range p.Items() {
			ready[i] = append(ready[i], kgo.Record{Key: it.AppendKey(nil), Value: it.AppendRecord(nil)})
		}
		p.Release()
	}
	return ready, nil
}
