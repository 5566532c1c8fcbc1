// Package deadletter defines the records that hold a payload which could not be
// delivered, and joins those of a large payload together again.
package deadletter

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// The headers of a dead letter. Those without a value are left out.
const (
	HeaderReason = "otelsink.reason" // a short code
	HeaderError  = "otelsink.error"  // a sentence
	HeaderID     = "otelsink.id"     // a hash of the whole value
	HeaderTime   = "otelsink.time"   // RFC 3339
	HeaderOrigin = "otelsink.origin" // pipeline/vertex/pod
	HeaderSignal = "otelsink.signal"
	HeaderTopic  = "otelsink.topic" // where the items were bound
	HeaderPart   = "otelsink.part"  // "i/n", from 1, where the value is cut
	// These three are the letter's Output.
	HeaderLayout    = "otelsink.layout"
	HeaderFormat    = "otelsink.format"
	HeaderJSONNames = "otelsink.json-names"
	// These three say how the value is read.
	HeaderInput           = "otelsink.input"
	HeaderEventTime       = "otelsink.event-time" // RFC 3339, to the nanosecond
	HeaderContentEncoding = "otelsink.content-encoding"
	// These two say whether the value has passed the rules, and whether it is left out.
	HeaderRules   = "otelsink.rules"
	HeaderOmitted = "otelsink.omitted" // "true"
	// HeaderPrefix begins the name of each message header that routing or a rule reads.
	HeaderPrefix = "otelsink.header."
)

// Rules says where a letter's value stands with the rules. It is empty if its writer had none.
type Rules string

// The values of Rules.
const (
	RulesApplied Rules = "applied"
	RulesOwed    Rules = "owed"
)

// A Letter is a payload that could not become records, and why.
type Letter struct {
	MessageID string // the key
	Value     []byte
	// ID joins a letter's parts, and tells letters with one key apart.
	ID     string
	Reason string
	Error  string
	Time   time.Time
	Origin string
	Signal string
	Topic  string
	Output Output
	// Input names the value's format. A letter that names none holds OTLP.
	Input string
	// EventTime is the message's, or zero.
	EventTime time.Time
	// ContentEncoding is the message's header, if the value is its original payload.
	ContentEncoding string
	// MessageHeaders has lower-case names.
	MessageHeaders map[string]string
	Rules          Rules
	// Omitted says that the value was dropped, and that the letter gives only the cause.
	Omitted bool
}

// ContentID returns the ID of a letter with this value.
func ContentID(value []byte) string {
	sum := sha256.Sum256(value)
	return idOf(sum[:])
}

func idOf(sum []byte) string { return hex.EncodeToString(sum[:16]) }

// Headers returns the headers of part i of n.
func (l *Letter) Headers(i, n int) []kgo.RecordHeader {
	var headers []kgo.RecordHeader
	put := func(key, value string) {
		headers = append(headers, kgo.RecordHeader{Key: key, Value: []byte(strings.ToValidUTF8(value, "\uFFFD"))})
	}
	add := func(key, value string) {
		if value != "" {
			put(key, value)
		}
	}
	add(HeaderReason, l.Reason)
	add(HeaderError, l.Error)
	add(HeaderID, l.ID)
	add(HeaderTime, l.Time.UTC().Format("2006-01-02T15:04:05.000Z07:00"))
	add(HeaderOrigin, l.Origin)
	add(HeaderSignal, l.Signal)
	add(HeaderTopic, l.Topic)
	add(HeaderLayout, l.Output.Layout)
	add(HeaderFormat, l.Output.Format)
	add(HeaderJSONNames, l.Output.JSONNames)
	add(HeaderInput, l.Input)
	if !l.EventTime.IsZero() {
		// Times have a fixed width, so that a retry cuts a letter into the same parts.
		add(HeaderEventTime, l.EventTime.UTC().Format("2006-01-02T15:04:05.000000000Z07:00"))
	}
	add(HeaderContentEncoding, l.ContentEncoding)
	add(HeaderRules, string(l.Rules))
	if l.Omitted {
		add(HeaderOmitted, "true")
	}
	for _, name := range slices.Sorted(maps.Keys(l.MessageHeaders)) {
		put(HeaderPrefix+name, l.MessageHeaders[name]) // A condition can tell an empty one from none.
	}
	if n > 1 {
		add(HeaderPart, fmt.Sprintf("%d/%d", i, n))
	}
	return headers
}
