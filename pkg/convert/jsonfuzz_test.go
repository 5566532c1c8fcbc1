package convert_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/pkg/convert"
)

var jsonSeeds = []string{
	inJSONSpan(`"traceId":"0aF1","spanId":"AAECAwQFBgc=","kind":"SPAN_KIND_SERVER","name":"é\n\ud83d\ude00","status":null,"x":[true,-1.5E+3]`),
	`{"resource_metrics":[{"scopeMetrics":[{"metrics":[{"histogram":{"dataPoints":[{"count":1e2,"sum":-Infinity,"bucketCounts":["1",2],"min":"NaN"}]}}]}]}]}`,
	`{"scopeLogs":[{"logs":[{"body":{"arrayValue":{"values":[null,{"boolValue":false},{"bytesValue":"-_8"},{"intValue":-9}]}},"attributes":[{"key":"k","value":{"stringValue":"v"}}]}]}]}`,
	`{"batches":[{"instrumentationLibrarySpans":[{"spans":[{}]}]}],"batches":[{"scopeSpans":[{"spans":[{"name":"b"}]}]}]}` + "\n\ufeff{}",
	inJSONSpan("\"name\":\"\xff\",\"status\":{\"code\":1},\"status\":{\"message\":\"m\"}"),
	`{"resource":"x"}`, `{"resource":{"type":1}}`,
	`{"result":{"resourceSpans":[{"scopeSpans":[{"spans":[{"spanId":"123456789ab"}]},{"span":[]}]}],"x":1},"trace":{}}`,
	`{"scopeLogs":[{"logs":[{}]},{"logRecord":[{}]}],"scopeSpans":[]}`,
	inJSONMetric(`"int_sum":{},"data":{"gauge":{}},"sum":null`),
	`[{"resourceLog":[{"ScopeLogs":[{"logRecords":[{"body":{"a":[1,{"Value":{"IntValue":1e19}}]},"severityNumber":"warn"}]}]}]},{}]`,
	inJSONSpan(`"traceID":{"type":"Buffer","data":[1,2]},"spanId":{"0":1},"name":5},{"kind":{}`),
}

// FuzzJSON compares acceptance and records with those of plainJSON.
func FuzzJSON(f *testing.F) {
	for i, seed := range jsonSeeds {
		f.Add([]byte(seed), uint8(i))
	}
	var converters []*convert.Converter
	for _, options := range outputs {
		converters = append(converters, convert.New(options))
	}
	f.Fuzz(func(t *testing.T, data []byte, output uint8) {
		if !bytes.HasPrefix(data, []byte("{")) && !bytes.HasPrefix(data, []byte("[{")) {
			return
		}
		c := converters[int(output)%len(converters)]
		var oracle plainJSON
		oracle.read(data)
		payload, err := c.Parse(data, convert.Auto)
		if e, refused := errors.AsType[*convert.Error](err); refused {
			if e.Reason == convert.ReasonPanic || !oracle.bad && !oracle.unsure && e.Reason != convert.ReasonTooDeep {
				t.Fatalf("refused: %v", e)
			}
			return
		}
		defer payload.Release()
		// What the oracle refuses may be read only as a repair, and only if it is JSON.
		if oracle.notJSON || oracle.bad && !oracle.unsure && payload.Repairs() == 0 {
			t.Fatal("accepted what the oracle refuses")
		}
		oracle.unsure = oracle.unsure || oracle.bad
		got := map[convert.Signal][]otlptest.Record{}
		for item := range payload.Items() {
			got[item.Signal()] = append(got[item.Signal()], otlptest.Record{Key: item.AppendKey(nil), Value: item.AppendRecord(nil)})
		}
		for _, signal := range convert.Signals {
			want, err := otlptest.Oracle(signal, oracle.wire[signal], c.Options())
			// encoding/json replaces each half pair, and the converter each run of them.
			if oracle.unsure || payload.Repairs() > 0 && bytes.Contains(bytes.ToLower(data), []byte(`\ud`)) {
				want = got[signal] // still decoded in full
			}
			if err := errors.Join(err, otlptest.Compare(signal, c.Options().Format, got[signal], want)); err != nil {
				t.Fatal(err)
			}
		}
	})
}

// plainJSON reads OTLP/JSON with encoding/json and protoreflect.
type plainJSON struct {
	wire           map[convert.Signal][]byte
	bad, notJSON   bool
	unsure         bool // a value has two readings, or is too costly to read exactly
	items, unknown int
}

type jsonMember struct {
	key   string
	value json.RawMessage
}

var (
	jsonWords   = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)
	jsonNumber  = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)
	jsonDigits  = regexp.MustCompile(`^-?\d{1,19}$`)
	jsonCostly  = regexp.MustCompile(`[eE][-+]?\d{4}|.{100}`)
	jsonSpecial = regexp.MustCompile(`^(?i:nan|[-+]?inf(inity)?)$`)
	// Numbers that no double holds stand in for the words that encoding/json refuses.
	jsonStandIns = map[string]string{"NaN": "7.31e99991", "Infinity": "7.31e99992", "-Infinity": "7.31e99993"}
)

func (o *plainJSON) need(ok bool) bool {
	o.bad = o.bad || !ok
	return ok
}

func (o *plainJSON) read(data []byte) {
	o.wire = map[convert.Signal][]byte{}
	data = jsonWords.ReplaceAllFunc(bytes.ToValidUTF8(data, []byte("\ufffd")), func(word []byte) []byte {
		if word[0] == '"' {
			return word
		}
		return []byte(" " + jsonStandIns[string(word)] + " ")
	})
	for len(data) > 0 {
		var doc json.RawMessage
		d := json.NewDecoder(bytes.NewReader(data))
		if !o.need(d.Decode(&doc) == nil) {
			o.notJSON = len(data) < 10000 // beyond that, encoding/json's limit on depth may be the cause
			return
		}
		docs := []json.RawMessage{doc}
		if doc[0] == '[' {
			docs = nil
			o.need(json.Unmarshal(doc, &docs) == nil)
		}
		for _, doc := range docs {
			o.document(o.members(doc))
		}
		data = bytes.TrimLeft(data[d.InputOffset():], " \t\r\n\ufeff")
	}
}

func (o *plainJSON) members(raw json.RawMessage) (members []jsonMember) {
	d := json.NewDecoder(bytes.NewReader(raw))
	open, _ := d.Token() // raw is valid JSON
	for o.need(open == json.Delim('{')) && d.More() {
		key, _ := d.Token()
		m := jsonMember{key: key.(string)}
		o.need(d.Decode(&m.value) == nil)
		members = append(members, m)
	}
	return members
}

func jsonField(m protoreflect.MessageDescriptor, key string) (_ protoreflect.FieldDescriptor, legacy bool) {
	for i := range m.Fields().Len() {
		f := m.Fields().Get(i)
		if legacy = slices.Contains(otlptest.LegacyKeys[f.Name()], key); legacy || key == f.JSONName() || key == string(f.Name()) {
			return f, legacy
		}
	}
	return nil, false
}

func (o *plainJSON) document(members []jsonMember) {
	o.items, o.unknown = 0, 0
	known := map[string]bool{}
	var anyBare, shared bool
	var resource protoreflect.Message
	for _, signal := range convert.Signals {
		request := otlptest.NewRequest(signal).ProtoReflect()
		list := request.Mutable(request.Descriptor().Fields().Get(0)).List()
		resource = list.NewElement().Message()
		var own []jsonMember
		bare := false
		for _, m := range members {
			o.need(!slices.Contains([]string{"resourceProfiles", "resource_profiles", "scopeProfiles", "scope_profiles"}, m.key))
			if f, _ := jsonField(request.Descriptor(), m.key); f != nil {
				own, known[m.key] = append(own, m), true
			} else if (m.key == "result" || m.key == "trace") && m.value[0] == '{' {
				for _, inner := range o.members(m.value) {
					if f, legacy := jsonField(request.Descriptor(), inner.key); f != nil && !legacy && signal == convert.Traces {
						own, known[m.key] = append(own, inner), true
					} else if signal == convert.Traces {
						o.unknown++
						o.unsure = o.unsure || jsonNamesList(inner)
					}
				}
				if signal == convert.Traces && len(o.members(m.value)) == 0 {
					o.unknown++
				}
			} else if f, _ := jsonField(resource.Descriptor(), m.key); f != nil {
				bare, shared, known[m.key] = bare || f.IsList(), true, true
			}
		}
		if o.fill(request, own); bare {
			anyBare = true
			o.fill(list.AppendMutable().Message(), members)
		}
		o.wire[signal] = append(o.wire[signal], otlptest.Protobuf(request.Interface())...)
	}
	if shared && !anyBare && o.items == 0 {
		o.fill(resource, members)
	}
	o.unsure = o.unsure || slices.ContainsFunc(members, func(m jsonMember) bool { return !known[m.key] && jsonNamesList(m) })
	o.need(o.items > 0 || o.unknown == 0 && !slices.ContainsFunc(members, func(m jsonMember) bool { return !known[m.key] }))
}

func (o *plainJSON) fill(m protoreflect.Message, members []jsonMember) {
	for _, legacyPass := range []bool{false, true} {
		current := proto.Clone(m.Interface()).ProtoReflect()
		for _, member := range members {
			switch f, legacy := jsonField(m.Descriptor(), member.key); {
			case f == nil:
				o.unknown++
			case legacy != legacyPass || legacy && current.Has(f) || string(member.value) == "null":
			case f.IsList():
				o.list(f, m.Mutable(f).List(), member.value)
			case f.Message() != nil:
				o.fill(m.Mutable(f).Message(), o.members(member.value))
			default:
				m.Set(f, o.scalar(f, m.NewField(f), member.value))
			}
		}
	}
	o.noteGuesses(m, members)
}

func (o *plainJSON) list(f protoreflect.FieldDescriptor, list protoreflect.List, raw json.RawMessage) {
	var elements []json.RawMessage
	o.need(json.Unmarshal(raw, &elements) == nil)
	for _, element := range elements {
		switch {
		case f.Message() == nil:
			list.Append(o.scalar(f, list.NewElement(), element))
		case string(element) != "null":
			if slices.Contains([]protoreflect.Name{"spans", "metrics", "log_records"}, f.Name()) {
				o.items++
			}
			o.fill(list.AppendMutable().Message(), o.members(element))
		case f.Message().Name() == "AnyValue":
			list.AppendMutable()
		}
	}
}

func (o *plainJSON) scalar(f protoreflect.FieldDescriptor, zero protoreflect.Value, raw json.RawMessage) protoreflect.Value {
	text := string(raw)
	quoted := raw[0] == '"' && json.Unmarshal(raw, &text) == nil
	switch zero.Interface().(type) {
	case string:
		o.need(quoted)
		return protoreflect.ValueOf(text)
	case []byte:
		o.need(quoted)
		return protoreflect.ValueOf(o.binary(f, text))
	case bool:
		o.need(!quoted && (text == "true" || text == "false"))
		return protoreflect.ValueOf(text == "true")
	case float64:
		for word, standIn := range jsonStandIns {
			if text == standIn {
				text = word
			}
		}
		d, err := strconv.ParseFloat(text, 64)
		o.need(err == nil && (jsonNumber.MatchString(text) || jsonSpecial.MatchString(text)))
		return protoreflect.ValueOf(d)
	case protoreflect.EnumNumber:
		if named := f.Enum().Values().ByName(protoreflect.Name(text)); named != nil {
			return protoreflect.ValueOf(named.Number())
		}
		return protoreflect.ValueOf(protoreflect.EnumNumber(jsonInteger[int32](o, text)))
	case int32:
		return protoreflect.ValueOf(jsonInteger[int32](o, text))
	case uint32:
		return protoreflect.ValueOf(jsonInteger[uint32](o, text))
	case int64:
		return protoreflect.ValueOf(jsonInteger[int64](o, text))
	}
	return protoreflect.ValueOf(jsonInteger[uint64](o, text))
}

func jsonInteger[T int32 | uint32 | int64 | uint64](o *plainJSON, text string) (v T) {
	if !o.need(jsonNumber.MatchString(text) || jsonDigits.MatchString(text)) {
		return 0
	}
	if jsonCostly.MatchString(text) {
		o.unsure = true
		return 0
	}
	exact, ok := new(big.Rat).SetString(text)
	o.need(ok && json.Unmarshal([]byte(exact.RatString()), &v) == nil)
	return v
}

func (o *plainJSON) binary(f protoreflect.FieldDescriptor, text string) []byte {
	size := map[string]int{"traceId": 16, "spanId": 8, "parentSpanId": 8}[f.JSONName()]
	encoding, urlSafe := base64.RawStdEncoding, strings.ContainsAny(text, "-_")
	if urlSafe {
		encoding = base64.RawURLEncoding
	}
	b, err := encoding.DecodeString(strings.TrimRight(text, "="))
	if id, hexErr := hex.DecodeString(strings.Repeat("0", len(text)%2) + text); size > 0 && hexErr == nil {
		o.unsure = o.unsure || len(b) == size && strings.HasPrefix(text, "AAAA")
		return o.id(id, size)
	}
	o.need(size == 0 || !slices.Contains(strings.Fields("null Null NULL none None NONE"), text))
	o.need(err == nil && (size == 0 || len(b) == size || len(text)%4 == 0 && !urlSafe))
	return o.id(b, size)
}

// id pads a short trace ID. A long ID may be its own hex text.
func (o *plainJSON) id(b []byte, size int) []byte {
	const traceID = 16
	o.unsure = o.unsure || size > 0 && len(b) > size
	if size == traceID && len(b) > 0 && len(b) < size {
		return append(make([]byte, size-len(b)), b...)
	}
	return b
}
