package sinker

import (
	"context"
	"net"
	"sync/atomic"

	"google.golang.org/grpc/peer"

	"github.com/otelsink/otelsink/internal/budget"
)

// largeRequest is more than flow control lets Numaflow send unasked. Once so much
// has come without completing a message, a large message is arriving.
const largeRequest = windowBytes + windowBytes/2

// A turnListener makes a connection wait for its turn before it receives a large
// message. gRPC gathers a message whole and does not tell its size beforehand, so
// this is the only place where streams can be kept from all doing so at once.
type turnListener struct {
	net.Listener
	ticket func() *budget.Ticket
}

func (l turnListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &turnConn{Conn: conn, ticket: l.ticket()}
	c.open, c.end = context.WithCancel(context.Background())
	return c, nil
}

// A turnConn is one of Numaflow's connections, each of which has one stream.
type turnConn struct {
	net.Conn
	ticket   *budget.Ticket
	open     context.Context
	end      context.CancelFunc
	received atomic.Int64 // bytes since the last whole message
	batches  atomic.Int64 // that have ended
}

// endBatch gives up any turn, since the stream may now be idle for a long time.
func (c *turnConn) endBatch() {
	c.received.Store(0)
	c.batches.Add(1)
	c.ticket.Return()
}

func (c *turnConn) Read(b []byte) (int, error) {
	batches := c.batches.Load()
	if c.received.Load() > largeRequest {
		c.ticket.Take(c.open)
		if c.batches.Load() != batches {
			c.ticket.Return() // The message was whole already, and nobody else would return the turn.
		}
	}
	if c.open.Err() != nil {
		c.ticket.Return()
		return 0, net.ErrClosed
	}
	n, err := c.Conn.Read(b)
	c.received.Add(int64(n))
	return n, err
}

func (c *turnConn) Close() error {
	c.end()
	c.ticket.Return()
	return c.Conn.Close()
}

// RemoteAddr carries the connection to its streams.
func (c *turnConn) RemoteAddr() net.Addr { return turnAddr{c.Conn.RemoteAddr(), c} }

type turnAddr struct {
	net.Addr
	conn *turnConn
}

// connOf returns the connection of a stream that came through a turnListener.
func connOf(stream context.Context) *turnConn {
	p, _ := peer.FromContext(stream)
	return p.Addr.(turnAddr).conn
}
