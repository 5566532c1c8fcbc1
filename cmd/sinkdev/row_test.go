package main

import "testing"

const oddPoints = `{"resourceMetrics":[{"scopeMetrics":[{"metrics":[{"name":"<m>\u001b","gauge":{"dataPoints":[
	{"asInt":"9007199254740993","timeUnixNano":"1700000000120000000"},{"asDouble":"NaN"},{"asDouble":0},{"asDouble":0}]}},
	{"name":"e","exponentialHistogram":{"dataPoints":[{"scale":-2,"positive":{"bucketCounts":["1","18446744073709551615"]}}]}}]}]}]}`

func TestRowsAreSpelledAlikeInEveryFormat(t *testing.T) {
	want, _ := sinkdev(t, 0, oddPoints, "--json", "--layout=table", "-")
	jsonLines(t, want, 5)
	contains(t, want, `"value_int":9007199254740993`, `"positive_counts":[1,-1]`, `"time":"2023-11-14T22:13:20.12Z"`)
	wantSample, _ := sinkdev(t, 0, "", "--json", "--layout=table")
	for _, format := range []string{"protobuf", "schema-registry-json", "schema-registry-protobuf", "schema-registry-avro"} {
		got, _ := sinkdev(t, 0, oddPoints, "--json", "--layout=table", "--format", format, "-")
		sample, _ := sinkdev(t, 0, "", "--json", "--layout=table", "--format", format)
		if got+sample != want+wantSample {
			t.Errorf("%s gives\n%s%s\nwant\n%s%s", format, got, sample, want, wantSample)
		}
	}
}

func TestRowSummary(t *testing.T) {
	for _, format := range []string{"json", "schema-registry-protobuf", "schema-registry-avro"} {
		stdout, _ := sinkdev(t, 0, "", "--layout=table", "--format", format)
		contains(t, stdout, "span    bakery  POST /orders (48ms, trace 7c1e94b0d35a4f68a2b9e01c6d8f3a57)",
			"oven.temperature (gauge, 190)", "(histogram, count 17)", "log     pantry  WARN rye flour is running low", "3 spans, 6 data points, 2 logs")
		stdout, _ = sinkdev(t, 0, oddPoints, "--layout=table", "--format", format, "-")
		contains(t, stdout, `<m>\x1b (gauge, 9007199254740993)`, "(gauge, NaN)")
	}
}
