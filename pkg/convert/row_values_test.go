package convert_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/otelsink/otelsink/pkg/convert"
)

// jsonRows returns a payload's rows, once it has checked that protobuf gives the same.
func jsonRows(t *testing.T, payload []byte) (rows []string) {
	t.Helper()
	r := newRowReader(t)
	if _, err := r.read(payload, convert.Auto); err != nil {
		t.Fatal(err)
	}
	p := sure(r.json.Parse(payload, convert.Auto))
	defer p.Release()
	for it := range p.Items() {
		rows = append(rows, string(it.AppendRecord(nil)))
	}
	return rows
}

// checkRows takes, for each row of each file, the texts that it must have, and
// after a "!" those that it must not. Spaces separate them.
func checkRows(t *testing.T, dir string, files map[string][]string) {
	t.Helper()
	for name, want := range files {
		t.Run(name, func(t *testing.T) {
			rows := jsonRows(t, sure(os.ReadFile(filepath.Join(dir, name+".json"))))
			if len(rows) != len(want) {
				t.Fatalf("%d rows, want %d", len(rows), len(want))
			}
			for i, row := range rows {
				for check := range strings.FieldsSeq(want[i]) {
					text, absent := strings.CutPrefix(check, "!")
					if strings.Contains(row, text) == absent {
						t.Errorf("row %d fails %s: %s", i, check, row)
					}
				}
			}
		})
	}
}

func TestRowValues(t *testing.T) {
	checkRows(t, "testdata/rows", map[string][]string{
		"spans": {
			`!parent_span_id "resource_attributes":{"zone":"b"} "attributes":{"a":"7","z":"{\"x\":2,\"y\":1}"}
			"events":[{"attributes":{"m":"0","n":"2"}}] "links":[{"trace_state":"s"}]
			"special_values":{"events[0].attributes.n":"[1]","events[0].time":"18446744073709551615","resource_attributes.zone":"[\"a\"]","scope_attributes.k":"[1]"}`,
			`"special_values":{"resource_attributes.zone":"[\"a\"]","scope_attributes.k":"[1]"}`,
		},
		"logs": {
			`"severity":"WARN","severity_number":13,"severity_text":"Warning"`,
			`"severity":"FATAL","severity_number":21`,
			`"severity":"DEBUG3","severity_number":7`,
			`"severity":"UNSPECIFIED","severity_number":0`,
			`"severity":"INFO","severity_number":9`,
			`{"observed_time":"2262-04-11T23:47:16.854775806Z" "special_values":{"time":"9223372036854775807"}`,
		},
		"metrics": {
			`"sum":1.0e+21,"min":-0.0 "upper_bound":5.0 "exemplars":[{"value":3.0,"value_int":3}] {"metadata.m":"[1]"}`,
			`"name":"h" "flags":1,"special_values":{"metadata.m":"[1]"}`,
			`"flags":1,"series_id"`,
		},
	})
}

func TestRowValuesOfTheSharedInputs(t *testing.T) {
	shared := os.Getenv("OTELSINK_TEST_SHARED")
	if shared == "" {
		t.Skip("OTELSINK_TEST_SHARED does not name the folder of shared inputs")
	}
	const sorted, unmeasured = `"attributes":{"a":"1","b":"2"}`, `"flags":1,"series_id"`
	checkRows(t, filepath.Join(shared, "inputs", "rows"), map[string][]string{
		"attribute-order":    {sorted, sorted},
		"repeated-key":       {`"attributes":{"order":"7","status":"500"} "special_values":{"attributes.status":"[200]"}`},
		"severity-text-only": {`"severity":"ERROR","severity_number":17`},
		"stale-marker":       {unmeasured, unmeasured, unmeasured},
		"time-past-2262":     {`!"time":"2 "special_values":{"time":"11651379494838206464"}`, `"time":"2025-12-29T09:20:00Z" !special_values`},
		"whole-double":       {`"value":1.0,`, `"value":0.75,`},
		"zero-ids-log":       {`!trace_id !span_id`},
	})
}

func TestSeriesID(t *testing.T) {
	const (
		a, b    = `{"key":"a","value":{"stringValue":"1"}}`, `{"key":"b","value":{"intValue":2}}`
		service = `{"key":"service.name","value":{"stringValue":"shop"}}`
		payload = `{"resourceMetrics":[{"resource":{"attributes":[` + service + `]},"scopeMetrics":[{"scope":{"name":"lib","version":"v1"},
			"metrics":[{"name":"requests","unit":"1","sum":{"aggregationTemporality":2,"isMonotonic":true,
			"dataPoints":[{"asInt":5,"attributes":[` + a + `,` + b + `]}]}}]}]}]}`
		// This is the example in docs/tables.md. Python's xxhash gave it from that page's definition.
		pinned = `"series_id":"7a778d6b951cbbee"`
	)
	for _, c := range []struct {
		old, new string
		same     bool
	}{
		{`"asInt":5`, `"asDouble":6,"timeUnixNano":7`, true},
		{`"asInt":5`, `"flags":1`, true},
		{`"unit"`, `"description":"d","unit"`, true},
		{a + `,` + b, b + `,` + a, true},
		{a, `{"key":"a"},` + a + `,` + a, true},
		{service, `{"key":"service.name"},` + service, true},
		{`"dataPoints":[`, `"dataPoints":[{},`, true},
		{`"metrics":[`, `"metrics":[{"name":"requests","unit":"1","gauge":{"dataPoints":[{}]}},`, true},
		{b, b + `,{"key":"a"}`, false},
		{`"intValue":2`, `"stringValue":"2"`, false},
		{`"shop"`, `"bank"`, false},
		{`"lib"`, `"other"`, false},
		{`"v1"`, `"v2"`, false},
		{`"v1"`, `"v1","attributes":[` + a + `]`, false},
		{`"scope":`, `"schemaUrl":"u","scope":`, false},
		{`"requests"`, `"errors"`, false},
		{`"unit":"1"`, `"unit":"s"`, false},
		{`"sum"`, `"gauge"`, false},
		{`Temporality":2`, `Temporality":1`, false},
		{`true`, `false`, false},
	} {
		rows := jsonRows(t, []byte(strings.Replace(payload, c.old, c.new, 1)))
		if last := rows[len(rows)-1]; strings.Contains(last, pinned) != c.same {
			t.Errorf("with %s for %s, the same series should be %v: %s", c.new, c.old, c.same, last)
		}
	}
}
