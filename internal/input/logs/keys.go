package logs

import (
	"encoding/hex"

	"github.com/otelsink/otelsink/internal/wire"
)

// A role is a part of a log that one of the usual keys can give.
type role int

const (
	roleBody role = iota
	roleSeverity
	roleTime
	roleTraceID
	roleSpanID
	roleService
	roles
)

// A rank says how well a member fills a role. The first member of the highest rank
// gets it, since loggers write their own keys before their callers'.
type rank int

const (
	unfit rank = iota
	fallback
	fit
)

// roleOf returns a key's role, and the highest rank that it can have. Shippers add
// "log" and "date" to what the logger wrote, so those two give way.
func roleOf(key []byte) (role, rank) {
	switch string(key) {
	case "message", "msg":
		return roleBody, fit
	case "log":
		return roleBody, fallback
	case "level", "severity", "log.level":
		return roleSeverity, fit
	case "time", "timestamp", "@timestamp", "ts":
		return roleTime, fit
	case "date":
		return roleTime, fallback
	case "trace_id", "traceId", "traceID", "trace.id":
		return roleTraceID, fit
	case "span_id", "spanId", "spanID", "span.id":
		return roleSpanID, fit
	case "service", "service_name", "serviceName", "service.name":
		return roleService, fit
	}
	return 0, unfit
}

// A claim is the member that fills a role so far.
type claim struct {
	rank rank
	at   int // the offset of its key
	// value holds fields of the log, or for roleService the name.
	value []byte
}

// readLog makes a log of the value at the cursor.
func (d *decoder) readLog() bool {
	d.record = d.record[:0]
	if d.json.Peek() != '{' {
		return d.readValue(bodyTag, bodyDepth) && d.add(nil)
	}
	for i := range d.claims {
		d.claims[i].rank, d.claims[i].value = unfit, d.claims[i].value[:0]
	}
	start := d.json.Pos
	for more := d.json.Open('{', '}'); more; more = d.json.More('}') {
		if !d.readLogMember() {
			return false
		}
	}
	if d.json.Err != nil || !d.within(bodyDepth) {
		return false
	}
	if d.claims[roleBody].rank == unfit {
		// The whole object is the body, in place of the attributes.
		d.record, d.json.Pos = d.record[:0], start
		if !d.readValue(bodyTag, bodyDepth) {
			return false
		}
	}
	for i := range roleService {
		d.record = append(d.record, d.claims[i].value...)
	}
	return d.add(d.claims[roleService].value)
}

// readLogMember gives the member at the cursor a role, or makes it an attribute.
func (d *decoder) readLogMember() bool {
	at := d.json.Pos
	key, ok := d.json.Key()
	if !ok {
		return false
	}
	role, best := roleOf(key)
	held := &d.claims[role]
	if best <= held.rank {
		return d.readMember(attributeTag, key, attributeDepth)
	}
	rank := min(best, d.readCandidate(role))
	if d.json.Err != nil {
		return false
	}
	if rank <= held.rank {
		return d.readAttributeAt(at)
	}
	if end := d.json.Pos; held.rank != unfit {
		if !d.readAttributeAt(held.at) {
			return false
		}
		d.json.Pos = end
	}
	held.rank, held.at = rank, at
	held.value, d.spare = d.spare, held.value
	return true
}

// readAttributeAt goes back to a member that gets no role after all.
func (d *decoder) readAttributeAt(at int) bool {
	d.json.Pos = at
	key, ok := d.json.Key()
	return ok && d.readMember(attributeTag, key, attributeDepth)
}

// readCandidate puts in d.spare what the value at the cursor would give a role.
func (d *decoder) readCandidate(role role) rank {
	d.spare = d.spare[:0]
	if d.json.Peek() != '"' {
		number := d.json.NumberText()
		switch role {
		case roleSeverity:
			return d.takeSeverity(pinoLevel(number))
		case roleTime:
			return d.takeTime(parseEpoch(number))
		default:
			return unfit
		}
	}
	text, _ := d.json.Quoted()
	switch role {
	case roleBody:
		d.spare = d.appendText(d.spare, bodyTag, text)
		return fit
	case roleSeverity:
		return d.takeSeverity(text)
	case roleTime:
		return d.takeTime(parseTime(text))
	case roleTraceID:
		return d.takeID(traceIDTag, text, traceIDBytes)
	case roleSpanID:
		return d.takeID(spanIDTag, text, spanIDBytes)
	default:
		return d.takeService(text)
	}
}

func (d *decoder) takeSeverity(name []byte) rank {
	if len(name) == 0 {
		return unfit
	}
	d.noteText(name)
	d.spare = wire.AppendBytes(d.spare, severityTextTag, name)
	number := severityOf(name)
	if number == 0 {
		return fallback
	}
	d.spare = wire.AppendNumberField(d.spare, severityNumberTag, uint64(number))
	return fit
}

func (d *decoder) takeTime(nanos uint64, ok bool) rank {
	if !ok {
		return unfit
	}
	d.spare = wire.AppendNumberField(d.spare, timeTag, nanos)
	return fit
}

const traceIDBytes, spanIDBytes = 16, 8

// takeID reads an ID in hex. A trace ID of 64 bits is padded on the left, as B3 does.
func (d *decoder) takeID(tag uint64, text []byte, size int) rank {
	const shortBytes = 8
	if len(text) != hex.EncodedLen(size) && len(text) != hex.EncodedLen(shortBytes) {
		return unfit
	}
	var id [traceIDBytes]byte
	padding := size - hex.DecodedLen(len(text))
	_, err := hex.Decode(id[padding:], text)
	if err != nil || id == [traceIDBytes]byte{} {
		return unfit
	}
	if padding > 0 {
		d.repairs++
	}
	d.spare = wire.AppendBytes(d.spare, tag, id[:size])
	return fit
}

func (d *decoder) takeService(name []byte) rank {
	if len(name) == 0 {
		return unfit
	}
	d.noteText(name)
	d.spare = append(d.spare, name...)
	return fit
}
