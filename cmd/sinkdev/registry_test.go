package main

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestEmbeddedRegistryIsNotUsedWithARealCluster(t *testing.T) {
	cluster, brokers := broker(t)
	cluster.Control(func(req kmsg.Request) (kmsg.Response, error, bool) {
		t.Errorf("the cluster got a %s request", kmsg.NameForKey(req.Key()))
		return nil, nil, false
	})
	for _, format := range []string{"schema-registry-json", "SCHEMA-REGISTRY-PROTOBUF"} {
		_, stderr := sinkdev(t, 1, "", brokers, "--format", format)
		contains(t, stderr, "with --brokers needs --schema-registry-url")
	}
}
