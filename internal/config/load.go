// Package config declares the sink's settings, and reads them into the structs
// that use them.
//
// Settings travel as NAME=value pairs, like the environment. Parse adds a command
// line's flags to those, and Load interprets them.
package config

import (
	"cmp"
	"io"
	"log/slog"
	"path"
	"strconv"
	"strings"

	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/source"
)

// Config is what the settings come to.
type Config struct {
	delivery.Config
	// Source is filled in by LoadSource alone.
	Source source.Config
	// ContainerType is the role that Numaflow gives the container.
	ContainerType string
	SocketDir     string
	// MetricsAddr is empty if no metrics are served.
	MetricsAddr string
}

// Load checks the settings in environ, and adds what Numaflow says in its
// NUMAFLOW_* variables. The error is a [Problems], which lists them all. It reads
// the files that settings name, and does not touch the network.
func Load(environ []string, log *slog.Logger) (Config, error) {
	return loadGroups(variables(environ), log, sinkGroups())
}

func loadGroups(env map[string]string, log *slog.Logger, groups []group) (Config, error) {
	c := &checker{env: env}
	var cfg Config
	cfg.Logger, cfg.ContainerType, cfg.MemoryLimit = log, c.env["NUMAFLOW_UD_CONTAINER_TYPE"], MemoryLimit(func(name string) string { return env[name] })
	monoVertex := c.env["NUMAFLOW_MONO_VERTEX_NAME"]
	cfg.Origin = path.Join(cmp.Or(monoVertex, c.env["NUMAFLOW_PIPELINE_NAME"]), cmp.Or(monoVertex, c.env["NUMAFLOW_VERTEX_NAME"]), c.env["NUMAFLOW_POD"])
	for _, g := range groups {
		for _, s := range g.settings {
			if v := c.valueOf(s); v.text != "" && s.read != nil {
				s.read(v, &cfg)
			}
		}
		if g.check != nil {
			g.check(c, &cfg)
		}
	}
	if len(c.problems) > 0 {
		return Config{}, c.problems
	}
	return cfg, nil
}

// Logger returns a logger that writes to w. A wrong level or format gives the
// default here, so that there is a logger when Load reports it.
func Logger(environ []string, w io.Writer) *slog.Logger {
	getenv := Getenv(environ)
	var level slog.Level
	_ = level.UnmarshalText([]byte(getenv(variable("log-level"))))
	opts := &slog.HandlerOptions{Level: level}
	if strings.EqualFold(getenv(variable("log-format")), "text") {
		return slog.New(slog.NewTextHandler(w, opts))
	}
	return slog.New(slog.NewJSONHandler(w, opts))
}

// MemoryLimit returns the container's limit in bytes, which Numaflow passes, or
// 0 if there is none.
func MemoryLimit(getenv func(string) string) int64 {
	limit, _ := strconv.ParseInt(getenv("NUMAFLOW_MEMORY_LIMIT"), 10, 64)
	return max(limit, 0)
}
