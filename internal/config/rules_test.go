package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/otelsink/otelsink/internal/delivery"
)

func rulesFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "rules.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return "RULES_FILE=" + path
}

func TestRulesArrive(t *testing.T) {
	const list = "- hash: [user.id]\r\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(list)
	for _, given := range []string{"RULES=" + list, rulesFile(t, "\ufeff"+list), rulesFile(t, wide)} {
		cfg, err := load(t, []string{given, "HASH_KEY=a key that only tests use", "DEAD_LETTER_PAYLOADS=Omit"})
		if err != nil || !cfg.Input.Rules.Redacts() || cfg.Payloads != delivery.PayloadsOmit {
			t.Errorf("%s: got %v and %q", given, err, cfg.Payloads)
		}
	}
	for list, some := range map[string]bool{"[]": false, "- sample: 0.5": true} {
		if cfg, err := load(t, []string{"RULES=" + list}); err != nil || (cfg.Input.Rules != nil) != some {
			t.Errorf("%s: got %v and %v", list, err, cfg.Input.Rules)
		}
	}
}

func TestWrongRulesStopTheStart(t *testing.T) {
	for want, vars := range map[string][]string{
		"(--dead-letter-payloads): required": {"RULES=- mask: [email]"},
		"(--rules): line 1: hash needs":      {"RULES=- hash: [a]"},
		"(--rules-file): line 2: sample":     {rulesFile(t, "- drop: no\n- sample: 2")},
		"write []":                           {rulesFile(t, "# none\n")},
		"the file is empty":                  {rulesFile(t, "")},
		"use one of them":                    {"RULES=[]", rulesFile(t, "[]")},
		"(--hash-key-file): cannot read":     {"RULES=- hash: [a]", "HASH_KEY_FILE=" + t.TempDir()},
	} {
		if _, err := load(t, vars); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", vars, err, want)
		}
	}
}
