package rules_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otelsink/otelsink/internal/otlp"
)

// This file applies rules the plain way: to decoded structs, with a copy of all around each item.

type message = protoreflect.Message

func field(m message, name protoreflect.Name) protoreflect.FieldDescriptor {
	return m.Descriptor().Fields().ByName(name)
}

// clone copies through the wire, since proto.Clone loses a negative zero.
func clone(m proto.Message) proto.Message {
	copied := m.ProtoReflect().New().Interface()
	return must(copied, proto.Unmarshal(must(proto.Marshal(m)), copied))
}

// A leaf is a request that holds one span, log or point, or a metric without points.
type leaf struct {
	request  proto.Message
	position uint64
}

// inner returns the list that leads from a part of a request towards its leaves, or nil in a leaf.
func inner(m message) protoreflect.List {
	if data := m.Descriptor().Oneofs().ByName("data"); data != nil && m.WhichOneof(data) != nil {
		m = m.Mutable(m.WhichOneof(data)).Message()
	}
	for _, name := range []protoreflect.Name{
		"resource_spans", "resource_metrics", "resource_logs", "scope_spans", "scope_metrics", "scope_logs",
		"spans", "metrics", "log_records", "data_points",
	} {
		if f := field(m, name); f != nil {
			return m.Mutable(f).List()
		}
	}
	return nil
}

// The depths of a request's parts.
const (
	resourceDepth = iota + 1
	scopeDepth
	itemDepth
	pointDepth
)

// eachPath yields the messages from a request down to each of its leaves, and the leaf's index in its list.
func eachPath(path []message, index int, yield func(path []message, index int)) {
	list := inner(path[len(path)-1])
	if list == nil || list.Len() == 0 {
		if len(path) > itemDepth {
			yield(path, index)
		}
		return
	}
	for i := range list.Len() {
		eachPath(append(slices.Clip(path), list.Get(i).Message()), i, yield)
	}
}

func leavesOf(request proto.Message) (leaves []leaf) {
	var items uint64
	eachPath([]message{request.ProtoReflect()}, 0, func(path []message, point int) {
		if len(path) <= pointDepth {
			point = 0
		}
		if point == 0 {
			items++
		}
		var copied message
		for _, m := range slices.Backward(path) {
			outer := clone(m.Interface()).ProtoReflect()
			if copied != nil {
				inner(outer).Truncate(0)
				inner(outer).Append(protoreflect.ValueOfMessage(copied))
			}
			copied = outer
		}
		leaves = append(leaves, leaf{copied.Interface(), (items-1)<<32 + uint64(point)})
	})
	return leaves
}

// holder returns the message that has the attributes at a depth, or nil. Any depth past the scope's means the leaf.
func (l leaf) holder(depth int) (m message) {
	eachPath([]message{l.request.ProtoReflect()}, 0, func(path []message, _ int) {
		if m = path[len(path)-1]; depth < itemDepth {
			m = path[depth].Mutable(path[depth].Descriptor().Fields().ByNumber(1)).Message()
		}
	})
	if field(m, "attributes") == nil {
		return nil
	}
	return m
}

func (l leaf) attribute(depth int, key string) (value string) {
	if m := (leaf{request: clone(l.request)}).holder(depth); m != nil {
		for list, i := m.Get(field(m, "attributes")).List(), 0; i < list.Len(); i++ {
			if kv := list.Get(i).Message().Interface().(*commonpb.KeyValue); kv.Key == key {
				value = kv.Value.GetStringValue()
			}
		}
	}
	return value
}

func text(s string) *commonpb.AnyValue {
	return &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: s}}
}

// eachMessage yields m and every message within it.
func eachMessage(m message, yield func(message)) {
	yield(m)
	m.Range(func(f protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		if f.Message() != nil && f.IsList() {
			for i := range v.List().Len() {
				eachMessage(v.List().Get(i).Message(), yield)
			}
		} else if f.Message() != nil {
			eachMessage(v.Message(), yield)
		}
		return true
	})
}

// eachAttributeList yields every list of attributes within a request, nested maps included.
func eachAttributeList(request proto.Message, yield func(protoreflect.List)) {
	eachMessage(request.ProtoReflect(), func(m message) {
		for fields, i := m.Descriptor().Fields(), 0; i < fields.Len(); i++ {
			if f := fields.Get(i); f.Message() != nil && f.Message().Name() == "KeyValue" {
				yield(m.Mutable(f).List())
			}
		}
	})
}

func add(list protoreflect.List, key, value string) {
	list.Append(protoreflect.ValueOfMessage((&commonpb.KeyValue{Key: key, Value: text(value)}).ProtoReflect()))
}

func filter(list protoreflect.List, keep func(*commonpb.KeyValue) bool) {
	kept := 0
	for i := range list.Len() {
		if keep(list.Get(i).Message().Interface().(*commonpb.KeyValue)) {
			list.Set(kept, list.Get(i))
			kept++
		}
	}
	list.Truncate(kept)
}

// A plainAction is an action as YAML and as code, which reports whether the leaf is kept.
type plainAction struct {
	yaml  string
	apply func(leaf) bool
}

func setAction(place string, depth int) plainAction {
	return plainAction{fmt.Sprintf("set: {%s: {%s_tier: gold}}", place, place), func(l leaf) bool {
		if m := l.holder(depth); m != nil && l.attribute(depth, place+"_tier") == "" {
			add(m.Mutable(field(m, "attributes")).List(), place+"_tier", "gold")
		}
		return true
	}}
}

const testKey = "a key that only tests use"

var plainActions = []plainAction{
	{"drop: true", func(leaf) bool { return false }},
	setAction("resource", resourceDepth), setAction("scope", scopeDepth), setAction("attributes", itemDepth),
	{"remove: [header.*]", func(l leaf) bool {
		eachAttributeList(l.request, func(list protoreflect.List) {
			filter(list, func(kv *commonpb.KeyValue) bool { return !strings.HasPrefix(strings.ToLower(kv.Key), "header.") })
		})
		return true
	}},
	{"hash: [user.id]", func(l leaf) bool {
		eachMessage(l.request.ProtoReflect(), func(m message) {
			if kv, ok := m.Interface().(*commonpb.KeyValue); ok && kv.Key == "user.id" {
				mac := hmac.New(sha256.New, []byte(testKey))
				mac.Write([]byte(kv.Value.GetStringValue()))
				kv.Value = text(hex.EncodeToString(mac.Sum(nil)))
			}
		})
		return true
	}},
	{"mask: [secret]", func(l leaf) bool {
		eachMessage(l.request.ProtoReflect(), func(m message) {
			m.Range(func(f protoreflect.FieldDescriptor, v protoreflect.Value) bool {
				if f.Kind() == protoreflect.StringKind && !f.IsList() {
					m.Set(f, protoreflect.ValueOfString(strings.ReplaceAll(v.String(), "secret", "****")))
				}
				return true
			})
		})
		return true
	}},
}

// plant gives a request more points, and things for the rules to find.
func plant(request proto.Message, r *rand.Rand) {
	eachMessage(request.ProtoReflect(), func(m message) {
		if f := field(m, "data_points"); f != nil {
			for range r.IntN(3) * r.IntN(6) {
				m.Mutable(f).List().AppendMutable()
			}
		}
		for _, name := range []protoreflect.Name{"name", "description", "message", "schema_url"} {
			if f := field(m, name); f != nil && r.IntN(2) == 0 {
				m.Set(f, protoreflect.ValueOfString(fmt.Sprint("a secret ", r.IntN(9))))
			}
		}
	})
	eachAttributeList(request, func(list protoreflect.List) {
		for _, key := range []string{"n", "n", "Header.Cookie", "user.id"} {
			if r.IntN(2) == 0 {
				add(list, key, fmt.Sprint(r.IntN(3)))
			}
		}
	})
}

// randomRules returns a list as YAML, and a function that applies it and reports whether a leaf is kept.
func randomRules(signal otlp.Signal, r *rand.Rand) (yaml string, apply func(leaf) bool) {
	var steps []func(leaf) bool
	for range 1 + r.IntN(6) {
		action, only := plainActions[r.IntN(len(plainActions))], []otlp.Signal{otlp.Auto, signal, otlp.Logs}[r.IntN(3)]
		column, depth, key, value := "attributes", itemDepth, "n", fmt.Sprint(r.IntN(3))
		if r.IntN(4) == 0 {
			column, depth, key, value = "resource_attributes", resourceDepth, "resource_tier", "gold"
		}
		always := r.IntN(4) == 0
		yaml += "- " + action.yaml + "\n"
		if !always {
			yaml += fmt.Sprintf("  when: %s[%q] == %q\n", column, key, value)
		}
		if only != otlp.Auto {
			yaml += fmt.Sprintf("  signal: %s\n", only)
		}
		steps = append(steps, func(l leaf) bool {
			chosen := (only == otlp.Auto || only == signal) && (always || l.attribute(depth, key) == value)
			return !chosen || action.apply(l)
		})
	}
	return yaml, func(l leaf) bool {
		return !slices.ContainsFunc(steps, func(step func(leaf) bool) bool { return !step(l) })
	}
}
