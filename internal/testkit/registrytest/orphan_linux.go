package registrytest

import "syscall"

// The registry dies with its parent, even if a test panics or times out.
func init() { processAttributes = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
