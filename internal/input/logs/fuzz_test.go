package logs

import (
	"encoding/hex"
	"encoding/json"
	"io"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	"google.golang.org/protobuf/proto"

	"github.com/otelsink/otelsink/internal/otlp"
)

// FuzzLogs compares the decoder with the same rules written plainly on encoding/json.
// The two share only the tables of keys and of levels.
func FuzzLogs(f *testing.F) {
	for _, c := range documents {
		f.Add(c[0])
	}
	for value := range times {
		f.Add(`{"msg":"a","time":` + value + `}`)
	}
	for value := range levels {
		f.Add(`{"log":"a","level":` + value + `}`)
	}
	d := Format.New() // reused, as the sink does
	f.Fuzz(func(t *testing.T, text string) {
		got, _, e := decode(t, d, otlp.Limits{}, text)
		if e != nil {
			if e.Reason != otlp.ReasonTooDeep || strings.Count(text, "[")+strings.Count(text, "{") < otlp.DefaultMaxDepth/3 {
				t.Fatal(e)
			}
			return
		}
		// encoding/json lacks these numbers.
		if strings.Contains(text, "NaN") || strings.Contains(text, "Infinity") {
			return
		}
		want := oracle(text)
		// It also repairs invalid text in another way, so then only the logs are counted.
		repaired := strings.Contains(describe(want), "\ufffd")
		if len(got) != len(want) || !repaired && !slices.EqualFunc(got, want, same) {
			t.Fatalf("\n got %v\nwant %v", got, want)
		}
	})
}

// same compares two logs whatever the order of their attributes.
func same(a, b entry) bool {
	for _, r := range []entry{a, b} {
		slices.SortFunc(r.Attributes, func(x, y *commonpb.KeyValue) int { return strings.Compare(x.String(), y.String()) })
	}
	return a.service == b.service && proto.Equal(a.LogRecord, b.LogRecord)
}

func oracle(text string) []entry {
	entries, ok := oracleJSON(text)
	if ok {
		return entries
	}
	for line := range strings.SplitSeq(text, "\n") {
		line = strings.TrimSuffix(strings.TrimPrefix(line, byteOrderMark), "\r")
		logs, ok := oracleJSON(line)
		if !ok || !jsonEnd.MatchString(line) && strings.Trim(line, whiteSpace) != "" {
			logs = []entry{oracleLog(parsed{value: stringValue(strings.ToValidUTF8(line, "\ufffd"))})}
		}
		entries = append(entries, logs...)
	}
	return entries
}

var (
	jsonStart = regexp.MustCompile(`^(\{|\[[ \t\r\n]*["{\]])`)
	jsonEnd   = regexp.MustCompile(`[}\]][ \t\r\n]*$`)
	rfc3339   = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)[Tt ](\d\d:\d\d:\d\d(?:[.,]\d+)?)(?:[Zz]|([+-](?:[01]\d|2[0-3])):?([0-5]\d))$`)
	epoch     = regexp.MustCompile(`^[1-9]\d*(\.\d+)?([eE][+-]?0*\d{1,4})?$`)
	levelName = regexp.MustCompile(`^([A-Za-z]+)(?:([2-4])|([+-]\d+))?$`)
)

func oracleJSON(text string) (entries []entry, ok bool) {
	for {
		text = strings.TrimLeft(text, whiteSpace+byteOrderMark)
		if text == "" {
			return entries, true
		}
		var raw json.RawMessage
		if !jsonStart.MatchString(text) || json.NewDecoder(strings.NewReader(text)).Decode(&raw) != nil {
			return nil, false
		}
		logs := []parsed{parse(strings.NewReader(string(raw)))}
		if raw[0] == '[' {
			logs = logs[0].children
		}
		for _, log := range logs {
			entries = append(entries, oracleLog(log))
		}
		text = text[len(raw):]
	}
}

// parsed is a JSON value that keeps the order of its keys, and a number's digits.
type parsed struct {
	key, number string
	value       *commonpb.AnyValue
	children    []parsed
}

func stringValue(s string) *commonpb.AnyValue {
	return &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: s}}
}

func parse(valid io.Reader) parsed {
	d := json.NewDecoder(valid)
	d.UseNumber()
	return parseNext(d)
}

func parseNext(d *json.Decoder) parsed {
	p := parsed{value: &commonpb.AnyValue{}}
	token, _ := d.Token()
	switch v := token.(type) {
	case string:
		p.value = stringValue(v)
	case bool:
		p.value.Value = &commonpb.AnyValue_BoolValue{BoolValue: v}
	case json.Number:
		p.number, p.value = string(v), stringValue(string(v))
		if n, err := v.Int64(); err == nil {
			p.value.Value = &commonpb.AnyValue_IntValue{IntValue: n}
		} else if f, err := v.Float64(); err == nil && strings.ContainsAny(p.number, ".eE") {
			p.value.Value = &commonpb.AnyValue_DoubleValue{DoubleValue: f}
		}
	case json.Delim:
		list, object := &commonpb.ArrayValue{}, &commonpb.KeyValueList{}
		for d.More() {
			var key json.Token
			if v == '{' {
				key, _ = d.Token()
			}
			child := parseNext(d)
			child.key, _ = key.(string)
			p.children = append(p.children, child)
			list.Values = append(list.Values, child.value)
			object.Values = append(object.Values, &commonpb.KeyValue{Key: child.key, Value: child.value})
		}
		_, _ = d.Token()
		p.value.Value = &commonpb.AnyValue_ArrayValue{ArrayValue: list}
		if v == '{' {
			p.value.Value = &commonpb.AnyValue_KvlistValue{KvlistValue: object}
		}
	}
	return p
}

func oracleLog(p parsed) entry {
	e := entry{LogRecord: &logspb.LogRecord{ObservedTimeUnixNano: uint64(eventTime.UnixNano())}}
	var filled [roles]bool
	used := map[int]bool{}
	for _, wanted := range []rank{fit, fallback} {
		for i, member := range p.children {
			role, best := roleOf([]byte(member.key))
			trial := entry{LogRecord: &logspb.LogRecord{}}
			if !filled[role] && min(best, fill(&trial, role, member)) == wanted {
				fill(&e, role, member)
				filled[role], used[i] = true, true
			}
		}
	}
	if !filled[roleBody] {
		e.Body = p.value
		return e
	}
	for i, member := range p.children {
		if !used[i] {
			e.Attributes = append(e.Attributes, &commonpb.KeyValue{Key: member.key, Value: member.value})
		}
	}
	return e
}

// fill gives a member a role, and says how well it serves.
func fill(e *entry, role role, member parsed) rank {
	_, isText := member.value.Value.(*commonpb.AnyValue_StringValue)
	text := member.value.GetStringValue()
	if member.number != "" {
		isText, text = false, ""
	}
	id, err := hex.DecodeString(text)
	isID := err == nil && strings.Trim(text, "0") != ""
	var serves bool
	switch role {
	case roleBody:
		e.Body, serves = member.value, isText
	case roleService:
		e.service, serves = text, text != ""
	case roleTraceID:
		e.TraceId, serves = append(make([]byte, max(0, 16-len(id))), id...), isID && (len(id) == 8 || len(id) == 16)
	case roleSpanID:
		e.SpanId, serves = id, isID && len(id) == 8
	case roleTime:
		e.TimeUnixNano = oracleTime(text + member.number)
		serves = e.TimeUnixNano != 0
	default:
		e.SeverityText = text + string(pinoLevels[member.number])
		e.SeverityNumber = oracleSeverity(e.SeverityText)
		serves = e.SeverityNumber != 0
		if !serves && text != "" {
			return fallback
		}
	}
	if serves {
		return fit
	}
	return unfit
}

func oracleSeverity(name string) logspb.SeverityNumber {
	m := levelName.FindStringSubmatch(name)
	if m == nil || severities[strings.ToLower(m[1])] == 0 {
		return 0
	}
	steps, _ := strconv.ParseInt(m[2]+m[3], 10, 16)
	if m[2] != "" {
		steps--
	}
	return logspb.SeverityNumber(min(max(severities[strings.ToLower(m[1])]+int(steps), 1), 24))
}

func oracleTime(text string) uint64 {
	if m := rfc3339.FindStringSubmatch(text); m != nil {
		zone := "Z"
		if m[3] != "" {
			zone = m[3] + ":" + m[4]
		}
		t, err := time.Parse(time.RFC3339, m[1]+"T"+m[2]+zone)
		if err == nil && t.UnixNano() > 0 && t.Equal(time.Unix(0, t.UnixNano())) {
			return uint64(t.UnixNano())
		}
	}
	if !epoch.MatchString(text) {
		return 0
	}
	for _, unit := range []int64{1e9, 1e6, 1e3, 1} {
		exact, _ := new(big.Rat).SetString(text)
		exact.Mul(exact, big.NewRat(unit, 1))
		if nanos := new(big.Int).Quo(exact.Num(), exact.Denom()); nanos.IsInt64() && nanos.Int64() >= 1e17 {
			return nanos.Uint64()
		}
	}
	return 0
}
