package convert_test

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"
	pr "google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	otelv1 "github.com/otelsink/otelsink/proto/redpanda/otel/v1"
)

func fieldOf(m pr.Message, name string) pr.FieldDescriptor {
	return m.Descriptor().Fields().ByName(pr.Name(name))
}

// byPoint gives a metric once for each point. An empty point of a gauge or sum counts as none.
func byPoint(record proto.Message) (items []pr.Message) {
	m := record.ProtoReflect()
	if data := m.Descriptor().Oneofs().ByName("data"); data != nil && m.WhichOneof(data) != nil {
		f := m.WhichOneof(data)
		list := fieldOf(m.Get(f).Message(), "data_points")
		for i, points := 0, m.Get(f).Message().Get(list).List(); i < points.Len(); i++ {
			one := m.New()
			_ = proto.Unmarshal(sure(proto.Marshal(record)), one.Interface()) // proto.Clone drops -0
			kept := one.Mutable(f).Message().Mutable(list).List()
			kept.Set(0, points.Get(i))
			if kept.Truncate(1); fieldOf(points.Get(i).Message(), "count") == nil && proto.Size(points.Get(i).Message().Interface()) == 0 {
				kept.Truncate(0)
			}
			items = append(items, one)
		}
	}
	if items == nil {
		return []pr.Message{m}
	}
	return items
}

// changeForm makes the changes of form that rows are allowed.
func changeForm(m pr.Message) {
	if strings.HasSuffix(string(m.Descriptor().Name()), "DataPoint") && m.Get(fieldOf(m, "flags")).Uint()&1 != 0 {
		for f := range m.Range {
			if !slices.Contains([]pr.Name{"attributes", "start_time_unix_nano", "time_unix_nano", "flags", "exemplars"}, f.Name()) {
				m.Clear(f)
			}
		}
	}
	if log, ok := m.Interface().(*otelv1.LogRecord); ok && log.SeverityNumber == 0 {
		log.SeverityNumber = otelv1.SeverityNumber(otelv1.SeverityNumber_value["SEVERITY_NUMBER_"+strings.ToUpper(log.SeverityText)])
	}
	m.Range(func(f pr.FieldDescriptor, v pr.Value) bool {
		switch {
		case f.Kind() == pr.BytesKind && strings.Trim(string(v.Bytes()), "\x00") == "":
			m.Clear(f)
		case f.Message() == nil:
		case f.Message().Name() == "KeyValue":
			values, texts := map[string][]*otelv1.AnyValue{}, map[string]string{}
			for i := range v.List().Len() {
				kv := v.List().Get(i).Message().Interface().(*otelv1.KeyValue)
				values[kv.Key] = append(values[kv.Key], kv.Value)
			}
			for key, all := range values {
				texts[key] = textOf(all[len(all)-1])
			}
			setAttributes(v.List(), texts)
		case f.Name() == "body":
			if body := v.Message().Interface().(*otelv1.AnyValue); body.Value == nil {
				m.Clear(f)
			} else {
				body.Value = textValue(textOf(body)).Value
			}
		case f.IsList():
			for i := range v.List().Len() {
				changeForm(v.List().Get(i).Message())
			}
		default:
			if changeForm(v.Message()); f.ContainingOneof() == nil && proto.Size(v.Message().Interface()) == 0 {
				m.Clear(f)
			}
		}
		return true
	})
}

// earlierValues adds the entries of special_values that repeated keys should give.
func earlierValues(m pr.Message, path string, entries map[string]string) {
	for f, v := range m.Range {
		name := string(f.Name())
		switch {
		case f.Message() == nil || name == "body":
		case f.Message().Name() == "KeyValue":
			values := map[string][]*otelv1.AnyValue{}
			for i := range v.List().Len() {
				kv := v.List().Get(i).Message().Interface().(*otelv1.KeyValue)
				values[kv.Key] = append(values[kv.Key], kv.Value)
			}
			for key, all := range values {
				last := textOf(all[len(all)-1])
				if others := slices.DeleteFunc(all, func(v *otelv1.AnyValue) bool { return textOf(v) == last }); len(others) > 0 {
					entries[path+name+"."+key] = listOf(others)
				}
			}
		case name == "data_points":
			earlierValues(v.List().Get(0).Message(), "", entries)
		case f.IsList():
			for i := range v.List().Len() {
				earlierValues(v.List().Get(i).Message(), fmt.Sprintf("%s[%d].", name, i), entries)
			}
		case f.ContainingOneof() != nil:
			earlierValues(v.Message(), "", entries)
		default:
			earlierValues(v.Message(), name+"_", entries)
		}
	}
}

func textValue(s string) *otelv1.AnyValue {
	return &otelv1.AnyValue{Value: &otelv1.AnyValue_StringValue{StringValue: s}}
}

func setAttributes(list pr.List, texts map[string]string) {
	list.Truncate(0)
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		list.Append(pr.ValueOf((&otelv1.KeyValue{Key: key, Value: textValue(texts[key])}).ProtoReflect()))
	}
}

func textOf(v *otelv1.AnyValue) (text string) {
	if plain := jsonOf(v); json.Unmarshal([]byte(plain), &text) != nil {
		return plain
	}
	return text
}

func listOf(values []*otelv1.AnyValue) string {
	var parts []string
	for _, v := range values {
		parts = append(parts, jsonOf(v))
	}
	return "[" + strings.Join(parts, ",") + "]"
}

var unescape = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&", `\u2028`, "\u2028", `\u2029`, "\u2029")

func jsonOf(value *otelv1.AnyValue) string {
	var plain any
	switch v := value.GetValue().(type) {
	case *otelv1.AnyValue_StringValue:
		plain = v.StringValue
	case *otelv1.AnyValue_BoolValue:
		plain = v.BoolValue
	case *otelv1.AnyValue_IntValue:
		plain = v.IntValue
	case *otelv1.AnyValue_BytesValue:
		plain = base64.StdEncoding.EncodeToString(v.BytesValue)
	case *otelv1.AnyValue_DoubleValue:
		if plain = v.DoubleValue; math.IsNaN(v.DoubleValue) || math.IsInf(v.DoubleValue, 0) {
			plain = strings.NewReplacer("+", "", "Inf", "Infinity").Replace(fmt.Sprint(plain))
		}
	case *otelv1.AnyValue_ArrayValue:
		return listOf(v.ArrayValue.Values)
	case *otelv1.AnyValue_KvlistValue:
		var parts []string
		for _, kv := range slices.SortedStableFunc(slices.Values(v.KvlistValue.Values), func(a, b *otelv1.KeyValue) int { return cmp.Compare(a.Key, b.Key) }) {
			parts = append(parts, jsonOf(textValue(kv.Key))+":"+jsonOf(kv.Value))
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	return unescape.Replace(string(sure(json.Marshal(plain))))
}

// A source is a row, or an element of one of its lists, from which columns are removed as they are read.
type source struct {
	pr.Message
	path    string
	special map[string]string
}

// take removes a column, and returns its value or its text from special_values.
func (s source) take(name string) any {
	if text, ok := s.special[s.path+name]; ok {
		delete(s.special, s.path+name)
		return text
	}
	f := fieldOf(s, name)
	if f == nil || !s.Has(f) {
		return nil
	}
	v := s.Get(f).Interface()
	if f.IsMap() {
		texts := map[string]string{}
		for k, text := range v.(pr.Map).Range {
			texts[k.String()] = text.String()
		}
		v = texts
	} else if f.IsList() {
		var all []pr.Value
		for i, list := 0, v.(pr.List); i < list.Len(); i++ {
			all = append(all, list.Get(i))
		}
		v = all
	}
	s.Clear(f)
	return v
}

// rebuild makes a record from a row alone, and checks the derived columns against it.
// The row must have the given earlier values of repeated keys.
func rebuild(row pr.Message, kind pr.MessageType, earlier map[string]string) (proto.Message, error) {
	s, m := source{Message: row}, kind.New()
	s.special, _ = s.take("special_values").(map[string]string)
	for path, want := range earlier {
		if got := s.special[path]; got != want {
			return nil, fmt.Errorf("special_values has %q under %q, want %q", got, path, want)
		}
		delete(s.special, path)
	}
	s.take("series_id")
	service, _ := s.take("service_name").(string)
	duration, number := s.take("duration_ns"), s.take("severity_number")
	s.fill(m, "")
	changeForm(m)
	var wantService string
	for _, kv := range m.Interface().(interface{ GetResource() *otelv1.Resource }).GetResource().GetAttributes() {
		if kv.Key == "service.name" {
			wantService = kv.Value.GetStringValue()
		}
	}
	var wantDuration, wantNumber any
	if span, ok := m.Interface().(*otelv1.Span); ok && span.StartTimeUnixNano != 0 && span.EndTimeUnixNano != 0 {
		wantDuration = new(big.Int).Sub(new(big.Int).SetUint64(span.EndTimeUnixNano), new(big.Int).SetUint64(span.StartTimeUnixNano))
	} else if log, ok := m.Interface().(*otelv1.LogRecord); ok {
		wantNumber = int32(log.SeverityNumber)
	}
	if service != wantService || fmt.Sprint(duration) != fmt.Sprint(wantDuration) || number != wantNumber || proto.Size(row.Interface())+len(s.special) > 0 {
		return nil, fmt.Errorf("service %q, duration %v, severity %v, and left over: %v %v", service, duration, number, row.Interface(), s.special)
	}
	return m.Interface(), nil
}

var columnNames = map[string]string{"as_double": "value", "as_int": "value_int", "quantile_values": "quantiles", "severity_number": "severity", "bucket_counts": "counts"}

func (s source) fill(m pr.Message, prefix string) {
	if f := fieldOf(m, "as_int"); f != nil && s.Has(fieldOf(s, "value_int")) && s.Get(fieldOf(s, "value")).Float() == float64(s.Get(fieldOf(s, "value_int")).Int()) {
		s.take("value")
	}
	if bounds := fieldOf(m, "explicit_bounds"); bounds != nil {
		buckets, _ := s.take("buckets").([]pr.Value)
		for i, b := range buckets {
			for name, f := range map[string]pr.FieldDescriptor{"upper_bound": bounds, "count": fieldOf(m, "bucket_counts")} {
				if v := (source{b.Message(), fmt.Sprintf("buckets[%d].", i), s.special}).take(name); v != nil {
					m.Mutable(f).List().Append(scalarOf(f, v))
				}
			}
		}
	}
	if data, ok := s.take("type").(string); ok {
		s.fill(m.Mutable(fieldOf(m, data)).Message(), "")
	}
	for i := range m.Descriptor().Fields().Len() {
		f := m.Descriptor().Fields().Get(i)
		name := prefix + cmp.Or(columnNames[string(f.Name())], strings.TrimSuffix(string(f.Name()), "_unix_nano"))
		switch {
		case f.Message() != nil && f.ContainingOneof() != nil:
		case name == "data_points":
			point := m.NewField(f).List().NewElement()
			before := proto.Size(s.Interface()) + len(s.special)
			if s.fill(point.Message(), ""); proto.Size(s.Interface())+len(s.special) < before {
				m.Mutable(f).List().Append(point)
			}
		case f.Message() != nil && !f.IsList() && name != "body":
			s.fill(m.Mutable(f).Message(), name+"_")
		default:
			s.fillField(m, f, name)
		}
	}
}

func (s source) fillField(m pr.Message, f pr.FieldDescriptor, name string) {
	switch v := s.take(name).(type) {
	case nil:
	case map[string]string:
		setAttributes(m.Mutable(f).List(), v)
	case []pr.Value:
		for i, element := range v {
			list, path := m.Mutable(f).List(), fmt.Sprintf("%s[%d]", name, i)
			if f.Message() != nil {
				source{element.Message(), path + ".", s.special}.fill(list.AppendMutable().Message(), "")
			} else if element.Int() == -1 {
				list.Append(scalarOf(f, s.take(path)))
			} else {
				list.Append(scalarOf(f, element.Int()))
			}
		}
	default:
		m.Set(f, scalarOf(f, v))
	}
}

func scalarOf(f pr.FieldDescriptor, v any) pr.Value {
	text := fmt.Sprint(v)
	if m, ok := v.(pr.Message); ok {
		t := m.Interface().(*timestamppb.Timestamp)
		return pr.ValueOf(uint64(t.Seconds)*1e9 + uint64(t.Nanos))
	}
	switch f.Kind() {
	case pr.MessageKind:
		v = textValue(text).ProtoReflect()
	case pr.BytesKind:
		v = sure(hex.DecodeString(text))
	case pr.DoubleKind:
		v = sure(strconv.ParseFloat(text, 64))
	case pr.Uint64Kind, pr.Fixed64Kind:
		v = sure(strconv.ParseUint(text, 10, 64))
	case pr.Uint32Kind, pr.Fixed32Kind:
		v = uint32(sure(strconv.ParseUint(text, 10, 32)))
	case pr.EnumKind:
		for i, values := 0, f.Enum().Values(); i < values.Len(); i++ {
			if strings.HasSuffix(string(values.Get(i).Name()), "_"+text) {
				return pr.ValueOf(values.Get(i).Number())
			}
		}
		v = pr.EnumNumber(sure(strconv.Atoi(text)))
	}
	return pr.ValueOf(v)
}
