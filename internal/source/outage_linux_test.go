package source_test

import (
	"context"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

// BenchmarkOutage has 1,000 senders, each with a connection of its own, retry requests
// of 1 MiB while the broker answers no write. The source is a process that is told of
// a limit of 256 MiB, and must stay under it. Run it with -benchtime 1x.
func BenchmarkOutage(b *testing.B) {
	binary := sinktest.Build(b)
	for protocol, connect := range senders {
		b.Run(protocol, func(b *testing.B) {
			for b.Loop() {
				outage(b, binary, connect)
			}
		})
	}
}

func outage(b *testing.B, binary string, connect func(testing.TB, *sinktest.Source) sender) {
	const senderCount, limit = 1000, 256 << 20
	rig := sinktest.NewFake(b)
	cfg := rig.Config(convert.FormatProtobuf)
	cfg.Set("COMPRESSION", "lz4")
	stream := rig.Start(cfg).Dial()
	_, restore := rig.HoldProduce()
	s := &sinktest.Source{GRPCAddr: freeAddress(b), HTTPAddr: freeAddress(b)}
	process := rig.Exec(binary, "NUMAFLOW_UD_CONTAINER_TYPE=udsource", "NUMAFLOW_MEMORY_LIMIT=268435456",
		"OTELSINK_OTLP_TIMEOUT=5s", "OTELSINK_OTLP_GRPC_ADDR="+s.GRPCAddr, "OTELSINK_OTLP_HTTP_ADDR="+s.HTTPAddr)
	numaflow := sinktest.DialSource(b, process.SocketDir)
	ctx, stop := context.WithCancel(rig.Ctx)
	var forwarding, sending, firstTries sync.WaitGroup
	defer forwarding.Wait()
	defer stop()
	forwarding.Go(func() {
		if err := numaflow.Forward(ctx, stream.Write); err != nil {
			b.Error(err)
			stop()
		}
	})

	body, err := proto.Marshal(otlptest.NumberedRequest(convert.Traces, 0, 512<<10, 512<<10))
	succeed(b, err)
	var refusals, successes atomic.Int64
	for range senderCount {
		send := connect(b, s)
		firstTries.Add(1)
		tried := sync.OnceFunc(firstTries.Done)
		sending.Go(func() {
			defer tried()
			answer := send(ctx, body)
			for ; answer.kind == "retry"; answer = send(ctx, body) {
				tried()
				refusals.Add(1)
				time.Sleep(time.Second + rand.N(2*time.Second))
			}
			if answer.kind == "success" {
				successes.Add(1)
			} else {
				b.Errorf("the answer is %v", answer)
			}
		})
	}
	// The outage outlasts the timeout of the requests that found room.
	firstTries.Wait()
	if n := successes.Load(); n > 0 {
		b.Errorf("%d succeeded during the outage", n)
	}
	restore()
	sending.Wait()

	peak := process.PeakMemory()
	b.ReportMetric(float64(peak)/(1<<20), "peak-MiB")
	b.ReportMetric(float64(refusals.Load()), "refusals")
	b.ReportMetric(float64(successes.Load()), "successes")
	if peak >= limit {
		b.Errorf("the source took %d MiB", peak>>20)
	}
}

func freeAddress(b *testing.B) string {
	listener, err := new(net.ListenConfig).Listen(b.Context(), "tcp", "127.0.0.1:0")
	succeed(b, err)
	succeed(b, listener.Close())
	return listener.Addr().String()
}
