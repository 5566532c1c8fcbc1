package kafka

import (
	"math"
	"math/rand/v2"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Records without a key go to the partitions in turn, in runs. Neighbours share
// a resource, so long runs compress better; they start short and grow, so that
// no partition is ever more than a small part ahead of the others.
const (
	doublings   = 8 // so the longest run is 256 records
	runsPerStep = 8 // for each partition, before their length doubles
)

type partitioner struct{}

func (partitioner) ForTopic(topic string) kgo.TopicPartitioner {
	return &topicPartitioner{
		murmur2: kgo.StickyKeyPartitioner(nil).ForTopic(topic),
		turn:    uint(rand.Uint32()),
	}
}

// A topicPartitioner is never called concurrently.
type topicPartitioner struct {
	murmur2 kgo.TopicPartitioner
	turn    uint // the partition of the current run, modulo their number
	runs    int
	left    int // records in the current run
}

func (*topicPartitioner) RequiresConsistency(r *kgo.Record) bool { return r.Key != nil }

func (p *topicPartitioner) Partition(r *kgo.Record, n int) int {
	switch {
	case r.Key == nil:
		if p.left == 0 {
			p.turn++
			p.left = 1 << min(p.runs/(runsPerStep*n), doublings)
			p.runs++
		}
		p.left--
		return int(p.turn % uint(n))
	case recordOf(r).ByTrace:
		return tracePartition(r.Key, n)
	}
	return p.murmur2.Partition(r, n)
}

// tracePartition hashes the key up to its slash with 32-bit FNV-1a and clears
// the top bit, which is how Redpanda's OpenTelemetry topics are partitioned.
func tracePartition(key []byte, n int) int {
	const offsetBasis, prime = 2166136261, 16777619
	hash := uint32(offsetBasis)
	for _, c := range key {
		if c == '/' {
			break
		}
		hash = (hash ^ uint32(c)) * prime
	}
	return int((hash & math.MaxInt32) % uint32(n))
}
