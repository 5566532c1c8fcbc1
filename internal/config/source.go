package config

import (
	"cmp"
	"fmt"
	"log/slog"
	"strconv"

	"github.com/otelsink/otelsink/internal/source"
)

// sourceGroup is the settings of the source alone.
var sourceGroup = group{"Source", []setting{
	{name: "otlp-grpc-addr", placeholder: "ADDR", initial: ":4317", help: "Where the source receives OTLP over gRPC, or off.",
		read: func(v value, c *Config) { c.Source.GRPCAddr = v.listenAddress() }},
	{name: "otlp-http-addr", placeholder: "ADDR", initial: ":4318", help: "Where the source receives OTLP over HTTP, Zipkin and log lines, or off.",
		read: func(v value, c *Config) { c.Source.HTTPAddr = v.listenAddress() }},
	{name: "otlp-timeout", placeholder: "DURATION", initial: source.DefaultTimeout,
		help: "How long a request may wait for Numaflow's acknowledgement before its sender is asked to try again.",
		read: func(v value, c *Config) { c.Source.Timeout = v.duration() }},
	{name: "otlp-max-request-bytes", placeholder: "SIZE",
		help: "Largest request as it is sent, up to 63MiB. The default is a sixteenth of the container's memory limit.",
		read: func(v value, c *Config) { c.Source.MaxRequestBytes = int(v.size(source.LargestRequest)) }},
	{name: "otlp-max-message-bytes", placeholder: "SIZE",
		help: "Largest message, with its headers, from 4KiB up; a larger request is cut. The default is 960KiB in a Pipeline, and no limit in a MonoVertex.",
		read: func(v value, c *Config) { c.Source.MaxMessageBytes = int(v.size(source.LargestRequest)) }},
	{name: "otlp-tls-cert-file", placeholder: "FILE", help: "PEM certificate of the source, with its chain. It turns TLS on for both addresses."},
	{name: "otlp-tls-key-file", placeholder: "FILE", help: "Unencrypted PEM key of that certificate."},
	{name: "otlp-tls-ca-file", placeholder: "FILE", help: "PEM certificates of CAs, for mutual TLS: a sender must show a certificate that one of them has signed."},
	{name: "otlp-token", placeholder: "SECRET", help: "Bearer token that senders must give."},
	{name: "otlp-token-file", placeholder: "FILE", help: "File that holds that token."},
	{name: "otlp-tokens-file", placeholder: "FILE",
		help: "File with a NAME=TOKEN on each line. A sender must give one of the tokens, and its name becomes the header " + tenantHeader + "."},
}, checkSource}

// leastMessageBytes leaves room for an item beside a request's usual headers.
const leastMessageBytes = 4 << 10

func checkSource(c *checker, cfg *Config) {
	s := &cfg.Source
	if s.GRPCAddr == "" && s.HTTPAddr == "" {
		c.fail("otlp-http-addr", "%s is off too, so nothing could be received; give one of them an address", variable("otlp-grpc-addr"))
	}
	if s.MaxMessageBytes > 0 && s.MaxMessageBytes < leastMessageBytes {
		c.value("otlp-max-message-bytes").reject(fmt.Sprintf("at least %dKiB, since a message holds its headers too", leastMessageBytes>>10))
	}
	log := cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	s.TLS = c.sourceTLS(log)
	s.Guard = c.sourceGuard(log)
}

// sourceMetricsAddr differs from the sink's, since the two share a pod.
const sourceMetricsAddr = ":9465"

// LoadSource is Load for the source, which needs none of the sink's settings.
func LoadSource(environ []string, log *slog.Logger) (Config, error) {
	env := variables(environ)
	env[variable("metrics-addr")] = cmp.Or(env[variable("metrics-addr")], sourceMetricsAddr)
	cfg, err := loadGroups(env, log, []group{sourceGroup, processGroup})
	replica, _ := strconv.ParseInt(env["NUMAFLOW_REPLICA"], 10, 32)
	s := &cfg.Source
	s.SocketDir, s.MemoryLimit, s.Replica, s.Logger = cfg.SocketDir, cfg.MemoryLimit, int32(replica), log
	if env["NUMAFLOW_PIPELINE_NAME"] != "" {
		s.MaxMessageBytes = cmp.Or(s.MaxMessageBytes, source.DefaultPipelineMessageBytes)
	}
	return cfg, err
}
