// Command sink is a Numaflow user-defined sink that writes each span, metric
// or log of an OTLP payload to Kafka as one record.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/otelsink/otelsink/internal/config"
)

const description = "A Numaflow user-defined sink: OTLP payloads in, one Kafka record per span, metric or log out."

const (
	exitFailure = 1
	exitUsage   = 2
)

// cli is the command line. A subcommand is a field here, an entry in commands
// and a file of its own.
type cli struct {
	Serve serveCommand `cmd:"" default:"1" help:"Serve Numaflow's sink socket until SIGTERM. This is the default."`

	Source sourceCommand `cmd:"" help:"Receive OTLP and serve Numaflow's source socket until SIGTERM. This is the default in a udsource container."`

	Check checkCommand `cmd:"" help:"Try the settings against Kafka and the schema registry, and change nothing."`

	Tail tailCommand `cmd:"" help:"Print the items in the sink's topics, decoded. By default it follows new records."`

	DeadLetters deadLettersCommand `cmd:"" help:"List, show, replay or discard dead letters."`
}

type command interface {
	run(ctx context.Context, p process) error
}

// commands is keyed by the words that select each command.
func (c *cli) commands() map[string]command {
	return map[string]command{
		"serve":                &c.Serve,
		"source":               &c.Source,
		"check":                &c.Check,
		"tail":                 &c.Tail,
		"dead-letters list":    &c.DeadLetters.List,
		"dead-letters replay":  &c.DeadLetters.Replay,
		"dead-letters show":    &c.DeadLetters.Show,
		"dead-letters discard": &c.DeadLetters.Discard,
	}
}

// process is what a command may use of its surroundings.
type process struct {
	environ        []string
	stdout, stderr io.Writer
}

func (p process) settings() (config.Config, error) {
	return config.Load(p.environ, config.Logger(p.environ, p.stderr))
}

// errReported fails a command that has already told the user why.
var errReported = errors.New("failure already reported")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status := run(ctx, os.Args[1:], process{os.Environ(), os.Stdout, os.Stderr})
	stop()
	os.Exit(status)
}

func run(ctx context.Context, args []string, p process) (status int) {
	var c cli
	name, environ, err := config.Parse(&c, "sink", description, args, p.environ, p.stdout, p.stderr)
	if errors.Is(err, config.ErrDone) {
		return 0
	}
	if err != nil {
		p.report(fmt.Errorf("%w (see sink --help)", err))
		return exitUsage
	}
	p.environ = environ
	if name == "serve" && config.Getenv(environ)("NUMAFLOW_UD_CONTAINER_TYPE") == "udsource" {
		name = "source"
	}
	err = c.commands()[name].run(ctx, p)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errReported):
		return exitFailure
	case errors.As(err, new(config.Problems)):
		p.report(err)
		return exitUsage
	default:
		p.report(err)
		return exitFailure
	}
}

func (p process) report(err error) {
	for line := range strings.SplitSeq(err.Error(), "\n") {
		_, _ = fmt.Fprintln(p.stderr, "sink:", line)
	}
}
