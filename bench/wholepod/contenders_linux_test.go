package wholepod

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/otelsink/otelsink/internal/testkit/numaflowtest/pod"
)

// A contender is one way to get spans into Kafka.
type contender struct {
	name string
	// needs is the variable that names its program, if any.
	needs string
	// early says that it answers before Kafka has the spans.
	early bool
	// packed says that a record holds many spans.
	packed bool
	start  func(b *testing.B, r *run) (endpoint, []process)
}

// A process is part of a contender.
type process struct {
	role string
	pid  int
}

var (
	collector = contender{name: "Collector", packed: true, start: startCollector}
	rotel     = contender{name: "Rotel", needs: "ROTEL_BINARY", early: true, packed: true, start: startRotel}
)

func clientOf(dial func(ctx context.Context, addr string) (net.Conn, error)) *http.Client {
	return &http.Client{Transport: &http.Transport{
		MaxIdleConnsPerHost: 1000, WriteBufferSize: 64 << 10,
		DialContext: func(ctx context.Context, _, addr string) (net.Conn, error) { return dial(ctx, addr) },
	}}
}

func freeAddr(b *testing.B) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(b, err)
	must(b, listener.Close())
	return listener.Addr().String()
}

// startPeer runs a program that listens on addr until the measurement ends.
func startPeer(b *testing.B, role, addr, program string, args ...string) (endpoint, []process) {
	cmd := exec.Command(program, args...)
	cmd.Env = []string{"AWS_EC2_METADATA_DISABLED=true", "RUST_LOG=error"}
	cmd.Stderr = os.Stderr
	must(b, cmd.Start())
	b.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // it was killed
	})
	dial := func(ctx context.Context, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", addr)
	}
	return endpoint{clientOf(dial), "http://peer/v1/traces"}, []process{{role, cmd.Process.Pid}}
}

func startCollector(b *testing.B, r *run) (endpoint, []process) {
	addr, encoding := freeAddr(b), map[string]string{"protobuf": "otlp_proto", "json": "otlp_json"}[r.format]
	return startPeer(b, "Collector", addr, filepath.Join(r.programs, "collector"), "-broker", r.broker, "-topic", r.topic, "-signal", "traces",
		"-encoding", encoding, "-protocol", "http", "-addr", addr, "-compression", r.codec)
}

// startRotel cuts Rotel's batches to what fits a record, since at its default size it
// answers 200 and writes nothing.
func startRotel(b *testing.B, r *run) (endpoint, []process) {
	addr, batch := freeAddr(b), map[string]string{"protobuf": "512", "json": "256"}[r.format]
	return startPeer(b, "Rotel", addr, os.Getenv("ROTEL_BINARY"), "start", "--otlp-http-endpoint", addr, "--otlp-grpc-endpoint", freeAddr(b),
		"--exporter", "kafka", "--kafka-exporter-brokers", r.broker, "--kafka-exporter-traces-topic", r.topic, "--kafka-exporter-acks", "all",
		"--kafka-exporter-format", r.format, "--kafka-exporter-compression", r.codec, "--batch-max-size", batch)
}

const (
	container  = `{image: otelsink, resources: {limits: {memory: 1Gi}}}`
	ownSource  = `{udsource: {container: ` + container + `}}`
	httpSource = `{http: {ports: {http: 8090}}}`

	monoVertex = `{apiVersion: numaflow.numaproj.io/v1alpha1, kind: MonoVertex, metadata: {name: in},
  spec: {limits: %s, source: %s, sink: {udsink: {container: ` + container + `}}}}`
	pipeline = `{apiVersion: numaflow.numaproj.io/v1alpha1, kind: InterStepBufferService, metadata: {name: default}, spec: {jetstream: {version: latest}}}
---
{apiVersion: numaflow.numaproj.io/v1alpha1, kind: Pipeline, metadata: {name: bench},
  spec: {limits: %s, watermark: {disabled: true}, edges: [{from: in, to: out}],
    vertices: [{name: in, source: %s}, {name: out, sink: {udsink: {container: ` + container + `}}}]}}`
)

// otelsink returns a contender that runs a manifest on Numaflow, with the sink's settings.
func otelsink(name, manifest, source string, settings ...string) contender {
	c := contender{name: name, needs: "NUMAFLOW_BINARY", early: manifest == pipeline}
	c.packed = strings.Contains(strings.Join(settings, " "), "LAYOUT=batch")
	c.start = func(b *testing.B, r *run) (endpoint, []process) {
		env := []string{"OTELSINK_BROKERS=" + r.broker, "OTELSINK_TRACES_TOPIC=" + r.topic, "OTELSINK_FORMAT=" + r.format, "OTELSINK_COMPRESSION=" + r.codec}
		for _, setting := range settings {
			env = append(env, "OTELSINK_"+setting)
		}
		pods := pod.Start(b, pod.Options{
			Manifest: fmt.Appendf(nil, manifest, *limits, source),
			Images:   map[string]string{"otelsink": filepath.Join(r.programs, "sink")},
			Services: map[string]string{r.broker: r.broker},
			Env:      map[string][]string{"udsink": append(env, profiled("sink", name)...), "udsource": profiled("source", name)},
		})
		to := endpoint{clientOf(pods["in"].Dial), "http://pod:4318/v1/traces"}
		if source == httpSource {
			to.url = "http://pod:8090/vertices/in"
		}
		to.post(b, nil) // every process has started once this is answered
		var processes []process
		for _, p := range pods {
			for name, c := range p.Containers {
				role := map[string]string{pod.Numa: "Numaflow", "udsource": "source", "udsink": "sink"}[name]
				processes = append(processes, process{role, c.Process().Pid})
			}
		}
		if manifest == pipeline {
			processes = append(processes, process{"NATS", childNamed(b, "nats-server")})
		}
		return to, processes
	}
	return c
}

// profiled returns the variables that make a container write a CPU profile.
func profiled(role, name string) []string {
	if *profile == "" {
		return nil
	}
	return []string{"CPU_PROFILE=" + filepath.Join(*profile, role+" of "+name+".prof"), "CPU_PROFILE_FOR=3s"}
}
