package pod

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.yaml.in/yaml/v3"
)

const (
	// natsVersion is what "version: latest" means to Numaflow v1.8.3.
	natsVersion = "v2.12.7"
	natsAddr    = "127.0.0.1:4222"
	natsTimeout = time.Minute
)

// bufferConfig is the part of an InterStepBufferService's bufferConfig that
// matters on one server.
type bufferConfig struct {
	Stream struct {
		Retention  int
		MaxMsgs    int64         `yaml:"maxMsgs"`
		MaxAge     time.Duration `yaml:"maxAge"`
		MaxBytes   int64         `yaml:"maxBytes"`
		Duplicates time.Duration
	}
	Consumer struct {
		AckWait       time.Duration `yaml:"ackWait"`
		MaxAckPending int           `yaml:"maxAckPending"`
	}
}

// defaultBufferConfig has the controller's defaults.
const defaultBufferConfig = `
stream: {retention: 0, maxMsgs: 100000, maxAge: 72h, maxBytes: -1, duplicates: 60s}
consumer: {ackWait: 60s, maxAckPending: 25000}`

// bufferService is a NATS server in a sandbox of its own.
type bufferService struct {
	sandbox *sandbox
	client  jetstream.JetStream
	config  bufferConfig
}

// natsServer returns the server's program, which the first call has Go build
// into the user's cache folder.
func natsServer(t testing.TB) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	must(t, err)
	dir := filepath.Join(cache, "otelsink", "nats-server-"+natsVersion)
	program := filepath.Join(dir, "nats-server")
	if _, err := os.Stat(program); err == nil {
		return program
	}
	install := exec.Command("go", "install", "github.com/nats-io/nats-server/v2@"+natsVersion)
	install.Env = append(os.Environ(), "GOBIN="+dir)
	if out, err := install.CombinedOutput(); err != nil {
		t.Fatalf("building the NATS server: %v\n%s", err, out)
	}
	return program
}

// startBufferService runs the spec of an InterStepBufferService, with override
// laid over its bufferConfig.
func startBufferService(t testing.TB, spec object, override string) *bufferService {
	t.Helper()
	b := &bufferService{sandbox: newSandbox(t, nil)}
	for _, layer := range []string{defaultBufferConfig, field[string](spec, "jetstream", "bufferConfig"), override} {
		must(t, yaml.Unmarshal([]byte(layer), &b.config))
	}
	var settings struct {
		MaxPayload int `yaml:"max_payload"`
	}
	must(t, yaml.Unmarshal([]byte(field[string](spec, "jetstream", "settings")), &settings))
	config := fmt.Appendf(nil, "listen: %q\nmax_payload: %d\njetstream {store_dir: \"/var/nats\"}\n", natsAddr, cmp.Or(settings.MaxPayload, 1<<20))
	must(t, os.WriteFile(filepath.Join(b.sandbox.dir, "nats.conf"), config, 0o644))
	b.sandbox.run(t, "NATS", natsServer(t), []string{"--config", "/var/nats.conf"}, []string{})

	connected := make(chan struct{})
	conn, err := nats.Connect(natsAddr,
		nats.SetCustomDialer(b.sandbox),
		nats.RetryOnFailedConnect(true),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(10*time.Millisecond),
		nats.ConnectHandler(func(*nats.Conn) { close(connected) }),
	)
	must(t, err)
	t.Cleanup(conn.Close)
	select {
	case <-connected:
	case <-time.After(natsTimeout):
		t.Fatal("the NATS server did not start")
	}
	b.client, err = jetstream.New(conn, jetstream.WithDefaultTimeout(natsTimeout))
	must(t, err)
	return b
}

func (b *bufferService) connect() (net.Conn, error) { return b.sandbox.Dial("tcp", natsAddr) }

// create makes a buffer's stream and its consumer, as the controller does.
func (b *bufferService) create(t testing.TB, name string) jetstream.Stream {
	t.Helper()
	retention := jetstream.RetentionPolicy(b.config.Stream.Retention)
	discard := jetstream.DiscardNew
	if retention == jetstream.LimitsPolicy {
		discard = jetstream.DiscardOld
	}
	stream, err := b.client.CreateStream(t.Context(), jetstream.StreamConfig{
		Name:       name,
		Subjects:   []string{name},
		Retention:  retention,
		Discard:    discard,
		MaxMsgs:    b.config.Stream.MaxMsgs,
		MaxAge:     b.config.Stream.MaxAge,
		MaxBytes:   b.config.Stream.MaxBytes,
		Duplicates: b.config.Stream.Duplicates,
	})
	must(t, err)
	_, err = stream.CreateConsumer(t.Context(), jetstream.ConsumerConfig{
		Durable:       name,
		FilterSubject: name,
		AckPolicy:     jetstream.AckExplicitPolicy,
		AckWait:       b.config.Consumer.AckWait,
		MaxAckPending: b.config.Consumer.MaxAckPending,
	})
	must(t, err)
	return stream
}
