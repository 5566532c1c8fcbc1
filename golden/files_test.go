package golden

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

const v1 = "testdata/v1/"

var record = flag.String("record", "", "write the expected files from this `binary`, in place of testing cmd/sink")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

// expect requires a file to hold the text, and shows the first line that differs.
func expect(t *testing.T, path, text string) {
	t.Helper()
	if *record != "" {
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(text), 0o644))
	}
	const end = "(the end)"
	got := append(strings.Split(text, "\n"), end)
	want := append(strings.Split(readFile(t, path), "\n"), end)
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("%s:%d differs\n got: %s\nwant: %s", path, i+1, got[i], want[i])
		}
	}
}

// line is a record's line in a .records file.
func line(r *kgo.Record) string {
	key := "nil"
	if r.Key != nil {
		key = strconv.Quote(string(r.Key))
	}
	fields := []string{r.Topic, fmt.Sprint(r.Partition), key, quote(r.Value)}
	for _, h := range r.Headers {
		fields = append(fields, h.Key, quote(h.Value))
	}
	return strings.Join(fields, "\t") + "\n"
}

// quote leaves JSON readable, and never writes a tab.
func quote(value []byte) string {
	if slices.Contains(value, '\t') {
		return fmt.Sprintf("%q", value)
	}
	return fmt.Sprintf("%#q", value)
}

// promised lists records without what may vary: their order, and the partition
// of one that has no key.
func promised(records []*kgo.Record) string {
	var lines []string
	for _, r := range records {
		if r.Key == nil {
			r.Partition = -1
		}
		lines = append(lines, line(r))
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func readRecords(t *testing.T, path string) []*kgo.Record {
	t.Helper()
	unquote := func(field string) []byte {
		if field == "nil" {
			return nil
		}
		text, err := strconv.Unquote(field)
		must(t, err)
		return []byte(text)
	}
	var records []*kgo.Record
	for text := range strings.Lines(readFile(t, path)) {
		fields := strings.Split(strings.TrimSuffix(text, "\n"), "\t")
		partition, err := strconv.ParseInt(fields[1], 10, 32)
		must(t, err)
		r := &kgo.Record{Topic: fields[0], Partition: int32(partition), Key: unquote(fields[2]), Value: unquote(fields[3])}
		for header := range slices.Chunk(fields[4:], 2) {
			r.Headers = append(r.Headers, kgo.RecordHeader{Key: header[0], Value: unquote(header[1])})
		}
		records = append(records, r)
	}
	if len(records) == 0 {
		t.Fatalf("%s holds no records", path)
	}
	return records
}
