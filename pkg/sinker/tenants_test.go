package sinker_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/otelsink/otelsink/internal/testkit/numaflowtest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

const grace = 250 * time.Millisecond

func refuseSubjects(rig *sinktest.Rig, containing string, status int) (fix func()) {
	rig.Registry.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.URL.Path, containing) {
			return false
		}
		w.WriteHeader(status)
		return true
	})
	return rig.Registry.ClearInterceptors
}

// keepFailing resends a batch until well past the grace.
func keepFailing(stream *sinktest.Stream, batch []numaflowtest.Message) {
	for start := time.Now(); time.Since(start) < 4*grace; {
		stream.Expect(sinkpb.Status_FAILURE, batch)
	}
}

func TestUnavailableTenant(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*sinktest.Rig) (fix func()){
		"missing":     func(rig *sinktest.Rig) func() { return func() { rig.CreateTopic("otel-logs-bad", 1, nil) } },
		"refused":     func(rig *sinktest.Rig) func() { return rig.Cluster.Fault(denial("otel-logs-bad")).Remove },
		"subject 403": func(rig *sinktest.Rig) func() { return refuseSubjects(rig, "-bad", http.StatusForbidden) },
		"subject 409": func(rig *sinktest.Rig) func() { return refuseSubjects(rig, "-bad", http.StatusConflict) },
	} {
		for company, payload := range map[string][]byte{"alone": teams("bad"), "among others": teams("a", "../x", "bad", "a")} {
			t.Run(name+" "+company, func(t *testing.T) {
				t.Parallel()
				rig := sinktest.NewFake(t, kfake.SeedTopics(1, "otel-logs-a", "otel-dead-letter"))
				cfg := byTeam(rig, convert.FormatSchemaRegistryJSON)
				cfg.Set("TIMEOUT", grace)
				cfg.Set("CREATE_TOPICS", name != "missing")
				fix := fault(rig)
				stream := rig.Start(cfg).Dial()
				settle(t, rig, stream, sinktest.Messages(payload))
				reasons, others := map[string]int{"topic_unavailable": 1}, 0
				if company != "alone" {
					reasons["topic_invalid"], others = 1, 4
				}
				wantReasons(t, rig, reasons)
				wantTeams(t, rig, map[string]int{"a": others, "bad": 0})
				if company != "alone" {
					return
				}

				fix()
				sent := 0
				for ; len(rig.Read("otel-logs-bad")) == 0; sent++ {
					settle(t, rig, stream, sinktest.Messages(teams("bad")))
					<-time.After(grace) // paces the traffic
				}
				wantTeams(t, rig, map[string]int{"bad": 2})
				wantLetters(t, rig, sent)
				if !rig.Registry.SubjectExists("otel-logs-bad") {
					t.Error("the tenant has no subject of its own")
				}
			})
		}
	}
}

func TestTenantsUnderACLs(t *testing.T) {
	t.Parallel()
	for name, writable := range map[string][]string{"one denied": {"otel-dead-letter", "otel-logs-a"}, "all denied": {"otel-dead-letter"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var acls []kfake.ACL
			for _, topic := range writable {
				acls = append(acls, kfake.ACL{
					Resource: kmsg.ACLResourceTypeTopic, Name: topic, Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: kmsg.ACLOperationWrite, Allow: true,
				})
			}
			cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.EnableSASL(), kfake.EnableACLs(),
				kfake.SeedTopics(1, "otel-logs-a", "otel-logs-bad", "otel-dead-letter"), kfake.User("PLAIN", "sink", "pw", acls...))
			must(t, err)
			t.Cleanup(cluster.Close)
			rig := sinktest.NewFake(t)
			cfg := byTeam(rig, convert.FormatJSON)
			cfg.Set("TIMEOUT", grace)
			cfg.Set("BROKERS", strings.Join(cluster.ListenAddrs(), ","))
			cfg.KafkaOptions = []kgo.Opt{kgo.SASL(plain.Auth{User: "sink", Pass: "pw"}.AsMechanism())}
			log := recordLog(&cfg)
			stream, batch := rig.Start(cfg).Dial(), sinktest.Messages(teams("bad"))
			if len(writable) == 1 {
				keepFailing(stream, batch)
			} else if settle(t, rig, stream, batch); log.count("topic_unavailable") == 0 {
				t.Error("the tenant was not set aside")
			}
		})
	}
}

// Neither a general outage nor its end may be taken for a tenant's fault.
func TestGeneralOutageSetsNothingAside(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*sinktest.Rig) (fix func()){
		"topics": func(rig *sinktest.Rig) func() {
			all := denial("")
			all.Keys = []kmsg.Key{kmsg.Produce, kmsg.Metadata, kmsg.CreateTopics}
			return rig.Cluster.Fault(all).Remove
		},
		"registry 403":    func(rig *sinktest.Rig) func() { return refuseSubjects(rig, "", http.StatusForbidden) },
		"one subject 503": func(rig *sinktest.Rig) func() { return refuseSubjects(rig, "-b", http.StatusServiceUnavailable) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := sinktest.NewFake(t)
			cfg := byTeam(rig, convert.FormatSchemaRegistryJSON)
			cfg.Set("TIMEOUT", grace)
			stream := rig.Start(cfg).Dial()
			settle(t, rig, stream, sinktest.Messages(teams("a")))
			fix, batch := fault(rig), sinktest.Messages(teams("a", "b"))
			keepFailing(stream, batch)
			fix()
			settle(t, rig, stream, batch)
			wantTeams(t, rig, map[string]int{"a": 4, "b": 2})
			wantLetters(t, rig, 0)
		})
	}
}

func TestShortDenialsSetNothingAside(t *testing.T) {
	t.Parallel()
	rig := sinktest.NewFake(t)
	stream := rig.Start(byTeam(rig, convert.FormatJSON)).Dial()
	batch := sinktest.Messages(teams("a", "../x", "b", "../y", "a"))
	tenant, letters := rig.Cluster.Fault(denial("otel-logs-b")), rig.Cluster.Fault(denial("otel-dead-letter"))
	stream.Expect(sinkpb.Status_FAILURE, batch)
	letters.Remove()
	stream.Expect(sinkpb.Status_FAILURE, batch)
	tenant.Remove()
	settle(t, rig, stream, batch)
	wantTeams(t, rig, map[string]int{"a": 4, "b": 2})
	wantReasons(t, rig, map[string]int{"topic_invalid": 2})
}

func TestUnregisteredTenant(t *testing.T) {
	t.Parallel()
	rig := sinktest.NewFake(t)
	cfg := byTeam(rig, convert.FormatSchemaRegistryProtobuf)
	rig.Start(cfg).Dial().Deliver(teams("-"))
	cfg.Set("TIMEOUT", grace)
	cfg.Set("SCHEMA_REGISTER", false)
	cfg.Set("MAX_TOPICS", 1)
	stream := rig.Start(cfg).Dial()
	settle(t, rig, stream, sinktest.Messages(teams("bad")))
	// Its topic was created, so it keeps its place under the cap.
	settle(t, rig, stream, sinktest.Messages(teams("next")))
	wantReasons(t, rig, map[string]int{"topic_unavailable": 1, "too_many_topics": 1})
}

func TestMissingAndDeletedTenants(t *testing.T) {
	t.Parallel()
	rig := sinktest.NewFake(t, kfake.SeedTopics(1, "otel-logs-a", "otel-logs-shared", "otel-dead-letter"))
	cfg := byTeam(rig, convert.FormatJSON)
	cfg.Set("TIMEOUT", grace)
	cfg.Set("CREATE_TOPICS", false)
	cfg.Set("MAX_TOPICS", 1)
	stream := rig.Start(cfg).Dial()
	settle(t, rig, stream, sinktest.Messages(teams("bad")))
	settle(t, rig, stream, sinktest.Messages(teams("a"))) // takes the missing one's place
	wantTeams(t, rig, map[string]int{"a": 2})
	_, err := rig.Admin.DeleteTopic(rig.Ctx, "otel-logs-a")
	must(t, err)
	settle(t, rig, stream, sinktest.Messages(teams("a")))
	wantReasons(t, rig, map[string]int{"topic_unavailable": 2})
}
