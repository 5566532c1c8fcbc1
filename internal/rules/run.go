package rules

import (
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/rules/subject"
)

// A Runner applies a Set to one payload after another, on one goroutine.
type Runner struct {
	rules      []Rule
	conditions []Condition
	editors    []Editor

	payload *otlp.Payload
	kept    []otlp.Kept
	// items holds the items that the rules have changed. The others are borrowed.
	items arena
	// around holds the bytes of versions. Those of a metric last only until the next one.
	around [subject.Item]arena
	// scratch has the item as it is and as it becomes, and draft anything on its way to an arena.
	scratch [2][]byte
	draft   []byte
	err     *otlp.Error

	subject subject.Subject
	// original is the parts around the present item as they came, and current as the
	// rules so far have left them.
	original, current [subject.Item]*version
	metric            metricBuilder
}

// A version is a resource, a scope or a metric without its points, after some edits.
// Each edit of it is made once, and serves every item that needs it.
type version struct {
	message  *otlp.Message
	bytes    []byte
	level    *otlp.Level    // nil for a metric
	envelope *otlp.Envelope // of that level
	edited   []*version     // by rule; the version itself where the rule changes nothing
}

// NewRunner returns a Runner of the set.
func (s *Set) NewRunner() otlp.RuleRunner {
	r := &Runner{rules: s.Rules, conditions: make([]Condition, len(s.Rules)), editors: make([]Editor, len(s.Rules))}
	for i, rule := range s.Rules {
		if rule.When != nil {
			r.conditions[i] = rule.When()
		}
		if rule.Edit != nil {
			r.editors[i] = rule.Edit()
		}
	}
	return r
}

// Run replaces a payload's items with what the rules leave, and counts what each did.
// The result is valid until the next call.
func (r *Runner) Run(p *otlp.Payload, headers map[string]string) *otlp.Error {
	r.Release()
	r.payload, r.subject.Headers, p.Rules = p, headers, make([]otlp.RuleCount, len(r.rules))
	var items, resource, scope int
	p.EachItem(false, func(it *otlp.Item) bool {
		shape := otlp.Shapes[it.Signal]
		if it.Resource.Serial != resource {
			resource, r.original[subject.Resource] = it.Resource.Serial, r.envelopeVersion(&shape.Resource, &it.Resource)
		}
		if it.Scope.Serial != scope {
			scope, r.original[subject.Scope] = it.Scope.Serial, r.envelopeVersion(&shape.Scope, &it.Scope)
		}
		items++
		r.subject.Signal, r.subject.Data, r.original[subject.Metric] = it.Signal, nil, nil
		switch {
		case items > p.MaxItems:
			r.err = otlp.Errorf(otlp.ReasonTooManyItems, "the payload has more than %d items, the limit (MAX_ITEMS)", p.MaxItems)
		case it.Signal == otlp.Metrics:
			r.runOnMetric(it)
		case r.apply(shape.Item, it.Body):
			r.keep(otlp.Kept{Body: r.lasting(r.subject.Item, it.Body), Extent: it.Extent}, r.current)
		}
		return r.err == nil
	})
	p.Keep(r.kept)
	return r.err
}

// Release lets go of the last payload.
func (r *Runner) Release() {
	clear(r.kept)
	r.items.reset()
	for part := range r.around {
		r.around[part].reset()
	}
	r.kept, r.err, r.subject = r.kept[:0], nil, subject.Subject{}
	r.original, r.current, r.metric.versions = [subject.Item]*version{}, [subject.Item]*version{}, [subject.Item]*version{}
}

func (r *Runner) envelopeVersion(l *otlp.Level, e *otlp.Envelope) *version {
	return &version{message: l.Msg, level: l, envelope: new(*e)}
}

// apply takes one span, log or point through the rules, and reports whether it is kept.
func (r *Runner) apply(m *otlp.Message, item []byte) bool {
	s, spare := &r.subject, 0
	s.Message, s.Item, r.current = m, item, r.original
	r.showVersions()
	for i := range r.rules {
		rule, count := &r.rules[i], &r.payload.Rules[i]
		if rule.Signal != otlp.Auto && rule.Signal != s.Signal || !r.chooses(i) {
			continue
		}
		if rule.Drops != nil && rule.Drops(s) {
			count.Applied++
			return false
		}
		if r.editors[i] == nil {
			continue
		}
		changed := r.editVersions(i)
		if m != nil {
			edited, itemChanged := r.editors[i].Edit(r.scratch[spare][:0], subject.Item, m, s.Item, r.mostBytes())
			r.scratch[spare] = edited
			r.checkSize(len(edited))
			if itemChanged {
				s.Item, spare, changed = edited, 1-spare, true
			}
		}
		if r.err != nil {
			return false
		}
		if changed && rule.Drops == nil {
			count.Applied++
		}
	}
	return true
}

// chooses reports whether a rule applies. Where its condition fails, the safe side is
// to keep the item and to redact it.
func (r *Runner) chooses(rule int) bool {
	if r.conditions[rule] == nil {
		return true
	}
	holds, err := r.conditions[rule].Holds(&r.subject)
	if err != nil {
		r.payload.Rules[rule].Failed++
		return r.rules[rule].Redacts
	}
	return holds
}

// editVersions applies a rule to what surrounds the item, and reports whether that changed.
func (r *Runner) editVersions(rule int) bool {
	before := r.current
	for part, v := range before {
		if v == nil {
			continue
		}
		if v.edited == nil {
			v.edited = make([]*version, len(r.rules))
		}
		if v.edited[rule] == nil {
			v.edited[rule] = r.edit(rule, subject.Part(part), v)
		}
		r.current[part] = v.edited[rule]
	}
	r.showVersions()
	return r.current != before
}

func (r *Runner) edit(rule int, part subject.Part, v *version) *version {
	if v.level != nil && v.bytes == nil {
		v.bytes = v.envelope.Append(nil, v.level.Shared, v.level.URL)
	}
	edited, changed := r.editors[rule].Edit(r.draft[:0], part, v.message, v.bytes, r.mostBytes())
	r.draft = edited
	r.checkSize(len(edited))
	if !changed || r.err != nil {
		return v
	}
	next := &version{message: v.message, level: v.level, bytes: r.store(&r.around[part], edited)}
	if next.level != nil {
		next.envelope = new(otlp.Envelope)
		next.envelope.Enter(next.level, next.bytes)
	}
	return next
}

func (r *Runner) showVersions() {
	s := &r.subject
	s.Resource, s.Scope, s.Metric = r.current[subject.Resource].envelope, r.current[subject.Scope].envelope, nil
	if metric := r.current[subject.Metric]; metric != nil {
		s.Metric = metric.bytes
	}
}

// lasting returns bytes that stay valid: the original if they are that, or else a copy.
func (r *Runner) lasting(b, original []byte) []byte {
	if len(b) == len(original) && (len(b) == 0 || &b[0] == &original[0]) {
		return original
	}
	return r.store(&r.items, b)
}

func (r *Runner) store(a *arena, b []byte) []byte {
	r.checkSize(a.size + len(b))
	return a.store(b)
}

func (r *Runner) keep(k otlp.Kept, around [subject.Item]*version) {
	k.Signal, k.Resource, k.Scope = r.subject.Signal, around[subject.Resource].envelope, around[subject.Scope].envelope
	r.kept = append(r.kept, k)
	// However small an item is, it takes about this much of the list.
	const bytesPerKept = 64
	r.checkSize(len(r.kept) * bytesPerKept)
}

// mostBytes limits each thing that the rules can grow.
func (r *Runner) mostBytes() int { return r.payload.MaxScratchBytes }

func (r *Runner) checkSize(bytes int) {
	if bytes > r.mostBytes() {
		r.err = otlp.Outgrown("the payload after the rules", r.mostBytes())
	}
}
