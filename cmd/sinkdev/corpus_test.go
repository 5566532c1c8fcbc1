package main

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestCorpusCounts(t *testing.T) {
	shared := os.Getenv("OTELSINK_TEST_SHARED")
	if shared == "" {
		t.Skip("the corpus is kept outside the repository, and OTELSINK_TEST_SHARED is not set")
	}
	corpus := filepath.Join(shared, "corpus")
	table, err := os.ReadFile(filepath.Join(corpus, "SOURCES.tsv"))
	if err != nil {
		t.Skipf("the corpus is kept outside the repository: %v", err)
	}
	rows := strings.Split(strings.TrimSpace(string(table)), "\n")
	columns := strings.Split(rows[0], "\t")
	if len(rows) < 2 {
		t.Fatal("the corpus lists no file")
	}
	for _, row := range rows[1:] {
		cell := func(name string) string { return strings.Split(row, "\t")[slices.Index(columns, name)] }
		file := filepath.Join(corpus, cell("file"))
		t.Run(cell("file"), func(t *testing.T) {
			if cell("signal") == "profiles" {
				_, stderr := sinkdev(t, 1, "", "--json", file)
				contains(t, stderr, "holds OTLP profiles")
				return
			}
			items, err := strconv.Atoi(cell("items"))
			check(t, err)
			if items > 10_000 && testing.Short() {
				t.Skip("a large capture")
			}
			for _, format := range []string{"json", "protobuf", "schema-registry-json", "schema-registry-protobuf"} {
				want := items
				if strings.HasSuffix(file, "metrics_exponential_histogram.pb") && strings.HasSuffix(format, "json") {
					want = 2 // its one metric is over 1 MiB as JSON, and is divided
				}
				stdout, _ := sinkdev(t, 0, "", "--json", "--format", format, file)
				if got := strings.Count(stdout, "\n"); got != want {
					t.Errorf("%s: %d records, want %d", format, got, want)
				}
			}
		})
	}
}
