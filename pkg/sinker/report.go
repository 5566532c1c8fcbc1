package sinker

import (
	"cmp"
	"log/slog"

	"github.com/otelsink/otelsink/internal/delivery"
)

// logResults logs what went wrong in a batch.
func (s *Sinker) logResults(results []*delivery.Result) {
	var first *delivery.Result
	var failed, uncertain int
	progress := false
	for _, r := range results {
		progress = progress || r.Progress()
		uncertain += r.Uncertain
		for _, parent := range r.UnknownParents {
			s.log.WarnOnce(parent, "fields that OTLP does not have were left out; sinkdev shows their names", "parent", parent, "id", r.ID)
		}
		if r.Outcome != delivery.Failed {
			s.logRejection(r)
			continue
		}
		failed++
		first = cmp.Or(first, r)
	}
	if uncertain > 0 {
		s.log.Warn("uncertain", "records may be written twice: an acknowledgement was lost and the retry was refused", "records", uncertain)
	}
	if failed == 0 {
		if progress && s.failing.Swap(false) {
			s.log.Write(slog.LevelInfo, "recovered", "writes succeed again")
		}
		return
	}
	s.failing.Store(true)
	cause := first.Err.Error()
	s.log.Write(slog.LevelError, withoutDigits(cause), "messages failed and will be retried",
		"error", cause, "messages", failed, "first_id", first.ID)
}

func (s *Sinker) logForgetting() {
	total := s.app.Writer.Forgotten()
	if before := s.forgottenLogged.Swap(total); total > before {
		s.log.Warn("forgotten", "records may be written twice: the progress of unsettled messages was forgotten", "messages_so_far", total)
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
	} else if r.Rejection.Omitted {
		action = "dropped, with its cause in a dead letter"
	}
	s.log.Warn(string(r.Rejection.Reason), "input that cannot be written was "+action,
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
