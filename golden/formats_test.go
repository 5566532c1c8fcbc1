package golden

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/otelsink/otelsink/internal/testkit/sinktest"
)

var requests = map[string]proto.Message{
	"traces": &tracepb.TracesData{}, "metrics": &metricspb.MetricsData{}, "logs": &logspb.LogsData{},
}

// A format is one choice of settings, and the files that it must match.
type format struct {
	format, names string
	// stored names the files of records and of schemas.
	stored string
}

// payloads returns an input of each signal, as "protobuf" or "json".
func payloads(t *testing.T, encoding string) [][]byte {
	t.Helper()
	var all [][]byte
	for signal, empty := range requests {
		payload := []byte(readFile(t, v1+"inputs/"+signal+".json"))
		if encoding == "protobuf" {
			request := proto.Clone(empty)
			must(t, prototext.Unmarshal([]byte(readFile(t, v1+"inputs/"+signal+".txtpb")), request))
			var err error
			payload, err = proto.Marshal(request)
			must(t, err)
		}
		all = append(all, bytes.ReplaceAll(payload, []byte("~~"), []byte("\xff\xfe")))
	}
	return all
}

// testFormats requires the records and schemas in dir from both encodings of the inputs.
func testFormats(t *testing.T, sink, layout, dir string, formats []format) {
	for _, f := range formats {
		for _, encoding := range []string{"protobuf", "json"} {
			t.Run(fmt.Sprintf("%s,%s,from-%s", f.format, f.names, encoding), func(t *testing.T) {
				rig := sinktest.NewFake(t)
				environ := []string{"OTELSINK_LAYOUT=" + layout, "OTELSINK_FORMAT=" + f.format, "OTELSINK_JSON_NAMES=" + f.names, "OTELSINK_TOPIC_PARTITIONS=12"}
				framed := strings.HasPrefix(f.format, "schema-registry-")
				if framed {
					environ = append(environ, "OTELSINK_SCHEMA_REGISTRY_URL="+rig.RegistryURL)
				}
				rig.Exec(sink, environ...).Dial().Deliver(payloads(t, encoding)...)

				var records []*kgo.Record
				for signal := range requests {
					records = append(records, rig.Read("otel-"+signal)...)
				}
				if framed {
					ids := expectSchemas(t, rig, filepath.Join(dir, f.stored+".schemas"))
					for _, r := range records {
						cutPrefix(t, r, f, ids[r.Topic])
					}
				}
				expectRecords(t, filepath.Join(dir, f.stored+".records"), promised(records))
			})
		}
	}
}

// expectRecords is expect with one exception. The span named "odd IDs" has a trace ID
// of three bytes, which the records in v1 keep as it came and the sink now pads.
func expectRecords(t *testing.T, path, text string) {
	t.Helper()
	if !strings.HasPrefix(path, v1) {
		expect(t, path, text)
		return
	}
	const storedKey = `"fa0b1c/011223344556677889"`
	const paddedKey = `"00000000000000000000000000fa0b1c/011223344556677889"`
	if *record == "" {
		lines := slices.Collect(strings.Lines(text))
		stored := slices.Collect(strings.Lines(readFile(t, path)))
		now := slices.IndexFunc(lines, func(l string) bool { return strings.Contains(l, paddedKey) })
		then := slices.IndexFunc(stored, func(l string) bool { return strings.Contains(l, storedKey) })
		if now < 0 || then < 0 {
			t.Fatalf("the short trace ID is at line %d of %s, and the padded one at line %d", then+1, path, now+1)
		}
		lines[now] = stored[then]
		slices.Sort(lines)
		text = strings.Join(lines, "")
	}
	expect(t, path, text)
}

// expectSchemas compares all that is registered with a file, and returns each subject's ID.
func expectSchemas(t *testing.T, rig *sinktest.Rig, path string) map[string]int {
	t.Helper()
	client, err := sr.NewClient(sr.URLs(rig.RegistryURL))
	must(t, err)
	subjects, err := client.Subjects(rig.Ctx)
	must(t, err)
	slices.Sort(subjects)
	ids := map[string]int{}
	var text string
	for _, subject := range subjects {
		s, err := client.SchemaByVersion(rig.Ctx, subject, -1)
		must(t, err)
		ids[subject] = s.ID
		text += fmt.Sprintf("=== subject %s, version %d, %s\n", subject, s.Version, s.Type)
		for _, ref := range s.References {
			text += fmt.Sprintf("=== refers to %s as subject %s, version %d\n", ref.Name, ref.Subject, ref.Version)
		}
		text += s.Schema.Schema + "\n"
	}
	expect(t, path, text)
	return ids
}

// cutPrefix requires a record to begin with a schema's ID, and removes that.
func cutPrefix(t *testing.T, r *kgo.Record, f format, id int) {
	t.Helper()
	const magic, firstMessage = 0, 0
	prefix := binary.BigEndian.AppendUint32([]byte{magic}, uint32(id))
	if f.stored == "protobuf" {
		prefix = append(prefix, firstMessage)
	}
	value, found := bytes.CutPrefix(r.Value, prefix)
	if !found {
		t.Fatalf("a record of %s begins %.6x, want %x", r.Topic, r.Value, prefix)
	}
	r.Value = value
}
