package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// TopicInfo is what the cluster says of a topic.
type TopicInfo struct {
	// Exists is false for a topic that would be created at first use.
	Exists     bool
	Partitions int
	// Replicas is the fewest that any partition has or, for a missing topic,
	// what it would get. It is 0 where the cluster does not tell.
	Replicas int
	// MinInSync is min.insync.replicas, or 0 where the account may not read it.
	MinInSync int
	// MaxMessageBytes is 0 where the account may not read it.
	MaxMessageBytes int
	// CleanupPolicy is empty where the account may not read it.
	CleanupPolicy string
	// ValidatesSchemas says that the broker checks the schema ID of each value.
	ValidatesSchemas bool
	// RightsListed says that the cluster told what the account may do with it.
	RightsListed bool

	id          [16]byte
	writeDenied bool // the cluster lists the account's rights, and writing is not among them
	brokers     int  // how many are up
}

// LoneReplica reports whether a partition has one replica though the cluster
// has brokers for more.
func (i TopicInfo) LoneReplica() bool { return i.Replicas == 1 && i.brokers > 1 }

// LoneReplicaRisk says what LoneReplica means to an operator, and the fix.
const LoneReplicaRisk = "the topic has one replica on a larger cluster, so losing that broker's disk loses acknowledged records" +
	" (fix: add replicas with kafka-reassign-partitions, and leave TOPIC_REPLICATION_FACTOR unset)"

// noteConfig keeps a topic config if it is one that TopicInfo holds.
func (i *TopicInfo) noteConfig(c kadm.Config) {
	switch c.Key {
	case "max.message.bytes":
		i.MaxMessageBytes, _ = strconv.Atoi(c.MaybeValue())
	case "cleanup.policy":
		i.CleanupPolicy = c.MaybeValue()
	case "redpanda.value.schema.id.validation", "confluent.value.schema.validation":
		i.ValidatesSchemas = i.ValidatesSchemas || c.MaybeValue() == "true"
	case "min.insync.replicas":
		i.MinInSync, _ = strconv.Atoi(c.MaybeValue())
	}
}

// Ping connects to every broker at the address that it advertises, and blocks
// until all have answered. It returns how many the cluster lists, which is 0 if
// the cluster could not be asked. The error gives the cause and the fix.
func (p *Producer) Ping(ctx context.Context) (brokers int, err error) {
	start := time.Now()
	explain := func(err error) error {
		if ctx.Err() != nil {
			return cmp.Or(p.Trouble(start), withFix(ctx.Err()))
		}
		return withFix(err)
	}
	req := kmsg.NewPtrMetadataRequest()
	req.Topics = []kmsg.MetadataRequestTopic{} // nil would ask for all
	resp, err := req.RequestWith(ctx, p.admin)
	if err != nil {
		return 0, explain(err)
	}
	for _, b := range resp.Brokers {
		if _, err := req.RequestWith(ctx, p.admin.Broker(int(b.NodeID))); err != nil {
			return len(resp.Brokers), fmt.Errorf("broker %d, advertised as %s:%d: %w", b.NodeID, b.Host, b.Port, explain(err))
		}
	}
	return len(resp.Brokers), nil
}

// Inspect finds out whether records could be written to a topic, without
// writing or creating anything. The error gives the cause and the fix.
func (p *Producer) Inspect(ctx context.Context, name string) (TopicInfo, error) {
	info, err := p.describe(ctx, name)
	switch {
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		info, err = p.create(ctx, newTopic{name: name, dryRun: true})
	case err == nil && info.writeDenied:
		err = kerr.TopicAuthorizationFailed
	}
	if err != nil {
		return info, p.explain(name, err)
	}
	return info, nil
}

// CreateTopic creates a topic with the given partitions and topic configs, and
// waits until a broker knows it. Its replicas are chosen as for any topic of the
// producer's. A topic that exists is left as it is, and takes no right to create.
func (p *Producer) CreateTopic(ctx context.Context, name string, partitions int32, configs map[string]*string) error {
	_, err := p.describeOrCreate(ctx, newTopic{name: name, partitions: partitions, configs: configs})
	return err
}

// describeOrCreate describes a topic, creating it first if need be.
func (p *Producer) describeOrCreate(ctx context.Context, topic newTopic) (TopicInfo, error) {
	info, err := p.describe(ctx, topic.name)
	if !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return info, err
	}
	if _, err := p.create(ctx, topic); err != nil {
		return info, err
	}
	// The controller answers before every broker knows the topic.
	for wait := 10 * time.Millisecond; ; wait = min(2*wait, time.Second) {
		info, err = p.describe(ctx, topic.name)
		if !kerr.IsRetriable(err) {
			return info, err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return info, err
		}
	}
}

// WritableTopics lists the topics that the account can see and is not known to
// be refused writing to.
func (p *Producer) WritableTopics(ctx context.Context) ([]string, error) {
	resp, err := p.metadata(ctx, nil)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, topic := range resp.Topics {
		if topic.ErrorCode == 0 && topic.Topic != nil && !infoOf(topic).writeDenied {
			names = append(names, *topic.Topic)
		}
	}
	return names, nil
}

// metadata asks the cluster about the given topics, or about all if given nil.
// It does not use kadm, whose listings come from a cache.
func (p *Producer) metadata(ctx context.Context, topics []kmsg.MetadataRequestTopic) (*kmsg.MetadataResponse, error) {
	req := kmsg.NewPtrMetadataRequest()
	req.Topics, req.IncludeTopicAuthorizedOperations = topics, true
	return req.RequestWith(ctx, p.admin)
}

func infoOf(topic kmsg.MetadataResponseTopic) TopicInfo {
	rights := kadm.DecodeACLOperations(topic.AuthorizedOperations)
	return TopicInfo{
		Exists: true, Partitions: len(topic.Partitions), id: topic.TopicID, RightsListed: len(rights) > 0,
		writeDenied: len(rights) > 0 && !slices.Contains(rights, kadm.OpWrite) && !slices.Contains(rights, kadm.OpAll),
	}
}

func (p *Producer) describe(ctx context.Context, name string) (TopicInfo, error) {
	resp, err := p.metadata(ctx, []kmsg.MetadataRequestTopic{{Topic: &name}})
	if err != nil {
		return TopicInfo{}, err
	}
	if len(resp.Topics) != 1 {
		return TopicInfo{}, fmt.Errorf("the broker described %d topics when asked for one", len(resp.Topics))
	}
	topic := resp.Topics[0]
	if err := kerr.ErrorForCode(topic.ErrorCode); err != nil {
		return TopicInfo{}, err
	}
	info := infoOf(topic)
	info.brokers = len(resp.Brokers)
	for i, partition := range topic.Partitions {
		if i == 0 || len(partition.Replicas) < info.Replicas {
			info.Replicas = len(partition.Replicas)
		}
	}
	// A refusal leaves the limit unknown: an account that may only write must work.
	configs, err := kadm.NewClient(p.admin).DescribeTopicConfigs(ctx, name)
	if err == nil && len(configs) == 1 {
		if errors.Is(configs[0].Err, kerr.UnknownTopicOrPartition) {
			return info, configs[0].Err
		}
		for _, c := range configs[0].Configs {
			info.noteConfig(c)
		}
	}
	return info, ctx.Err()
}

// A newTopic is a topic to create.
type newTopic struct {
	name       string
	partitions int32 // 0 for the producer's setting
	configs    map[string]*string
	dryRun     bool // only ask whether it could be created
}

// create returns what the controller says of the new topic, which is nothing if
// another client created it first.
func (p *Producer) create(ctx context.Context, topic newTopic) (TopicInfo, error) {
	if p.cfg.NoCreateTopics {
		return TopicInfo{}, fmt.Errorf("%w and CREATE_TOPICS is off", ErrTopicMissing)
	}
	info, err := p.createReplicated(ctx, topic)
	switch {
	case err == nil && !topic.dryRun:
		p.cfg.Logger.Info("created a topic", "topic", topic.name)
	case errors.Is(err, kerr.TopicAlreadyExists):
		return info, nil
	case isRefusal(err):
		return info, fmt.Errorf("%w and cannot be created: %w", ErrTopicMissing, err)
	}
	return info, err
}

const (
	// safeReplicas is what a created topic gets at least, if there are as many brokers.
	safeReplicas = 3
	// brokersDefault leaves the number of replicas to the broker.
	brokersDefault = -1
)

// tooManyReplicas matches the answers that fewer replicas may avoid. Redpanda
// gives the last when it has no node left for a replica.
var tooManyReplicas = is(kerr.InvalidReplicationFactor, kerr.PolicyViolation, kerr.BrokerNotAvailable)

// createReplicated creates a topic with Config.ReplicationFactor replicas, or
// else with the greater of the broker's default and min(3, brokers).
//
// It asks for three and steps down, and does not count brokers: metadata leaves
// out a broker that is down, yet a KRaft controller places replicas on it. So a
// topic that is created during a restart does not stay short of replicas.
func (p *Producer) createReplicated(ctx context.Context, topic newTopic) (TopicInfo, error) {
	if p.cfg.ReplicationFactor != 0 {
		return p.requestTopic(ctx, topic, p.cfg.ReplicationFactor)
	}
	least, err := p.defaultReplicas(ctx, topic)
	if err != nil {
		return TopicInfo{}, err
	}
	for replicas := int16(safeReplicas); int(replicas) > least; replicas-- {
		info, err := p.requestTopic(ctx, topic, replicas)
		if !tooManyReplicas(err) {
			return info, err
		}
	}
	return p.requestTopic(ctx, topic, brokersDefault)
}

// defaultReplicas learns the broker's default from a dry run, which takes no
// right on the cluster. It returns 1 where the default is not told, as to an
// account without DescribeConfigs on the topic.
func (p *Producer) defaultReplicas(ctx context.Context, topic newTopic) (int, error) {
	topic.dryRun = true
	info, err := p.requestTopic(ctx, topic, brokersDefault)
	if isRefusal(err) && !errors.Is(err, kerr.InvalidReplicationFactor) {
		return 1, nil // a policy may refuse the default and accept three
	}
	return max(info.Replicas, 1), err
}

// requestTopic sends one request to create a topic.
func (p *Producer) requestTopic(ctx context.Context, topic newTopic, replicas int16) (TopicInfo, error) {
	admin := kadm.NewClient(p.admin)
	request := admin.CreateTopics
	if topic.dryRun {
		request = admin.ValidateCreateTopics
	}
	results, err := request(ctx, cmp.Or(topic.partitions, p.cfg.Partitions, DefaultPartitions), replicas, topic.configs, topic.name)
	err = cmp.Or(err, results.Error())
	if err != nil {
		return TopicInfo{}, err
	}
	result := results[topic.name]
	info := TopicInfo{Replicas: int(max(result.ReplicationFactor, replicas, 0))}
	for _, c := range result.Configs {
		info.noteConfig(c)
	}
	return info, nil
}

// isRefusal reports whether a broker gave an answer that a retry would not change.
func isRefusal(err error) bool {
	answer, ok := errors.AsType[*kerr.Error](err)
	return ok && !answer.Retriable
}
