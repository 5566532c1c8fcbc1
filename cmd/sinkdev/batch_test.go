package main

import (
	"strings"
	"testing"
)

func TestBatchesAreReadBackByItem(t *testing.T) {
	for _, format := range []string{"json", "protobuf"} {
		stdout, _ := sinkdev(t, 0, "", "--layout=batch", "--format", format, "--metrics-key=resource", "--logs-key=trace")
		contains(t, stdout, "3 items in 1 record", "POST /orders", "3 spans, 5 metrics, 2 logs")
		stdout, _ = sinkdev(t, 0, logsPayload("a", "b", "a"), "--layout=batch", "--format", format, "--json", "-")
		jsonLines(t, stdout, 3)
		contains(t, strings.Split(stdout, "\n")[1], `{"resourceLogs":`, `"b"`)
	}
}

func TestKeysByChoice(t *testing.T) {
	stdout, _ := sinkdev(t, 0, "", "--keys", "--traces-key=trace", "--metrics-key=resource", "--logs-key=resource")
	contains(t, stdout, `key "7c1e94b0d35a4f68a2b9e01c6d8f3a57"`, `key "oven.temperature/`, "3 spans, 5 metrics, 2 logs")
}

func TestDividedMetricIsReadBackFromBatches(t *testing.T) {
	const points = 3000
	point := `{"asInt":"7","attributes":[{"key":"k","value":{"stringValue":"` + strings.Repeat("v", 500) + `"}}]}`
	payload := `{"resourceMetrics":[{"scopeMetrics":[{"metrics":[{"name":"m","gauge":{"dataPoints":[` + strings.Repeat(point+",", points-1) + point + `]}}]}]}]}`
	stdout, _ := sinkdev(t, 0, payload, "--layout=batch", "--format=protobuf", "--json", "-")
	if got, parts := strings.Count(stdout, `"asInt"`), strings.Count(stdout, "\n"); got != points || parts < 2 {
		t.Errorf("got %d of %d points in %d parts", got, points, parts)
	}
}
