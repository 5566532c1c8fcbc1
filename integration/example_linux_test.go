//go:build integration

package integration

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
	"github.com/otelsink/otelsink/internal/testkit/numaflowtest/pod"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

// These names are the examples' own.
const (
	sinkContainer   = "udsink"
	sourceContainer = "udsource"
	monoVertex      = "otelsink-kafka"
	consumerGroup   = "otelsink"
	sourceURL       = "https://otelsink-in:8443/vertices/in"
)

var sourceTopics = []string{"otlp_spans", "otlp_metrics", "otlp_logs"}

// A deployment is a manifest, and the way to send it a message.
type deployment struct {
	name, manifest string
	topology       numaflowtest.Topology
	// deliver returns once the source's side has taken the message.
	deliver func(*example, numaflowtest.Message) error
}

var (
	kafkaMonoVertex = deployment{"Kafka monovertex", "../examples/monovertex.yaml", numaflowtest.MonoVertex, (*example).produceSpans}
	httpPipeline    = deployment{"HTTP pipeline", "testdata/http-source.yaml", numaflowtest.Pipeline, (*example).post}
	otlpMonoVertex  = deployment{"OTLP monovertex", "../examples/monovertex-otlp.yaml", numaflowtest.MonoVertex, (*example).exportSpans}
	otlpPipeline    = deployment{"OTLP pipeline", "../examples/pipeline.yaml", numaflowtest.Pipeline, (*example).exportSpans}

	builtInSources = []deployment{kafkaMonoVertex, httpPipeline}
	otlpSources    = []deployment{otlpMonoVertex, otlpPipeline}
)

// example is a deployment that is running on Numaflow.
type example struct {
	*scene
	deployment
	collector *sinktest.Collector
	client    *kgo.Client
	// source and sink are one pod in a MonoVertex.
	source, sink *pod.Pod
}

// inEach runs a test on each deployment. With no images, the test serves
// the sink's socket itself.
func inEach(t *testing.T, deployments []deployment, images map[string]string, test func(*testing.T, *example)) {
	for _, d := range deployments {
		t.Run(d.name, func(t *testing.T) { test(t, startExample(t, d, images)) })
	}
}

// sinkImage builds the program once, unless the test is skipped for want of Numaflow.
func sinkImage(t *testing.T) map[string]string {
	pod.Binary(t)
	path := filepath.Join(programs, "sink")
	if _, err := os.Stat(path); err != nil {
		must(t, os.Rename(sinktest.Build(t), path))
	}
	return map[string]string{"otelsink": path}
}

func startExample(t *testing.T, d deployment, images map[string]string) *example {
	pod.Binary(t)
	manifest, err := os.ReadFile(d.manifest)
	must(t, err)
	e := &example{scene: newScene(t), deployment: d}
	e.collector = e.Collector()
	e.client, err = kgo.NewClient(kgo.SeedBrokers(e.broker.addr), kgo.MetadataMinAge(10*time.Millisecond), kgo.AllowAutoTopicCreation(), kgo.UnknownTopicRetries(-1))
	must(t, err)
	t.Cleanup(e.client.Close)
	if d.name == kafkaMonoVertex.name {
		t.Cleanup(e.clearSource)
	}

	const promptSpans = "OTEL_BSP_SCHEDULE_DELAY=50"
	// Services listen inside the pod, where the source has port 4317.
	const traceBackend = "trace-backend:14317"
	const tracing = "OTEL_EXPORTER_OTLP_ENDPOINT=http://" + traceBackend
	pods := pod.Start(t, pod.Options{
		Manifest: manifest,
		Images:   images,
		Services: map[string]string{
			"kafka:9092":  e.broker.addr,
			e.broker.addr: e.broker.addr,
			traceBackend:  strings.TrimPrefix(e.collector.GRPC, "http://"),
		},
		Env: map[string][]string{
			// Only the senders' headers decide what is sampled.
			pod.Numa: {promptSpans, tracing, "OTEL_TRACES_SAMPLER_ARG=0"},
			sinkContainer: {
				promptSpans,
				tracing,
				"OTELSINK_FORMAT=protobuf",
				// A batch takes many produce requests, so a kill can land between them.
				fmt.Sprint("OTELSINK_MAX_BUFFERED_BYTES=", buffered/4),
				"OTELSINK_TRACES_TOPIC=" + e.Topic(convert.Traces),
				"OTELSINK_METRICS_TOPIC=" + e.Topic(convert.Metrics),
				"OTELSINK_LOGS_TOPIC=" + e.Topic(convert.Logs),
				"OTELSINK_DEAD_LETTER_TOPIC=" + e.DeadLetterTopic(),
			},
		},
		// What a killed reader held comes again after this, and not after a minute.
		BufferConfig: "consumer: {ackWait: 5s}",
	})
	e.source = cmp.Or(pods[monoVertex], pods["otelsink"], pods[numaflowtest.SourceVertex])
	e.sink = cmp.Or(pods[monoVertex], pods["otelsink"], pods[numaflowtest.SinkVertex])
	return e
}

// send returns once the source's side has taken all the messages.
func (e *example) send(messages ...numaflowtest.Message) error {
	var group errgroup.Group
	for _, m := range messages {
		group.Go(func() error { return e.deliver(e, m) })
	}
	return group.Wait()
}

// produceSpans uses one topic for every message, so that nothing but the example makes the others.
func (e *example) produceSpans(m numaflowtest.Message) error { return e.produce(sourceTopics[0], m) }

func (e *example) produce(topic string, m numaflowtest.Message) error {
	record := &kgo.Record{Topic: topic, Value: m.Value}
	for key, value := range m.Headers {
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: key, Value: []byte(value)})
	}
	return e.client.ProduceSync(e.Ctx, record).FirstErr()
}

// members returns the consumers in the MonoVertex's group.
func (e *example) members(ctx context.Context) []kmsg.LeaveGroupRequestMember {
	var groups kadm.DescribedGroups
	// A new broker has no coordinator at first.
	e.until("the group can be described", func() bool {
		var err error
		groups, err = e.Admin.DescribeGroups(ctx, consumerGroup)
		return err == nil
	})
	var members []kmsg.LeaveGroupRequestMember
	for _, member := range groups[consumerGroup].Members {
		members = append(members, kmsg.LeaveGroupRequestMember{MemberID: member.MemberID})
	}
	return members
}

// evict spares the test the 45 s for which the broker waits for a dead consumer.
func (e *example) evict(ctx context.Context, members []kmsg.LeaveGroupRequestMember) {
	if len(members) == 0 {
		return
	}
	request := kmsg.LeaveGroupRequest{Group: consumerGroup, Members: members}
	_, err := request.RequestWith(ctx, e.client)
	must(e.t, err)
}

// clearSource leaves the shared broker as the next MonoVertex expects it.
func (e *example) clearSource() {
	ctx := context.WithoutCancel(e.Ctx)
	e.evict(ctx, e.members(ctx))
	_, err := e.Admin.DeleteTopics(ctx, sourceTopics...)
	must(e.t, err)
}
