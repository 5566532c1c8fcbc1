// Package registrytest runs a real schema registry, and reads framed records as
// a consumer with no generated code would: from what a registry holds.
package registrytest

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/bufbuild/protocompile"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

// Decoder decodes framed records. It fetches each schema once and is safe for
// concurrent use.
type Decoder struct {
	client *sr.Client

	mu      sync.Mutex
	schemas map[int]compiled
}

// compiled is a registered schema; exactly one field is set.
type compiled struct {
	json *jsonschema.Schema
	file protoreflect.FileDescriptor
}

// Record is a decoded record.
type Record struct {
	// SchemaID is the ID in the record's prefix.
	SchemaID int
	// JSON is a JSON record as it came, sharing the input's bytes, or a
	// protobuf record as protojson with camelCase names and enums as numbers.
	JSON []byte
	// Message is a protobuf record's dynamic message, and nil for a JSON record.
	Message proto.Message
}

// NewDecoder returns a Decoder for the registry at url. It does not use the network.
func NewDecoder(url string, options ...sr.ClientOpt) (*Decoder, error) {
	client, err := sr.NewClient(append([]sr.ClientOpt{sr.URLs(url)}, options...)...)
	if err != nil {
		return nil, err
	}
	return &Decoder{client: client, schemas: map[int]compiled{}}, nil
}

// Decode reads a Kafka record's value. JSON must be valid under its schema.
func (d *Decoder) Decode(ctx context.Context, value []byte) (Record, error) {
	id, body, err := new(sr.ConfluentHeader).DecodeID(value)
	if err != nil {
		return Record{}, fmt.Errorf("record prefix: %w", err)
	}
	record := Record{SchemaID: id}
	schema, err := d.schema(ctx, id)
	switch {
	case err != nil:
	case schema.json != nil:
		record.JSON, err = body, validate(schema.json, body)
	default:
		if record.Message, err = unmarshal(schema.file, body); err == nil {
			record.JSON, err = protojson.MarshalOptions{UseEnumNumbers: true}.Marshal(record.Message)
		}
	}
	if err != nil {
		return Record{}, fmt.Errorf("schema %d: %w", id, err)
	}
	return record, nil
}

func validate(schema *jsonschema.Schema, body []byte) error {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if err != nil {
		return err
	}
	return schema.Validate(document)
}

func unmarshal(file protoreflect.FileDescriptor, body []byte) (proto.Message, error) {
	const maxIndexLength = 32
	index, body, err := new(sr.ConfluentHeader).DecodeIndex(body, maxIndexLength)
	if err != nil {
		return nil, fmt.Errorf("message index: %w", err)
	}
	var descriptor protoreflect.MessageDescriptor
	candidates := file.Messages()
	for _, i := range index {
		if i < 0 || i >= candidates.Len() {
			return nil, fmt.Errorf("message index %v names no message", index)
		}
		descriptor = candidates.Get(i)
		candidates = descriptor.Messages()
	}
	message := dynamicpb.NewMessage(descriptor)
	return message, proto.Unmarshal(body, message)
}

func (d *Decoder) schema(ctx context.Context, id int) (compiled, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	schema, ok := d.schemas[id]
	if ok {
		return schema, nil
	}
	registered, err := d.client.SchemaByID(ctx, id)
	if err != nil {
		return schema, err
	}
	if registered.Type == sr.TypeJSON {
		schema.json, err = CompileJSON(registered.Schema)
	} else {
		schema.file, err = d.compileProtobuf(ctx, registered)
	}
	if err == nil {
		d.schemas[id] = schema
	}
	return schema, err
}

// CompileJSON compiles a self-contained JSON Schema, with formats and content
// encodings enforced.
func CompileJSON(text string) (*jsonschema.Schema, error) {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	const name = "mem:///record.json"
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	compiler.AssertContent()
	if err := compiler.AddResource(name, document); err != nil {
		return nil, err
	}
	return compiler.Compile(name)
}

func (d *Decoder) compileProtobuf(ctx context.Context, schema sr.Schema) (protoreflect.FileDescriptor, error) {
	const name = "record.proto"
	sources := map[string]string{}
	if err := d.collect(ctx, name, schema, sources); err != nil {
		return nil, err
	}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(
		&protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(sources)})}
	files, err := compiler.Compile(ctx, name)
	if err != nil {
		return nil, err
	}
	return files[0], nil
}

// collect adds a schema's text, and that of all it refers to, to sources.
func (d *Decoder) collect(ctx context.Context, name string, schema sr.Schema, sources map[string]string) error {
	sources[name] = schema.Schema
	for _, reference := range schema.References {
		imported, err := d.client.SchemaByVersion(ctx, reference.Subject, reference.Version)
		if err != nil {
			return fmt.Errorf("reference %q: %w", reference.Name, err)
		}
		if err := d.collect(ctx, reference.Name, imported.Schema, sources); err != nil {
			return err
		}
	}
	return nil
}
