// Command gen writes the Go types, JSON Schemas and Avro schemas of every .proto file
// under the working directory. "go generate ./proto" runs it, with the compiler and
// plugin at go.mod's versions.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/linker"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/pluginpb"

	"github.com/otelsink/otelsink/internal/schema"
)

func main() {
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "gen:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	var paths []string
	err := fs.WalkDir(os.DirFS("."), ".", func(name string, _ fs.DirEntry, err error) error {
		if path.Ext(name) == ".proto" {
			paths = append(paths, name)
		}
		return err
	})
	if err != nil {
		return err
	}
	if len(paths) == 0 {
		return errors.New("no .proto file here: run go generate ./proto")
	}
	compiler := protocompile.Compiler{
		Resolver:       protocompile.WithStandardImports(&protocompile.SourceResolver{}),
		SourceInfoMode: protocompile.SourceInfoStandard,
	}
	files, err := compiler.Compile(ctx, paths...)
	if err != nil {
		return err
	}
	if err := writeGo(ctx, files); err != nil {
		return err
	}
	return writeSchemas(files)
}

// writeGo does protoc's part in running protoc-gen-go.
func writeGo(ctx context.Context, files linker.Files) error {
	request := &pluginpb.CodeGeneratorRequest{Parameter: proto.String("paths=source_relative")}
	added := map[string]bool{}
	var add func(protoreflect.FileDescriptor)
	add = func(file protoreflect.FileDescriptor) {
		if added[file.Path()] {
			return
		}
		added[file.Path()] = true
		for i := range file.Imports().Len() {
			add(file.Imports().Get(i).FileDescriptor)
		}
		request.ProtoFile = append(request.ProtoFile, protodesc.ToFileDescriptorProto(file))
	}
	for _, file := range files {
		add(file)
		request.FileToGenerate = append(request.FileToGenerate, file.Path())
	}
	input, err := proto.Marshal(request)
	if err != nil {
		return err
	}
	plugin := exec.CommandContext(ctx, "go", "run", "google.golang.org/protobuf/cmd/protoc-gen-go")
	plugin.Stdin, plugin.Stderr = bytes.NewReader(input), os.Stderr
	output, err := plugin.Output()
	if err != nil {
		return fmt.Errorf("protoc-gen-go: %w", err)
	}
	var response pluginpb.CodeGeneratorResponse
	if err := proto.Unmarshal(output, &response); err != nil {
		return err
	}
	if response.Error != nil {
		return fmt.Errorf("protoc-gen-go: %s", response.GetError())
	}
	for _, file := range response.File {
		if err := os.WriteFile(file.GetName(), []byte(file.GetContent()), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// writeSchemas writes each record's JSON Schemas, and a row's Avro schema. A record
// is the first message of a file that no other file imports.
func writeSchemas(files linker.Files) error {
	imported := map[string]bool{}
	for _, file := range files {
		for i := range file.Imports().Len() {
			imported[file.Imports().Get(i).Path()] = true
		}
	}
	for _, file := range files {
		if imported[file.Path()] || file.Messages().Len() == 0 {
			continue
		}
		message, spellings := file.Messages().Get(0), []string{"camel.", "snake."}
		if schema.IsRow(message) {
			spellings = []string{""}
			if err := writeAvroSchema(message); err != nil {
				return err
			}
		}
		for _, names := range spellings {
			text, err := schema.JSON(message, names == "snake.")
			if err != nil {
				return err
			}
			name := strings.TrimSuffix(file.Path(), "proto") + names + "schema.json"
			if err := os.WriteFile(name, text, 0o644); err != nil {
				return err
			}
		}
	}
	return nil
}

func writeAvroSchema(row protoreflect.MessageDescriptor) error {
	text, err := schema.Avro(row)
	if err != nil {
		return err
	}
	return os.WriteFile(strings.TrimSuffix(row.ParentFile().Path(), "proto")+"avsc", text, 0o644)
}
