// Package programs builds what the benchmarks run.
package programs

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
)

// Build compiles the sink, as its image does, and the peers into dir. root is the
// checkout. A sink that is to write profiles is compiled without one.
func Build(ctx context.Context, root, dir string, profiled bool) error {
	mode := "-pgo=cmd/sink/cpu.pgo"
	if profiled {
		mode = "-tags=cpuprofile"
	}
	build := func(in string, env []string, args ...string) error {
		cmd := exec.CommandContext(ctx, "go", append([]string{"build", "-o", dir}, args...)...)
		cmd.Dir, cmd.Env, cmd.Stderr = in, append(os.Environ(), env...), os.Stderr
		return cmd.Run()
	}
	return errors.Join(
		build(root, []string{"CGO_ENABLED=0"}, "-trimpath", mode, "./cmd/sink"),
		build(filepath.Join(root, "bench"), nil, "./cmd/..."),
	)
}
