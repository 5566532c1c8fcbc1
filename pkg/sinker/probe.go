package sinker

import (
	"context"
	"time"
)

// probeDeadLetters keeps checking the dead-letter topic, so that a fault in it
// is known before the first bad payload needs it.
func (s *Sinker) probeDeadLetters(ctx context.Context) {
	const firstRetry, every, timeout = 250 * time.Millisecond, time.Minute, 15 * time.Second
	retry := firstRetry
	for {
		probeCtx, cancel := context.WithTimeout(ctx, timeout)
		err := s.app.Writer.ProbeDeadLetters(probeCtx)
		cancel()
		if ctx.Err() != nil {
			return
		}
		s.deadLettersWritable.Store(err == nil)
		wait := every
		if err != nil {
			s.log.Warn("probe", "the dead-letter topic cannot be written, so the first invalid payload would hold up the sink", "error", err.Error())
			wait, retry = retry, min(2*retry, every)
		} else if retry != firstRetry {
			s.cfg.Logger.Info("the dead-letter topic can be written")
			retry = firstRetry
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
	}
}
