// Package kafkatest runs real Apache Kafka in KRaft mode on loopback, as one node
// or as a cluster.
//
// It needs java (17 or later) and, until the jars are cached, mvn.
package kafkatest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	clusterID    = "b3RlbHNpbmstdGVzdGluZw"
	readyLine    = "Kafka Server started"
	startTimeout = 2 * time.Minute
)

var processAttributes *syscall.SysProcAttr

var defaultJVMFlags = []string{
	"-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
	"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
	"-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info", // for readyLine
}

// Broker is a Kafka node with its data. Kill, Restart and Close must not be
// called concurrently.
type Broker struct {
	id             int
	opts           Options
	dir, classpath string
	addrs          map[string]string

	process *os.Process // nil while the broker is down
	exited  chan struct{}
}

// New is [Start] for a test, which closes the broker when the test ends.
func New(t testing.TB, opts Options) *Broker {
	t.Helper()
	b, err := Start(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	return b
}

// Start formats a temporary folder and blocks until a broker serves from it.
// ctx bounds only the start. The caller must Close the broker.
func Start(ctx context.Context, opts Options) (*Broker, error) {
	cluster, err := start(ctx, 1, opts)
	if err != nil {
		return nil, err
	}
	return cluster[0], nil
}

// ID returns the node's ID. A cluster's nodes are numbered from 1.
func (b *Broker) ID() int { return b.id }

// Addr returns the host and port of the plaintext listener.
func (b *Broker) Addr() string { return b.addrs[plaintext] }

// ListenerAddr returns the host and port of one of Options.Listeners.
func (b *Broker) ListenerAddr(name string) string { return b.addrs[name] }

func (b *Broker) propertiesFile() string { return filepath.Join(b.dir, "server.properties") }

func (b *Broker) java(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "java", slices.Concat(defaultJVMFlags, b.opts.JVMFlags, []string{"-cp", b.classpath}, args)...)
	cmd.Dir, cmd.SysProcAttr = b.dir, processAttributes
	return cmd
}

func (b *Broker) format(ctx context.Context, properties string) error {
	if err := os.WriteFile(b.propertiesFile(), []byte(properties), 0o600); err != nil {
		return err
	}
	args := []string{"kafka.tools.StorageTool", "format", "--cluster-id", clusterID, "--config", b.propertiesFile()}
	if out, err := b.java(ctx, append(args, b.opts.FormatArgs...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("formatting Kafka's storage: %w\n%s", err, out)
	}
	return nil
}

// Restart kills the broker if it is up, and blocks until it serves again on the
// same data and ports, for at most two minutes. An error holds the broker's log.
func (b *Broker) Restart(ctx context.Context) error {
	b.Kill()
	cmd := b.java(context.Background(), "kafka.Kafka", b.propertiesFile())
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("starting Kafka: %w", err)
	}
	ready, exited := make(chan struct{}), make(chan struct{})
	b.process, b.exited = cmd.Process, exited
	var log strings.Builder // the goroutine's until exited closes
	go func() {
		defer close(exited)
		lines := bufio.NewReader(output)
		for {
			line, err := lines.ReadString('\n')
			log.WriteString(line)
			if err != nil {
				break
			}
			if strings.Contains(line, readyLine) {
				close(ready)
				break
			}
		}
		_, _ = lines.WriteTo(io.Discard) // a full pipe would block the broker
		_ = cmd.Wait()                   // the log says why it ended
	}()

	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	select {
	case <-ready:
		return nil
	case <-exited:
		err = errors.New("the broker exited")
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	b.Kill()
	return fmt.Errorf("starting Kafka: %w\n%s", err, &log)
}

// Kill ends the broker with SIGKILL, if it is up, and waits until it has gone.
func (b *Broker) Kill() {
	if b.process != nil {
		_ = b.process.Kill() // it may have exited already
		<-b.exited
		b.process = nil
	}
}

// Close kills the broker and removes its data.
func (b *Broker) Close() {
	b.Kill()
	_ = os.RemoveAll(b.dir)
}
