package sinker

import (
	"context"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otelsink/otelsink/internal/budget"
)

func TestIdleConnectionKeepsNoTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns := budget.New(1, 1)
		other := turns.Ticket()
		other.Take(t.Context())
		near, _ := net.Pipe()
		conn := &turnConn{Conn: near, ticket: turns.Ticket()}
		conn.open, conn.end = context.WithCancel(t.Context())
		defer func() { _ = conn.Close() }()

		// The last read completed a large message, whose batch ends while the next read waits.
		conn.received.Store(largeRequest + 1)
		go func() { _, _ = conn.Read(make([]byte, 1)) }()
		synctest.Wait()
		conn.endBatch()
		other.Return()
		synctest.Wait()

		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if !other.Take(ctx) {
			t.Error("the idle connection holds the only turn")
		}
	})
}
