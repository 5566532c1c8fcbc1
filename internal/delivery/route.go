package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/otelsink/otelsink/internal/registry"
	"github.com/otelsink/otelsink/internal/topic"
	"github.com/otelsink/otelsink/pkg/convert"
	"github.com/otelsink/otelsink/pkg/producer"
)

// A routeKey names a topic and the signal of its records. Dead letters have Auto.
type routeKey struct {
	topic  string
	signal convert.Signal
}

// A route is all that writing to a topic needs, or why it cannot be had. A
// batch looks each one up once, so a failure costs it one wait at most.
type route struct {
	routeKey
	kafka  *producer.Topic
	prefix []byte // of each value
	err    error
	// rechecked says that the batch has read the topic's limit afresh.
	rechecked bool
	// rejection, if not nil, is why the route's items are set aside.
	rejection *Rejection

	// These two are set by acknowledgements.
	wrote   atomic.Bool
	refusal atomic.Pointer[error] // one for which isUnavailable holds
}

// note takes the outcome of a write or a look-up.
func (r *route) note(err error) {
	if err == nil {
		if !r.wrote.Load() {
			r.wrote.Store(true)
		}
	} else if r.refusal.Load() == nil && isUnavailable(err) {
		r.refusal.Store(new(err))
	}
}

// route returns the batch's route. Only that of a tenant, whose topic comes from
// a template, may be rejected.
func (b *Batch) route(key routeKey, tenant bool) *route {
	if r := b.routes[key]; r != nil {
		return r
	}
	r := &route{routeKey: key}
	if b.routes == nil {
		b.routes = map[routeKey]*route{}
	}
	b.routes[key] = r
	if tenant {
		if cause := b.writer.tenants.lasting(key); cause != nil {
			r.rejection = &Rejection{Reason: ReasonTopicUnavailable, Text: fmt.Sprintf("while other topics take writes, %v", cause)}
			return r
		}
	}
	if b.lookUp(r); r.err != nil {
		r.note(r.err)
	}
	return r
}

// recheck reads a topic's limit again, so that nothing is set aside for a limit
// that has since been raised.
func (b *Batch) recheck(r *route) {
	r.rechecked = true
	r.kafka.Expire()
	b.lookUp(r)
}

// lookUp fills in a route, waiting for as long as the batch may.
func (b *Batch) lookUp(r *route) {
	// Converting a huge payload can use up the batch's time. If that left none
	// for the look-up, every try would end at the same place.
	earliest := time.Now()
	if b.err == nil {
		earliest = earliest.Add(max(b.writer.cfg.Timeout/4, 250*time.Millisecond))
	}
	for {
		deadline := b.deadline()
		if deadline.Before(earliest) {
			deadline = earliest
		}
		ctx, cancel := context.WithDeadline(b.ctx, deadline)
		r.err = b.writer.open(ctx, r)
		interrupted := r.err != nil && ctx.Err() != nil
		cancel()
		if !interrupted {
			return
		}
		if b.expired() {
			if errors.Is(ctx.Err(), r.err) { // it adds nothing to the batch's own account
				r.err = b.err
			}
			return
		}
	}
}

func (w *Writer) open(ctx context.Context, r *route) (err error) {
	if r.kafka, err = w.producer.Topic(ctx, r.topic); err != nil {
		return err
	}
	if w.registry == nil || r.signal == convert.Auto {
		return nil
	}
	prefix, ok := w.prefixes.Load(r.routeKey)
	if !ok {
		prefix, err = w.registry.Resolve(ctx, r.topic, r.signal.String(), w.schema(r.signal))
		if err != nil {
			return markRefusal(ctx, err)
		}
		w.prefixes.Store(r.routeKey, prefix)
	}
	if w.cfg.Convert.Format.Framed() {
		r.prefix = prefix.([]byte)
	}
	return nil
}

func (w *Writer) schema(s convert.Signal) registry.Schema {
	opts := w.converter.Options()
	return registry.Schema{Message: w.converter.Descriptor(s), JSON: opts.Format.JSON(), SnakeCase: opts.SnakeCase}
}

// routeOf returns the route of the items of one resource.
func (s *sending) routeOf(it *convert.Item) (r *route) {
	template := s.writer.topics.Templates[it.Signal()]
	switch {
	case s.message.Topic == "" && !template.Fixed():
		r = s.tenantRoute(it, template)
	case s.lastRoute != nil && s.lastRoute.signal == it.Signal():
		return s.lastRoute
	default:
		r = s.route(routeKey{cmp.Or(s.message.Topic, template.Default()), it.Signal()}, false)
	}
	if s.lastRoute == nil {
		s.job.describe(r.signal, r.topic)
	}
	return r
}

func (s *sending) tenantRoute(it *convert.Item, template *topic.Template) *route {
	w, signal := s.writer, it.Signal()
	// These letters name no topic, so that a replay follows the settings of its day.
	reject := func(reason convert.Reason, err error) *route {
		return &route{routeKey: routeKey{signal: signal}, rejection: &Rejection{Reason: reason, Text: err.Error()}}
	}
	name, err := template.Expand(it.ResourceAttribute, s.message.header)
	if err != nil {
		return reject(ReasonTopicInvalid, err)
	}
	key := routeKey{name, signal}
	if r := s.routes[key]; r != nil {
		return r
	}
	if err := w.topics.Check(signal, name); err != nil {
		return reject(ReasonTopicReserved, err)
	}
	// A name that is set aside untried needs no place under the cap.
	if name != template.Default() && w.tenants.lasting(key) == nil {
		ok, evicted := w.tenants.admit(name)
		if !ok {
			return reject(ReasonTooManyTopics,
				fmt.Errorf("topic %q would pass the limit of %d topics from templates (MAX_TOPICS)", name, w.tenants.limit))
		}
		w.producer.Forget(evicted)
	}
	return s.route(key, true)
}

// describe notes a message's first signal and topic.
func (j *job) describe(signal convert.Signal, topic string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.signal == convert.Auto {
		j.signal, j.topic = signal, topic
	}
}
