package sinker

import (
	"bytes"
	"maps"
	"slices"
	"testing"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	"github.com/otelsink/otelsink/internal/testkit/otlptest"
)

// FuzzRequest checks that whatever proto.Unmarshal reads is read the same. The
// sink accepts more, as it checks neither UTF-8 nor the fields that it skips.
func FuzzRequest(f *testing.F) {
	wrap := otlptest.Wrap
	entry := func(key, value string) []byte { return slices.Concat(wrap(1, []byte(key)), wrap(2, []byte(value))) }
	group := func(key, value string) []byte { return wrap(2, wrap(1, entry(key, value))) }
	name := wrap(1, []byte("g"))
	full := wrap(1, wrap(2, []byte("v")), wrap(5, []byte("id")), wrap(6, entry("h", "1")), wrap(7, wrap(2, name, group("k", "1"))))
	f.Add(full)
	f.Add(wrap(2, []byte{8, 1, 8, 0}))
	f.Add(slices.Concat(full, wrap(1, []byte{2 << 3, 1, 5 << 3, 1, 6 << 3, 1})))
	f.Add(slices.Concat(full, wrap(1, wrap(7, wrap(2, name, group("other", "2"))))))
	f.Add(wrap(1, wrap(7, wrap(2, group("a", "1"), group("k", "1"), group("k", "2"), name))))
	f.Fuzz(func(t *testing.T, data []byte) {
		var got request
		if err := got.decode(mem.BufferSlice{mem.SliceBuffer(full)}); err != nil { // a request is reused
			t.Fatal(err)
		}
		err := got.decode(mem.BufferSlice{mem.SliceBuffer(data[:len(data)/2]), mem.SliceBuffer(data[len(data)/2:])})
		var want sinkpb.SinkRequest
		if proto.Unmarshal(data, &want) != nil {
			return
		}
		r := want.GetRequest()
		if err != nil || got.eot != want.GetStatus().GetEot() || got.message.ID != r.GetId() ||
			!bytes.Equal(got.message.Value, r.GetValue()) || !maps.Equal(got.message.Headers, r.GetHeaders()) {
			t.Fatalf("got %+v, eot %v, error %v; want %v", got.message, got.eot, err, &want)
		}
		groups := r.GetMetadata().GetSysMetadata()
		check := func(group, key string) {
			if g, w := got.metadata.Value(group, key), groups[group].GetKeyValue()[key]; !bytes.Equal(g, w) {
				t.Fatalf("metadata %q, %q: got %q, want %q", group, key, g, w)
			}
		}
		for _, e := range got.metadata {
			check(string(e.group), string(e.key))
		}
		for group, entries := range groups {
			for key := range entries.GetKeyValue() {
				check(group, key)
			}
		}
	})
}
