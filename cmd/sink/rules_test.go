package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func TestRulesInTheCommands(t *testing.T) {
	rig := sinktest.NewFake(t)
	o := operator{rig, t, sinktest.Build(t)}
	settings := []string{"OTELSINK_RULES=[{name: users, hash: [user.id]}]", "OTELSINK_HASH_KEY=a-key-that-is-long-enough-for-an-hmac"}
	for _, payloads := range []string{"keep", "omit"} {
		cfg := rig.Config(convert.FormatJSON)
		cfg.Environ = append(cfg.Environ, settings...)
		cfg.Set("DEAD_LETTER_PAYLOADS", payloads)
		rig.Start(cfg).Dial().Deliver([]byte("unreadable"))
	}
	o.run("list", 0, "waiting", "omitted")
	o.run("list --json", 0, `"rules":"owed"`)
	o.run("replay", 1, "1 omitted, 1 rules owed.", "--rules-file")

	cmd := exec.CommandContext(o.Ctx, o.binary, "check", "--dead-letter-payloads=keep")
	cmd.Env = append(o.environ(), settings...)
	out, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "rule users") || !strings.Contains(string(out), "without redaction") {
		t.Errorf("check gave %v and\n%s", err, out)
	}
}
