package kafkatest

import (
	"context"
	"os"
	"slices"
	"sync"
	"testing"
)

// A Cluster is Kafka nodes that are each a broker and a controller.
type Cluster []*Broker

// NewCluster starts three nodes with heaps of 256 MiB, and closes them when the
// test ends. Replication and failure detection have Kafka's stock settings, so a
// topic has one replica unless it asks for more. Closing a node loses its files.
func NewCluster(t testing.TB, opts Options) Cluster {
	t.Helper()
	opts.JVMFlags = slices.Concat([]string{"-Xmx256m"}, opts.JVMFlags)
	cluster, err := start(t.Context(), 3, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.close)
	return cluster
}

// Addrs returns the host and port of each node's plaintext listener.
func (c Cluster) Addrs() []string {
	addrs := make([]string, len(c))
	for i, b := range c {
		addrs[i] = b.Addr()
	}
	return addrs
}

// start blocks until all the nodes serve. After an error nothing is left of them.
func start(ctx context.Context, nodes int, opts Options) (Cluster, error) {
	classpath, err := Classpath(ctx)
	if err != nil {
		return nil, err
	}
	var cluster Cluster
	for id := 1; id <= nodes; id++ {
		dir, err := os.MkdirTemp("", "kafkatest")
		if err != nil {
			cluster.close()
			return nil, err
		}
		cluster = append(cluster, &Broker{id: id, opts: opts, dir: dir, classpath: classpath, addrs: map[string]string{}})
	}
	if err := cluster.boot(ctx); err != nil {
		cluster.close()
		return nil, err
	}
	return cluster, nil
}

// boot starts the nodes side by side, as none serves until most of them vote.
func (c Cluster) boot(ctx context.Context) error {
	if err := c.pickAddrs(); err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var booting sync.WaitGroup
	for _, b := range c {
		booting.Go(func() {
			err := b.format(ctx, c.properties(b))
			if err == nil {
				err = b.Restart(ctx)
			}
			if err != nil {
				fail(err)
			}
		})
	}
	booting.Wait()
	return context.Cause(ctx)
}

func (c Cluster) close() {
	for _, b := range c {
		b.Close()
	}
}
