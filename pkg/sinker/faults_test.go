package sinker_test

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

// Each round has one fault, which must strike. A lost acknowledgement together
// with a refusal has no knowable outcome, and a test of its own.
func TestSeededFaults(t *testing.T) {
	t.Parallel()
	t.Run("otlp", func(t *testing.T) { seededFaults(t, "otlp", convert.FormatSchemaRegistryProtobuf, numbers) })
	t.Run("batch", func(t *testing.T) { seededFaults(t, "batch", convert.FormatProtobuf, batchNumbers) })
}

func seededFaults(t *testing.T, layout string, format convert.Format, read func(*testing.T, *sinktest.Rig, convert.Signal, convert.Format) []int) {
	t.Parallel()
	const messages, items = 30, 210
	random := rand.New(rand.NewPCG(4, 4))
	rig := sinktest.NewFake(t, kfake.NumBrokers(3))
	var dropper sinktest.AckDropper
	cfg := rig.Config(format)
	cfg.Set("LAYOUT", layout)
	cfg.Set("TIMEOUT", 300*time.Millisecond)
	cfg.Set("MAX_BUFFERED_BYTES", 4<<20)
	cfg.KafkaOptions = []kgo.Opt{dropper.Option()}
	stream := rig.Start(cfg).Dial()

	type batch = []numaflowtest.Message
	// failOnce sends a batch that must fail in part, and returns that part.
	failOnce := func(b batch) (failed batch) {
		results, err := stream.Send(rig.Ctx, b)
		must(t, err)
		for i, r := range results {
			if r.Status == sinkpb.Status_FAILURE {
				failed = append(failed, b[i])
			}
		}
		if len(failed) == 0 {
			t.Fatal("the fault failed no message")
		}
		return failed
	}
	refuse := func(err *kerr.Error) func(batch) {
		return func(b batch) {
			fault := sinktest.Refusal(rig.Topic(convert.Traces), err, 1+random.IntN(2))
			fault.Partitions = []int32{random.Int32N(3)}
			handle := rig.Cluster.Fault(fault)
			defer handle.Remove()
			if settle(t, rig, stream, b); handle.Hits() == 0 {
				t.Fatalf("%s never struck", err.Message)
			}
		}
	}
	registryDown := func(b batch) {
		rig.Registry.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
			w.WriteHeader(http.StatusServiceUnavailable)
			return true
		})
		b = failOnce(b)
		rig.Registry.ClearInterceptors()
		settle(t, rig, stream, b)
	}
	faults := []func(batch){
		refuse(kerr.NotEnoughReplicas), refuse(kerr.RequestTimedOut), refuse(kerr.NotEnoughReplicasAfterAppend), refuse(kerr.InvalidRecord),
		func(b batch) { // leaders move under writes in flight
			held, release := rig.HoldProduce()
			go func() {
				<-held
				rig.Cluster.ShufflePartitionLeaders()
				release()
			}()
			settle(t, rig, stream, b)
		},
		func(b batch) {
			dropper.Armed.Store(true)
			if settle(t, rig, stream, b); dropper.Armed.Load() {
				t.Fatal("no acknowledgement was dropped")
			}
		},
		func(b batch) { // a stall past the timeout
			_, release := rig.HoldProduce()
			b = failOnce(b)
			release()
			settle(t, rig, stream, b)
		},
		func(b batch) { // a permission goes partway, and comes back
			denied := denyAfter(rig, "", 1)
			b = failOnce(b)
			denied.Remove()
			settle(t, rig, stream, b)
		},
	}
	rounds := slices.Repeat(faults, 2)
	random.Shuffle(len(rounds), func(i, j int) { rounds[i], rounds[j] = rounds[j], rounds[i] })
	if format.Framed() {
		// The registry comes first, as it is asked only once.
		rounds = slices.Insert(rounds, 0, registryDown)
	}
	sent := 0
	for _, round := range rounds {
		payloads := make([][]byte, messages)
		for i := range payloads {
			payloads[i] = otlptest.Numbered(convert.Signals[i%len(convert.Signals)], sent, items)
			sent += items
		}
		round(sinktest.Messages(payloads...))
	}
	var found []int
	for _, signal := range convert.Signals {
		found = append(found, read(t, rig, signal, format)...)
	}
	eachOnce(t, found, sent)
	wantLetters(t, rig, 0)
	t.Logf("%d items, each once", sent)
}

func TestUnknowableOutcomeIsWrittenAgain(t *testing.T) {
	t.Parallel()
	for _, loss := range []string{"dropped connection", "request timed out"} {
		t.Run(loss, func(t *testing.T) {
			t.Parallel()
			rig := sinktest.NewFake(t)
			var dropper sinktest.AckDropper
			cfg := rig.Config(convert.FormatProtobuf)
			cfg.KafkaOptions = []kgo.Opt{dropper.Option()}
			log := recordLog(&cfg)
			stream := rig.Start(cfg).Dial()
			denied := denyAfter(rig, "", 1)
			if loss == "dropped connection" {
				dropper.Armed.Store(true)
			} else {
				rig.Cluster.Fault(sinktest.Refusal("", kerr.RequestTimedOut, 1))
			}
			batch := sinktest.Messages(otlptest.Numbered(convert.Logs, 7, 1))
			stream.Expect(sinkpb.Status_FAILURE, batch)
			denied.Remove()
			stream.Expect(sinkpb.Status_SUCCESS, batch)
			if got := numbers(t, rig, convert.Logs, convert.FormatProtobuf); !slices.Equal(got, []int{7, 7}) {
				t.Errorf("items %v, want the one twice", got)
			}
			if log.count(`the retry was refused" records=1`) != 1 {
				t.Error("the uncertain record was not counted")
			}
		})
	}
}

func TestStallCostsABatchOneTimeout(t *testing.T) {
	t.Parallel()
	// A timeout for each message would outlast the rig's two minutes.
	const messages, items = 1000, 5
	rig := sinktest.NewFake(t)
	cfg := rig.Config(convert.FormatProtobuf)
	cfg.Set("TIMEOUT", 300*time.Millisecond)
	cfg.Set("MAX_BUFFERED_BYTES", 1<<20)
	stream := rig.Start(cfg).Dial()
	payloads := make([][]byte, messages)
	for i := range payloads {
		payloads[i] = otlptest.Numbered(convert.Logs, i*items, items)
	}
	batch := sinktest.Messages(payloads...)
	_, release := rig.HoldProduce()
	for range 2 {
		if text := stream.Expect(sinkpb.Status_FAILURE, batch)[0].Err; !strings.Contains(text, "timed out") || !strings.Contains(text, "fix:") {
			t.Errorf("error %q, want a timeout and its fix", text)
		}
	}
	release()
	settle(t, rig, stream, batch)
	eachOnce(t, numbers(t, rig, convert.Logs, convert.FormatProtobuf), messages*items)
}

func TestFailuresArePacedAndLoggedOnce(t *testing.T) {
	t.Parallel()
	rig := sinktest.NewFake(t)
	cfg := rig.Config(convert.FormatJSON)
	log := recordLog(&cfg)
	stream := rig.Start(cfg).Dial()
	denied := rig.Cluster.Fault(denial(""))
	batch, start := sinktest.Messages(logs("private", 3)), time.Now()
	for range 4 {
		stream.Expect(sinkpb.Status_FAILURE, batch)
	}
	if took, least := time.Since(start), (50+100+200+400)*time.Millisecond; took < least {
		t.Errorf("four failures took %v, want at least %v", took, least)
	}
	denied.Remove()
	stream.Expect(sinkpb.Status_SUCCESS, batch)
	for text, want := range map[string]int{"TOPIC_AUTHORIZATION_FAILED": 1, "fix: grant": 1, "succeed again": 1, "private": 0, "twice": 0} {
		if got := log.count(text); got != want {
			t.Errorf("%q is logged %d times, want %d", text, got, want)
		}
	}
}

func TestReusedIDIsWrittenInFull(t *testing.T) {
	t.Parallel()
	rig := sinktest.NewFake(t)
	stream := rig.Start(rig.Config(convert.FormatProtobuf)).Dial()
	fault := denial("")
	fault.Partitions = []int32{0}
	denied := rig.Cluster.Fault(fault)
	first := sinktest.Messages(otlptest.Numbered(convert.Logs, 0, 100))
	stream.Expect(sinkpb.Status_FAILURE, first)
	denied.Remove()
	stream.Expect(sinkpb.Status_SUCCESS, []numaflowtest.Message{{ID: first[0].ID, Value: otlptest.Numbered(convert.Logs, 100, 100)}})
	stream.Expect(sinkpb.Status_SUCCESS, first)
	eachOnce(t, numbers(t, rig, convert.Logs, convert.FormatProtobuf), 200)
}
