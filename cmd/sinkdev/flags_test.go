package main

import "testing"

func TestHeadersAndKeys(t *testing.T) {
	const traceID = "5b8efff798038103d269b633813fc60c"
	const span = `{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"` + traceID + `","name":"work"}]}]}]}`
	stdout, _ := sinkdev(t, 0, span, "--header", "Team=blue", "--header", "other=a=b;c", "--traces-topic", "t-{header.team}", "--keys", "-")
	contains(t, stdout, "t-blue[", `key "`+traceID+`/"`)

	stdout, _ = sinkdev(t, 0, span, "--keys", "--json", "-")
	if line := jsonLines(t, stdout, 1)[0]; line["key"] != traceID+"/" || line["value"] == nil {
		t.Errorf("got %v", line)
	}
	sinkdev(t, 2, "", "--header", "a=b", "--listen")
}
