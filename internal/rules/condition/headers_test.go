package condition

import (
	"slices"
	"testing"

	"github.com/otelsink/otelsink/internal/otlp"
)

func TestHeadersThatAreNamed(t *testing.T) {
	p, err := Compile(`headers["a"] == "x" || "b" in headers || headers.c == "y" || attributes["d"] == 1`, otlp.Logs)
	if err != nil {
		t.Fatal(err)
	}
	if got := p.New().Headers(); !slices.Equal(got, []string{"a", "b", "c"}) {
		t.Errorf("got %q", got)
	}
}
