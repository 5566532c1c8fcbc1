package edit

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"math"
	"regexp"
	"slices"
	"strings"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
)

// This file does the editors' jobs on structs, in the plainest way.

var testKey = []byte("secret")

func text(s string) *commonpb.AnyValue {
	return &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: s}}
}

func children(m protoreflect.Message, fd protoreflect.FieldDescriptor) (all []protoreflect.Message) {
	switch {
	case fd.Message() == nil || !m.Has(fd):
	case fd.IsList():
		for list, i := m.Get(fd).List(), 0; i < list.Len(); i++ {
			all = append(all, list.Get(i).Message())
		}
	default:
		all = append(all, m.Get(fd).Message())
	}
	return all
}

// eachField visits the fields that are set, parents first.
func eachField(m protoreflect.Message, visit func(protoreflect.Message, protoreflect.FieldDescriptor)) {
	m.Range(func(fd protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
		visit(m, fd)
		for _, child := range children(m, fd) {
			eachField(child, visit)
		}
		return true
	})
}

func rewriteTexts(m proto.Message, rewrite func(string) string) {
	eachField(m.ProtoReflect(), func(m protoreflect.Message, fd protoreflect.FieldDescriptor) {
		if fd.Kind() == protoreflect.StringKind {
			m.Set(fd, protoreflect.ValueOfString(rewrite(m.Get(fd).String())))
		} else if fd.Name() == "bytes_value" {
			m.Set(fd, protoreflect.ValueOfBytes([]byte(rewrite(string(m.Get(fd).Bytes())))))
		}
	})
}

func plainKeys(patterns []string) *regexp.Regexp {
	quoted := make([]string, len(patterns))
	for i, p := range patterns {
		quoted[i] = strings.ReplaceAll(regexp.QuoteMeta(p), `\*`, ".*")
	}
	return regexp.MustCompile(`(?is)^(` + strings.Join(quoted, "|") + `)$`)
}

// plainRedact removes or hashes. The prefixes are each ending of the path to m.
func plainRedact(m protoreflect.Message, keys *regexp.Regexp, hashes bool, prefixes []string) {
	m.Range(func(fd protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		all := children(m, fd)
		if fd.Message() != otlp.KeyValue.Desc {
			for _, child := range all {
				plainRedact(child, keys, hashes, prefixes)
			}
			return true
		}
		v.List().Truncate(0)
		for _, child := range all {
			kv, matches, inner := child.Interface().(*commonpb.KeyValue), false, []string{""}
			for _, prefix := range prefixes {
				matches = matches || keys.MatchString(prefix+kv.Key)
				inner = append(inner, prefix+kv.Key+".")
			}
			switch {
			case !matches:
				plainRedact(child, keys, hashes, inner)
			case !hashes:
				continue
			case kv.GetValue().GetValue() != nil:
				mac := hmac.New(sha256.New, testKey)
				mac.Write(otlp.AppendText(nil, otlptest.Protobuf(kv.Value), math.MaxInt))
				kv.Value = text(hex.EncodeToString(mac.Sum(nil)))
			}
			v.List().Append(protoreflect.ValueOfMessage(child))
		}
		return true
	})
}

// plainMask has no prefilter.
func plainMask(s string, patterns ...*regexp.Regexp) string {
	hidden := make([]bool, len(s))
	for _, re := range patterns {
		for _, match := range re.FindAllStringIndex(s, -1) {
			copy(hidden[match[0]:], slices.Repeat([]bool{true}, match[1]-match[0]))
		}
	}
	var out strings.Builder
	for i := range hidden {
		if !hidden[i] {
			out.WriteByte(s[i])
		} else if i == 0 || !hidden[i-1] {
			out.WriteString("****")
		}
	}
	return out.String()
}

func plainSet(m protoreflect.Message, key string, value *commonpb.AnyValue) {
	for _, name := range []protoreflect.Name{"resource", "scope"} {
		if fd := m.Descriptor().Fields().ByName(name); fd != nil {
			m = m.Mutable(fd).Message()
		}
	}
	fd := m.Descriptor().Fields().ByName("attributes")
	all, list, found := children(m, fd), m.Mutable(fd).List(), false
	list.Truncate(0)
	last := &commonpb.KeyValue{Key: key}
	for _, child := range append(all, last.ProtoReflect()) {
		if kv := child.Interface().(*commonpb.KeyValue); kv.Key == key {
			if found {
				continue
			}
			kv.Value, found = value, true
		}
		list.Append(protoreflect.ValueOfMessage(child))
	}
}
