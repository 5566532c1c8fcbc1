package sinktest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// Build compiles cmd/sink with any further go build flags and returns its
// path. Linking takes seconds, so share the result between subtests.
func Build(t testing.TB, flags ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "sink")
	args := append([]string{"build", "-buildvcs=false", "-o", path}, flags...)
	if out, err := exec.Command("go", append(args, "github.com/otelsink/otelsink/cmd/sink")...).CombinedOutput(); err != nil {
		t.Fatalf("building the sink: %v\n%s", err, out)
	}
	return path
}

// Process is the sink's binary, running.
type Process struct {
	Sink

	cmd    *exec.Cmd
	stderr bytes.Buffer
	exited chan struct{}
}

// Exec starts a binary from [Build] on the rig's broker and topics. It inherits
// no variables; environ adds NAME=value pairs, which override the rig's.
func (r *Rig) Exec(binary string, environ ...string) *Process {
	r.t.Helper()
	running, stopped := context.WithCancelCause(r.Ctx)
	p := &Process{
		Sink:   Sink{SocketDir: SocketDir(r.t), rig: r, running: running},
		cmd:    exec.CommandContext(r.Ctx, binary),
		exited: make(chan struct{}),
	}
	p.cmd.Stderr = &p.stderr
	p.cmd.Env = slices.Concat(r.environ(), []string{"OTELSINK_SOCKET_DIR=" + p.SocketDir}, environ)
	r.must(p.cmd.Start(), "starting the sink")
	go func() {
		err := p.cmd.Wait()
		stopped(fmt.Errorf("the sink exited: %v\n%s", err, &p.stderr))
		close(p.exited)
	}()
	r.t.Cleanup(func() {
		_ = p.cmd.Process.Kill() // it may have exited already
		<-p.exited
	})
	return p
}

// Signal sends the process a signal.
func (p *Process) Signal(signal os.Signal) {
	p.rig.t.Helper()
	p.rig.must(p.cmd.Process.Signal(signal), "signalling the sink")
}

// Wait blocks until the process exits. The status is -1 if a signal ended it.
func (p *Process) Wait() (status int, stderr string) {
	<-p.exited
	return p.cmd.ProcessState.ExitCode(), p.stderr.String()
}
