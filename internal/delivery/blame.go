package delivery

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/otelsink/otelsink/internal/registry"
	"github.com/otelsink/otelsink/pkg/convert"
	"github.com/otelsink/otelsink/pkg/producer"
)

// A subjectRefusal is an answer of the registry that another try will not change.
type subjectRefusal struct{ error }

func (r subjectRefusal) Unwrap() error { return r.error }

// markRefusal wraps an error of the registry, unless that is absent or busy.
func markRefusal(ctx context.Context, err error) error {
	_, unreachable := errors.AsType[net.Error](err)
	if unreachable || ctx.Err() != nil || errors.Is(err, registry.ErrBusy) || errors.Is(err, registry.ErrNoCredentials) {
		return err
	}
	return subjectRefusal{err}
}

func isSubjectRefusal(err error) bool {
	_, ok := errors.AsType[subjectRefusal](err)
	return ok
}

// topicRefusals are the answers that one topic's existence, rights or settings
// can bring about, and that last until someone changes those.
var topicRefusals = []error{
	producer.ErrTopicMissing, kerr.UnknownTopicOrPartition, kerr.UnknownTopicID, kerr.InconsistentTopicID, kerr.InvalidTopicException,
	kerr.TopicAuthorizationFailed, kerr.PolicyViolation,
	kerr.InvalidRecord,  // compaction without a key, or validation by the broker
	kerr.CorruptMessage, // the same, from older brokers
	kerr.InvalidTimestamp, kerr.UnsupportedForMessageFormat, kerr.UnsupportedCompressionType,
}

func isUnavailable(err error) bool {
	return isSubjectRefusal(err) || slices.ContainsFunc(topicRefusals, func(refusal error) bool { return errors.Is(err, refusal) })
}

// report tells tenants how the batch's routes fared and, for each that was
// refused, whether others work. It waits for one grace at most.
func (b *Batch) report() {
	w := b.writer
	w.tenants.expire()
	refused := map[routeKey]error{}
	for key, r := range b.routes {
		if refusal := r.refusal.Load(); refusal != nil {
			refused[key] = *refusal
		}
		if r.kafka != nil {
			w.tenants.found(key.topic)
		}
		// A topic that takes some records and refuses others has not recovered.
		if key.signal != convert.Auto && r.wrote.Load() && refused[key] == nil {
			w.tenants.wrote(key)
		}
	}
	if len(refused) == 0 {
		return
	}
	if refused[routeKey{topic: w.cfg.DeadLetterTopic}] != nil {
		w.tenants.pardon() // setting aside gets nowhere, so the topics are tried again
		return
	}

	ctx, cancel := context.WithTimeout(b.ctx, w.tenants.grace)
	defer cancel()
	failing := w.tenants.failingTopics()
	for key := range refused {
		failing[key.topic] = true
	}
	topicsWork := sync.OnceValue(func() bool { return w.tenants.wroteLately() || w.anotherIsWritable(ctx, failing) })
	subjectsWork := map[convert.Signal]bool{}
	for key, cause := range refused {
		if !isSubjectRefusal(cause) {
			w.tenants.failed(key, cause, topicsWork())
			continue
		}
		if _, asked := subjectsWork[key.signal]; !asked {
			subjectsWork[key.signal] = w.anotherResolves(ctx, key.signal, failing)
		}
		w.tenants.failed(key, cause, subjectsWork[key.signal])
	}
}

// anotherIsWritable asks the cluster. Numaflow sends nothing new while it
// retries, so there may be no other writes to go by.
func (w *Writer) anotherIsWritable(ctx context.Context, failing map[string]bool) bool {
	names, _ := w.producer.WritableTopics(ctx) // a cluster that does not answer has none
	if slices.ContainsFunc(names, func(name string) bool { return !failing[name] && w.topics.HoldsRecords(name) }) {
		return true
	}
	for _, template := range w.topics.Templates {
		if name := template.Default(); name != "" && !failing[name] {
			if _, err := w.producer.Inspect(ctx, name); err == nil { // it may only await its creation
				return true
			}
		}
	}
	return false
}

// anotherResolves asks the registry afresh for another subject of the signal.
// Writes prove nothing here, since they go on with remembered schema IDs.
func (w *Writer) anotherResolves(ctx context.Context, signal convert.Signal, failing map[string]bool) bool {
	const mostKnown = 3
	var names []string
	w.prefixes.Range(func(k, _ any) bool {
		if key := k.(routeKey); key.signal == signal && !failing[key.topic] {
			names = append(names, key.topic)
		}
		return len(names) < mostKnown
	})
	if template := w.topics.Templates[signal]; template != nil && template.Default() != "" && !failing[template.Default()] {
		names = append(names, template.Default())
	}
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := w.registry.Resolve(ctx, name, signal.String(), w.schema(signal))
		return err == nil
	})
}
