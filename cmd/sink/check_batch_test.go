package main

import (
	"testing"

	"github.com/otelsink/otelsink/internal/testkit/sinktest"
)

func TestCheckInTheBatchLayout(t *testing.T) {
	binary, rig := sinktest.Build(t), sinktest.NewFake(t)
	settings := "LAYOUT=batch BROKERS=" + rig.Brokers[0] + " SCHEMA_REGISTRY_URL=" + rig.RegistryURL
	runCheck(t, binary, settings, 0, "unknown topic otel-traces", "ok schemas the layout batch has none")
	runCheck(t, binary, settings+" FORMAT=schema-registry-json", 2, ".*use json or protobuf")
}
