package budget_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otelsink/otelsink/internal/budget"
)

func TestLimitsFollowTheMemory(t *testing.T) {
	const mib = 1 << 20
	for _, c := range []struct{ memory, payload, turns int }{
		{8 * mib, mib, 1}, {256 * mib, 16 * mib, 1}, {1024 * mib, 64 * mib, 1}, {4096 * mib, 64 * mib, 4},
	} {
		synctest.Test(t, func(t *testing.T) {
			payload := budget.PayloadBytes(int64(c.memory))
			turns := budget.New(int64(c.memory), payload)
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			taken := 0
			for turns.Ticket().Take(ctx) {
				taken++
			}
			if payload != c.payload || taken != c.turns {
				t.Errorf("%d MiB gives payloads of %d bytes and %d turns, want %d and %d", c.memory/mib, payload, taken, c.payload, c.turns)
			}
		})
	}
}

func TestATicketHoldsOneTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns := budget.New(1, 1)
		first, second := turns.Ticket(), turns.Ticket()
		first.Take(t.Context())
		first.Take(t.Context())
		go second.Take(t.Context())
		go second.Take(t.Context())
		synctest.Wait()
		if second.Held() {
			t.Fatal("two tickets hold the one turn")
		}
		first.Return()
		first.Return()
		synctest.Wait()
		if first.Held() || !second.Held() {
			t.Error("the turn did not pass on")
		}
	})
}
