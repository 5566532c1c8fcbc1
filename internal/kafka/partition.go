package kafka

import (
	"math"
	"math/rand/v2"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Records without a key go to the partitions in turn, in runs. Neighbours share
// a resource, so long runs compress better; they start short and grow, so that
// no partition is ever more than a small part ahead of the others.
const (
	doublings     = 8       // so the longest run is 256 records
	runsPerStep   = 8       // for each partition, before their length doubles
	bytesAsRecord = 4 << 10 // a larger record counts as several
)

type partitioner struct{}

func (partitioner) ForTopic(string) kgo.TopicPartitioner {
	return &topicPartitioner{
		turn: uint(rand.Uint32()),
	}
}

// A topicPartitioner is never called concurrently.
type topicPartitioner struct {
	turn uint // the partition of the current run, modulo their number
	runs int
	left int // records in the current run
}

func (*topicPartitioner) RequiresConsistency(r *kgo.Record) bool {
	return r.Key != nil || recordOf(r).Placed
}

func (p *topicPartitioner) Partition(r *kgo.Record, n int) int {
	switch {
	case recordOf(r).Placed:
		return int(r.Partition) % n
	case r.Key == nil:
		if p.left <= 0 {
			p.turn++
			p.left = 1 << min(p.runs/(runsPerStep*n), doublings)
			p.runs++
		}
		p.left -= 1 + len(r.Value)/bytesAsRecord
		return int(p.turn % uint(n))
	}
	return int(PartitionOf(r.Key, recordOf(r).ByTrace, n))
}

// franz-go offers Kafka's hash only as a partitioner of records, which has no state
// for those with a key.
var (
	murmur2    = kgo.StickyKeyPartitioner(nil).ForTopic("")
	keyHolders = sync.Pool{New: func() any { return new(kgo.Record) }}
)

// PartitionOf returns the partition, of so many, that a record with the key goes to.
func PartitionOf(key []byte, byTrace bool, partitions int) int32 {
	if byTrace {
		return int32(tracePartition(key, partitions))
	}
	r := keyHolders.Get().(*kgo.Record)
	r.Key = key
	partition := murmur2.Partition(r, partitions)
	r.Key = nil
	keyHolders.Put(r)
	return int32(partition)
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
