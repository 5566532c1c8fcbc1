package tail

import (
	"context"
	"maps"
	"slices"

	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/route"
)

// wants reports whether the options ask for any items of a signal.
func (o *Options) wants(s otlp.Signal) bool {
	return (o.Signal == otlp.Auto || o.Signal == s) && (o.Trace == nil || s != otlp.Metrics)
}

// topicNames lists the topics that may hold wanted items. Only a template makes it
// ask the cluster.
func (t *tailer) topicNames(ctx context.Context) ([]string, error) {
	names := map[string]bool{}
	for signal, template := range t.topics.Templates {
		if !t.wants(signal) {
			continue
		}
		if template.Fixed() {
			names[template.Default()] = true
			continue
		}
		all, err := t.reader.Topics(ctx)
		if err != nil {
			return nil, err
		}
		for _, name := range all {
			if slices.Contains(t.signalsOf(name), signal) {
				names[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names)), nil
}

// signalsOf returns the signals that the sink could write to a topic.
func (t *tailer) signalsOf(topic string) (signals []otlp.Signal) {
	for _, signal := range otlp.Signals {
		alone := route.Set{Templates: map[otlp.Signal]*route.Template{signal: t.topics.Templates[signal]}}
		if alone.HoldsRecords(topic) && t.topics.Check(signal, topic) == nil {
			signals = append(signals, signal)
		}
	}
	return signals
}

// narrow keeps only the trace's partition of a topic whose wanted items are all
// placed by their trace.
func (t *tailer) narrow(topic string, ranges []kafka.Range) []kafka.Range {
	scattered := func(s otlp.Signal) bool { return t.wants(s) && !t.decoder.cfg.ByTrace(s) }
	if t.Trace == nil || t.AllPartitions || len(ranges) == 0 || slices.ContainsFunc(t.signalsOf(topic), scattered) {
		return ranges
	}
	partition := kafka.PartitionOf([]byte(t.Trace.String()), true, len(ranges))
	return slices.DeleteFunc(ranges, func(r kafka.Range) bool { return r.Partition != partition })
}
