package tail

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/route"
)

const (
	pollInterval = 500 * time.Millisecond
	// Timestamps come from writers' clocks, and so are not in order. A partition is
	// past Until only after lateRun records in a row are later by more than clockSlack.
	lateRun    = 1000
	clockSlack = time.Minute
)

var errPastUntil = errors.New("the rest of the partition is too late")

// Options says what to print.
type Options struct {
	Filter
	// Signal is the only one to read, or Auto.
	Signal otlp.Signal
	// Since and Until bound the stored records by their Kafka timestamps. Zero is no bound.
	Since, Until time.Time
	// Follow goes on to new records after stored ones.
	Follow bool
	// AllPartitions looks for a trace beyond the partition that its ID gives.
	AllPartitions bool
	JSON          bool
}

// readsStored reports whether the options ask for records that are already there.
func (o *Options) readsStored() bool { return o.Trace != nil || !o.Since.IsZero() || !o.Until.IsZero() }

type partition struct {
	topic string
	index int32
}

type tailer struct {
	Options
	topics  *route.Set
	reader  *kafka.Reader
	decoder *Decoder
	out     *printer
	next    map[partition]int64 // the first offset that following has not seen
}

// Run prints the items in the topics of a sink with the given settings, and writes
// progress and warnings to notes. Following ends with ctx, and without an error.
func Run(ctx context.Context, cfg delivery.Config, o Options, out, notes io.Writer) error {
	cfg.Input.Signal = otlp.Auto // every template has a say in whose a topic is
	topics, err := cfg.TopicSet()
	if err != nil {
		return err
	}
	decoder, err := NewDecoder(cfg.Input.Limits, cfg.Output, o.Filter)
	if err != nil {
		return err
	}
	reader, err := kafka.NewReader(cfg.Kafka.ClientOptions(), cfg.Timeout)
	if err != nil {
		return err
	}
	defer reader.Close()
	if _, err := reader.UseLiveBrokers(ctx); err != nil {
		return err
	}
	t := &tailer{o, topics, reader, decoder, newPrinter(&o, out, notes), map[partition]int64{}}
	err = t.run(ctx)
	return cmp.Or(t.out.finish(), err)
}

func (t *tailer) run(ctx context.Context) error {
	names, err := t.topicNames(ctx)
	if err != nil {
		return err
	}
	var stored []kafka.Range
	for _, topic := range names {
		ranges, err := t.start(ctx, topic)
		if err != nil {
			return err
		}
		stored = append(stored, ranges...)
	}
	if len(t.next) == 0 {
		t.out.note("none of the sink's topics exists yet")
	}
	if t.readsStored() {
		err := t.scan(ctx, stored)
		if err != nil || !t.Follow {
			return err
		}
	}
	t.out.note("following new records; Ctrl-C stops")
	return t.follow(ctx)
}

// start notes where a topic ends now, and returns its stored records from Since on.
func (t *tailer) start(ctx context.Context, topic string) ([]kafka.Range, error) {
	ranges, err := t.reader.Ranges(ctx, topic)
	if err != nil {
		return nil, err
	}
	for _, r := range ranges {
		t.next[partition{topic, r.Partition}] = r.End
	}
	ranges = t.narrow(topic, ranges)
	if t.Since.IsZero() {
		return ranges, nil
	}
	return t.reader.Since(ctx, ranges, t.Since)
}

// scan prints stored records. A topic that is denied fails it, but only after the others.
func (t *tailer) scan(ctx context.Context, ranges []kafka.Range) error {
	var total, done int64
	for _, r := range ranges {
		total += r.End - r.Start
	}
	var denied error
	for _, r := range ranges {
		signals, late := t.signalsOf(r.Topic), 0
		err := t.reader.Read(ctx, []kafka.Range{r}, func(record *kgo.Record) error {
			t.out.progress(done+record.Offset-r.Start, total)
			late++
			if t.Until.IsZero() || record.Timestamp.Sub(t.Until) <= clockSlack {
				late = 0
			}
			if late == lateRun {
				return errPastUntil
			}
			if t.inRange(record.Timestamp) {
				t.print(signals, record)
			}
			return t.out.err
		})
		switch {
		case errors.Is(err, kerr.TopicAuthorizationFailed):
			t.out.warn(err)
			denied = errors.New("some topics could not be read")
		case err != nil && !errors.Is(err, errPastUntil):
			return err
		}
		done += r.End - r.Start
	}
	t.out.scanned()
	return denied
}

func (o *Options) inRange(at time.Time) bool {
	// Kafka keeps whole milliseconds.
	return !at.Before(o.Since.Truncate(time.Millisecond)) && (o.Until.IsZero() || at.Before(o.Until))
}

// follow prints new records until ctx ends or the output fails. It outlasts Kafka's failures.
func (t *tailer) follow(ctx context.Context) error {
	for t.out.flush() == nil {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pollInterval):
		}
		names, err := t.topicNames(ctx)
		t.out.warn(err)
		for _, topic := range names {
			t.catchUp(ctx, topic)
		}
	}
	return t.out.err
}

// catchUp prints what a topic has gained. A partition that is new is read from its start.
func (t *tailer) catchUp(ctx context.Context, topic string) {
	ranges, err := t.reader.Ranges(ctx, topic)
	t.out.warn(err)
	signals := t.signalsOf(topic)
	for _, r := range t.narrow(topic, ranges) {
		p := partition{topic, r.Partition}
		if r.End < t.next[p] {
			delete(t.next, p) // the topic was made anew
		}
		r.Start = max(r.Start, t.next[p])
		err := t.reader.Read(ctx, []kafka.Range{r}, func(record *kgo.Record) error {
			t.next[p] = record.Offset + 1
			t.print(signals, record)
			return t.out.err
		})
		if err == nil {
			t.next[p] = r.End // past any offsets without a record
		}
		if t.out.flush() != nil {
			return
		}
		t.out.warn(err)
	}
}

func (t *tailer) print(signals []otlp.Signal, record *kgo.Record) {
	err := t.decoder.Decode(signals, record.Value, func(it *Item) {
		if t.wants(it.Signal) {
			t.out.item(record, it)
		}
	})
	if err != nil {
		t.out.undecoded(record, err)
	}
}
