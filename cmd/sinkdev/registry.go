package main

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"

	"github.com/twmb/franz-go/pkg/sr/srfake"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	schemas "github.com/otelsink/otelsink/proto"
)

// startRegistry starts the embedded registry and returns its URL. It is srfake
// behind a proxy that adds ?format=serialized, which srfake ignores and
// Confluent's protobuf deserializers depend on.
func (r *rig) startRegistry() string {
	fake := srfake.New()
	r.onClose(fake.Close)
	host := strings.TrimPrefix(fake.URL(), "http://")
	front := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:        func(req *httputil.ProxyRequest) { req.Out.URL.Scheme, req.Out.URL.Host = "http", host },
		ModifyResponse: serializeSchema,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, err.Error(), http.StatusBadGateway)
		},
	})
	r.onClose(front.Close)
	return front.URL
}

// serializeSchema replaces the .proto text in a reply by its descriptor, where
// the request asks for that.
func serializeSchema(resp *http.Response) error {
	if resp.Request.URL.Query().Get("format") != "serialized" {
		return nil
	}
	body, err := io.ReadAll(resp.Body)
	if err := errors.Join(err, resp.Body.Close()); err != nil {
		return err
	}
	var reply map[string]any
	if json.Unmarshal(body, &reply) == nil && reply["schemaType"] == "PROTOBUF" {
		text, _ := reply["schema"].(string)
		reply["schema"], err = descriptorOf(text)
		if err != nil {
			return err
		}
		body, err = json.Marshal(reply)
		if err != nil {
			return err
		}
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	resp.Header.Del("Content-Length")
	return nil
}

// descriptorOf gives the FileDescriptorProto, in base64, of one of the sink's
// own .proto texts.
func descriptorOf(text string) (string, error) {
	var file protoreflect.FileDescriptor
	protoregistry.GlobalFiles.RangeFiles(func(candidate protoreflect.FileDescriptor) bool {
		if source, err := schemas.Files.ReadFile(candidate.Path()); err == nil && string(source) == text {
			file = candidate
		}
		return file == nil
	})
	if file == nil {
		return "", errors.New("the embedded registry has format=serialized only for the sink's own schemas")
	}
	wire, err := proto.Marshal(protodesc.ToFileDescriptorProto(file))
	return base64.StdEncoding.EncodeToString(wire), err
}
