// Package doctest keeps generated parts of the docs equal to their source.
package doctest

import (
	"flag"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the generated part of the docs")

// Generated fails unless the page holds want between its markers, or with
// -update puts it there.
func Generated(t *testing.T, path, source, want string) {
	t.Helper()
	begin := "<!-- Generated from " + source + " by make generate. -->\n"
	const end = "<!-- End of the generated part. -->\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	head, rest, _ := strings.Cut(string(page), begin)
	got, tail, found := strings.Cut(rest, end)
	switch {
	case !found:
		t.Fatalf("%s lacks the markers %q and %q", path, begin, end)
	case *update:
		if err := os.WriteFile(path, []byte(head+begin+want+end+tail), 0o644); err != nil {
			t.Fatal(err)
		}
	case got != want:
		t.Errorf("%s differs from the declarations; run make generate", path)
	}
}
