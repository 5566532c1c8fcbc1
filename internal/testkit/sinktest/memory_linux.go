package sinktest

import (
	"fmt"
	"os"
	"strings"
)

// PeakMemory returns the most resident bytes that the running process has had.
// Its exit status cannot tell, as that counts the parent's memory before exec.
func (p *Process) PeakMemory() int64 {
	p.rig.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	p.rig.must(err, "reading the sink's status")
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	_, err = fmt.Sscan(line, &kibibytes)
	p.rig.must(err, "reading the sink's peak memory")
	return kibibytes << 10
}
