package ledger

import "github.com/otelsink/otelsink/internal/otlp"

// A Rejection is a payload or item that could not become records.
type Rejection struct {
	Reason otlp.Reason
	// Text is a sentence for the operator.
	Text string
	// Item is the name of an item that is too large. It is the payload's text,
	// and so is not in Text, which is logged.
	Item string
	// Dropped says that the policy discarded it.
	Dropped bool
	// Omitted says that its dead letter holds only the cause.
	Omitted bool
}

// A Report is how far a message has got.
type Report struct {
	// Signal and Topic are those of the first item, where there is one.
	Signal otlp.Signal
	Topic  string
	// Records counts the acknowledged records of every try so far.
	Records int
	// Rejection is the first of any try, or nil.
	Rejection *Rejection
	Tally
}

// A Tally counts what has happened to a message since its last Report, so that
// tallies can be summed.
type Tally struct {
	// Written is indexed by otlp.Signal.
	Written [otlp.SignalSlots]struct{ Records, Items, Bytes int }
	// DeadLetters and Dropped count payloads and items by reason. One whose letter
	// omits it is in both.
	DeadLetters, Dropped map[otlp.Reason]int
	// Repairs counts values that were not as OTLP prescribes and were read all the same.
	Repairs int
	// Unknown counts the fields that were left out. UnknownParents says where the
	// first few were, and is not summed.
	Unknown        int
	UnknownParents []string
	// Rules has a count for each rule, or is nil.
	Rules []otlp.RuleCount
	// Uncertain counts failed records that may have been written all the same.
	Uncertain int
}

// Progress reports whether Kafka acknowledged anything.
func (t *Tally) Progress() bool {
	return t.Written != Tally{}.Written || len(t.DeadLetters) > 0
}

// Add adds another tally to this one.
func (t *Tally) Add(other *Tally) {
	for s, w := range other.Written {
		t.Written[s].Records += w.Records
		t.Written[s].Items += w.Items
		t.Written[s].Bytes += w.Bytes
	}
	for reason, n := range other.DeadLetters {
		count(&t.DeadLetters, reason, n)
	}
	for reason, n := range other.Dropped {
		count(&t.Dropped, reason, n)
	}
	for i, c := range other.Rules {
		if i == len(t.Rules) {
			t.Rules = append(t.Rules, otlp.RuleCount{})
		}
		t.Rules[i].Applied += c.Applied
		t.Rules[i].Failed += c.Failed
	}
	t.Repairs += other.Repairs
	t.Unknown += other.Unknown
	t.Uncertain += other.Uncertain
}

func count[K comparable](counts *map[K]int, key K, n int) {
	if *counts == nil {
		*counts = map[K]int{}
	}
	(*counts)[key] += n
}
