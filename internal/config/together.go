package config

import (
	"fmt"
	"strings"

	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/registry"
	"github.com/otelsink/otelsink/internal/route"
)

// This file judges settings that are only right or wrong together.

func checkBrokers(c *checker, cfg *Config) {
	if len(cfg.Kafka.Brokers) == 0 {
		c.fail("brokers", "required; use HOST:PORT, comma-separated, such as kafka:9092")
	}
	if limit := cfg.Kafka.MaxRequestBytes; limit > 0 && limit < kafka.LeastRequestBytes {
		c.value("max-request-bytes").reject(fmt.Sprintf("at least %dKiB, since a request holds a dead letter's headers too", kafka.LeastRequestBytes>>10))
	}
}

func checkOutput(c *checker, cfg *Config) {
	if err := cfg.Output.Check(); err != nil {
		c.fail("format", "%v", err)
	}
}

// eachTopic yields the signals that the sink writes, with their templates.
func eachTopic(cfg *Config, yield func(*route.Set, otlp.Signal, *route.Template)) {
	topics, err := cfg.TopicSet()
	for _, signal := range otlp.Signals {
		if err == nil && topics.Templates[signal] != nil {
			yield(topics, signal, topics.Templates[signal])
		}
	}
}

func checkRegistry(c *checker, cfg *Config) {
	const allowed = "use an http:// or https:// URL, such as http://registry:8081"
	if cfg.Output.WithDefaults().Layout.Packed {
		return // it has no schema
	}
	url, template := cfg.Registry.URL, cfg.Registry.Subject
	if url == "" && cfg.Output.Format.Framed {
		c.fail("schema-registry-url", "required by the format %s; %s", cfg.Output.Format.Name, allowed)
	} else if url != "" && webURL(url) == nil {
		c.fail("schema-registry-url", "not a registry's address; %s", allowed) // unquoted: it may hold a password
	}
	if strings.ContainsAny(registry.Subject(template, "", ""), "{}") {
		c.value("schema-subject").reject("text whose only placeholders are {topic} and {signal}")
		return
	}
	owners := map[string]otlp.Signal{}
	eachTopic(cfg, func(_ *route.Set, signal otlp.Signal, topic *route.Template) {
		subject := registry.Subject(template, topic.String(), signal.String())
		if owner, taken := owners[subject]; taken && url != "" {
			c.fail("schema-subject", "%s and %s would share the subject %q, but their schemas differ; add {signal}", owner, signal, subject)
		}
		owners[subject] = signal
	})
}

func checkTopics(c *checker, cfg *Config) {
	eachTopic(cfg, func(topics *route.Set, signal otlp.Signal, topic *route.Template) {
		if topic.String() == topics.DeadLetter {
			c.fail("dead-letter-topic", "%q is also the topic for %s, whose readers cannot decode dead letters; use another name", topic, signal)
		} else if clash := topics.Check(signal, topic.Default()); clash != nil && !topic.Fixed() {
			c.fail(signal.String()+"-topic", "the template's default cannot be used: %v", clash)
		}
	})
}
