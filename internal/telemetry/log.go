package telemetry

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// A ThrottledLog writes the first line of each kind at once, and then one a
// minute with the number that it held back.
type ThrottledLog struct {
	Logger *slog.Logger
	mu     sync.Mutex
	kinds  map[string]*throttle
}

type throttle struct {
	last       time.Time
	suppressed int
}

// Warn is Write at the level Warn.
func (l *ThrottledLog) Warn(kind, msg string, args ...any) {
	l.Write(slog.LevelWarn, kind, msg, args...)
}

// Write logs a line, unless one of its kind was logged within the last minute.
func (l *ThrottledLog) Write(level slog.Level, kind, msg string, args ...any) {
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
	l.Logger.Log(context.Background(), level, msg, args...)
}
