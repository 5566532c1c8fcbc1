package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/otelsink/otelsink/internal/testkit/doctest"
)

func settingsTables() string {
	var b strings.Builder
	for _, g := range declarations() {
		fmt.Fprintf(&b, "\n## %s\n\n| Variable | Default | Meaning |\n| --- | --- | --- |\n", g.title)
		for _, s := range g.settings {
			initial, help := "", s.help
			if s.initial != nil {
				initial = fmt.Sprintf("`%v`", s.initial)
			}
			if s.choices != nil {
				help += " One of `" + strings.Join(s.choices, "`, `") + "`."
			}
			fmt.Fprintf(&b, "| `%s` | %s | %s |\n", variable(s.name), initial, help)
		}
	}
	return b.String() + "\n"
}

func TestDocsTables(t *testing.T) {
	doctest.Generated(t, "../../docs/settings.md", "internal/config/settings.go", settingsTables())
}
