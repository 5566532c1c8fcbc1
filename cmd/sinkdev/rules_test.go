package main

import "testing"

func TestRulesAreReportedAndDroppedItemsAreNotLost(t *testing.T) {
	const logs = `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"severityNumber":5},{"severityNumber":5},{"severityNumber":9}]}]}]}`
	stdout, stderr := sinkdev(t, 0, logs, "--rules", "[{name: debug, when: severity_number < 9, drop: true}]", "-")
	contains(t, stdout, "standard input: 1 record")
	contains(t, stderr, "rule debug dropped or changed 2 items")
}
