// Package architecture holds tests that keep the packages apart. It has no code
// of its own. The rules apply to what a package imports outside its tests.
package architecture

import (
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/otelsink/otelsink/"

// layers orders the folders of the module. A package may import from its own
// folder and from the rows above its own, and from nowhere else. To add a
// folder, list it below everything that it imports.
var layers = [][]string{
	{"proto", "manifests"},
	{"internal/wire", "internal/header", "internal/budget", "internal/terminal", "internal/schema", "internal/sidecar"},
	{"internal/jsontext"},
	{"internal/otlp"},
	{"internal/input"},
	{"internal/rules"},
	{"internal/output"},
	{"internal/conversion"},
	{"internal/kafka", "internal/registry"},
	{"internal/route", "internal/ledger", "internal/deadletter", "internal/auth"},
	{"internal/delivery"},
	{"internal/sdkexport", "internal/replay", "internal/check", "internal/tail", "internal/source"},
	{"internal/config", "internal/telemetry"},
	{"internal/app", "internal/gen"},
	{"pkg"},
	{"internal/testkit"},
	{"cmd", "examples", "golden", "integration", "architecture"},
}

// unlinked lists what a package must not link, even through other packages.
var unlinked = map[string][]string{
	"pkg/exporter": {"google.golang.org/grpc", "github.com/google/cel-go", "github.com/numaproj", module + "internal/input/formats"},
	"pkg/convert":  {"github.com/twmb/franz-go", "github.com/numaproj"},
	"cmd/sink": {
		module + "internal/testkit",
		"github.com/twmb/franz-go/pkg/kfake",
		"github.com/twmb/franz-go/pkg/sr/srfake",
		"net/http/httptest",
	},
}

func TestImportsRunOneWay(t *testing.T) {
	for path, imports := range list(t, `{{join .Imports " "}}`, "./...") {
		row, folder := layerOf(path)
		if row < 0 {
			t.Errorf("%s is in no layer: list its folder in layers, in architecture/imports_test.go", path)
			continue
		}
		for imported := range strings.FieldsSeq(imports) {
			if importedRow, importedFolder := layerOf(imported); importedRow >= row && importedFolder != folder {
				t.Errorf("%s imports %s, which is not in an earlier row of layers", path, imported)
			}
		}
	}
}

func TestPackagesLinkOnlyWhatTheyNeed(t *testing.T) {
	for path, banned := range unlinked {
		for linked := range list(t, "", "-deps", "./"+path) {
			if slices.ContainsFunc(banned, func(folder string) bool { return within(linked, folder) }) {
				t.Errorf("%s must not link %s", path, linked)
			}
		}
	}
}

// layerOf returns a package's row and folder in layers. The row is -1 if it has none.
func layerOf(path string) (row int, folder string) {
	for row, folders := range layers {
		for _, folder := range folders {
			if within(path, module+folder) {
				return row, folder
			}
		}
	}
	return -1, ""
}

func within(path, folder string) bool { return strings.HasPrefix(path+"/", folder+"/") }

// list runs go list at the module's root, and maps each package's import path
// to what the template gives for it.
func list(t *testing.T, template string, args ...string) map[string]string {
	t.Helper()
	dependOnSources(t)
	var complaints strings.Builder
	cmd := exec.Command("go", append([]string{"list", "-buildvcs=false", "-f", "{{.ImportPath}} " + template}, args...)...)
	cmd.Dir, cmd.Stderr = "..", &complaints
	out, err := cmd.Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list %v: %v\n%s", args, err, &complaints)
	}
	packages := map[string]string{}
	for line := range strings.Lines(string(out)) {
		path, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		packages[path] = value
	}
	return packages
}

// dependOnSources reads the module's folders, so that go test does not reuse a
// result after a file in them has changed. It cannot see what go list reads.
func dependOnSources(t *testing.T) {
	t.Helper()
	err := filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != ".." && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
