package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr/srfake"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"

	"github.com/otelsink/otelsink/bench/internal/input"
	"github.com/otelsink/otelsink/bench/internal/programs"
)

const (
	partitions        = 6
	largeMessageBytes = 32 << 20
)

// A lab is everything around the contenders, all of it on loopback.
type lab struct {
	dir       string // binaries and sockets
	fake      *kfake.Cluster
	wireBytes atomic.Int64 // that fake has read
	registry  *srfake.Registry
	spans     *grpc.Server
	spansAddr string
	inputs    map[input.Spec][]input.Payload
	topics    int
}

func newLab(ctx context.Context) (_ *lab, err error) {
	l := &lab{registry: srfake.New(), spans: grpc.NewServer(), inputs: map[input.Spec][]input.Payload{}}
	defer func() {
		if err != nil {
			l.close()
		}
	}()
	if l.dir, err = os.MkdirTemp("", "bench"); err != nil {
		return nil, err
	}
	if err := programs.Build(ctx, "..", l.dir, *profile != ""); err != nil {
		return nil, err
	}
	// It checks checksums and sequence numbers, counts records and discards them.
	l.fake, err = kfake.NewCluster(kfake.NumBrokers(1), kfake.BlackholeProduce(),
		kfake.ListenFn(func(network, address string) (net.Listener, error) {
			listener, err := net.Listen(network, address)
			return countingListener{listener, &l.wireBytes}, err
		}))
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	l.spansAddr = listener.Addr().String()
	collectorpb.RegisterTraceServiceServer(l.spans, discardSpans{})
	go func() { _ = l.spans.Serve(listener) }()
	return l, nil
}

func (l *lab) close() {
	if l.fake != nil {
		l.fake.Close()
	}
	l.spans.Stop()
	l.registry.Close()
	_ = os.RemoveAll(l.dir)
}

func (l *lab) payloads(spec input.Spec) (_ []input.Payload, err error) {
	if l.inputs[spec] == nil {
		l.inputs[spec], err = spec.Load()
	}
	return l.inputs[spec], err
}

// A topic is made for one measurement.
type topic struct {
	name, broker string
	admin        *kadm.Client
}

func (l *lab) newTopic(ctx context.Context, large bool) (_ *topic, err error) {
	l.topics++
	t := &topic{name: fmt.Sprint("bench-", l.topics), broker: l.fake.ListenAddrs()[0]}
	if t.admin, err = kadm.NewOptClient(kgo.SeedBrokers(t.broker), kgo.MetadataMinAge(10*time.Millisecond)); err != nil {
		return nil, err
	}
	configs := map[string]*string{}
	if large {
		configs["max.message.bytes"] = new(strconv.Itoa(largeMessageBytes))
	}
	if _, err := t.admin.CreateTopic(ctx, partitions, -1, configs, t.name); err != nil {
		t.admin.Close()
		return nil, err
	}
	return t, nil
}

func (t *topic) records(ctx context.Context) (n int, err error) {
	offsets, err := t.admin.ListEndOffsets(ctx, t.name)
	if err != nil {
		return 0, err
	}
	offsets.Each(func(o kadm.ListedOffset) { n += int(o.Offset) })
	return n, offsets.Error()
}

func (t *topic) delete(ctx context.Context) {
	_, _ = t.admin.DeleteTopic(ctx, t.name) // its broker is thrown away in any case
	t.admin.Close()
}

type countingListener struct {
	net.Listener
	bytes *atomic.Int64
}

func (l countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return countingConn{conn, l.bytes}, err
}

type countingConn struct {
	net.Conn
	bytes *atomic.Int64
}

func (c countingConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	c.bytes.Add(int64(n))
	return n, err
}

type discardSpans struct {
	collectorpb.UnimplementedTraceServiceServer
}

func (discardSpans) Export(context.Context, *collectorpb.ExportTraceServiceRequest) (*collectorpb.ExportTraceServiceResponse, error) {
	return &collectorpb.ExportTraceServiceResponse{}, nil
}
