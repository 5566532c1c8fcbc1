package delivery

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/otelsink/otelsink/pkg/convert"
	"github.com/otelsink/otelsink/pkg/producer"
)

// A job is one message across all its tries. Each position of the payload is
// in one of three states: acknowledged, outstanding, or missing. A try sends
// what is missing and then waits for all that is outstanding, its own or not.
type job struct {
	key jobKey
	// refusedLate is a resent record whose refusal came after its try had ended.
	// The next try goes by it, or a slow broker would be asked for ever.
	refusedLate atomic.Pointer[convert.Extent]

	mu          sync.Mutex
	outstanding int // counts a try's records only once it has sent them all
	sending     bool
	missing     extents
	err         error                   // why the first missing part is
	refused     map[convert.Extent]bool // by the broker, alone, for their size
	letters     map[letterKey]int       // parts acknowledged, of unfinished letters
	rejection   *Rejection
	signal      convert.Signal
	topic       string
	records     int
	repaired    bool // the repairs have been tallied
	tally       Tally
	waiter      *try
}

// A try is one message of a batch.
type try struct {
	batch   *Batch
	job     *job
	watcher Watcher
	started time.Time
	// result and finished are guarded by job.mu until finished is set.
	result   Result
	finished bool
}

// begin starts a try and returns what it has to send.
func (j *job) begin(t *try) extents {
	j.mu.Lock()
	defer j.mu.Unlock()
	todo := j.missing.sorted()
	j.missing, j.err, j.sending, j.waiter = nil, nil, true, t
	return todo
}

// sent ends a try's sending.
func (j *job) sent(records int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.outstanding += records
	j.sending = false
	j.settle()
}

// fail leaves a part for the next try.
func (j *job) fail(e convert.Extent, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.failLocked(e, err)
}

func (j *job) failLocked(e convert.Extent, err error) {
	j.missing.add(e)
	if j.err == nil {
		j.err = err
	}
	if errors.Is(err, producer.ErrUncertain) {
		j.tally.Uncertain++
	}
}

// acknowledged takes the outcome of one record.
func (j *job) acknowledged(e *entry, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err == nil {
		written := &j.tally.Written[e.route.signal]
		written.Records++
		written.Bytes += len(e.Key) + len(e.Value)
		j.records++
	} else {
		j.failLocked(e.extent, err)
		if errors.Is(err, producer.ErrTooLarge) {
			if j.refused == nil {
				j.refused = map[convert.Extent]bool{}
			}
			j.refused[e.extent] = true
		}
	}
	j.outstanding--
	j.settle()
}

// settle finishes the waiting try if nothing is outstanding.
func (j *job) settle() {
	if j.outstanding == 0 && !j.sending && j.waiter != nil {
		j.finish(j.err)
	}
}

// finish gives the waiting try its result. j.mu must be held.
func (j *job) finish(err error) {
	t := j.waiter
	r := &t.result
	if err != nil {
		r.Outcome, r.Err = Failed, err
		// Partitions fail in any order, which leaves many more extents than gaps.
		j.missing = slices.Clone(j.missing.sorted())
	}
	r.Signal, r.Topic, r.Records, r.Rejection = j.signal, j.topic, j.records, j.rejection
	r.Tally, r.Waited = j.tally, time.Since(t.started)
	j.tally, j.waiter, t.finished = Tally{}, nil, true
	if t.watcher != nil {
		t.watcher.Finished(r)
	}
	t.batch.tryFinished()
}

// succeeded reports whether the try has finished without failing.
func (t *try) succeeded() bool {
	t.job.mu.Lock()
	defer t.job.mu.Unlock()
	return t.finished && t.result.Outcome != Failed
}

// abandon fails the try unless it has finished. Its records stay outstanding.
func (t *try) abandon(err error) {
	j := t.job
	j.mu.Lock()
	defer j.mu.Unlock()
	if !t.finished {
		if j.err != nil {
			err = j.err
		}
		j.finish(err)
	}
}
