package kafka_test

import (
	"bytes"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
)

// A controller gives kfake, whose default is always min(3, brokers), the other
// ways in which a cluster answers a request to create a topic.
type controller struct {
	defaultReplicas int16
	hidesDefault    bool // as from an account without DescribeConfigs
	refusals        map[int16]*kerr.Error
}

func (c controller) install(cluster *kfake.Cluster) {
	cluster.ControlKey(int16(kmsg.CreateTopics), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		req := request.(*kmsg.CreateTopicsRequest)
		topic := &req.Topics[0]
		if topic.ReplicationFactor == -1 {
			topic.ReplicationFactor = c.defaultReplicas
		}
		answer := kmsg.NewCreateTopicsResponseTopic()
		answer.Topic = topic.Topic
		if refusal := c.refusals[topic.ReplicationFactor]; refusal != nil {
			answer.ErrorCode = refusal.Code
		} else if !req.ValidateOnly || !c.hidesDefault {
			return nil, nil, false
		}
		resp := req.ResponseKind().(*kmsg.CreateTopicsResponse)
		resp.Topics = append(resp.Topics, answer)
		return resp, nil, true
	})
}

func TestReplicasOfACreatedTopic(t *testing.T) {
	stock := controller{defaultReplicas: 1}
	refusing := func(replicas int16, answer *kerr.Error) controller {
		return controller{defaultReplicas: 1, refusals: map[int16]*kerr.Error{replicas: answer}}
	}
	for name, c := range map[string]struct {
		brokers    int
		controller controller
		setting    int16
		want       int
		wantErr    error
	}{
		"one broker":                    {brokers: 1, controller: stock, want: 1},
		"two brokers":                   {brokers: 2, controller: stock, want: 2},
		"three brokers":                 {brokers: 3, controller: stock, want: 3},
		"five brokers":                  {brokers: 5, controller: stock, want: 3},
		"a higher default":              {brokers: 5, controller: controller{defaultReplicas: 4}, want: 4},
		"a hidden default":              {brokers: 3, controller: controller{defaultReplicas: 1, hidesDefault: true}, want: 3},
		"a lower setting":               {brokers: 3, controller: controller{defaultReplicas: 3}, setting: 1, want: 1},
		"a policy against the default":  {brokers: 3, controller: refusing(1, kerr.PolicyViolation), want: 3},
		"a policy against three":        {brokers: 3, controller: refusing(3, kerr.PolicyViolation), want: 2},
		"no node for a second replica":  {brokers: 2, controller: refusing(2, kerr.BrokerNotAvailable), want: 1},
		"a setting above the brokers":   {brokers: 2, controller: stock, setting: 3, wantErr: kerr.InvalidReplicationFactor},
		"a default above the brokers":   {brokers: 2, controller: controller{defaultReplicas: 3}, wantErr: kerr.InvalidReplicationFactor},
		"another fault takes none away": {brokers: 3, controller: refusing(3, kerr.UnknownServerError), wantErr: kerr.UnknownServerError},
	} {
		t.Run(name, func(t *testing.T) {
			rig := sinktest.NewFake(t, kfake.NumBrokers(c.brokers))
			c.controller.install(rig.Cluster)
			p, err := kafka.New(kafka.Config{Brokers: rig.Brokers, ReplicationFactor: c.setting})
			if err != nil {
				t.Fatal(err)
			}
			defer p.Close(rig.Ctx)

			if _, err := p.Topic(rig.Ctx, "used"); !errors.Is(err, c.wantErr) {
				t.Fatalf("first use: %v, want %v", err, c.wantErr)
			}
			if err := p.CreateTopic(rig.Ctx, "made", 1, nil); !errors.Is(err, c.wantErr) {
				t.Fatalf("CreateTopic: %v, want %v", err, c.wantErr)
			}
			for _, topic := range []string{"used", "made", "missing"} {
				info, err := p.Inspect(rig.Ctx, topic)
				if !errors.Is(err, c.wantErr) || info.Replicas != c.want {
					t.Errorf("topic %s has %d replicas (%v), want %d", topic, info.Replicas, err, c.want)
				}
			}
		})
	}
}

func TestALoneReplicaIsWarnedAboutOnce(t *testing.T) {
	for _, c := range []struct {
		brokers  int
		replicas int16
		warnings int
	}{{1, 1, 0}, {3, 1, 1}, {3, 2, 0}} {
		rig := sinktest.NewFake(t, kfake.NumBrokers(c.brokers))
		var log bytes.Buffer
		p, err := kafka.New(kafka.Config{Brokers: rig.Brokers, ReplicationFactor: c.replicas, Logger: slog.New(slog.NewTextHandler(&log, nil))})
		if err != nil {
			t.Fatal(err)
		}
		for range 3 {
			topic, err := p.Topic(rig.Ctx, "logs")
			if err != nil {
				t.Fatal(err)
			}
			topic.Expire()
		}
		p.Close(rig.Ctx)
		if got := strings.Count(log.String(), kafka.LoneReplicaRisk); got != c.warnings {
			t.Errorf("%+v: %d warnings in\n%s", c, got, &log)
		}
	}
}
