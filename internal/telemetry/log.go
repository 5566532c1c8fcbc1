package telemetry

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// mostKinds bounds the kinds of line that are remembered.
const mostKinds = 256

// A ThrottledLog writes the first line of each kind at once, and then one a
// minute with the number that it held back.
type ThrottledLog struct {
	Logger *slog.Logger
	mu     sync.Mutex
	kinds  map[string]*throttle
	once   map[string]bool
}

type throttle struct {
	last       time.Time
	suppressed int
}

// Warn is Write at the level Warn.
func (l *ThrottledLog) Warn(kind, msg string, args ...any) {
	l.Write(slog.LevelWarn, kind, msg, args...)
}

// WarnOnce logs the first line of each kind and no other. It takes on no new kind
// once it has 256.
func (l *ThrottledLog) WarnOnce(kind, msg string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.once[kind] || len(l.once) >= mostKinds {
		return
	}
	if l.once == nil {
		l.once = map[string]bool{}
	}
	l.once[kind] = true
	l.Logger.Warn(msg, args...)
}

// Write logs a line, unless one of its kind was logged within the last minute.
func (l *ThrottledLog) Write(level slog.Level, kind, msg string, args ...any) {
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
