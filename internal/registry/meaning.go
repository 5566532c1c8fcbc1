package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

// findByMeaning returns the newest version of a subject that differs from a
// schema only in comments and spacing, since many registries compare the text.
// The file is the one that declares the message. Where nothing matches, the
// error is a 404, as from the registry's own look-up.
func (r *Registry) findByMeaning(ctx context.Context, subject string, body sr.Schema, file protoreflect.FileDescriptor) (sr.SubjectSchema, error) {
	versions, err := r.client.SubjectVersions(ctx, subject)
	if err != nil {
		return sr.SubjectSchema{}, err
	}
	slices.Sort(versions)
	for _, version := range slices.Backward(versions) {
		stored, err := r.client.SchemaByVersion(ctx, subject, version)
		var same bool
		switch {
		case err != nil:
		case body.Type == sr.TypeProtobuf:
			same, err = r.sameProtobuf(ctx, contextOf(subject), stored.Schema, file)
		default:
			same = sameDocument(stored.Schema.Schema, body.Schema, commentKeys[body.Type])
		}
		if same || (err != nil && !hasStatus(err, http.StatusNotFound)) {
			return stored, err
		}
	}
	return sr.SubjectSchema{}, &sr.ResponseError{StatusCode: http.StatusNotFound}
}

// commentKeys are the keys that hold comments in the languages written as JSON.
var commentKeys = map[sr.SchemaType][]string{
	sr.TypeJSON: {"description", "$comment"},
	sr.TypeAvro: {"doc"},
}

// sameDocument reports whether two JSON texts are equal but for their comments.
func sameDocument(a, b string, comments []string) bool {
	var first, second any
	if json.Unmarshal([]byte(a), &first) != nil || json.Unmarshal([]byte(b), &second) != nil {
		return false
	}
	dropComments(first, comments)
	dropComments(second, comments)
	return reflect.DeepEqual(first, second)
}

// dropComments removes only strings, so a property named "description" stays.
func dropComments(node any, comments []string) {
	switch node := node.(type) {
	case []any:
		for _, child := range node {
			dropComments(child, comments)
		}
	case map[string]any:
		for key, child := range node {
			if _, isText := child.(string); isText && slices.Contains(comments, key) {
				delete(node, key)
			}
			dropComments(child, comments)
		}
	}
}

// sameProtobuf reports whether a stored schema, and each that it refers to,
// declares what a file and its imports do.
func (r *Registry) sameProtobuf(ctx context.Context, subjectContext string, stored sr.Schema, file protoreflect.FileDescriptor) (bool, error) {
	if !declaresSame(ctx, stored.Schema, file) {
		return false, nil
	}
	for _, imported := range ownImports(file) {
		at := slices.IndexFunc(stored.References, func(ref sr.SchemaReference) bool { return ref.Name == imported.Path() })
		if at < 0 {
			return false, nil
		}
		subject := stored.References[at].Subject
		if contextOf(subject) == "" {
			subject = subjectContext + subject
		}
		referred, err := r.client.SchemaByVersion(ctx, subject, stored.References[at].Version)
		if err != nil {
			return false, err
		}
		same, err := r.sameProtobuf(ctx, contextOf(subject), referred.Schema, imported)
		if !same {
			return false, err
		}
	}
	return true, nil
}

// declaresSame compiles a text against a file's imports and compares the two.
func declaresSame(ctx context.Context, text string, file protoreflect.FileDescriptor) bool {
	sources := map[string]protocompile.SearchResult{file.Path(): {Source: strings.NewReader(text)}}
	for i := range file.Imports().Len() {
		imported := file.Imports().Get(i).FileDescriptor
		sources[imported.Path()] = protocompile.SearchResult{Desc: imported}
	}
	resolve := func(path string) (protocompile.SearchResult, error) {
		if source, ok := sources[path]; ok {
			return source, nil
		}
		return protocompile.SearchResult{}, ErrNotRegistered
	}
	compiler := protocompile.Compiler{Resolver: protocompile.ResolverFunc(resolve)}
	compiled, err := compiler.Compile(ctx, file.Path())
	return err == nil && proto.Equal(declarations(compiled[0]), declarations(file))
}

// declarations returns what a reader of records depends on. The file's options
// only steer code generators. The order of messages stays, because a record
// names its message by position.
func declarations(file protoreflect.FileDescriptor) *descriptorpb.FileDescriptorProto {
	described := protodesc.ToFileDescriptorProto(file)
	described.Options, described.SourceCodeInfo, described.Dependency = nil, nil, nil
	sortFields(described.MessageType)
	return described
}

// sortFields undoes the moves of a registry that prints a schema anew.
func sortFields(messages []*descriptorpb.DescriptorProto) {
	for _, message := range messages {
		slices.SortFunc(message.Field, func(a, b *descriptorpb.FieldDescriptorProto) int {
			return cmp.Compare(a.GetNumber(), b.GetNumber())
		})
		sortFields(message.NestedType)
	}
}
