// Command bench measures the sink beside its peers. Each contender is a process
// of its own, given the same input in interleaved rounds. It runs on Linux, from
// this folder, and prints Markdown.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"

	"github.com/otelsink/otelsink/bench/internal/page"
)

var (
	only     = flag.String("run", "", "measure only where this matches group/case/contender")
	rounds   = flag.Int("rounds", 3, "interleaved rounds")
	warmUp   = flag.Duration("warm-up", 200*time.Millisecond, "load before each measurement")
	duration = flag.Duration("time", 600*time.Millisecond, "least length of each measurement")
	seed     = flag.Uint64("seed", 1, "seed of the generated input")
	corpus   = flag.String("corpus", sharedCorpus(), "folder of real captures, by default corpus in $OTELSINK_TEST_SHARED; skipped if absent")
	inFlight = flag.Int("in-flight", 500, "most requests that the Collector is given at once")
	publish  = flag.Bool("publish", false, "rewrite the table of the sink alone in ../docs")
	against  = flag.String("against", "", "another build of the sink, to measure beside this one")
	sinkEnv  = flag.String("env", "", "NAME=value pairs, separated by spaces, for the sink alone")
	profile  = flag.String("profile", "", "write a CPU profile of each measurement of the sink into this folder")
)

// sharedCorpus returns the folder of captures that the environment names, if any.
func sharedCorpus() string {
	shared := os.Getenv("OTELSINK_TEST_SHARED")
	if shared == "" {
		return ""
	}
	return filepath.Join(shared, "corpus")
}

func main() {
	flag.Parse()
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	filter, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	var cases []*benchCase
	for _, c := range allCases() {
		if *against != "" && c.contenders[0] == sink {
			c.contenders = append(c.contenders, otherBuild)
		}
		if *against != "" && slices.Contains(c.contenders, sinkTable) {
			c.contenders = append(c.contenders, otherTable)
		}
		c.contenders = slices.DeleteFunc(c.contenders, func(who contender) bool { return !filter.MatchString(c.id(who)) })
		if len(c.contenders) > 0 {
			cases = append(cases, c)
		}
	}
	if len(cases) == 0 {
		return errors.New("no case matches -run")
	}
	lab, err := newLab(ctx)
	if err != nil {
		return err
	}
	defer lab.close()

	for _, group := range groupsOf(cases) {
		for round := range *rounds {
			for _, c := range group {
				for i := range c.contenders {
					who := c.contenders[(i+round)%len(c.contenders)]
					s, err := lab.measure(ctx, c, who)
					if err != nil {
						return fmt.Errorf("%s: %w", c.id(who), err)
					}
					log.Printf("round %d  %-76s %6.2f µs  %4.0f MiB", round+1, c.id(who), s.cpu, s.peakMiB)
					c.samples[who] = append(c.samples[who], s)
				}
			}
		}
		clear(lab.inputs)
	}
	fmt.Print(tables(cases))
	if *publish {
		return page.Replace("../docs/performance.md", "the sink alone", summary(cases))
	}
	return nil
}
