package integration

import (
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"testing"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"

	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
)

func TestBrokerKilledMidRun(t *testing.T) {
	s := newScene(t)
	stream := s.dial()
	s.write(stream, batch(0))

	// Batches flow until one fails after the kill, so the outage outlasts the timeout.
	var (
		killing atomic.Bool
		last    int
		failed  []numaflowtest.Message
	)
	stalled := make(chan error, 1)
	go func() {
		for {
			if len(failed) == 0 {
				last++
				failed = batch(last)
			}
			results, err := stream.Send(s.Ctx, failed)
			failed = slices.DeleteFunc(failed, func(m numaflowtest.Message) bool {
				return slices.ContainsFunc(results, func(r numaflowtest.Result) bool {
					return r.ID == m.ID && r.Status == sinkpb.Status_SUCCESS
				})
			})
			if err != nil || len(failed) > 0 && killing.Load() {
				stalled <- err
				return
			}
		}
	}()
	s.awaitMidBatch()
	killing.Store(true)
	end := s.outage()
	must(t, <-stalled)

	// Numaflow goes on resending while the broker recovers.
	go func() {
		_, err := stream.Write(s.Ctx, failed)
		stalled <- err
	}()
	end()
	must(t, <-stalled)
	s.write(stream, batch(last+1))
	s.expect(0, last+1)
}

func TestSinkKilledMidBatch(t *testing.T) {
	binary := sinktest.Build(t)
	s := newScene(t)
	settings := []string{"OTELSINK_FORMAT=protobuf", fmt.Sprint("OTELSINK_MAX_BUFFERED_BYTES=", buffered)}
	process := s.Exec(binary, settings...)
	stream := process.Dial()
	s.write(stream, batch(0))

	unanswered := make(chan int, 1)
	go func() {
		for n := 1; ; n++ {
			if _, err := stream.Write(s.Ctx, batch(n)); err != nil {
				unanswered <- n
				return
			}
		}
	}()
	s.awaitMidBatch()
	process.Signal(os.Kill)
	if status, stderr := process.Wait(); status != -1 {
		t.Fatalf("the sink exited by itself with status %d:\n%s", status, stderr)
	}

	n := <-unanswered
	successor := s.Exec(binary, settings...).Dial()
	s.write(successor, batch(n))
	s.write(successor, batch(n+1))
	s.expect(0, n+1, n)
}

func TestSinkStartedBeforeItsBroker(t *testing.T) {
	s := newScene(t)
	end := s.outage()
	stream, waiting := s.dial(), batch(0)
	stream.Expect(sinkpb.Status_FAILURE, waiting)
	end()
	s.write(stream, waiting)
	s.write(stream, batch(1))
	s.expect(0, 1)
}
