// Package wholepod measures what users pay for: the CPU of every container of a pod,
// and the bytes in real Kafka, beside the Collector and Rotel. It runs on Linux, as root:
//
//	go test ./wholepod -run '^$' -bench . -benchtime 1x -timeout 30m
//
// NUMAFLOW_BINARY and ROTEL_BINARY name those programs, and OTELSINK_TEST_SHARED the
// folder of the captures. Contenders whose program is not named are left out.
package wholepod
