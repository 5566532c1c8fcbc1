package sinktest

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// HoldProduce makes the fake broker sit on every produce request, unwritten and
// unanswered, until release is called. held closes at the first one.
func (r *Rig) HoldProduce() (held <-chan struct{}, release func()) {
	arrived, released := make(chan struct{}), make(chan struct{})
	arrive := sync.OnceFunc(func() { close(arrived) })
	release = sync.OnceFunc(func() { close(released) })
	r.t.Cleanup(release)
	r.Cluster.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		select {
		case <-released:
		default:
			arrive()
			r.Cluster.SleepControl(func() { <-released })
		}
		return nil, nil, false
	})
	return arrived, release
}

// Refusal is a fault that answers count writes to a topic with err. An empty
// topic means any, and a count of -1 means until the fault is removed.
func Refusal(topic string, err *kerr.Error, count int) kfake.Fault {
	return kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: topic, Err: err, Count: count}
}

// An AckDropper breaks connections just as the broker answers a write. It is
// safe for concurrent use.
type AckDropper struct {
	// Armed makes it drop the next answer, which disarms it.
	Armed atomic.Bool
}

// Option routes a client's connections through the dropper.
func (d *AckDropper) Option() kgo.Opt {
	return kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &droppingConn{Conn: conn, dropper: d}, nil
	})
}

type droppingConn struct {
	net.Conn
	dropper   *AckDropper
	producing atomic.Bool
}

// Write relies on franz-go writing whole requests: a length, then the key.
func (c *droppingConn) Write(request []byte) (int, error) {
	c.producing.Store(int16(binary.BigEndian.Uint16(request[4:])) == kmsg.Produce.Int16())
	return c.Conn.Write(request)
}

func (c *droppingConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	if err == nil && c.producing.Load() && c.dropper.Armed.CompareAndSwap(true, false) {
		_ = c.Close() // the reader is told of the end either way
		return 0, io.EOF
	}
	return n, err
}
