package delivery

import (
	"context"
	"sync/atomic"
	"time"
)

const (
	firstPause   = 50 * time.Millisecond
	longestPause = 2 * time.Second
)

// A Pace spaces tries out. The zero value is ready, and it is safe for concurrent use.
type Pace struct{ stalled atomic.Int64 } // tries in a row without progress

// After takes the results of a try. If some failed, it waits until the try has
// taken 50 ms, or twice as long for each one before it that made no progress, up
// to 2 s or the timeout. It returns early if ctx ends.
func (p *Pace) After(ctx context.Context, results []*Result, timeout time.Duration) {
	failed, waited := false, time.Duration(0)
	for _, r := range results {
		if r.Progress() {
			p.stalled.Store(0)
		}
		if r.Outcome == Failed {
			failed, waited = true, max(waited, r.Waited)
		}
	}
	if !failed {
		return
	}
	const enoughDoublings = 8
	pause := firstPause << min(p.stalled.Add(1)-1, enoughDoublings)
	pause = min(pause, longestPause, max(timeout, firstPause))
	select {
	case <-time.After(pause - waited):
	case <-ctx.Done():
	}
}

// Deliver is the retry loop of callers that have no Numaflow to resend for them.
// It tries messages as one batch, under the context writing, and gives the results
// to judge, which returns the messages to try again. It starts no further try once
// ctx has ended. Each try sends only what is still missing.
func (w *Writer) Deliver(ctx, writing context.Context, messages []*Message, judge func([]*Result) (again []*Message)) {
	var pace Pace
	for {
		batch := w.Batch(writing)
		for _, m := range messages {
			batch.Add(m)
		}
		results := batch.Wait()
		messages = judge(results)
		if len(messages) == 0 {
			return
		}
		pace.After(ctx, results, w.cfg.Timeout)
		if ctx.Err() != nil {
			return
		}
	}
}
