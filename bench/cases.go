package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/otelsink/otelsink/bench/internal/input"
	"github.com/otelsink/otelsink/pkg/convert"
)

// A contender is a process under test.
type contender string

const (
	sink            contender = "otelsink"
	sinkContext     contender = "otelsink, context only"
	sinkUnsampled   contender = "otelsink, unsampled"
	sinkSampled     contender = "otelsink, sampled"
	sinkTable       contender = "otelsink, table layout"
	sinkAvro        contender = "otelsink, Avro rows"
	sinkBatch       contender = "otelsink, batch layout"
	sinkRules       contender = "otelsink, six rules"
	collectorRules  contender = "Collector, three processors"
	otherTable      contender = "other build, table layout"
	otherBuild      contender = "other build"
	perRequest      contender = "Collector"
	straightforward contender = "straightforward"
	floor           contender = "floor"

	sdkExporter             contender = "otelsink exporter"
	straightforwardExporter contender = "straightforward exporter"
)

// A benchCase is one input and output, and everyone who is measured on it. The
// first contender is the one that the others are compared with.
type benchCase struct {
	group string
	input.Spec
	format     convert.Format
	contenders []contender
	samples    map[contender][]sample
}

func (c *benchCase) name() string {
	what := fmt.Sprintf("%s x%d", c.Signal, c.Items)
	if c.Capture != "" {
		what = filepath.Base(c.Capture)
	}
	return fmt.Sprintf("%s, %s to %s", what, c.Encoding, c.format)
}

func (c *benchCase) id(who contender) string { return c.group + "/" + c.name() + "/" + string(who) }

// large says that a request can be over the Collector's default limits.
func (c *benchCase) large() bool { return c.Items > 100 || c.Capture != "" }

// sixRules drops, samples and redacts as docs/rules.md's example does.
const sixRules = `
- {signal: traces, when: 'attributes["url.path"] == "/healthz"', drop: true}
- {signal: logs, when: severity_number < 9, drop: true}
- {signal: traces, sample: 0.1}
- remove: ["http.request.header.*"]
- hash: [user.id]
- mask: [email]`

func (who contender) isCollector() bool {
	return who == perRequest || who == collectorRules
}

// flags gives the sink's further flags for each contender that has any.
var flags = map[contender][]string{
	sinkTable: {"--layout=table"}, otherTable: {"--layout=table"}, sinkBatch: {"--layout=batch"},
	sinkAvro:  {"--layout=table", "--format=schema-registry-avro"},
	sinkRules: {"--rules=" + sixRules, "--hash-key=a key that only the benchmark uses", "--dead-letter-payloads=omit"},
}

const headline = "100 items a message"

const asProtobuf, asJSON = convert.FormatProtobuf, convert.FormatJSON

func allCases() []*benchCase {
	var cases []*benchCase
	add := func(group string, spec input.Spec, format convert.Format, contenders ...contender) {
		cases = append(cases, &benchCase{group, spec, format, contenders, map[contender][]sample{}})
	}
	generated := func(group, encoding string, items int, format convert.Format, contenders ...contender) {
		for _, signal := range convert.Signals {
			add(group, input.Spec{Signal: signal, Encoding: encoding, Items: items, Seed: *seed}, format, slices.Clone(contenders)...)
		}
	}
	generated(headline, "protobuf", 100, asProtobuf, sink, sinkTable, sinkAvro, sinkBatch, perRequest, straightforward, floor)
	generated(headline, "protobuf", 100, asJSON, sink, sinkTable, sinkBatch, perRequest)
	generated(headline, "json", 100, asProtobuf, sink, perRequest)
	generated(headline, "gzip", 100, asProtobuf, sink, perRequest)
	generated("1 item a message", "protobuf", 1, asProtobuf, sink, perRequest)
	generated("2,500 items a message", "protobuf", 2500, asProtobuf, sink, perRequest)
	for _, items := range []int{1, 100} {
		spec := input.Spec{Signal: convert.Traces, Encoding: "protobuf", Items: items, Seed: *seed}
		add(fmt.Sprintf("Traced, %d a message", items), spec, asProtobuf, sink, sinkContext, sinkUnsampled, sinkSampled)
	}
	generated("Go SDK, 512 an export", "sdk", 512, asProtobuf, sdkExporter, straightforwardExporter)
	var captures []input.Spec
	for _, spec := range []input.Spec{
		{Signal: convert.Traces, Encoding: "protobuf", Capture: "stef/astronomy-oteltraces.zst"},
		{Signal: convert.Metrics, Encoding: "protobuf", Capture: "stef/hostandcollector-otelmetrics.zst"},
		{Signal: convert.Logs, Encoding: "json", Capture: "elastic-loadgen/logs.jsonl"},
	} {
		spec.Capture = filepath.Join(*corpus, spec.Capture)
		if _, err := os.Stat(spec.Capture); err != nil {
			log.Printf("skipping a capture: %v", err)
			continue
		}
		captures = append(captures, spec)
		add("Captures", spec, asProtobuf, sink, sinkBatch, perRequest)
	}
	for _, spec := range captures {
		if spec.Signal != convert.Metrics {
			add("Captures with rules", spec, asProtobuf, sinkRules, collectorRules)
		}
	}
	return cases
}

// groupsOf cuts the cases where the group changes.
func groupsOf(cases []*benchCase) (groups [][]*benchCase) {
	for i, c := range cases {
		if i == 0 || c.group != cases[i-1].group {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], c)
	}
	return groups
}
