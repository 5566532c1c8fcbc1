package wholepod

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/otelsink/otelsink/bench/internal/page"
	"github.com/otelsink/otelsink/bench/internal/programs"
	"github.com/otelsink/otelsink/internal/testkit/kafkatest"
)

var (
	only    = flag.String("only", "", "measure only where this matches load/contender")
	rounds  = flag.Int("rounds", 3, "interleaved rounds")
	spans   = flag.Int("spans", 300_000, "spans in each measurement; a tenth as many at one span a request")
	limits  = flag.String("limits", "{readBatchSize: 50, readTimeout: 1ms}", "Numaflow's limits; the default is the examples'")
	profile = flag.String("profile", "", "write CPU profiles of the source and the sink into this folder")
	publish = flag.Bool("publish", false, "rewrite the whole pod's table and the chart in the docs")
)

// A load is what is sent, and how it is to be written.
type load struct {
	spans, senders int
	format, codec  string
}

func (l load) String() string {
	return fmt.Sprintf("%d, %d, %s, %s", l.spans, l.senders, l.format, l.codec)
}

var (
	viaSource     = otelsink("MonoVertex", monoVertex, ownSource)
	batchSource   = otelsink("MonoVertex, batch layout", monoVertex, ownSource, "LAYOUT=batch")
	traceKey      = otelsink("MonoVertex, trace key", monoVertex, ownSource, "TRACES_KEY=trace")
	viaHTTP       = otelsink("MonoVertex, Numaflow's HTTP source", monoVertex, httpSource)
	batchHTTP     = otelsink("MonoVertex, Numaflow's HTTP source, batch layout", monoVertex, httpSource, "LAYOUT=batch")
	throughBuffer = otelsink("Pipeline", pipeline, ownSource)
)

var cases = []struct {
	load
	contenders []contender
}{
	{load{100, 100, "protobuf", "snappy"}, []contender{collector, rotel, viaSource, batchSource, viaHTTP, batchHTTP, throughBuffer}},
	{load{100, 100, "json", "snappy"}, []contender{collector, rotel, viaSource, viaHTTP}},
	{load{100, 100, "protobuf", "zstd"}, []contender{collector, rotel, viaSource, traceKey, batchSource}},
	{load{1, 100, "protobuf", "snappy"}, []contender{collector, rotel, viaSource}},
	{load{512, 4, "protobuf", "snappy"}, []contender{collector, rotel, viaSource, batchSource}},
}

func BenchmarkWholePod(b *testing.B) {
	filter := regexp.MustCompile(*only)
	dir := b.TempDir()
	must(b, programs.Build(b.Context(), "../..", dir, *profile != ""))
	kafka := kafkatest.New(b, kafkatest.Options{
		JVMFlags: []string{"-XX:TieredStopAtLevel=4", "-Xmx1g"}, Properties: map[string]string{"log.segment.delete.delay.ms": "0"},
	})

	var all []result
	requests := map[int][][]byte{}
	for index, c := range cases {
		contenders := slices.DeleteFunc(slices.Clone(c.contenders), func(who contender) bool {
			return !filter.MatchString(c.String()+"/"+who.name) || who.needs != "" && os.Getenv(who.needs) == ""
		})
		if len(contenders) > 0 && requests[c.spans] == nil {
			requests[c.spans] = requestsOf(b, c.spans)
		}
		samples := map[string][]sample{}
		for round := range *rounds {
			for i := range contenders {
				who := contenders[(i+round)%len(contenders)]
				r := &run{c.load, dir, kafka.Addr(), fmt.Sprintf("spans-%d-%d-%d", index, round, i), requests[c.spans]}
				b.Run(c.String()+"/"+who.name, func(b *testing.B) {
					for b.Loop() {
						s := r.measure(b, who)
						samples[who.name] = append(samples[who.name], s)
						b.ReportMetric(s.total, "µs/span")
						b.ReportMetric(s.bytes, "B/span")
					}
				})
			}
		}
		if b.Failed() {
			return
		}
		for _, who := range contenders {
			all = append(all, summarize(c.load, who.name, samples))
		}
	}
	fmt.Print(table(all))
	if *publish {
		must(b, page.Replace("../../docs/performance.md", "the whole pod", table(all)))
		must(b, os.WriteFile("../../docs/performance.svg", []byte(chart(all)), 0o644))
	}
}
