package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/otelsink/otelsink/bench/internal/input"
)

type dialer func(context.Context) (driver, error)

// command returns a contender's process, not yet started, and the way to reach
// it. None inherits the environment, so each runs with its default settings.
func (l *lab) command(c *benchCase, who contender, job input.Job, payloads []input.Payload) (*exec.Cmd, dialer) {
	cmd := &exec.Cmd{Env: []string{}}
	run := func(binary string, args ...string) {
		cmd.Path = filepath.Join(l.dir, binary)
		cmd.Args = append([]string{cmd.Path}, args...)
	}
	dial := func(ctx context.Context) (driver, error) { return dialNumaflow(ctx, job.Dir, payloads, who) }
	switch who {
	case perRequest, collectorRules:
		socket := filepath.Join(job.Dir, "otlp.sock")
		// gRPC has no JSON, and would have the driver compress on every send.
		protocol, encoding, limit := "http", "otlp_proto", 0
		if c.Encoding == "protobuf" {
			protocol = "grpc"
		}
		if c.format.JSON() {
			encoding = "otlp_json"
		}
		if c.large() {
			limit = largeMessageBytes
		}
		run("collector", "-broker", job.Broker, "-topic", job.Topic, "-signal", c.Signal.String(), "-encoding", encoding,
			"-protocol", protocol, "-socket", socket, fmt.Sprint("-rules=", who == collectorRules),
			fmt.Sprint("-max-message-bytes=", limit))
		dial = func(ctx context.Context) (driver, error) { return dialOTLP(ctx, socket, protocol, c.Spec, payloads) }
	case straightforward, floor, sdkExporter, straightforwardExporter:
		text, _ := json.Marshal(job) // plain fields cannot fail
		run("peer", string(who), string(text))
	default:
		run("sink", "--brokers", job.Broker, "--format", c.format.String(), "--socket-dir", job.Dir,
			"--"+c.Signal.String()+"-topic", job.Topic, "--metrics-addr", "127.0.0.1:0")
		cmd.Args = append(cmd.Args, flags[who]...)
		if who == otherBuild || who == otherTable {
			cmd.Path = *against
		}
		if c.format.Framed() || who == sinkAvro {
			cmd.Args = append(cmd.Args, "--schema-registry-url", l.registry.URL())
		}
		if who == sinkUnsampled || who == sinkSampled {
			cmd.Env = append(cmd.Env, "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+l.spansAddr)
		}
		cmd.Env = append(cmd.Env, strings.Fields(*sinkEnv)...)
		if *profile != "" {
			name := strings.NewReplacer("/", "-", " ", "_", ",", "").Replace(c.id(who))
			cmd.Env = append(cmd.Env, "CPU_PROFILE="+filepath.Join(*profile, name+".prof"), "CPU_PROFILE_FOR="+duration.String())
		}
	}
	return cmd, dial
}
