// Package registry puts record schemas in a Confluent-compatible schema
// registry and builds the prefix that frames a record.
package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otelsink/otelsink/internal/schema"
	"github.com/otelsink/otelsink/proto"
)

// Config says where schemas go.
type Config struct {
	// URL is the registry's http or https address. User info in it is sent as
	// basic authentication and is kept out of errors.
	URL string
	// Subject is a template in which {topic} and {signal} are replaced.
	// The default is {topic}.
	Subject string
	// LookupOnly makes a schema that the registry lacks an error, and never
	// registers one.
	LookupOnly bool
	// IDs maps signals (traces, metrics, logs) to fixed schema IDs. Resolve uses
	// them without a request, and a Verifier checks them.
	IDs map[string]int
	// Options are applied last, so they win over the URL's user info.
	Options []sr.ClientOpt
}

// Schema selects what to register.
type Schema struct {
	// Message is the record's type, from a file under proto/.
	Message  protoreflect.MessageDescriptor
	Language Language
	// SnakeCase selects a JSON Schema's spelling of field names.
	SnakeCase bool
}

// A Language is a way to write a schema.
type Language uint8

// The languages.
const (
	Protobuf Language = iota
	JSON
	Avro
)

// Registry is a client of one registry. It is safe for concurrent use.
type Registry struct {
	client     *sr.Client
	subject    string
	lookupOnly bool
	ids        map[string]int
}

// New checks the configuration. It does not use the network.
func New(cfg Config) (*Registry, error) {
	options, err := urlOptions(cfg.URL)
	if err != nil {
		return nil, err
	}
	r := &Registry{subject: cmp.Or(cfg.Subject, DefaultSubject), lookupOnly: cfg.LookupOnly, ids: maps.Clone(cfg.IDs)}
	if strings.ContainsAny(Subject(r.subject, "", ""), "{}") {
		return nil, fmt.Errorf("schema subject %q: only {topic} and {signal} may stand in braces", cfg.Subject)
	}
	const timeout = 5 * time.Second // as in the client that this one replaces
	options = append(options, sr.HTTPClient(&http.Client{Timeout: timeout, CheckRedirect: StayEncrypted}))
	r.client, err = sr.NewClient(append(options, cfg.Options...)...)
	if err != nil {
		return nil, fmt.Errorf("schema registry client: %w", err)
	}
	return r, nil
}

// urlOptions parts the credentials from the address, which the client's errors
// quote. A password with a bare / ? or # spills out of the user info, so such
// URLs are refused, and no error repeats the URL.
func urlOptions(raw string) ([]sr.ClientOpt, error) {
	u, err := url.Parse(raw)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" ||
		strings.ContainsAny(raw, "?#") || strings.Contains(u.Path, "@") || strings.Contains(u.Host, ",") {
		return nil, errors.New("schema registry URL: want one http[s]://[user:password@]host[:port][/path], with the user and password percent-encoded")
	}
	user := u.User
	u.User = nil
	options := []sr.ClientOpt{sr.URLs(strings.TrimRight(u.String(), "/"))}
	if user != nil {
		password, _ := user.Password()
		options = append(options, sr.BasicAuth(user.Username(), password))
	}
	return options, nil
}

// Resolve registers a schema, imports first, unless the registry already has
// it. It returns the bytes that go before each record: 0, the schema ID and,
// for protobuf, the message index. The caller owns them.
//
// Unless the signal has a fixed ID, every call blocks on the network, so cache
// the result.
func (r *Registry) Resolve(ctx context.Context, topic, signal string, s Schema) ([]byte, error) {
	id, err := r.id(ctx, topic, signal, s)
	if err != nil {
		return nil, err
	}
	var index []int
	if s.Language == Protobuf {
		index = messageIndex(s.Message)
	}
	return new(sr.ConfluentHeader).AppendEncode(nil, id, index)
}

func (r *Registry) id(ctx context.Context, topic, signal string, s Schema) (int, error) {
	if id, fixed := r.ids[signal]; fixed {
		return id, nil
	}
	subject := Subject(r.subject, topic, signal)
	body, err := r.body(ctx, contextOf(subject), s)
	if err != nil {
		return 0, err
	}
	registered, err := r.ensure(ctx, subject, body, s.Message.ParentFile())
	return registered.ID, err
}

// DefaultSubject applies where Config.Subject is empty.
const DefaultSubject = "{topic}"

// Subject fills in a template of subjects.
func Subject(template, topic, signal string) string {
	return strings.NewReplacer("{topic}", topic, "{signal}", signal).Replace(template)
}

func (r *Registry) body(ctx context.Context, subjectContext string, s Schema) (sr.Schema, error) {
	switch s.Language {
	case JSON:
		text, err := schema.JSON(s.Message, s.SnakeCase)
		return sr.Schema{Type: sr.TypeJSON, Schema: string(text)}, err
	case Avro:
		text, err := schema.Avro(s.Message)
		return sr.Schema{Type: sr.TypeAvro, Schema: string(text)}, err
	default:
		return r.protobufBody(ctx, subjectContext, s.Message.ParentFile())
	}
}

// protobufBody registers a file's imports in the given context, and returns the
// file with its references to them.
func (r *Registry) protobufBody(ctx context.Context, subjectContext string, file protoreflect.FileDescriptor) (sr.Schema, error) {
	text, err := proto.Files.ReadFile(file.Path())
	if err != nil {
		return sr.Schema{}, fmt.Errorf("not a record schema: %w", err)
	}
	body := sr.Schema{Type: sr.TypeProtobuf, Schema: string(text)}
	for _, imported := range ownImports(file) {
		importedBody, err := r.protobufBody(ctx, subjectContext, imported)
		if err != nil {
			return sr.Schema{}, err
		}
		subject := subjectContext + imported.Path()
		registered, err := r.ensure(ctx, subject, importedBody, imported)
		if err != nil {
			return sr.Schema{}, err
		}
		body.References = append(body.References,
			sr.SchemaReference{Name: imported.Path(), Subject: subject, Version: registered.Version})
	}
	return body, nil
}

// ownImports leaves out the well-known types, which registries have built in.
func ownImports(file protoreflect.FileDescriptor) []protoreflect.FileDescriptor {
	var own []protoreflect.FileDescriptor
	for i := range file.Imports().Len() {
		if imported := file.Imports().Get(i).FileDescriptor; imported.Package() != "google.protobuf" {
			own = append(own, imported)
		}
	}
	return own
}

// messageIndex is the path from a file down to one of its messages.
func messageIndex(message protoreflect.Descriptor) []int {
	var index []int
	for ; message.Parent() != nil; message = message.Parent() {
		index = append(index, message.Index())
	}
	slices.Reverse(index)
	return index
}
