package kafka

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// fetchBytes bounds a fetch before inflation. Kafka sends a larger batch alone.
	fetchBytes = 1 << 20
	// largestBatch bounds a batch after inflation.
	largestBatch = 128 << 20
	// fetchPause is the time between tries at a fetch.
	fetchPause = 250 * time.Millisecond
)

// errNoRecords is a fetch that brought nothing, as one from a new leader may.
var errNoRecords = errors.New("the partition ends earlier than it did")

// A Range is the offsets of a partition from Start up to, but without, End.
type Range struct {
	Topic      string
	Partition  int32
	Start, End int64
}

// After returns the parts of ranges that come after the ends of earlier ones.
func After(ranges, earlier []Range) []Range {
	ends := map[Range]int64{}
	for _, r := range earlier {
		ends[Range{Topic: r.Topic, Partition: r.Partition}] = r.End
	}
	ranges = slices.Clone(ranges)
	for i, r := range ranges {
		ranges[i].Start = max(r.Start, ends[Range{Topic: r.Topic, Partition: r.Partition}])
	}
	return ranges
}

// A Reader reads ranges of any partitions with one client, and joins no
// consumer group. It is for one goroutine.
//
// It makes its own fetch requests, because franz-go's consumer inflates a whole
// fetch at once, however far it was compressed. A Reader inflates one batch at
// a time.
type Reader struct {
	client       *kgo.Client
	decompressor kgo.Decompressor
	timeout      time.Duration
	// topics is kept until a fetch fails, since asking for it again may mean
	// waiting for a broker that does not answer.
	topics map[string]kadm.TopicDetail
}

// NewReader returns a Reader whose every wait for Kafka ends after timeout. It
// does not touch the network. Call Close afterwards.
func NewReader(opts []kgo.Opt, timeout time.Duration) (*Reader, error) {
	client, err := kgo.NewClient(append(slices.Clip(opts),
		kgo.MaxDecompressBatchBytes(largestBatch), kgo.MetadataMinAge(fetchPause))...)
	if err != nil {
		return nil, fmt.Errorf("kafka client: %w", err)
	}
	decompressor := client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
	return &Reader{client: client, decompressor: decompressor, timeout: timeout, topics: map[string]kadm.TopicDetail{}}, nil
}

// Close releases the connections.
func (r *Reader) Close() { r.client.Close() }

// UseLiveBrokers replaces the Reader's first addresses with those that the
// cluster lists now, and returns them for other clients. A client keeps going
// back to its first addresses, and waits 10 s or more each time for a frozen broker
// that the cluster has long stopped listing.
func (r *Reader) UseLiveBrokers(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	cluster, err := kadm.NewClient(r.client).BrokerMetadata(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no answer in %s", r.timeout)
	}
	if err != nil {
		return nil, fmt.Errorf("reaching Kafka: %w (fix: check BROKERS, and the TLS and SASL settings)", err)
	}
	var addresses []string
	for _, broker := range cluster.Brokers {
		addresses = append(addresses, net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port))))
	}
	return addresses, r.client.UpdateSeedBrokers(addresses...)
}

// Ranges returns what each partition of a topic holds now, by partition. A
// missing topic has no partitions.
func (r *Reader) Ranges(ctx context.Context, topic string) ([]Range, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	err := r.findLeaders(ctx, topic)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil, nil
	}
	if err != nil {
		return nil, readError(topic, err)
	}
	admin := kadm.NewClient(r.client)
	starts, err := admin.ListStartOffsets(ctx, topic)
	err = cmp.Or(err, starts.Error())
	if err != nil {
		return nil, readError(topic, err)
	}
	ends, err := admin.ListEndOffsets(ctx, topic)
	err = cmp.Or(err, ends.Error())
	if err != nil {
		return nil, readError(topic, err)
	}
	var ranges []Range
	for _, p := range slices.Sorted(maps.Keys(ends[topic])) {
		ranges = append(ranges, Range{topic, p, starts[topic][p].Offset, ends[topic][p].Offset})
	}
	return ranges, nil
}

// Since moves the start of each of one topic's ranges to its first record whose
// timestamp is not before the time. The brokers look that up in their index.
func (r *Reader) Since(ctx context.Context, ranges []Range, since time.Time) ([]Range, error) {
	if len(ranges) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	topic := ranges[0].Topic
	// A negative time would ask for an end of the partition.
	firsts, err := kadm.NewClient(r.client).ListOffsetsAfterMilli(ctx, max(since.UnixMilli(), 0), topic)
	err = cmp.Or(err, firsts.Error())
	if err != nil {
		return nil, readError(topic, err)
	}
	ranges = slices.Clone(ranges)
	for i, whole := range ranges {
		ranges[i].Start = min(max(whole.Start, firsts[topic][whole.Partition].Offset), whole.End)
	}
	return ranges, nil
}

// Topics returns the names of the topics that the account may describe, without
// Kafka's internal ones.
func (r *Reader) Topics(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	topics, err := kadm.NewClient(r.client).ListTopics(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing topics: %w", err)
	}
	return topics.Names(), nil
}

// Read calls visit for each record of each range in turn, and stops at its first
// error. Records that have been deleted are passed over. visit may call Read. A
// record that it keeps holds its whole batch in memory.
func (r *Reader) Read(ctx context.Context, ranges []Range, visit func(*kgo.Record) error) error {
	for _, unread := range ranges {
		for unread.Start < unread.End {
			if err := r.readSome(ctx, &unread, visit); err != nil {
				return err
			}
		}
	}
	return nil
}

// readSome visits what one fetch brings of a range, and moves its start past that.
func (r *Reader) readSome(ctx context.Context, unread *Range, visit func(*kgo.Record) error) error {
	start := unread.Start
	batches, err := r.fetch(ctx, unread)
	if err != nil {
		return cmp.Or(ctx.Err(), readError(unread.Topic, err))
	}
	for _, batch := range batches {
		if err := r.readBatch(ctx, unread, batch, visit); err != nil {
			return err
		}
	}
	if unread.Start == start {
		return fmt.Errorf("reading topic %q at %d/%d: the broker sent only earlier records", unread.Topic, unread.Partition, start)
	}
	return nil
}

// readBatch visits the records of a batch that are in a range, and moves its start past them.
func (r *Reader) readBatch(ctx context.Context, unread *Range, batch []byte, visit func(*kgo.Record) error) error {
	if unread.Start >= unread.End {
		return nil
	}
	opts := kgo.ProcessFetchPartitionOpts{Topic: unread.Topic, Partition: unread.Partition, Offset: unread.Start}
	read, next := kgo.ProcessFetchPartition(opts, &kmsg.FetchResponseTopicPartition{Partition: unread.Partition, RecordBatches: batch}, r.decompressor, nil)
	if errors.Is(read.Err, kgo.ErrMaxDecompress) {
		read.Err = fmt.Errorf("its batch inflates to more than the limit of %d MiB", largestBatch>>20)
	}
	if read.Err != nil {
		return fmt.Errorf("reading topic %q at %d/%d: %w", unread.Topic, unread.Partition, unread.Start, read.Err)
	}
	for _, record := range read.Records {
		if record.Offset >= unread.End {
			break
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := visit(record); err != nil {
			return err
		}
	}
	unread.Start = next
	return nil
}

// fetch returns the first batches of a range, still compressed. It follows a
// leader that moves, and moves the range's start past whatever has been deleted.
func (r *Reader) fetch(ctx context.Context, unread *Range) ([][]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	for {
		batches, err := r.fetchOnce(ctx, *unread)
		if errors.Is(err, kerr.OffsetOutOfRange) {
			starts, _ := kadm.NewClient(r.client).ListStartOffsets(ctx, unread.Topic) // a failure leaves err to be reported
			if start := starts[unread.Topic][unread.Partition].Offset; start > unread.Start {
				unread.Start = start
				return nil, nil
			}
		}
		if err == nil || isRefusal(err) {
			return batches, err
		}
		delete(r.topics, unread.Topic)
		select {
		case <-time.After(fetchPause):
		case <-ctx.Done():
			return nil, err
		}
	}
}

func (r *Reader) fetchOnce(ctx context.Context, unread Range) ([][]byte, error) {
	if _, known := r.topics[unread.Topic]; !known {
		if err := r.findLeaders(ctx, unread.Topic); err != nil {
			return nil, err
		}
	}
	topic := r.topics[unread.Topic]
	partition, ok := topic.Partitions[unread.Partition]
	if !ok || partition.Leader < 0 {
		return nil, kerr.LeaderNotAvailable
	}

	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = unread.Partition, unread.Start, fetchBytes
	request := kmsg.NewPtrFetchRequest()
	request.MaxBytes = fetchBytes
	request.Topics = []kmsg.FetchRequestTopic{{Topic: unread.Topic, TopicID: topic.ID, Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}
	response, err := request.RequestWith(ctx, r.client.Broker(int(partition.Leader)))
	if err != nil {
		return nil, err
	}
	if len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0 {
		return nil, cmp.Or(kerr.ErrorForCode(response.ErrorCode), errNoRecords)
	}
	answer := response.Topics[0].Partitions[0]
	batches := wholeBatches(answer.RecordBatches)
	if len(batches) == 0 {
		return nil, cmp.Or(kerr.ErrorForCode(answer.ErrorCode), errNoRecords)
	}
	return batches, nil
}

func (r *Reader) findLeaders(ctx context.Context, topic string) error {
	topics, err := kadm.NewClient(r.client).ListTopics(ctx, topic)
	err = cmp.Or(err, topics.Error())
	if err != nil {
		return err
	}
	r.topics[topic] = topics[topic]
	return nil
}

// wholeBatches cuts a fetch into batches. Kafka may cut the last one short,
// which is then left out.
func wholeBatches(fetched []byte) (batches [][]byte) {
	// A batch begins with its first offset and the length of the rest.
	const lengthAt, restAt = 8, 12
	for len(fetched) >= restAt {
		size := restAt + int64(binary.BigEndian.Uint32(fetched[lengthAt:]))
		if size > int64(len(fetched)) {
			break
		}
		batches = append(batches, fetched[:size])
		fetched = fetched[size:]
	}
	return batches
}

func readError(topic string, err error) error {
	return fmt.Errorf("reading topic %q: %w (fix: check BROKERS, and that the account has Read on the topic)", topic, err)
}
