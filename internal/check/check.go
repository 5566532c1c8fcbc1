// Package check tries a configuration against Kafka and the schema registry.
// It writes no records, creates no topics and registers no schemas.
package check

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/delivery"
)

// Status is the verdict on one thing.
type Status string

// The verdicts. A thing is Skipped when an earlier failure keeps it from being tried.
// A Warning is for what works but puts records at risk. Unknown is for what
// could be neither proved nor disproved.
const (
	OK      Status = "ok"
	Warning Status = "warn"
	Unknown Status = "unknown"
	Failed  Status = "FAIL"
	Skipped Status = "skip"
)

// A Result is one line of the report. Its text may quote a server, so escape it
// for a terminal.
type Result struct {
	Status Status
	Name   string
	// Detail is what was found or, after a failure, the cause and the fix.
	Detail string
}

// Run reports on the connection, authentication, each topic, each schema and each
// rule, in that order. It blocks for cfg.Timeout at most. The error is for a
// configuration that cannot be tried at all.
func Run(ctx context.Context, cfg delivery.Config) ([]Result, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(cfg.Timeout, delivery.DefaultTimeout))
	defer cancel()

	var seen handshakes
	cfg.Kafka.Options = append(slices.Clip(cfg.Kafka.Options),
		kgo.WithHooks(&seen),
		kgo.WithContext(ctx),                       // a request's own context does not end a handshake
		kgo.RequestRetries(len(cfg.Kafka.Brokers)), // enough to try each address
	)
	writer, err := delivery.New(cfg)
	if err != nil {
		return nil, err
	}
	defer writer.Close(ctx)

	// The two checks run at once, so that a silent service cannot use up the other's time.
	var kafkaResults []Result
	var kafkaDone sync.WaitGroup
	kafkaDone.Go(func() { kafkaResults = checkKafka(ctx, writer, cfg, &seen) })
	schemaResults, err := checkSchemas(ctx, cfg, writer.Destinations())
	kafkaDone.Wait()
	return slices.Concat(kafkaResults, schemaResults, describeRules(cfg)), err
}
