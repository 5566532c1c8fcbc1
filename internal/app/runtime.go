package app

import (
	"runtime/debug"

	"github.com/otelsink/otelsink/internal/config"
)

// The sink's live heap is a few MiB, so the collector would run many times a
// second. A ballast is never touched and takes no memory itself, but it lets
// that much more garbage gather. A higher GOGC would also multiply the heap
// that a large payload takes.
const ballastBytes = 16 << 20

var ballast []byte

// TuneRuntime fits the Go runtime to the container. It affects the whole
// process, so only a main package calls it. An explicit GOGC or GOMEMLIMIT wins.
func TuneRuntime(getenv func(string) string) {
	if getenv("GOGC") == "" && getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, ballastBytes)
	}
	// The last quarter is for the program's own code, which Go does not count, and
	// for large buffers that are allocated before the collector has caught up.
	if limit := config.MemoryLimit(getenv); limit > 0 && getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit - limit/4 + int64(len(ballast)))
	}
}
