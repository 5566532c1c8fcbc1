package delivery

import (
	"container/list"
	"hash/maphash"
	"sync"
	"sync/atomic"
)

// The memory's bounds. Forgetting a message means writing all of it again.
const (
	maxRememberedJobs    = 1 << 15
	maxRememberedExtents = 1 << 21
)

// A jobKey matches a retry with its job. IDs get reused, so the content counts too.
type jobKey struct {
	id      string
	size    int
	content uint64
}

var contentSeed = maphash.MakeSeed()

func (w *Writer) keyOf(m *Message) jobKey {
	key := jobKey{m.ID, len(m.Value), maphash.Bytes(contentSeed, m.Value)}
	mix := func(s string) { key.content = key.content*31 + maphash.String(contentSeed, s) }
	mix(m.Topic)
	for _, name := range w.routingHeaders {
		mix(m.header(name))
	}
	for _, name := range w.cfg.CopyHeaders {
		mix(m.header(name))
	}
	return key
}

// A memory holds the jobs of failed messages until they come again. It forgets
// the oldest first.
type memory struct {
	mu      sync.Mutex
	jobs    map[jobKey]*list.Element
	order   list.List // of remembered
	extents int

	forgotten atomic.Int64 // jobs
	unsettled unsettled    // the successes beside them
}

type remembered struct {
	job     *job
	extents int
}

// take removes and returns a job, or returns nil.
func (m *memory) take(key jobKey) *job {
	m.mu.Lock()
	defer m.mu.Unlock()
	if element := m.jobs[key]; element != nil {
		return m.remove(element)
	}
	return nil
}

func (m *memory) remove(element *list.Element) *job {
	r := m.order.Remove(element).(remembered)
	delete(m.jobs, r.job.key)
	m.extents -= r.extents
	return r.job
}

func (m *memory) keep(j *job) {
	j.mu.Lock()
	r := remembered{j, cap(j.missing) + len(j.refused) + len(j.letters) + j.outstanding}
	j.mu.Unlock()

	m.mu.Lock()
	defer m.mu.Unlock()
	if m.jobs == nil {
		m.jobs = map[jobKey]*list.Element{}
	}
	if twin := m.jobs[j.key]; twin != nil {
		m.remove(twin)
	}
	m.jobs[j.key] = m.order.PushBack(r)
	m.extents += r.extents
	for len(m.jobs) > maxRememberedJobs || m.extents > maxRememberedExtents && len(m.jobs) > 1 {
		m.remove(m.order.Front())
		m.forgotten.Add(1)
	}
}
