package main

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/otelsink/otelsink/internal/testkit/sinktest"
)

// BenchmarkListZstd reports the peak resident memory of listing 1,000 letters
// of 900 KiB. It samples the high-water mark, since the exit status would count
// this process's memory too.
func BenchmarkListZstd(b *testing.B) {
	o := operator{sinktest.NewFake(b), b, sinktest.Build(b)}
	o.postCompressible(1000)
	var peakKiB int
	for b.Loop() {
		cmd := o.command("list")
		if err := cmd.Start(); err != nil {
			b.Fatal(err)
		}
		for running := true; running; time.Sleep(time.Millisecond) {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
			_, mark, _ := strings.Cut(string(status), "VmHWM:")
			var kib int
			_, err := fmt.Sscan(mark, &kib)
			peakKiB, running = max(peakKiB, kib), err == nil
		}
		if err := cmd.Wait(); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(peakKiB)/1024, "peak-MiB")
}

// BenchmarkReplayPastAFrozenBroker replays 40 two-part letters while one of
// three addresses in BROKERS takes connections and never answers.
func BenchmarkReplayPastAFrozenBroker(b *testing.B) {
	binary := sinktest.Build(b)
	frozen, err := new(net.ListenConfig).Listen(b.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = frozen.Close() }()
	for b.Loop() {
		o := operator{sinktest.NewFake(b, kfake.NumBrokers(2)), b, binary}
		o.postInTwoParts(40)
		o.run("replay --brokers="+strings.Join(o.Brokers, ",")+","+frozen.Addr().String(), 0, "40 replayed.")
	}
}
