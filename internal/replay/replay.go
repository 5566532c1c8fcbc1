package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/deadletter"
	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/otlp"
)

// An Outcome is what a replay did with an entry.
type Outcome string

// The outcomes.
const (
	Replayed        Outcome = "replayed"
	WouldReplay     Outcome = "would replay"
	AlreadyReplayed Outcome = "already replayed"
	// Discarded is a letter that an operator closed without sending it.
	Discarded Outcome = "discarded"
	// PartlyReplayed leaves some of the letter's items in new letters.
	PartlyReplayed Outcome = "partly replayed"
	Failed         Outcome = "failed"
	// Mismatched is a letter that was bound for another layout or format.
	Mismatched Outcome = "mismatched"
	// RulesOwed is a letter that has not passed the sink's rules, in a replay that has none.
	RulesOwed Outcome = "rules owed"
	// Omitted is a letter that holds only its cause.
	Omitted    Outcome = "omitted"
	Incomplete Outcome = "incomplete"
	Foreign    Outcome = "foreign"
)

// Options configure a replay.
type Options struct {
	Filter Filter
	// DryRun writes and creates nothing.
	DryRun bool
	// Convert sends letters that would be Mismatched, in the current layout and format.
	Convert bool
	// RetryFor is the time that the whole replay may spend on retries. Once it
	// is spent, or if it is zero, each letter gets one try.
	RetryFor time.Duration
	// Report is called once for each selected entry, with the cause of a
	// letter that is not sent in full. It is required.
	Report func(e *deadletter.Entry, outcome Outcome, cause string)
}

// A batch is sent once it reaches either bound.
const maxBatchLetters, maxBatchBytes = 500, 16 << 20

// drainTime is how long an interrupted replay waits for what it has sent. It
// leaves time for the markers within the 30 s that Kubernetes gives by default.
const drainTime = 20 * time.Second

// ErrInterrupted is returned by a replay whose context ended.
var ErrInterrupted = errors.New("interrupted; replay again to send the rest")

// A replayer is the state of one call of Replay.
type replayer struct {
	Options
	store  *Store
	writer *delivery.Writer
	output deadletter.Output
	// writing outlasts the replay's context by drainTime.
	writing   context.Context
	markers   *markerWriter // nil until there is a letter to send
	batch     []pending
	batchSize int // the bytes of the letters in batch
	failed    []failure
}

// A failure is a letter of which some items may have been written.
type failure struct {
	key    []byte
	result *delivery.Result
}

// A pending is a letter that waits in the batch for its first or next try.
type pending struct {
	entry   *deadletter.Entry
	message *delivery.Message
	result  *delivery.Result // of the last try, if there was one
}

// Replay sends the selected letters that no earlier replay delivered, and blocks
// until each is reported. An error means that it stopped early. Call it once.
//
// When ctx ends, it starts no further batch or retry, waits for what it has
// sent, and records how far it got.
func (s *Store) Replay(ctx context.Context, opts Options) error {
	cfg := s.cfg
	cfg.OnInvalid = delivery.DeadLetter
	writer, err := delivery.New(cfg)
	if err != nil {
		return err
	}
	writing, stopWriting := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWriting()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(drainTime, stopWriting) })()

	r := &replayer{Options: opts, store: s, writer: writer, output: deadletter.OutputOf(cfg.Output), writing: writing}
	err = s.Each(ctx, opts.Filter, func(e *deadletter.Entry) error { return r.consider(ctx, e) })
	if err == nil || errors.Is(err, ErrNoLetter) {
		err = cmp.Or(r.flush(ctx), err)
	}
	if ctx.Err() == nil {
		stopWriting() // whatever is still outstanding has had its time
	} else if errors.Is(err, ctx.Err()) {
		err = ErrInterrupted
	}
	return errors.Join(err, r.finish())
}

// finish closes the writer, and records what is left of each letter that was
// tried and not delivered.
func (r *replayer) finish() error {
	for _, p := range r.batch {
		if p.result != nil {
			r.fail(p)
		}
	}
	r.writer.Close(r.writing)
	if r.markers == nil {
		return nil
	}
	defer r.markers.close()
	var progress []*kgo.Record
	for _, f := range r.failed {
		if record := progressMarker(f.key, f.result.Remaining()); record != nil {
			progress = append(progress, record)
		}
	}
	return r.mark(progress)
}

func (r *replayer) fail(p pending) {
	r.failed = append(r.failed, failure{markerKey(p.entry), p.result})
	r.Report(p.entry, Failed, p.result.Err.Error())
}

// consider queues a letter, or reports why it is not sent.
func (r *replayer) consider(ctx context.Context, e *deadletter.Entry) error {
	switch closed := r.store.Closed(e); {
	case closed != "":
		r.Report(e, closed, "")
	case e.State == deadletter.Foreign:
		r.Report(e, Foreign, "")
	case e.State == deadletter.Incomplete:
		r.Report(e, Incomplete, "")
	case e.Omitted:
		r.Report(e, Omitted, "its payload was not kept, so there is nothing to send")
	case e.Rules == deadletter.RulesOwed && r.store.cfg.Input.Rules == nil:
		r.Report(e, RulesOwed, "it has not passed the sink's rules, and this replay has none")
	case !r.Convert && e.Output != deadletter.Output{} && e.Output != r.output:
		r.Report(e, Mismatched, fmt.Sprintf("the sink had %s, and this replay has %s", e.Output.Flags(), r.output.Flags()))
	case r.DryRun:
		r.Report(e, WouldReplay, "")
	default:
		return r.queue(ctx, e)
	}
	return nil
}

// queue adds a letter to the batch, and first sends the batch if the letter cannot join it.
func (r *replayer) queue(ctx context.Context, e *deadletter.Entry) (err error) {
	if r.markers == nil {
		r.markers, err = r.store.openMarkerWriter(ctx, Replayed)
		if err != nil {
			return err
		}
	}
	// The writer would take one of two equal messages for a retry of the other.
	duplicate := slices.ContainsFunc(r.batch, func(p pending) bool { return p.entry.ID == e.ID && p.entry.MessageID == e.MessageID })
	if duplicate || len(r.batch) == maxBatchLetters || r.batchSize+e.Size > maxBatchBytes {
		if err := r.flush(ctx); err != nil {
			return err
		}
	}
	e.Value, err = r.store.Value(ctx, e)
	if err != nil {
		return err
	}
	r.batch = append(r.batch, pending{entry: e, message: r.store.message(e)})
	r.batchSize += e.Size
	return nil
}

// message returns the message that a letter stands for. The letter, and not the
// settings, says how its value is read.
func (s *Store) message(e *deadletter.Entry) *delivery.Message {
	m := &delivery.Message{ID: e.MessageID, Value: e.Value, Headers: maps.Clone(e.MessageHeaders), EventTime: e.EventTime, Replay: true, Topic: e.Topic}
	if e.Signal != "" {
		m.Headers[otlp.SignalHeader] = e.Signal
	}
	m.ReadAs = maps.Clone(m.Headers) // Conditions read these too.
	m.ReadAs[input.FormatHeader] = cmp.Or(e.Input, input.OTLP.Name)
	m.ReadAs[delivery.EncodingHeader] = e.ContentEncoding
	m.Ruled = e.Rules == deadletter.RulesApplied
	m.Only, m.OldNumbering = s.remaining(e)
	return m
}

// flush tries the batch until each letter is settled.
func (r *replayer) flush(ctx context.Context) error {
	if ctx.Err() != nil || len(r.batch) == 0 {
		return ctx.Err()
	}
	var err error
	var lastTry time.Time
	r.writer.Deliver(ctx, r.writing, r.messages(), func(results []*delivery.Result) []*delivery.Message {
		if !lastTry.IsZero() {
			r.RetryFor -= time.Since(lastTry)
		}
		lastTry = time.Now()
		err = r.reportTry(results)
		if err != nil {
			return nil
		}
		return r.messages()
	})
	r.batchSize = 0
	if err == nil && len(r.batch) > 0 {
		return ctx.Err()
	}
	return err
}

func (r *replayer) messages() (messages []*delivery.Message) {
	for _, p := range r.batch {
		messages = append(messages, p.message)
	}
	return messages
}

// reportTry reports the results of one try, and leaves in the batch the letters to try again.
func (r *replayer) reportTry(results []*delivery.Result) error {
	var again []pending
	var delivered []*kgo.Record
	for i, result := range results {
		p := r.batch[i]
		p.result = result
		switch e := p.entry; {
		case result.Outcome == delivery.Failed && r.RetryFor > 0:
			again = append(again, p)
		case result.Outcome == delivery.Failed:
			r.fail(p)
		case result.Outcome == delivery.Returned:
			r.Report(e, Failed, result.Rejection.Text)
		case result.Rejection != nil:
			delivered = append(delivered, doneMarker(markerKey(e)))
			r.Report(e, PartlyReplayed, "set aside in a new letter: "+result.Rejection.Text)
		default:
			delivered = append(delivered, doneMarker(markerKey(e)))
			r.Report(e, Replayed, "")
		}
	}
	r.batch = again
	return r.mark(delivered)
}

// mark records what was delivered, even after an interrupt.
func (r *replayer) mark(markers []*kgo.Record) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.writing), r.store.cfg.Timeout)
	defer cancel()
	if err := r.markers.write(ctx, markers); err != nil {
		return fmt.Errorf("another replay may repeat what was delivered of the last %d letters: writing to topic %q: %w",
			len(markers), r.store.markerTopic(), err)
	}
	return nil
}
