//go:build integration

package integration

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/otelsink/otelsink/internal/testkit/kafkatest"
	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

const lettersPerBatch = 12

// malformed returns the payload of the dead letter with this number.
func malformed(n int) []byte { return fmt.Appendf(nil, `{"resourceLogs": letter %d`, n) }

// batchWithLetters is batch n and the malformed payloads that are numbered from
// n*lettersPerBatch on.
func batchWithLetters(n int) []numaflowtest.Message {
	messages := batch(n)
	for i := range lettersPerBatch {
		messages = append(messages, sinktest.Messages(malformed(n*lettersPerBatch+i))...)
	}
	return messages
}

// activeController returns the node whose loss costs the cluster most.
func (s *scene) activeController(cluster kafkatest.Cluster) *kafkatest.Broker {
	client, err := kgo.NewClient(kgo.SeedBrokers(s.Brokers...))
	must(s.t, err)
	defer client.Close()
	req := kmsg.NewPtrDescribeQuorumRequest()
	req.Topics = []kmsg.DescribeQuorumRequestTopic{{Topic: "__cluster_metadata", Partitions: make([]kmsg.DescribeQuorumRequestTopicPartition, 1)}}
	resp, err := req.RequestWith(s.Ctx, client)
	must(s.t, err)
	must(s.t, kerr.ErrorForCode(resp.ErrorCode))
	leader := int(resp.Topics[0].Partitions[0].LeaderID)
	return cluster[slices.IndexFunc(cluster, func(b *kafkatest.Broker) bool { return b.ID() == leader })]
}

func (s *scene) expectReplicas(topic string, want int) {
	s.t.Helper()
	var topics kadm.TopicDetails
	s.until("the broker that is asked knows "+topic, func() bool {
		var err error
		topics, err = s.Admin.ListTopics(s.Ctx, topic)
		must(s.t, err)
		return topics.Has(topic)
	})
	must(s.t, topics.Error())
	for _, partition := range topics[topic].Partitions {
		if len(partition.Replicas) != want {
			s.t.Errorf("partition %d of %s has the replicas %v, want %d", partition.Partition, topic, partition.Replicas, want)
		}
	}
}

// command runs one of the sink's commands and requires each of wants in its output.
func (s *scene) command(binary string, environ []string, args string, wants ...string) {
	s.t.Helper()
	cmd := exec.CommandContext(s.Ctx, binary, strings.Fields(args)...)
	cmd.Env = append([]string{"OTELSINK_BROKERS=" + strings.Join(s.Brokers, ",")}, environ...)
	out, err := cmd.CombinedOutput()
	for _, want := range wants {
		if !strings.Contains(string(out), want) {
			s.t.Errorf("sink %s (%v) does not say %q:\n%s", args, err, want, out)
		}
	}
}

func TestLosingOneOfThreeBrokersAndItsFiles(t *testing.T) {
	const batches = 8
	binary := sinktest.Build(t)
	cluster := kafkatest.NewCluster(t, kafkatest.Options{})
	t.Setenv("SINKTEST_BROKERS", strings.Join(cluster.Addrs(), ","))
	s := &scene{Rig: sinktest.New(t), t: t}
	victim := s.activeController(cluster)

	// Only names and the format are set. The letters have a topic of their own, as
	// expect wants none in the rig's.
	letters := s.DeadLetterTopic() + "-expected"
	environ := []string{"OTELSINK_FORMAT=protobuf", "OTELSINK_DEAD_LETTER_TOPIC=" + letters, "OTELSINK_LOGS_TOPIC=" + s.Topic(convert.Logs)}
	stream := s.Exec(binary, environ...).Dial()
	s.write(stream, batchWithLetters(0))
	s.write(stream, batchWithLetters(1))
	s.command(binary, environ, "check", "exists, partitions: 3, replicas: 3, min.insync.replicas: 1", "at first use, replicas: 3, min.insync.replicas: 1")

	// The broker goes while a batch is on its way, and never comes back.
	gone := make(chan struct{})
	time.AfterFunc(10*time.Millisecond, func() {
		defer close(gone)
		victim.Close()
	})
	defer func() { <-gone }()
	for n := 2; n < batches; n++ {
		started := time.Now()
		s.write(stream, batchWithLetters(n))
		t.Logf("batch %d took %v", n, time.Since(started).Round(time.Millisecond))
		<-gone
	}

	s.expect(0, batches-1)
	copies := map[string]int{}
	for _, letter := range s.Read(letters) {
		copies[string(letter.Value)]++
	}
	for n := range batches * lettersPerBatch {
		if got := copies[string(malformed(n))]; got != 1 {
			t.Errorf("dead letter %d is there %d times", n, got)
		}
	}

	// Topics that are created now get a replica on the missing broker too.
	late := s.Topic(convert.Logs) + "-late"
	s.write(s.Exec(binary, "OTELSINK_LOGS_TOPIC="+late).Dial(), sinktest.Messages(otlptest.Numbered(convert.Logs, 0, perPayload)))
	if got := len(s.Read(late)); got != perPayload {
		t.Errorf("%d records in a topic that was created after the loss, want %d", got, perPayload)
	}
	s.command(binary, environ, "dead-letters replay", fmt.Sprintf("%d failed.", batches*lettersPerBatch))
	for _, topic := range append(s.topics(), letters, letters+"-replayed", late) {
		s.expectReplicas(topic, 3)
	}
}

func TestReplicasForAnAccountThatMayReadNoConfigs(t *testing.T) {
	cluster := kafkatest.NewCluster(t, kafkatest.Options{
		Listeners: map[string]string{"SASL": "SASL_PLAINTEXT"},
		Properties: map[string]string{
			"authorizer.class.name":   "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
			"super.users":             "User:ANONYMOUS",
			"sasl.enabled.mechanisms": "PLAIN",

			"listener.name.sasl.plain.sasl.jaas.config": `org.apache.kafka.common.security.plain.PlainLoginModule required user_writer="secret";`,
		},
	})
	t.Setenv("SINKTEST_BROKERS", strings.Join(cluster.Addrs(), ","))
	s := &scene{Rig: sinktest.New(t), t: t}
	topic := s.Topic(convert.Logs)
	acl := kadm.NewACLs().Allow("User:writer").AllowHosts().Topics(topic).ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpCreate, kadm.OpWrite)
	_, err := s.Admin.CreateACLs(s.Ctx, acl)
	must(t, err)

	cfg := s.Config(format)
	cfg.Set("BROKERS", strings.Join([]string{cluster[0].ListenerAddr("SASL")}, ","))
	cfg.KafkaOptions = []kgo.Opt{kgo.SASL(plain.Auth{User: "writer", Pass: "secret"}.AsMechanism())}
	s.write(s.Start(cfg).Dial(), sinktest.Messages(otlptest.Numbered(convert.Logs, 0, perPayload)))
	s.expectReplicas(topic, 3)
}
