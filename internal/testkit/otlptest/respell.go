package otlptest

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"unicode/utf16"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// JSONSpellings names the ways in which [RespellJSON] can depart from clean OTLP/JSON.
var JSONSpellings = []string{
	"documents", "lines", "bom", "snake", "enum names", "bare integers", "quoted numbers", "exponents", "bare NaN",
	"null", "unknown keys", "shuffled", "upper hex", "base64", "legacy", "stale legacy", "bare resource", "escapes", "spaces",
	"other case", "wrapped", "list", "labels",
}

// JSONRepairs names further spellings, which the reader counts as repairs.
var JSONRepairs = []string{"byte lists", "buffers", "short enums", "plain values", "numeric strings"}

// LegacyKeys gives the other names of the fields that have some, in camelCase and snake_case.
var LegacyKeys = map[protoreflect.Name][]string{
	"resource_spans": {"batches"},
	"scope_spans":    {"instrumentationLibrarySpans", "instrumentation_library_spans"},
	"scope_metrics":  {"instrumentationLibraryMetrics", "instrumentation_library_metrics"},
	"scope_logs":     {"instrumentationLibraryLogs", "instrumentation_library_logs"},
	"scope":          {"instrumentationLibrary", "instrumentation_library"},
	"log_records":    {"logs"},
}

// RespellJSON encodes a request as JSON documents, to be joined as they are.
// Wherever a spelling can apply, use is asked with its name in [JSONSpellings]
// or [JSONRepairs].
func RespellJSON(request proto.Message, r *rand.Rand, use func(spelling string) bool) (docs [][]byte) {
	s, m := speller{random{r}, use}, request.ProtoReflect()
	add := func(m protoreflect.Message) {
		doc := s.object(m)
		if use("list") {
			doc = "[" + doc + s.maybe("list", ",{}") + "]"
		}
		docs = append(docs, []byte(s.maybe("bom", "\ufeff")+s.space()+doc+s.maybe("lines", pick(s.random, "\n", "\r\n"))))
	}
	if !use("documents") && !use("lines") && !use("bare resource") {
		add(m)
		return docs
	}
	field := m.Descriptor().Fields().Get(0)
	for list, i := m.Get(field).List(), 0; i < list.Len(); i++ {
		one := list.Get(i).Message()
		if !use("bare resource") {
			one = m.New()
			one.Mutable(field).List().Append(list.Get(i))
		}
		add(one)
	}
	return docs
}

type speller struct {
	random
	use func(string) bool
}

func (s speller) maybe(spelling, text string) string {
	if s.use(spelling) {
		return text
	}
	return ""
}

func (s speller) space() string { return s.maybe("spaces", pick(s.random, " ", "\n", "\t", "\r\n  ")) }

func (s speller) object(m protoreflect.Message) string {
	var members []string
	add := func(key, value string) {
		members = append(members, s.space()+s.quote(key)+s.space()+":"+s.space()+value+s.space())
	}
	for fields, i := m.Descriptor().Fields(), 0; i < fields.Len(); i++ {
		f := fields.Get(i)
		key, legacy := f.JSONName(), LegacyKeys[f.Name()]
		if s.use("snake") {
			key = string(f.Name())
		}
		exact := false // a stale list yields only to the exact current key
		switch {
		case !m.Has(f):
			if s.use("null") {
				add(key, "null")
			}
			continue
		case legacy != nil && s.use("legacy"):
			key = pick(s.random, legacy...)
		case legacy != nil && s.use("stale legacy"):
			add(pick(s.random, legacy...), s.member(f, m.Get(f)))
			exact = true
		}
		if f.Name() == "attributes" && strings.HasSuffix(string(m.Descriptor().Name()), "DataPoint") && s.use("labels") {
			key = "labels"
		}
		if !exact && key != "batches" && (f.IsList() || !isEnvelope(m)) && s.use("other case") {
			key = pick(s.random, strings.ToUpper(key), strings.ToUpper(key[:1])+key[1:], "_"+key)
		}
		value := s.member(f, m.Get(f))
		if oneof := f.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() && s.use("wrapped") {
			key, value = string(oneof.Name()), "{"+s.quote(key)+":"+value+"}"
		}
		add(key, value)
	}
	if HasContent(m) && s.use("unknown keys") {
		add("future", pick(s.random, `1e999`, `{"spans":[{"name":"}"}]}`, `[[],{},null]`, `"\""`))
	}
	if s.use("shuffled") {
		s.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	}
	return "{" + strings.Join(members, ",") + s.space() + "}"
}

func isEnvelope(m protoreflect.Message) bool {
	return m.Descriptor().Fields().ByName("schema_url") != nil
}

// HasContent reports whether m has the field that an unknown key might otherwise stand for.
func HasContent(m protoreflect.Message) bool {
	desc := m.Descriptor()
	if desc.Oneofs().Len() > 0 && !desc.Oneofs().Get(0).IsSynthetic() {
		return m.WhichOneof(desc.Oneofs().Get(0)) != nil
	}
	if isEnvelope(m) {
		return m.Has(desc.Fields().Get(1))
	}
	for _, name := range []protoreflect.Name{"value", "values", "data_points"} {
		if f := desc.Fields().ByName(name); f != nil {
			return m.Has(f)
		}
	}
	return proto.Size(m.Interface()) > 0
}

func (s speller) member(f protoreflect.FieldDescriptor, v protoreflect.Value) string {
	if !f.IsList() {
		return s.value(f, v)
	}
	var elements []string
	for i := range v.List().Len() {
		elements = append(elements, s.space()+s.value(f, v.List().Get(i))+s.space())
	}
	return "[" + strings.Join(elements, ",") + "]"
}

func (s speller) value(f protoreflect.FieldDescriptor, value protoreflect.Value) string {
	var text string
	var quoted bool
	switch v := value.Interface().(type) {
	case protoreflect.Message:
		if text := v.Descriptor().Fields().ByName("string_value"); text != nil && v.Has(text) && s.use("plain values") {
			return s.quote(v.Get(text).String())
		}
		return s.object(v)
	case string:
		if _, err := strconv.ParseFloat(v, 64); err == nil && json.Valid([]byte(v)) && s.use("numeric strings") {
			return v
		}
		return s.quote(v)
	case bool:
		return strconv.FormatBool(v)
	case []byte:
		numbers := strings.ReplaceAll(fmt.Sprintf("%d", v), " ", ",")
		if s.use("byte lists") {
			return numbers
		}
		if s.use("buffers") {
			return `{"type":"Buffer","data":` + numbers + "}"
		}
		return s.quote(s.binary(f, v))
	case protoreflect.EnumNumber:
		if named := f.Enum().Values().ByNumber(v); named != nil && s.use("enum names") {
			return s.quote(string(named.Name()))
		}
		if named := f.Enum().Values().ByNumber(v); named != nil && s.use("short enums") {
			return s.quote(string(named.Name()[strings.LastIndexByte(string(named.Name()), '_')+1:]))
		}
		text = fmt.Sprint(v)
	case float64:
		text = strings.NewReplacer("+Inf", "Infinity", "-Inf", "-Infinity").Replace(fmt.Sprint(v))
		quoted = (math.IsNaN(v) || math.IsInf(v, 0)) && !s.use("bare NaN")
	case int64, uint64:
		text, quoted = fmt.Sprint(v)+s.maybe("exponents", pick(s.random, ".0", "e0", ".00E+0")), !s.use("bare integers")
	default:
		text = fmt.Sprint(v)
	}
	if quoted || s.use("quoted numbers") {
		return s.quote(text)
	}
	return text
}

func (s speller) binary(f protoreflect.FieldDescriptor, b []byte) string {
	text := base64.StdEncoding.EncodeToString(b)
	// Without padding, the base64 of an ID of an odd length can be hex as well.
	if !strings.HasSuffix(f.JSONName(), "Id") || strings.HasSuffix(text, "=") && s.use("base64") {
		return text
	}
	if text = hex.EncodeToString(b); s.use("upper hex") {
		return strings.ToUpper(text)
	}
	return text
}

func (s speller) quote(text string) string {
	if !s.use("escapes") {
		return string(must(json.Marshal(text)))
	}
	out := []byte{'"'}
	for _, unit := range utf16.Encode([]rune(text)) {
		out = fmt.Appendf(out, `\u%04X`, unit)
	}
	return string(out) + `"`
}
