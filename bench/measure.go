package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/otelsink/otelsink/bench/internal/input"
	"github.com/otelsink/otelsink/bench/internal/usage"
)

// A sample is one measurement.
type sample struct {
	cpu       float64 // µs of user and system time for each item
	rate      float64 // items a second
	p50, p99  float64 // ms for a batch
	peakMiB   float64
	wireBytes float64 // for each item; 0 on real Kafka
}

// A driver plays a contender's caller.
type driver interface {
	// send delivers the payloads with these indexes, and returns once all are acknowledged.
	send(ctx context.Context, indexes []int) error
	Close() error
}

// batchOf returns the next batch: Numaflow's 500 messages, or fewer if they are
// large, so that a slow contender's batch still ends in seconds.
func batchOf(payloads []input.Payload, next *int) (indexes []int) {
	const mostMessages, mostItems, mostBytes = 500, 50_000, 64 << 20
	for items, size := 0, 0; len(indexes) < mostMessages && items < mostItems && size < mostBytes; *next++ {
		i := *next % len(payloads)
		indexes, items, size = append(indexes, i), items+payloads[i].Items, size+len(payloads[i].Bytes)
	}
	return indexes
}

func (l *lab) measure(ctx context.Context, c *benchCase, who contender) (s sample, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute+*duration)
	defer cancel()
	payloads, err := l.payloads(c.Spec)
	if err != nil {
		return s, err
	}
	topic, err := l.newTopic(ctx, who.isCollector() && c.large())
	if err != nil {
		return s, err
	}
	defer topic.delete(ctx)
	job := input.Job{Spec: c.Spec, Format: c.format, Broker: topic.broker, Topic: topic.name}
	if job.Dir, err = os.MkdirTemp(l.dir, ""); err != nil {
		return s, err
	}

	cmd, dial := l.command(c, who, job, payloads)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	if err := cmd.Start(); err != nil {
		return s, err
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // an early exit shows as the driver's error
		cancel()
		close(exited)
	}()
	defer func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		force := time.AfterFunc(5*time.Second, func() { _ = cmd.Process.Kill() })
		defer force.Stop()
		if <-exited; err != nil {
			err = fmt.Errorf("%w\n%s", err, &stderr)
		}
	}()
	d, err := dial(ctx)
	if err != nil {
		return s, err
	}
	defer func() { _ = d.Close() }()

	var next, items, wantRecords int
	var latencies []float64
	load := func(least time.Duration) error {
		items, latencies = 0, nil
		for start := time.Now(); time.Since(start) < least; {
			batch, sent := batchOf(payloads, &next), time.Now()
			if err := d.send(ctx, batch); err != nil {
				return err
			}
			latencies = append(latencies, float64(time.Since(sent))/float64(time.Millisecond))
			for _, i := range batch {
				items += payloads[i].Items
				wantRecords += recordsFor(who, payloads[i])
			}
		}
		return nil
	}
	if err := load(*warmUp); err != nil {
		return s, err
	}
	cpu, wire, start := usage.CPU(cmd.Process.Pid), l.wireBytes.Load(), time.Now()
	if err := load(*duration); err != nil {
		return s, err
	}
	slices.Sort(latencies)
	s = sample{
		cpu:  float64(usage.CPU(cmd.Process.Pid)-cpu) / float64(time.Microsecond) / float64(items),
		rate: float64(items) / time.Since(start).Seconds(),
		p50:  latencies[len(latencies)/2], p99: latencies[len(latencies)*99/100],
		peakMiB: usage.PeakMiB(cmd.Process.Pid), wireBytes: float64(l.wireBytes.Load()-wire) / float64(items),
	}
	got, err := topic.records(ctx)
	if who == sinkBatch || who == sinkRules || who == collectorRules {
		// Partitions and rules decide their number, so only its bounds are known.
		wantRecords = max(min(got, wantRecords), 1)
	}
	if err != nil || got != wantRecords {
		return s, fmt.Errorf("the topic has %d records, want %d (error: %v)", got, wantRecords, err)
	}
	return s, nil
}

func recordsFor(who contender, p input.Payload) int {
	switch who {
	case perRequest:
		return 1
	case sinkTable, sinkAvro, otherTable:
		return p.Rows
	}
	return p.Items
}
