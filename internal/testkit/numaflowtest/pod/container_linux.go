package pod

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

const (
	restartDelay = 200 * time.Millisecond
	logTailBytes = 6 << 10
)

// Container is a process that is started again whenever it exits. It is safe
// for concurrent use.
type Container struct {
	process  atomic.Pointer[process]
	restarts atomic.Int64
	// held is locked to keep the container from starting again.
	held sync.Mutex
}

type process struct {
	*os.Process
	exited chan struct{}
}

// terminate sends SIGTERM, and waits until the process has exited or ctx ends.
func (c *Container) terminate(ctx context.Context) error {
	p := c.process.Load()
	_ = p.Signal(syscall.SIGTERM) // it may have exited already
	select {
	case <-p.exited:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Process returns the latest process, to signal or to measure.
func (c *Container) Process() *os.Process { return c.process.Load().Process }

// Restarts counts the processes after the first.
func (c *Container) Restarts() int { return int(c.restarts.Load()) }

// run keeps a program running in the sandbox until the test ends. If the test
// has failed, it then logs the end of the program's output.
func (s *sandbox) run(t testing.TB, name, program string, args, environ []string) *Container {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	c := new(Container)
	start := func() (*exec.Cmd, error) {
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Env, cmd.Stdout, cmd.Stderr = environ, log, log
		// The process dies with the test, even if that panics or times out.
		cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		if err := s.do(cmd.Start); err != nil {
			return nil, fmt.Errorf("starting %s: %w", name, err)
		}
		c.process.Store(&process{cmd.Process, make(chan struct{})})
		return cmd, nil
	}
	cmd, err := start()
	must(t, err)

	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			_, _ = fmt.Fprintln(log, "-- exited:", cmd.Wait())
			close(c.process.Load().exited)
			time.Sleep(restartDelay)
			c.held.Lock()
			next, err := start()
			c.held.Unlock()
			if err != nil {
				_, _ = fmt.Fprintln(log, "--", err)
				return
			}
			cmd = next
			c.restarts.Add(1)
		}
	}()
	t.Cleanup(func() {
		cancel()
		<-stopped
		must(t, log.Close())
		if t.Failed() {
			output, err := os.ReadFile(log.Name())
			must(t, err)
			t.Logf("%s, after %d restarts:\n%s", name, c.Restarts(), output[max(0, len(output)-logTailBytes):])
		}
	})
	return c
}
