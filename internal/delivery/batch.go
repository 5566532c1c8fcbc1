package delivery

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/otelsink/otelsink/internal/ledger"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/route"
)

// A Batch is messages that are answered together. It is for one goroutine.
//
// Once any of its messages has waited for Config.Timeout, or its context ends,
// the batch stops waiting for anything and fails every unfinished message.
type Batch struct {
	writer *Writer
	ctx    context.Context
	tries  []*try
	oldest int   // every try before this one has succeeded
	err    error // why the batch stopped waiting

	history   ledger.Batch
	unsettled bool // Unsettled has been called

	unfinished atomic.Int64 // tries, and one more until Wait
	done       chan struct{}

	chunk    *chunk // nil between messages
	lastSize int    // of a record, to guess the next one's
	routes   route.Table
	topics   map[*route.Route]*topic
	pass     pass
}

// A try is one message of a batch.
type try struct {
	batch   *Batch
	watcher Watcher
	started time.Time
	// result is the ledger's to fill in until it has called TryEnded.
	result    Result
	succeeded atomic.Bool
}

// TryEnded implements ledger.Waiter.
func (t *try) TryEnded(report ledger.Report, err error) {
	t.result.Report, t.result.Waited = report, time.Since(t.started)
	if err != nil {
		t.result.Outcome, t.result.Err = Failed, err
	}
	if t.watcher != nil {
		t.watcher.Finished(&t.result)
	}
	t.succeeded.Store(err == nil)
	t.batch.tryFinished()
}

// Batch starts a batch. Its Wait must be called. ctx should be the same for all
// batches of one of Numaflow's streams.
func (w *Writer) Batch(ctx context.Context) *Batch {
	b := &Batch{writer: w, ctx: ctx, done: make(chan struct{}), history: w.archive.Batch(ctx.Done()), routes: w.router.Table()}
	b.topics = map[*route.Route]*topic{}
	b.unfinished.Store(1)
	return b
}

// Add converts a message and hands its records to Kafka, without waiting for
// their acknowledgement. It blocks only while there is no memory, or a topic or
// schema is first looked up. Adding a message that failed before sends only
// what is still missing.
func (b *Batch) Add(m *Message) {
	key := b.writer.keyOf(m)
	l := b.history.Recall(key, m.Retry)
	if l == nil {
		l = ledger.New(key, otlp.Set{otlp.Everything})
	}
	t := &try{batch: b, watcher: m.Watcher, started: time.Now(), result: Result{ID: m.ID, Outcome: Delivered, ledger: l}}
	b.tries = append(b.tries, t)
	b.unfinished.Add(1)

	p := &b.pass
	*p = pass{Batch: b, Pass: p.Pass, message: m, try: t, ledger: l, now: t.started}
	p.Begin(l, t)
	if !p.Done() && b.err == nil {
		p.payload()
	}
	p.End(b.err)
	p.message, p.aside = nil, aside{} // A Result keeps its batch alive, but must not keep these.
	b.returnChunk()
	if m.Turn.Held() {
		// The next turn must not begin while this one's large record fills the buffer.
		b.reserve()
		b.returnChunk()
		m.Turn.Return()
	}
}

// Wait sends what is lingering and returns a result for each message, in the
// order of adding.
func (b *Batch) Wait() []*Result {
	b.tryFinished()
	if b.unfinished.Load() > 0 {
		b.await(b.done)
	}
	b.routes.Review(b.ctx)
	results := make([]*Result, len(b.tries))
	for i, t := range b.tries {
		results[i] = &t.result
		if b.err != nil {
			t.result.ledger.Abandon(t, b.err)
		}
		if t.result.Outcome == Failed {
			b.writer.archive.Keep(t.result.ledger)
		}
	}
	return results
}

// Unsettled says, after Wait, that the batch has a failure or that its answer
// was lost. Its successes are then not written again if they are redelivered.
func (b *Batch) Unsettled() {
	if b.unsettled || len(b.tries) == 0 {
		return
	}
	b.unsettled = true
	byOutcome := map[Outcome][]*ledger.Ledger{}
	for _, t := range b.tries {
		byOutcome[t.result.Outcome] = append(byOutcome[t.result.Outcome], t.result.ledger)
	}
	b.history.Unsettled(byOutcome[Delivered], byOutcome[Failed])
}

// Settled says, after Wait, that the batch has no failure left.
func (b *Batch) Settled() {
	if len(b.tries) > 0 { // A stream that ends between tries settles nothing.
		b.history.Settled()
	}
}

func (b *Batch) tryFinished() {
	left := b.unfinished.Add(-1)
	if left == 0 {
		close(b.done)
	}
}
