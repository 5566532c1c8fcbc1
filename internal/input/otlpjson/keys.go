package otlpjson

import (
	"encoding/binary"

	"github.com/otelsink/otelsink/internal/otlp"
)

// An object is the keys of one OTLP message.
type object struct {
	*otlp.Message
	members  []*member // by the index of the field
	byKey    map[string]jsonKey
	byFolded map[string]*member
	// choice is the set of the fields in the message's oneof, and wrapper is that oneof's name.
	choice  uint64
	wrapper string
	// essence is the set of fields without one of which the message is empty.
	essence uint64
}

// A member is a field with its name in JSON.
type member struct {
	otlp.Field
	name   string
	quoted string // `"name":`
	// head and headMask tell quoted from most others in one comparison.
	head, headMask uint64
	object         *object // if the field is a message
}

// A jsonKey is one spelling of a field.
type jsonKey struct {
	*member
	legacy bool // counts only where no current spelling gave a value
}

// requests is indexed by signal.
var requests = func() (all [otlp.SignalSlots]*object) {
	known := map[*otlp.Message]*object{}
	for _, s := range otlp.Signals {
		all[s] = objectOf(otlp.Shapes[s].Request, known)
	}
	return all
}()

// resourcesOf returns the one member of a signal's request.
func resourcesOf(s otlp.Signal) *member { return requests[s].members[0] }

// legacyKeys gives, by message and field, the names from before OTLP 0.19 and
// Tempo's name for the outer list.
var legacyKeys = map[string][]string{
	"TracesData.resource_spans":     {"batches"},
	"ResourceSpans.scope_spans":     {"instrumentationLibrarySpans", "instrumentation_library_spans"},
	"ResourceMetrics.scope_metrics": {"instrumentationLibraryMetrics", "instrumentation_library_metrics"},
	"ResourceLogs.scope_logs":       {"instrumentationLibraryLogs", "instrumentation_library_logs"},
	"ScopeSpans.scope":              {"instrumentationLibrary", "instrumentation_library"},
	"ScopeMetrics.scope":            {"instrumentationLibrary", "instrumentation_library"},
	"ScopeLogs.scope":               {"instrumentationLibrary", "instrumentation_library"},
	"ScopeLogs.log_records":         {"logs"},
}

// retiredLabels gives the folded keys that the attributes of data points and exemplars once had.
var retiredLabels = map[string]string{"attributes": "labels", "filteredAttributes": "filteredlabels"}

func objectOf(m *otlp.Message, known map[*otlp.Message]*object) *object {
	if known[m] != nil {
		return known[m]
	}
	o := newObject(m)
	known[m] = o
	for _, f := range m.Fields {
		var value *object
		if f.Msg != nil {
			value = objectOf(f.Msg, known)
		}
		o.add(f, value)
	}
	return o
}

func newObject(m *otlp.Message) *object {
	return &object{Message: m, byKey: map[string]jsonKey{}, byFolded: map[string]*member{}}
}

// add gives the object its next member. The value is nil unless the field is a message.
func (o *object) add(f *otlp.Field, value *object) {
	mem := &member{Field: *f, object: value, name: f.Desc.JSONName(), quoted: `"` + f.Desc.JSONName() + `":`}
	var head [8]byte
	length := copy(head[:], mem.quoted)
	mem.head, mem.headMask = binary.LittleEndian.Uint64(head[:]), ^uint64(0)>>(64-8*length)
	o.members = append(o.members, mem)
	o.byKey[mem.name], o.byKey[string(f.Desc.Name())] = jsonKey{member: mem}, jsonKey{member: mem}
	for _, key := range legacyKeys[string(o.Desc.Name()+"."+f.Desc.Name())] {
		o.byKey[key] = jsonKey{member: mem, legacy: true}
		o.byFolded[fold([]byte(key))] = mem
	}
	o.byFolded[fold([]byte(mem.name))] = mem
	if labels := retiredLabels[mem.name]; labels != "" && o.Desc.ParentFile() == metricItem.Desc.ParentFile() {
		o.byFolded[labels] = mem
	}
	if oneof := f.Desc.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
		o.choice, o.wrapper, o.essence = f.Rivals, string(oneof.Name()), f.Rivals
	} else if mem.name == "values" || mem.name == "dataPoints" || f == otlp.AttributeValue {
		o.essence = f.Bit
	}
}
