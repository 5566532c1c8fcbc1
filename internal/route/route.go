package route

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/output"
	"github.com/otelsink/otelsink/internal/registry"
)

// A Key names a topic and the signal of its records. Dead letters have Auto.
type Key struct {
	Topic  string
	Signal otlp.Signal
}

// A Router finds the routes of one process. It is safe for concurrent use.
type Router struct {
	*Set
	producer *kafka.Producer
	registry *registry.Registry // nil without one
	fixedIDs *registry.Verifier
	output   output.Config
	tenants  *tenants // nil unless some topic is a template
	prefixes sync.Map // Key to the registry's prefix
}

// NewRouter returns a Router. The timeout is how long a message may wait.
func NewRouter(set *Set, maxTopics int, timeout time.Duration, p *kafka.Producer, r *registry.Registry, out output.Config) *Router {
	router := &Router{Set: set, producer: p, registry: r, fixedIDs: registry.NewVerifier(r), output: out}
	for _, template := range set.Templates {
		if !template.Fixed() {
			router.tenants = newTenants(cmp.Or(maxTopics, DefaultMaxTopics), min(timeout, longestGrace))
		}
	}
	return router
}

// languages gives the kind of schema that describes each encoding.
var languages = map[output.Encoding]registry.Language{
	output.JSON:     registry.JSON,
	output.Protobuf: registry.Protobuf,
	output.Avro:     registry.Avro,
}

// Schema returns the schema of a signal's records.
func (r *Router) Schema(s otlp.Signal) registry.Schema {
	out := r.output
	return registry.Schema{Message: out.Layout.Message(s).Desc, Language: languages[out.Format.Encoding], SnakeCase: out.SnakeCase}
}

// A Route is all that writing to a topic needs, or why that cannot be had.
type Route struct {
	Key
	// Refusal, if not nil, is why the route's items are set aside. Such a route is never opened.
	Refusal *otlp.Error

	// Open sets these.
	Kafka  *kafka.Topic
	Prefix []byte // of each value
	Err    error
	// Reopened says that the topic's limit has been read afresh for this batch.
	Reopened bool

	// Note sets these, from any goroutine.
	wrote       atomic.Bool
	unavailable atomic.Pointer[error]
}

// Unopened reports whether the route still needs Open.
func (r *Route) Unopened() bool { return r.Kafka == nil && r.Err == nil && r.Refusal == nil }

// Note takes the outcome of a write or of a failed Open. It is safe for concurrent use.
func (r *Route) Note(err error) {
	if err == nil {
		if !r.wrote.Load() {
			r.wrote.Store(true)
		}
	} else if r.unavailable.Load() == nil && isUnavailable(err) {
		r.unavailable.Store(new(err))
	}
}

// Open looks a route's topic and schema up, and creates them if need be.
func (r *Router) Open(ctx context.Context, route *Route) {
	route.Kafka, route.Err = r.producer.Topic(ctx, route.Topic)
	if route.Err != nil || r.registry == nil || route.Signal == otlp.Auto {
		return
	}
	// A wrong ID is no refusal of one subject: its items wait, and none is set aside.
	route.Err = r.fixedIDs.Check(ctx, route.Topic, route.Signal.String(), r.Schema(route.Signal))
	if route.Err != nil {
		return
	}
	prefix, ok := r.prefixes.Load(route.Key)
	if !ok {
		var err error
		prefix, err = r.registry.Resolve(ctx, route.Topic, route.Signal.String(), r.Schema(route.Signal))
		if err != nil {
			route.Err = markRefusal(ctx, err)
			return
		}
		r.prefixes.Store(route.Key, prefix)
	}
	if r.output.Format.Framed {
		route.Prefix = prefix.([]byte)
	}
}

// A Table is the routes of one batch, each of which is opened once, so that a
// failure costs the batch one wait at most. It is for one goroutine.
type Table struct {
	router *Router
	routes map[Key]*Route
}

// Table returns an empty table.
func (r *Router) Table() Table { return Table{r, map[Key]*Route{}} }

// To returns the route to a topic that the settings or a dead letter name.
func (t *Table) To(key Key) *Route {
	if t.routes[key] == nil {
		t.routes[key] = &Route{Key: key}
	}
	return t.routes[key]
}

// For returns the route of an item's resource.
func (t *Table) For(it *otlp.Item, header func(name string) string) *Route {
	r, template := t.router, t.router.Templates[it.Signal]
	// A refusal without a topic lets a replay follow the settings of its day.
	name, refusal := r.TopicOf(it, header)
	if refusal != nil {
		return &Route{Key: Key{Signal: it.Signal}, Refusal: refusal}
	}
	key := Key{name, it.Signal}
	if template.Fixed() || t.routes[key] != nil {
		return t.To(key)
	}
	// A name that is set aside untried needs no place under the cap.
	if cause := r.tenants.lastingOutage(key); cause != nil {
		route := t.To(key)
		route.Refusal = otlp.Errorf(ReasonTopicUnavailable, "while other topics take writes, %v", cause)
		return route
	}
	if name != template.Default() {
		ok, evicted := r.tenants.admit(name)
		if !ok {
			refusal = otlp.Errorf(ReasonTooManyTopics, "topic %q would pass the limit of %d topics from templates (MAX_TOPICS)", name, r.tenants.limit)
			return &Route{Key: Key{Signal: it.Signal}, Refusal: refusal}
		}
		r.producer.Forget(evicted)
	}
	return t.To(key)
}
