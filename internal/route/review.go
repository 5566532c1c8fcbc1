package route

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/registry"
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
	kafka.ErrTopicMissing, kerr.UnknownTopicOrPartition, kerr.UnknownTopicID, kerr.InconsistentTopicID, kerr.InvalidTopicException,
	kerr.TopicAuthorizationFailed, kerr.PolicyViolation,
	kerr.InvalidRecord,  // compaction without a key, or validation by the broker
	kerr.CorruptMessage, // the same, from older brokers
	kerr.InvalidTimestamp, kerr.UnsupportedForMessageFormat, kerr.UnsupportedCompressionType,
}

func isUnavailable(err error) bool {
	return isSubjectRefusal(err) || slices.ContainsFunc(topicRefusals, func(refusal error) bool { return errors.Is(err, refusal) })
}

// Review ends a batch. It records how each route fared and, for each that was
// refused, whether other topics work meanwhile. It waits for one grace at most.
func (t *Table) Review(ctx context.Context) {
	r := t.router
	if r.tenants == nil {
		return
	}
	r.tenants.expire()
	refused := map[Key]error{}
	for key, route := range t.routes {
		if refusal := route.unavailable.Load(); refusal != nil {
			refused[key] = *refusal
		}
		if route.Kafka != nil {
			r.tenants.found(key.Topic)
		}
		// A topic that takes some records and refuses others has not recovered.
		if key.Signal != otlp.Auto && route.wrote.Load() && refused[key] == nil {
			r.tenants.wrote(key)
		}
	}
	if len(refused) == 0 {
		return
	}
	if refused[Key{Topic: r.DeadLetter}] != nil {
		r.tenants.restartGraces() // Setting aside gets nowhere, so the topics are tried again.
		return
	}

	ctx, cancel := context.WithTimeout(ctx, r.tenants.grace)
	defer cancel()
	failing := r.tenants.failingTopics()
	for key := range refused {
		failing[key.Topic] = true
	}
	topicsWork := sync.OnceValue(func() bool { return r.tenants.wroteLately() || r.anotherIsWritable(ctx, failing) })
	subjectsWork := map[otlp.Signal]bool{}
	for key, cause := range refused {
		if !isSubjectRefusal(cause) {
			r.tenants.failed(key, cause, topicsWork())
			continue
		}
		if _, asked := subjectsWork[key.Signal]; !asked {
			subjectsWork[key.Signal] = r.anotherResolves(ctx, key.Signal, failing)
		}
		r.tenants.failed(key, cause, subjectsWork[key.Signal])
	}
}

// anotherIsWritable asks the cluster. Numaflow sends nothing new while it
// retries, so there may be no other writes to go by.
func (r *Router) anotherIsWritable(ctx context.Context, failing map[string]bool) bool {
	names, _ := r.producer.WritableTopics(ctx) // A cluster that does not answer has none.
	if slices.ContainsFunc(names, func(name string) bool { return !failing[name] && r.HoldsRecords(name) }) {
		return true
	}
	for _, template := range r.Templates {
		if name := template.Default(); name != "" && !failing[name] {
			if _, err := r.producer.Inspect(ctx, name); err == nil { // It may only await its creation.
				return true
			}
		}
	}
	return false
}

// anotherResolves asks the registry afresh for another subject of the signal.
// Writes prove nothing here, since they go on with remembered schema IDs.
func (r *Router) anotherResolves(ctx context.Context, signal otlp.Signal, failing map[string]bool) bool {
	const mostKnown = 3
	var names []string
	r.prefixes.Range(func(k, _ any) bool {
		if key := k.(Key); key.Signal == signal && !failing[key.Topic] {
			names = append(names, key.Topic)
		}
		return len(names) < mostKnown
	})
	if template := r.Templates[signal]; template != nil && template.Default() != "" && !failing[template.Default()] {
		names = append(names, template.Default())
	}
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := r.registry.Resolve(ctx, name, signal.String(), r.Schema(signal))
		return err == nil
	})
}
