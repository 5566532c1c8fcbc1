package main

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/kafka"
)

// withReader runs read with a Reader of its own, because one that has cached
// metadata would not see a topic that the sink has just created.
func (r *rig) withReader(read func(*kafka.Reader) error) error {
	reader, err := kafka.NewReader(r.cfg.Kafka.ClientOptions(), r.cfg.Timeout)
	if err != nil {
		return err
	}
	defer reader.Close()
	return read(reader)
}

// ranges returns what the topics hold now. A tenant's topic that is denied is left
// out, since what becomes of its items is for the sink to decide.
func (r *rig) ranges(ctx context.Context, topics map[string]bool) (all []kafka.Range, err error) {
	err = r.withReader(func(reader *kafka.Reader) error {
		for topic, isTenant := range topics {
			ranges, err := reader.Ranges(ctx, topic)
			if err != nil && (!isTenant || !errors.Is(err, kerr.TopicAuthorizationFailed)) {
				return err
			}
			all = append(all, ranges...)
		}
		return nil
	})
	return all, err
}

// since returns what anyone has written to the topics after the given ranges, each
// partition in its order.
func (r *rig) since(ctx context.Context, topics map[string]bool, before []kafka.Range) (records []*kgo.Record, err error) {
	ranges, err := r.ranges(ctx, topics)
	if err != nil {
		return nil, err
	}
	err = r.withReader(func(reader *kafka.Reader) error {
		return reader.Read(ctx, kafka.After(ranges, before), func(record *kgo.Record) error {
			records = append(records, record)
			return nil
		})
	})
	return records, err
}
