package pod

import (
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Numa is the name of Numaflow's own container.
const Numa = "numa"

// userContainers maps each container's name, which is also its
// NUMAFLOW_UD_CONTAINER_TYPE, to its place in a vertex's spec.
var userContainers = map[string][]string{
	"udsource": {"source", "udsource", "container"},
	"udf":      {"udf", "container"},
	"udsink":   {"sink", "udsink", "container"},
}

// Options say what to run, and what surrounds it.
type Options struct {
	// Manifest is YAML with one MonoVertex, or with one Pipeline and its
	// InterStepBufferService.
	Manifest []byte
	// Images maps an image's name to its program. A container whose image is not
	// listed is not started, and the caller serves its socket in [Pod.SocketDir].
	Images map[string]string
	// Services maps a host and port that the pods use, such as kafka:9092, to an
	// address of the caller's. The ports must differ from each other and from the
	// containers' own. A Kafka broker also needs the address that it advertises,
	// mapped to itself.
	Services map[string]string
	// Env maps a container's name to NAME=value pairs that override the manifest's.
	Env map[string][]string
	// BufferConfig overrides parts of the buffer service's bufferConfig.
	BufferConfig string
}

// Pod is a vertex's one replica.
type Pod struct {
	// Containers are by name: [Numa], udsource, udf and udsink.
	Containers map[string]*Container
	// SocketDir is the pod's /var/run/numaflow.
	SocketDir string
	// HTTP sends every request to the pod, whatever host its URL names.
	HTTP *http.Client
	// Buffer is what a Pipeline's vertex reads, and nil for a source.
	Buffer jetstream.Stream

	sandbox *sandbox
}

// Dial connects to the port of addr in the pod, whatever host it names.
func (p *Pod) Dial(_ context.Context, addr string) (net.Conn, error) {
	return p.sandbox.Dial("tcp", addr)
}

// Replace stops the pod as the kubelet does, with SIGTERM for Numaflow and, once
// that has exited, for each sidecar. All then start again. It is an error if
// the pod outlasts Kubernetes' default grace period.
func (p *Pod) Replace(ctx context.Context) error {
	const gracePeriod = 30 * time.Second
	ctx, cancel := context.WithTimeout(ctx, gracePeriod)
	defer cancel()
	for _, c := range p.Containers {
		c.held.Lock()
		defer c.held.Unlock()
	}
	for _, name := range slices.Concat([]string{Numa}, slices.Sorted(maps.Keys(userContainers))) {
		c, runs := p.Containers[name]
		if !runs {
			continue
		}
		if err := c.terminate(ctx); err != nil {
			return fmt.Errorf("stopping %s: %w", name, err)
		}
	}
	return nil
}

// Binary returns the path in NUMAFLOW_BINARY, or skips the test.
func Binary(t testing.TB) string {
	t.Helper()
	path := os.Getenv("NUMAFLOW_BINARY")
	if path == "" {
		t.Skip("needs Numaflow's data plane: set NUMAFLOW_BINARY to the absolute path of a copy of /bin/numaflow-rs from its image")
	}
	return path
}

// Start runs the manifest until the test ends, and returns the pods by the names
// of their vertices, or of the MonoVertex. It does not wait until they are ready.
func Start(t testing.TB, opts Options) map[string]*Pod {
	t.Helper()
	Binary(t)
	services := map[string]service{}
	for inside, outside := range opts.Services {
		services[inside] = func() (net.Conn, error) { return net.Dial("tcp", outside) }
	}
	objects := parse(t, opts.Manifest)
	if o, ok := objects["MonoVertex"]; ok {
		v := monoVertex(t, o)
		return map[string]*Pod{v.name: startPod(t, v, services, opts)}
	}
	pipeline, ok := objects["Pipeline"]
	if !ok {
		t.Fatal("the manifest has neither a MonoVertex nor a Pipeline")
	}

	buffers := startBufferService(t, field[object](objects["InterStepBufferService"], "spec"), opts.BufferConfig)
	services[natsAddr] = buffers.connect
	vertices := pipelineVertices(t, pipeline)
	streams := map[string]jetstream.Stream{}
	for _, v := range vertices {
		if v.spec["source"] == nil {
			streams[v.name] = buffers.create(t, namespace+"-"+field[string](pipeline, "metadata", "name")+"-"+v.name+"-0")
		}
	}
	pods := map[string]*Pod{}
	for _, v := range vertices {
		pods[v.name] = startPod(t, v, services, opts)
		pods[v.name].Buffer = streams[v.name]
	}
	return pods
}

func startPod(t testing.TB, v vertex, services map[string]service, opts Options) *Pod {
	t.Helper()
	s := newSandbox(t, services)
	p := &Pod{Containers: map[string]*Container{}, SocketDir: s.socketDir(), HTTP: s.httpClient(), sandbox: s}
	t.Cleanup(p.HTTP.CloseIdleConnections)
	run := func(name, program string, args []string, spec object, environ ...string) {
		p.Containers[name] = s.run(t, v.name+"/"+name, program, args, slices.Concat(v.environ(t, spec), environ, opts.Env[name]))
	}
	for name, path := range userContainers {
		spec := field[object](v.spec, path...)
		program, listed := opts.Images[field[string](spec, "image")]
		if !listed {
			continue
		}
		var args []string
		for _, arg := range field[[]any](spec, "args") {
			args = append(args, arg.(string))
		}
		run(name, program, args, spec, "NUMAFLOW_UD_CONTAINER_TYPE="+name)
	}
	run(Numa, Binary(t), []string{"processor"}, field[object](v.spec, "containerTemplate"), v.definition...)
	return p
}

func (s *sandbox) httpClient() *http.Client {
	return &http.Client{Transport: &http.Transport{
		DialContext: func(_ context.Context, network, addr string) (net.Conn, error) { return s.Dial(network, addr) },
		// Numaflow makes a new self-signed certificate at each start.
		TLSClientConfig:     &tls.Config{InsecureSkipVerify: true},
		MaxIdleConnsPerHost: 500,
	}}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
