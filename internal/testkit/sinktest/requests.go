package sinktest

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"

	"github.com/twmb/franz-go/pkg/kfake"
)

// LimitRequests makes the fake broker close the connection on a request of more
// than limit bytes, as Kafka does with socket.request.max.bytes.
func LimitRequests(limit int) kfake.Opt {
	return kfake.ListenFn(func(network, address string) (net.Listener, error) {
		listener, err := net.Listen(network, address)
		return limitedListener{listener, limit}, err
	})
}

type limitedListener struct {
	net.Listener
	limit int
}

func (l limitedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &limitedConn{Conn: conn, reader: bufio.NewReader(conn), limit: l.limit}, nil
}

type limitedConn struct {
	net.Conn
	reader *bufio.Reader
	limit  int
	left   int // bytes of the current request
}

func (c *limitedConn) Read(b []byte) (int, error) {
	const lengthBytes = 4
	if c.left == 0 {
		prefix, err := c.reader.Peek(lengthBytes)
		if err != nil {
			return 0, err
		}
		length := int(binary.BigEndian.Uint32(prefix))
		if length > c.limit {
			_ = c.Close() // the broker is told of the end either way
			return 0, io.EOF
		}
		c.left = lengthBytes + length
	}
	n, err := c.reader.Read(b[:min(len(b), c.left)])
	c.left -= n
	return n, err
}
