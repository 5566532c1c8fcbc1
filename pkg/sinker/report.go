package sinker

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/otelsink/otelsink/internal/delivery"
)

// Numaflow resends a failed message after a millisecond, and gives up after
// 65,535 tries. A batch with failures therefore takes at least this long, and
// twice as long each time that it makes no progress.
const (
	firstPause   = 50 * time.Millisecond
	longestPause = 2 * time.Second
)

// conclude logs what went wrong in a batch, and paces its retry.
func (s *Sinker) conclude(ctx context.Context, results []*delivery.Result) {
	var first *delivery.Result
	var failed, uncertain int
	var waited time.Duration
	progress := false
	for _, r := range results {
		progress = progress || r.Progress()
		uncertain += r.Uncertain
		if r.Outcome != delivery.Failed {
			s.logRejection(r)
			continue
		}
		if failed, waited = failed+1, max(waited, r.Waited); first == nil {
			first = r
		}
	}
	if uncertain > 0 {
		s.log.warn("uncertain", "records may be written twice: an acknowledgement was lost and the retry was refused", "records", uncertain)
	}
	if progress {
		s.failedBatches.Store(0)
	}
	if failed == 0 {
		if progress && s.failing.Swap(false) {
			s.log.write(slog.LevelInfo, "recovered", "writes succeed again")
		}
		return
	}
	s.failing.Store(true)
	cause := first.Err.Error()
	s.log.write(slog.LevelError, withoutDigits(cause), "messages failed and will be retried",
		"error", cause, "messages", failed, "first_id", first.ID)

	const enoughDoublings = 8
	pause := firstPause << min(s.failedBatches.Add(1)-1, enoughDoublings)
	pause = min(pause, longestPause, max(s.writer.Timeout(), firstPause))
	select {
	case <-time.After(pause - waited):
	case <-ctx.Done():
	}
}

func (s *Sinker) logForgetting() {
	total := s.Forgotten()
	if before := s.forgottenLogged.Swap(total); total > before {
		s.log.warn("forgotten", "records may be written twice: the progress of unsettled messages was forgotten", "messages_so_far", total)
	}
}

func (s *Sinker) logRejection(r *delivery.Result) {
	if r.Rejection == nil {
		return
	}
	action := "dead-lettered"
	if r.Outcome == delivery.Returned {
		action = "sent to the fallback sink"
	} else if r.Rejection.Dropped {
		action = "dropped"
	}
	s.log.warn(string(r.Rejection.Reason), "input that cannot be written was "+action,
		"id", r.ID, "reason", r.Rejection.Reason, "error", r.Rejection.Text)
}

// withoutDigits makes errors that differ only in a port or a size count as one.
func withoutDigits(s string) string {
	kept := make([]byte, 0, len(s))
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			kept = append(kept, s[i])
		}
	}
	return string(kept)
}

// A throttledLog writes the first line of each kind at once, and then one a
// minute with the number that it held back.
type throttledLog struct {
	log   *slog.Logger
	mu    sync.Mutex
	kinds map[string]*throttle
}

type throttle struct {
	last       time.Time
	suppressed int
}

func (l *throttledLog) warn(kind, msg string, args ...any) {
	l.write(slog.LevelWarn, kind, msg, args...)
}

func (l *throttledLog) write(level slog.Level, kind, msg string, args ...any) {
	const mostKinds = 256
	l.mu.Lock()
	defer l.mu.Unlock()
	t := l.kinds[kind]
	if t == nil {
		if l.kinds == nil || len(l.kinds) >= mostKinds {
			l.kinds = map[string]*throttle{}
		}
		t = &throttle{}
		l.kinds[kind] = t
	}
	if time.Since(t.last) < time.Minute {
		t.suppressed++
		return
	}
	if t.suppressed > 0 {
		args = append(args, "suppressed", t.suppressed)
	}
	*t = throttle{last: time.Now()}
	l.log.Log(context.Background(), level, msg, args...)
}
