package ledger_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/otelsink/otelsink/internal/ledger"
	"github.com/otelsink/otelsink/internal/otlp"
)

var errRefused, errStopped = errors.New("refused"), errors.New("stopped")

// A try keeps what the ledger tells it.
type try struct {
	ends   int
	report ledger.Report
	err    error
}

func (t *try) TryEnded(report ledger.Report, err error) {
	t.ends++
	t.report, t.err = report, err
}

type state int

const (
	missing state = iota
	outstanding
	settled
)

// The model keeps a state for each of a few cells. A cell is one position, except
// that the last stands for all that follow.
const cells = 24

func setOf(cs []int) (s otlp.Set) {
	for _, c := range cs {
		e := otlp.Extent{From: uint64(c), To: uint64(c) + 1}
		if c == cells-1 {
			e.To = otlp.Everything.To
		}
		s.Add(e)
	}
	return s
}

// A model drives a ledger at random, and says what it should answer.
type model struct {
	*testing.T
	random *rand.Rand
	ledger *ledger.Ledger
	pass   ledger.Pass
	items  [][]int // the cells of each item; some cells are in none
	states [cells]state
	flying [][]int // the cells of each outstanding record
	// written counts acknowledged records, and tallied those in reports.
	written, tallied int
}

func (m *model) oneIn(n int) bool { return m.random.IntN(n) == 0 }

func (m *model) in(s state) (cs []int) {
	for c := range cells {
		if m.states[c] == s {
			cs = append(cs, c)
		}
	}
	return cs
}

func (m *model) set(cs []int, s state) {
	for _, c := range cs {
		m.states[c] = s
	}
}

// answer gives the outcome of the outstanding record numbered i.
func (m *model) answer(i int) {
	cs := m.flying[i]
	m.flying = slices.Delete(m.flying, i, i+1)
	switch {
	case m.oneIn(4):
		m.set(cs, missing)
		m.ledger.Failed(setOf(cs), ledger.Failure{Err: errRefused})
	case m.oneIn(4):
		m.set(cs, settled)
		m.ledger.LetterWritten(ledger.LetterKey{}, ledger.Rejection{Reason: otlp.ReasonMalformed})
	default:
		m.set(cs, settled)
		m.written++
		m.ledger.Written(otlp.Logs, 1, 1)
	}
}

// deal sends, fails or discards some cells as one record.
func (m *model) deal(cs []int) {
	switch {
	case len(cs) == 0:
	case m.oneIn(10):
		m.pass.Fail(setOf(cs), errRefused)
	case m.oneIn(10):
		m.set(cs, settled)
		m.pass.Discard(setOf(cs))
	default:
		m.set(cs, outstanding)
		m.flying = append(m.flying, cs)
		if m.oneIn(4) {
			m.answer(len(m.flying) - 1) // The answer overtakes Sent.
		}
		m.pass.Sent(setOf(cs))
	}
}

// walk makes a pass, which must be offered just what was missing at its start.
func (m *model) walk(start [cells]state) (cause error) {
	var held [3][]int // Each gathers cells of any items for one record.
	passed := 0
	settleGap := func(end int) {
		for c := passed; c < end; c++ {
			m.states[c] = settled
		}
	}
	for _, item := range m.items {
		if m.oneIn(25) {
			return errStopped
		}
		settleGap(item[0])
		passed = item[len(item)-1] + 1
		var got otlp.Set
		bounds := setOf(item)[0]
		for e, ok := m.pass.Next(bounds); ok; e, ok = m.pass.Next(bounds) {
			got = append(got, e)
		}
		wanted := slices.DeleteFunc(slices.Clone(item), func(c int) bool { return start[c] != missing })
		if !slices.Equal(got, setOf(wanted)) {
			m.Fatalf("of the item %v the pass offers %v, want %v", item, got, wanted)
		}
		for _, c := range wanted {
			i := m.random.IntN(len(held))
			held[i] = append(held[i], c)
			if m.oneIn(2) {
				m.deal(held[i])
				held[i] = nil
			}
		}
		if len(m.flying) > 0 && m.oneIn(2) {
			m.answer(m.random.IntN(len(m.flying)))
		}
	}
	for _, cs := range held {
		if !m.oneIn(20) { // Now and then the caller overlooks some.
			m.deal(cs)
		}
	}
	settleGap(cells)
	m.pass.NoMoreItems()
	return nil
}

// try makes one try, and reports whether it succeeded.
func (m *model) try() bool {
	waiter := new(try)
	m.pass.Begin(m.ledger, waiter)
	cause := m.walk(m.states)
	if waiter.ends != 0 {
		m.Fatal("the try ended during its pass")
	}
	m.pass.End(cause)
	for len(m.flying) > 0 && !m.oneIn(12) {
		if waiter.ends != 0 {
			m.Fatal("the try ended while records were outstanding")
		}
		m.answer(m.random.IntN(len(m.flying)))
	}
	if ended := waiter.ends == 1; ended != (len(m.flying) == 0) {
		m.Fatalf("the try ended %d times, with %d records outstanding", waiter.ends, len(m.flying))
	}
	m.ledger.Abandon(waiter, errStopped)
	done := len(m.in(settled)) == cells
	if waiter.ends != 1 || done != (waiter.err == nil) {
		m.Fatalf("the try ended %d times with the error %v, in the states %v", waiter.ends, waiter.err, m.states)
	}
	m.tallied += waiter.report.Written[otlp.Logs].Records
	if waiter.report.Records != m.written || m.tallied != m.written {
		m.Fatalf("%d records are reported and %d tallied, want %d", waiter.report.Records, m.tallied, m.written)
	}

	for len(m.flying) > 0 && m.oneIn(2) {
		m.answer(m.random.IntN(len(m.flying)))
	}
	want := setOf(m.in(missing))
	if len(m.flying) > 0 {
		want = otlp.Set{otlp.Everything}
	}
	if got := m.ledger.Missing(); !slices.Equal(got, want) {
		m.Fatalf("%v is missing, want %v", got, want)
	}
	return done
}

func TestLedgerFollowsItsModel(t *testing.T) {
	const seeds, mostTries = 2000, 200
	var seed uint64
	defer func() {
		if t.Failed() {
			t.Log("the seed was", seed)
		}
	}()
	for seed = range seeds {
		m := &model{T: t, random: rand.New(rand.NewPCG(seed, 0)), ledger: ledger.New(ledger.Key{}, otlp.Set{otlp.Everything})}
		for c := 0; c < cells-3; {
			item := []int{c, c + 1, c + 2}[:1+m.random.IntN(3)]
			c += len(item)
			if !m.oneIn(6) {
				m.items = append(m.items, item)
			}
		}
		done := false
		for tries := 0; !done; tries++ {
			if tries == mostTries {
				t.Fatal("the message never settles")
			}
			done = m.try()
		}
	}
}

func TestReturnedPositionsAreNotSettled(t *testing.T) {
	for _, failure := range []error{nil, errRefused} {
		l, waiter := ledger.New(ledger.Key{}, setOf([]int{0, 1})), new(try)
		var p ledger.Pass
		p.Begin(l, waiter)
		p.Sent(setOf([]int{0}))
		p.Return(setOf([]int{1}))
		p.End(nil)
		want := setOf([]int{1})
		if failure == nil {
			l.Written(otlp.Logs, 1, 1)
		} else {
			l.Failed(setOf([]int{0}), ledger.Failure{Err: failure})
			want = setOf([]int{0, 1})
		}
		if !errors.Is(waiter.err, failure) || !slices.Equal(l.Missing(), want) {
			t.Errorf("the try ended with %v and %v missing, want %v and %v", waiter.err, l.Missing(), failure, want)
		}
	}
}
