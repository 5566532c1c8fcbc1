package deadletter

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"hash"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A State says what an Entry is.
type State string

// The states.
const (
	Whole      State = "whole"
	Incomplete State = "incomplete" // parts are missing, or the hash does not match
	Foreign    State = "foreign"    // a record that is not in this format
)

// An Entry is a letter as it was read from a dead-letter topic, or a record there
// that is not a letter.
type Entry struct {
	// Letter has a Value only where the letter is whole and in one part.
	Letter
	State State
	// Partition and Offset locate the last part of a whole letter, and
	// otherwise the first record seen.
	Partition int32
	Offset    int64
	// Offsets locates each part of a whole letter, in order.
	Offsets []int64
	// Size is the value's bytes, or those that were found of it.
	Size int
}

// A Joiner joins the records of one partition, given in order. It keeps
// offsets and running hashes, never values. The zero value is ready for use.
type Joiner struct {
	open map[groupKey]*group
	// joined tells a leftover part of a whole letter from an incomplete letter.
	joined map[groupKey]bool
}

type groupKey struct{ messageID, id, topic string }

// A group is every attempt at writing one letter.
type group struct {
	first    Entry
	attempts []*attempt
}

// An attempt is one way of cutting a letter, followed from its first part.
type attempt struct {
	parts, partSize, size int
	offsets               []int64
	hash                  hash.Hash
}

// Add takes the next record, and returns the entry that it finishes, or nil.
func (j *Joiner) Add(r *kgo.Record) *Entry {
	letter, part, parts, ok := parse(r)
	e := &Entry{Letter: letter, State: Incomplete, Partition: r.Partition, Offset: r.Offset, Size: len(r.Value)}
	if !ok {
		e.Letter, e.State = Letter{MessageID: letter.MessageID, Time: r.Timestamp}, Foreign
		return e
	}
	key := groupKey{e.MessageID, e.ID, e.Topic}
	if parts == 1 {
		if ContentID(r.Value) == e.ID {
			e.State, e.Value, e.Offsets = Whole, r.Value, []int64{r.Offset}
			delete(j.open, key)
		}
		return e
	}

	if j.open == nil {
		j.open, j.joined = map[groupKey]*group{}, map[groupKey]bool{}
	}
	g := j.open[key]
	if g == nil {
		g = &group{first: *e}
		j.open[key] = g
	}
	a := g.add(r, part, parts)
	if a == nil {
		return nil
	}
	delete(j.open, key)
	j.joined[key] = true
	e.State, e.Offsets, e.Size = Whole, a.offsets, a.size
	return e
}

// add offers a part to each attempt, and returns one that it makes whole.
func (g *group) add(r *kgo.Record, part, parts int) *attempt {
	fits := func(a *attempt) bool {
		return a.parts == parts && len(a.offsets) < parts && (part == parts || a.partSize == len(r.Value))
	}
	if part == 1 && !slices.ContainsFunc(g.attempts, fits) {
		g.attempts = append(g.attempts, &attempt{parts: parts, partSize: len(r.Value), hash: sha256.New()})
	}
	for _, a := range g.attempts {
		if !fits(a) || part != len(a.offsets)+1 {
			continue
		}
		a.hash.Write(r.Value)
		a.offsets = append(a.offsets, r.Offset)
		a.size += len(r.Value)
		g.first.Size = max(g.first.Size, a.size)
		if part == parts && idOf(a.hash.Sum(nil)) == g.first.ID {
			return a
		}
	}
	return nil
}

// Unfinished returns the letters that no attempt has made whole, by offset.
func (j *Joiner) Unfinished() []*Entry {
	var entries []*Entry
	for key, g := range j.open {
		if !j.joined[key] {
			entries = append(entries, &g.first)
		}
	}
	slices.SortFunc(entries, func(a, b *Entry) int { return cmp.Compare(a.Offset, b.Offset) })
	return entries
}

// parse reads a record's key and headers, and reports whether they are a letter's.
func parse(r *kgo.Record) (l Letter, part, parts int, ok bool) {
	l = Letter{MessageID: string(r.Key), Time: r.Timestamp, MessageHeaders: map[string]string{}}
	own := map[string]string{}
	for _, h := range r.Headers {
		if name, stored := strings.CutPrefix(h.Key, HeaderPrefix); stored {
			l.MessageHeaders[name] = string(h.Value)
		} else {
			own[h.Key] = string(h.Value)
		}
	}
	l.ID, l.Reason, l.Error = own[HeaderID], own[HeaderReason], own[HeaderError]
	l.Origin, l.Signal, l.Topic = own[HeaderOrigin], own[HeaderSignal], own[HeaderTopic]
	l.Output = Output{Layout: own[HeaderLayout], Format: own[HeaderFormat], JSONNames: own[HeaderJSONNames]}
	if t, err := time.Parse(time.RFC3339, own[HeaderTime]); err == nil {
		l.Time = t
	}
	l.Input, l.ContentEncoding = own[HeaderInput], own[HeaderContentEncoding]
	if t, err := time.Parse(time.RFC3339, own[HeaderEventTime]); err == nil {
		l.EventTime = t
	}
	l.Rules, l.Omitted = Rules(own[HeaderRules]), own[HeaderOmitted] == "true"
	partText, partsText, _ := strings.Cut(cmp.Or(own[HeaderPart], "1/1"), "/")
	part, errPart := strconv.Atoi(partText)
	parts, errParts := strconv.Atoi(partsText)
	return l, part, parts, l.ID != "" && l.Reason != "" && errPart == nil && errParts == nil && 1 <= part && part <= parts
}

// Position returns "partition/offset".
func (e *Entry) Position() string { return fmt.Sprintf("%d/%d", e.Partition, e.Offset) }
