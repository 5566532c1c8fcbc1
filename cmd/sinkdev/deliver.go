package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/deadletter"
	"github.com/otelsink/otelsink/internal/delivery"
	headers "github.com/otelsink/otelsink/internal/header"
	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/tail"
	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
)

// outcome is what became of one message.
type outcome struct {
	records []record // as read from Kafka, in the payload's order
	causes  []string // why the payload, or some of its items, gave no record
	findings
}

// findings is what reading a payload met. The sink tells nobody the names in it.
type findings struct {
	repairs, unknown int
	unknownFields    []otlp.UnknownField
	rules            []otlp.RuleCount
}

// record is one item as read back, with the Kafka record that holds it.
type record struct {
	*kgo.Record
	item *tail.Item
}

// item describes how an item of the payload should read back. Topics have other
// writers and no order across partitions, so this is how a message's items are
// recognised and sorted.
type item struct {
	signal    otlp.Signal
	key, name string
	print     fingerprint
}

type fingerprint struct {
	topic  string
	digest [sha256.Size]byte // of the decoded item's Source
}

// deliver passes one message through the sink and reads back what it wrote. An
// error means that the sink or Kafka failed, not that the payload is invalid.
// It is safe for concurrent use.
func (r *rig) deliver(ctx context.Context, m numaflowtest.Message) (outcome, error) {
	r.mu.Lock()
	defer r.mu.Unlock()

	items, found, invalid := r.expect(m)
	topics := map[string]bool{} // to whether a template gave the name
	if r.cfg.Policy() == delivery.DeadLetter {
		topics[r.topics.DeadLetter] = false
	}
	for _, it := range items {
		topics[it.print.topic] = !r.topics.Templates[it.signal].Fixed()
	}
	before, err := r.ranges(ctx, topics)
	if err != nil {
		return outcome{}, err
	}
	results, err := r.platform.Carry(ctx, m, r.write)
	if errors.Is(err, errTooLarge) {
		return outcome{causes: []string{err.Error()}}, nil
	}
	if errors.Is(err, numaflowtest.ErrRetriesExhausted) {
		return outcome{}, fmt.Errorf("the sink could not write it: %s", results[0].Err)
	}
	if err != nil {
		return outcome{}, err
	}
	written, err := r.since(ctx, topics, before)
	if err != nil {
		return outcome{}, err
	}

	records, missing := r.match(items, written)
	causes := r.deadLetterCauses(m.ID, written)
	switch {
	case len(causes) > 0:
	case len(invalid) > 0:
		causes = invalid
	case missing > 0:
		causes = []string{fmt.Sprintf("%d of %d items did not reach Kafka; the sink's log has the cause", missing, len(items))}
	case results[0].Status == sinkpb.Status_FALLBACK:
		causes = []string{"the sink passed it to the fallback sink; the sink's log has the cause"}
	}
	return outcome{records, causes, found}, nil
}

// expect lists the items that the rules keep and that have a topic. The causes say
// why the payload is invalid,
// or else why each bad item is, and why the first item without a topic has none.
func (r *rig) expect(m numaflowtest.Message) (items []item, found findings, causes []string) {
	payload, cause := r.converter.Open(input.Message{Value: m.Value, Headers: m.Headers, EventTime: m.EventTime})
	if cause != nil {
		return nil, found, []string{cause.Error()}
	}
	defer payload.Close()
	read := payload.Findings()
	found = findings{read.Repairs, read.Unknown, slices.Clone(read.UnknownFields), slices.Clone(read.Rules)}
	for _, bad := range read.BadItems {
		causes = append(causes, bad.Err.Error())
	}
	if len(causes) > 0 && r.cfg.Policy() == delivery.Fallback {
		return nil, found, causes
	}
	var value []byte
	for it := range payload.Items() {
		topic, refusal := r.topics.TopicOf(it, func(name string) string { return headers.Get(m.Headers, name) })
		if refusal != nil {
			cause = cmp.Or(cause, refusal)
			continue
		}
		record := payload.Record(it, it.Extent)
		value = record.AppendValue(value[:0])
		expected := item{it.Signal, string(record.AppendKey(nil)), string(it.Name()), fingerprint{topic: topic}}
		// An item that is too large to decode is too large for one record, and needs no digest.
		_ = r.decoder.DecodeBody([]otlp.Signal{it.Signal}, value, func(decoded *tail.Item) {
			expected.print.digest = sha256.Sum256(decoded.Source)
		})
		items = append(items, expected)
	}
	if cause != nil {
		causes = append(causes, cause.Error())
	}
	return items, found, causes
}

// match picks each item's records out of everything that was written, and
// counts the items that have none.
func (r *rig) match(items []item, written []*kgo.Record) (records []record, missing int) {
	wanted := make(map[fingerprint]bool, len(items))
	signals := map[string][]otlp.Signal{} // by topic
	for _, it := range items {
		wanted[it.print] = true
		if topic := it.print.topic; !slices.Contains(signals[topic], it.signal) {
			signals[topic] = append(signals[topic], it.signal)
		}
	}
	whole := map[fingerprint][]record{}
	type metric struct{ topic, key, name string }
	parts := map[metric][]record{} // a metric too large for one record is divided, but a row never is
	for _, k := range written {
		// A record that cannot be decoded is another writer's.
		_ = r.decoder.Decode(signals[k.Topic], k.Value, func(decoded *tail.Item) {
			if p := (fingerprint{k.Topic, sha256.Sum256(decoded.Source)}); wanted[p] {
				whole[p] = append(whole[p], record{k, decoded})
			} else if !r.cfg.Output.Layout.ByPoint {
				of := metric{k.Topic, string(k.Key), decoded.Name()}
				parts[of] = append(parts[of], record{k, decoded})
			}
		})
	}

	for _, it := range items {
		var found []record
		of := metric{it.print.topic, it.key, it.name}
		if same := whole[it.print]; len(same) > 0 {
			found, whole[it.print] = same[:1], same[1:]
		} else if divided, ok := parts[of]; ok && it.signal == otlp.Metrics {
			found, parts[of] = divided, nil
		} else {
			missing++
		}
		records = append(records, found...)
	}
	return records, missing
}

// deadLetterCauses gives one cause for each dead letter of a message, however
// many parts the letter has.
func (r *rig) deadLetterCauses(id string, written []*kgo.Record) []string {
	var causes []string
	for _, k := range written {
		if k.Topic != r.topics.DeadLetter || string(k.Key) != id {
			continue
		}
		if part := header(k, deadletter.HeaderPart); part == "" || strings.HasPrefix(part, "1/") {
			causes = append(causes, header(k, deadletter.HeaderError))
		}
	}
	return causes
}

func header(k *kgo.Record, name string) string {
	for _, h := range k.Headers {
		if h.Key == name {
			return string(h.Value)
		}
	}
	return ""
}
