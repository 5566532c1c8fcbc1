package route

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/otelsink/otelsink/internal/otlp"
)

// ReplayedSuffix makes, of the dead-letter topic's name, that of the topic that
// remembers replays.
const ReplayedSuffix = "-replayed"

// Defaults for the zero values of Config.
const (
	DefaultTracesTopic     = "otel-traces"
	DefaultMetricsTopic    = "otel-metrics"
	DefaultLogsTopic       = "otel-logs"
	DefaultDeadLetterTopic = "otel-dead-letter"
	DefaultMaxTopics       = 256
)

// Config names the topics.
type Config struct {
	// The signals' topics may be templates.
	Traces, Metrics, Logs, DeadLetter string
	// MaxTopics caps the topics that templates name, apart from their defaults.
	MaxTopics int
	// OwnSpans counts the traces topic among the topics even if another signal
	// is pinned, since the process writes its own spans there.
	OwnSpans bool
	// OtherCluster says that messages come from another cluster than the one that is
	// written to, so that a topic there and one here may have the same name.
	OtherCluster bool
}

// Set returns the topics of a sink that writes only the given signal, or all if it is Auto.
func (c Config) Set(only otlp.Signal) (*Set, error) {
	set := &Set{Templates: map[otlp.Signal]*Template{}, DeadLetter: cmp.Or(c.DeadLetter, DefaultDeadLetterTopic)}
	for signal, text := range map[otlp.Signal]string{
		otlp.Traces:  cmp.Or(c.Traces, DefaultTracesTopic),
		otlp.Metrics: cmp.Or(c.Metrics, DefaultMetricsTopic),
		otlp.Logs:    cmp.Or(c.Logs, DefaultLogsTopic),
	} {
		if only != otlp.Auto && only != signal && (signal != otlp.Traces || !c.OwnSpans) {
			continue
		}
		template, err := Parse(text)
		if err != nil {
			return nil, fmt.Errorf("the topic for %s, %q: %w", signal, text, err)
		}
		set.Templates[signal] = template
	}
	return set, nil
}

// A Set is all of a sink's topics. It is safe for concurrent use once filled.
type Set struct {
	Templates  map[otlp.Signal]*Template
	DeadLetter string
}

// Headers returns the lower-case names of the headers that the templates read.
func (s *Set) Headers() (names []string) {
	for _, t := range s.Templates {
		for _, p := range t.placeholders {
			if p.header {
				names = append(names, p.name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// The reasons for which a resource can have no topic.
const (
	ReasonTopicInvalid     otlp.Reason = "topic_invalid"
	ReasonTopicReserved    otlp.Reason = "topic_reserved"
	ReasonTooManyTopics    otlp.Reason = "too_many_topics"
	ReasonTopicUnavailable otlp.Reason = "topic_unavailable"
)

// TopicOf returns the topic that the templates give an item's resource.
func (s *Set) TopicOf(it *otlp.Item, header func(name string) string) (string, *otlp.Error) {
	template := s.Templates[it.Signal]
	if template.Fixed() {
		return template.Default(), nil
	}
	name, err := template.Expand(it.ResourceAttribute, header)
	if err != nil {
		return "", otlp.Errorf(ReasonTopicInvalid, "%v", err)
	}
	if err := s.Check(it.Signal, name); err != nil {
		return "", otlp.Errorf(ReasonTopicReserved, "%v", err)
	}
	return name, nil
}

// Check returns an error if a name that the signal's template gave is another of
// the sink's topics. A name that two templates can give belongs to the one with
// more fixed text, and to both if their fixed text is the same.
func (s *Set) Check(signal otlp.Signal, name string) error {
	if name == s.DeadLetter || name == s.DeadLetter+ReplayedSuffix {
		return fmt.Errorf("topic %q is kept for dead letters", name)
	}
	own := s.Templates[signal]
	for _, other := range otlp.Signals {
		t := s.Templates[other]
		if t == nil || own.Fixed() || t.pattern.String() == own.pattern.String() {
			continue
		}
		if t.fixedLength >= own.fixedLength && t.pattern.MatchString(name) {
			return fmt.Errorf("topic %q is kept for %s", name, other)
		}
	}
	return nil
}

// HoldsRecords reports whether some signal could be written to the topic.
func (s *Set) HoldsRecords(name string) bool {
	for signal, t := range s.Templates {
		if t.pattern.MatchString(name) && s.Check(signal, name) == nil {
			return true
		}
	}
	return false
}
