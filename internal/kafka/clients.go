package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A clientPair is a pair of franz-go clients, which topics share. A client keeps a
// partition's size limit and a topic's identity for good, and purging a topic
// can discard records unseen. So a topic in which either changes moves to a
// pair that has never known it, and the other topics stay where they are.
type clientPair struct {
	batched *kgo.Client
	alone   *kgo.Client // never holds more than one record of a topic

	// Producer.mu guards these.
	known   map[string]bool // every topic that is or was here
	members int             // the topics that are here now
}

// addPair opens another pair. p.mu must be held.
func (p *Producer) addPair() (*clientPair, error) {
	batched, err := kgo.NewClient(p.opts...)
	if err != nil {
		return nil, fmt.Errorf("kafka client: %w", err)
	}
	largestAlone := min(largestRecord+framingSlack, p.cfg.requestBytes())
	alone, err := kgo.NewClient(append(slices.Clip(p.opts),
		kgo.ProducerBatchMaxBytes(int32(largestAlone)), kgo.ProducerLinger(0))...)
	if err != nil {
		batched.Close()
		return nil, fmt.Errorf("kafka client: %w", err)
	}
	c := &clientPair{batched: batched, alone: alone, known: map[string]bool{}}
	p.clients = append(slices.Clip(p.clients), c)
	return c, nil
}

// pairNewTo returns the oldest pair that has never known a topic, so that
// the pairs stay few however many topics move. p.mu must be held.
func (p *Producer) pairNewTo(topic string) (*clientPair, error) {
	for _, c := range p.clients {
		if !c.known[topic] {
			return c, nil
		}
	}
	return p.addPair()
}

// assignClients gives a topic its first clients, or moves it to others. Records that
// the old ones hold are still delivered. p.mu must be held.
func (p *Producer) assignClients(t *Topic) error {
	next, err := p.pairNewTo(t.name)
	if err != nil {
		return err
	}
	next.known[t.name] = true
	next.members++
	old := t.clients
	t.clients = next
	if old == nil {
		return nil
	}
	old.members--
	if old.members == 0 {
		p.retire(old)
	}
	return nil
}

// retire closes a pair once it has finished what it holds. p.mu must be held.
func (p *Producer) retire(old *clientPair) {
	p.clients = slices.DeleteFunc(slices.Clone(p.clients), func(c *clientPair) bool { return c == old })
	p.retiring.Go(func() { old.close(p.ctx) })
}

func (c *clientPair) close(ctx context.Context) {
	for _, cl := range []*kgo.Client{c.batched, c.alone} {
		_ = cl.Flush(ctx) // whatever is left fails through its own acknowledgement
		cl.Close()
		// Close does not wait for those acknowledgements, so a second Flush does.
		failing, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		_ = cl.Flush(failing)
		cancel()
	}
}

// A failure is a write that a client gave up on.
type failure struct {
	client *kgo.Client
	err    error
}

// needsNewClient reports whether the client would go on failing the topic's writes even
// if the cluster now took them.
//
// That is not so after a broker's refusal. The refused batch may be in the log
// from an earlier try, but franz-go then raises its epoch, which asks nothing of
// the cluster, and so the next batch is not taken for a duplicate.
func (f failure) needsNewClient(ctx context.Context) bool {
	if !as[*kerr.Error](f.err) || errors.Is(f.err, kerr.UnknownTopicID) {
		return true
	}
	_, _, err := f.client.ProducerID(ctx)
	return err != nil
}
