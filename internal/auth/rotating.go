package auth

import (
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"
)

// rereadInterval is how long a reading of files is used, and how long a file must
// have been left alone before it counts as written in full.
const rereadInterval = time.Second

// A rotating is a value made from files, for a server that needs it too often to
// read them each time. It is safe for concurrent use, and does nothing while idle.
type rotating[T any] struct {
	files []File
	load  func() (T, error)
	log   *slog.Logger

	mu      sync.Mutex
	value   T
	read    time.Time
	problem string // the last one logged
}

// newRotating fails if the files cannot be used now.
func newRotating[T any](load func() (T, error), log *slog.Logger, files ...File) (*rotating[T], error) {
	value, err := load()
	if err != nil {
		return nil, err
	}
	return &rotating[T]{files: files, load: load, log: log, value: value, read: time.Now()}, nil
}

// current returns the last good value.
func (r *rotating[T]) current() T {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.read) >= rereadInterval {
		r.reread()
	}
	return r.value
}

func (r *rotating[T]) reread() {
	r.read = time.Now()
	value, err := r.load()
	switch {
	case slices.ContainsFunc(r.files, File.justChanged):
		// The first half of a token is a token too, so this reading cannot be trusted.
	case err == nil:
		r.value, r.problem = value, ""
	case err.Error() != r.problem:
		r.problem = err.Error()
		r.log.Warn("a changed file cannot be used, so its last good content stays in force", "error", r.problem)
	}
}

func (f File) justChanged() bool {
	info, err := os.Stat(f.Path)
	return err == nil && time.Since(info.ModTime()).Abs() < rereadInterval
}
