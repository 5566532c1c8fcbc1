package route

import (
	"maps"
	"sync"
	"time"

	"github.com/otelsink/otelsink/internal/otlp"
)

const (
	// longestGrace is how long a tenant's topic may be unavailable while others
	// work, and so hold them up, before its items are set aside. A shorter
	// timeout shortens it.
	longestGrace = 5 * time.Second
	// gracesAside is for how many graces they are then set aside without a try.
	gracesAside = 6
	// unrelatedAfter is the gap that makes two refusals separate outages.
	unrelatedAfter = 5 * time.Minute
	// spareOutages is the room for the outages of names that gave up their place.
	spareOutages = 4096
)

// tenants keeps one tenant's topic from stalling the others.
type tenants struct {
	limit int
	grace time.Duration

	mu        sync.Mutex
	admitted  map[string]bool // true once the topic has been found to exist
	failing   map[Key]outage
	lastWrite time.Time // to any topic but the dead letters'
}

func newTenants(limit int, grace time.Duration) *tenants {
	return &tenants{limit: limit, grace: grace, admitted: map[string]bool{}, failing: map[Key]outage{}}
}

// An outage is a run of refusals. Only the time for which others worked counts
// against a tenant, or the end of a general outage would condemn them all.
type outage struct {
	aloneSince time.Time // zero unless others worked at the last refusal
	last       time.Time
	cause      error
}

func (o outage) outlasts(grace time.Duration) bool {
	return !o.aloneSince.IsZero() && o.last.Sub(o.aloneSince) >= grace
}

// admit reports whether a topic is within the cap. Names that never led to a
// topic give way, so that they cannot use it up. It also returns any name that gave way.
func (t *tenants) admit(name string) (ok bool, evicted string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, known := t.admitted[name]; known {
		return true, ""
	}
	if len(t.admitted) >= t.limit {
		evicted = t.evictable()
		if evicted == "" {
			return false, ""
		}
		delete(t.admitted, evicted)
	}
	t.admitted[name] = false
	return true, evicted
}

// evictable returns a name that can give up its place, or "". Its outage stays
// on record, or it would cost a grace each time that it came back. So none gives
// way while that record is full. t.mu must be held.
func (t *tenants) evictable() string {
	if len(t.failing) == 0 || len(t.failing)-spareOutages >= len(t.admitted)*len(otlp.Signals) {
		return ""
	}
	for name, exists := range t.admitted {
		for _, signal := range otlp.Signals {
			if !exists && t.failing[Key{name, signal}].outlasts(t.grace) {
				return name
			}
		}
	}
	return ""
}

// expire forgets the past outages of names that have no place.
func (t *tenants) expire() {
	t.mu.Lock()
	defer t.mu.Unlock()
	past := time.Now().Add(-unrelatedAfter)
	maps.DeleteFunc(t.failing, func(key Key, o outage) bool {
		_, counted := t.admitted[key.Topic]
		return !counted && o.last.Before(past)
	})
}

// found makes a topic count against the cap for good.
func (t *tenants) found(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, counted := t.admitted[name]; counted {
		t.admitted[name] = true
	}
}

func (t *tenants) wrote(key Key) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.failing, key)
	t.lastWrite = time.Now()
}

func (t *tenants) wroteLately() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Since(t.lastWrite) < t.grace/2
}

func (t *tenants) failed(key Key, cause error, alone bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	o, now := t.failing[key], time.Now()
	switch {
	case !alone:
		o.aloneSince = time.Time{}
	case o.aloneSince.IsZero() || now.Sub(o.last) > unrelatedAfter:
		o.aloneSince = now
	}
	o.last, o.cause = now, cause
	t.failing[key] = o
}

// restartGraces starts every grace anew.
func (t *tenants) restartGraces() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key, o := range t.failing {
		o.aloneSince = time.Time{}
		t.failing[key] = o
	}
}

// lastingOutage returns the cause if a route's items are to be set aside untried.
func (t *tenants) lastingOutage(key Key) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if o := t.failing[key]; o.outlasts(t.grace) && time.Since(o.last) < gracesAside*t.grace {
		return o.cause
	}
	return nil
}

// failingTopics returns the topics whose last try was refused.
func (t *tenants) failingTopics() map[string]bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	names := map[string]bool{}
	for key := range t.failing {
		names[key.Topic] = true
	}
	return names
}
