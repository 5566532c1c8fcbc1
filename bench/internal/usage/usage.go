// Package usage reads what another process has used, on Linux.
package usage

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// CPU reads the process's CPU clock, which covers all its threads.
func CPU(pid int) time.Duration {
	const schedulerClock = 2
	var t unix.Timespec
	_ = unix.ClockGettime(int32(^pid<<3|schedulerClock), &t) // if it has gone, the count of records fails
	return time.Duration(t.Nano())
}

// PeakMiB returns the most memory that a running process has had.
func PeakMiB(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, _ = fmt.Sscan(line, &kibibytes)
	return kibibytes / 1024
}
