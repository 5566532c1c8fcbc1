package sinker_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func TestKeySettings(t *testing.T) {
	t.Parallel()
	const (
		// The trace's partition of 12 is 3 by the spans' hash, and would be 4 by murmur2.
		traceID, noID, spanID = "5b8efff798038103d269b633813fc60c", "00000000000000000000000000000000", "eee19b7ec3c1b174"
		// The hash was computed in Python, from the description in docs/records.md.
		hash    = "d123a9673df70b74"
		service = `{"key":"service.name","value":{"stringValue":"checkout"}}`
		list    = `{"key":"list","value":{"arrayValue":{"values":[{"boolValue":true},{"intValue":"-2"},{"doubleValue":1.5},{"bytesValue":"aGk="},{}]}}}`
		nested  = `{"key":"map","value":{"kvlistValue":{"values":[%s,%s]}}}`
		a, b    = `{"key":"a","value":{"stringValue":"x"}}`, `{"key":"b","value":{"stringValue":"y"}}`
	)
	orders := []string{service + "," + list + "," + fmt.Sprintf(nested, a, b), fmt.Sprintf(nested, b, a) + "," + list + "," + service}
	logOf := func(id string) []byte {
		return payload("Logs", fmt.Sprintf(`{"traceId":%q,"severityText":"INFO"}`, id))
	}
	for _, c := range []struct {
		signal    convert.Signal
		setting   string
		payload   []byte
		key       string
		partition int32
	}{
		{convert.Traces, "span", payload("Spans", span(traceID, spanID)), traceID + "/" + spanID, 3},
		{convert.Traces, "trace", payload("Spans", span(traceID, spanID)), traceID, 3},
		{convert.Traces, "span", payload("Spans", span(noID, spanID)), "", anyPartition},
		{convert.Metrics, "name", payload("Metrics", gauge(traceID)), traceID, 4},
		{convert.Metrics, "resource", payload("Metrics", gauge("load")), "load/" + hash, anyPartition},
		{convert.Logs, "none", logOf(traceID), "", anyPartition},
		{convert.Logs, "trace", logOf(traceID), traceID, 3},
		{convert.Logs, "trace", logOf(noID), "", anyPartition},
		{convert.Logs, "resource", logOf(traceID), hash, anyPartition},
	} {
		rig := sinktest.New(t)
		cfg := rig.Config(convert.FormatProtobuf)
		cfg.Set("TOPIC_PARTITIONS", 12)
		cfg.Set("SIGNAL", c.signal)
		cfg.Set(settingOf(c.signal, "KEY"), c.setting)
		stream := rig.Start(cfg).Dial()
		for _, attributes := range orders {
			stream.Deliver([]byte(strings.Replace(string(c.payload), `{"scope`, `{"resource":{"attributes":[`+attributes+`]},"scope`, 1)))
		}
		records := rig.Read(rig.Topic(c.signal))
		if len(records) != len(orders) {
			t.Fatalf("%s by %s: %d records", c.signal, c.setting, len(records))
		}
		for _, rec := range records {
			if string(rec.Key) != c.key || c.partition != anyPartition && rec.Partition != c.partition {
				t.Errorf("%s by %s: key %q on %d, want %q on %d", c.signal, c.setting, rec.Key, rec.Partition, c.key, c.partition)
			}
		}
	}
}
