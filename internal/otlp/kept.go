package otlp

// A Kept is an item as rules have left it.
type Kept struct {
	Signal          Signal
	Resource, Scope *Envelope
	Body            []byte
	// Extent is the place that it had before the rules, or a stretch of that.
	Extent Extent
	// Points gives the position within Extent of each of a metric's points. It is nil
	// if they follow one another from its start.
	Points []uint32
}

// Keep replaces the payload's items until Reset. The list must be in the order of
// positions, and stay as it is.
func (p *Payload) Keep(items []Kept) { p.kept, p.replaced = items, true }

// eachKept is EachItem after Keep.
func (p *Payload) eachKept(byPoint bool, yield func(*Item) bool) {
	it := &p.item
	var last Kept
	for _, k := range p.kept {
		if k.Resource != last.Resource {
			it.Resource = Envelope{it.Resource.Serial + 1, k.Resource.Shared, k.Resource.URL}
		}
		if k.Resource != last.Resource || k.Scope != last.Scope {
			it.Scope = Envelope{it.Scope.Serial + 1, k.Scope.Shared, k.Scope.URL}
		}
		it.Signal, it.Body, it.Extent, it.points, last = k.Signal, k.Body, k.Extent, k.Points, k
		if !it.yieldTo(byPoint, yield) {
			return
		}
	}
}

// A RuleCount is what one rule did to a payload. A metric counts once for each point.
type RuleCount struct {
	// Applied counts the items that it dropped or changed.
	Applied int
	// Failed counts those on which its condition failed.
	Failed int
}

// Rules is the stage between reading and writing. It is an interface so that programs
// which have no rules link no rule engine.
type Rules interface {
	NewRunner() RuleRunner
	// Redacts reports whether bytes that have not passed the rules are private.
	Redacts() bool
}

// A RuleRunner is for one goroutine.
type RuleRunner interface {
	// Run calls Keep on the payload, and fills in its Rules.
	Run(p *Payload, headers map[string]string) *Error
	// Release lets go of the last payload, whose items are then invalid.
	Release()
}
