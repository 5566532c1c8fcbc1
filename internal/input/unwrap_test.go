package input_test

import (
	"bytes"
	"compress/flate"
	"compress/zlib"
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/pierrec/lz4/v4"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/testkit/inputtest"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/pkg/convert"
)

type wrapper struct {
	name, encoding string
	wrap           func([]byte) []byte
}

func through[W io.WriteCloser](open func(io.Writer) W) func([]byte) []byte {
	return func(data []byte) []byte {
		var out bytes.Buffer
		w := open(&out)
		if _, err := w.Write(data); err != nil || w.Close() != nil {
			panic("cannot compress")
		}
		return out.Bytes()
	}
}

var (
	byMagic = []wrapper{
		{"zlib", "", through(zlib.NewWriter)},
		{"lz4", "", through(lz4.NewWriter)},
		{"framed snappy", "", through(snappy.NewBufferedWriter)},
		{"gzip", "", otlptest.Gzip},
		{"zstd", "", otlptest.Zstandard},
	}
	byName = []wrapper{
		{"raw deflate", "Deflate", through(func(w io.Writer) *flate.Writer { f, _ := flate.NewWriter(w, 1); return f })},
		{"block snappy", "snappy", func(b []byte) []byte { return snappy.Encode(nil, b) }},
	}
	compressions = slices.Concat(byMagic, byName)
	nestable     = append(slices.Clone(byMagic),
		wrapper{"Firehose", "", firehose},
		wrapper{"lengths", "", func(b []byte) []byte { return otlptest.LengthPrefixed(b) }})
)

func firehose(b []byte) []byte {
	return fmt.Appendf(nil, `{"requestId":"r","records":[{"data":""}, {"data":%q}],"timestamp":1}`, base64.StdEncoding.EncodeToString(b))
}

func message(value []byte, encoding string) input.Message {
	return input.Message{Value: value, Headers: map[string]string{"Content-Encoding": encoding}}
}

func logs(n int) []byte { return otlptest.Protobuf(otlptest.Workload(convert.Logs, 1, n)) }

func TestWrappedPayloadsGiveTheSameItems(t *testing.T) {
	r := inputtest.NewReader(input.OTLP)
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		signal := []convert.Signal{convert.Traces, convert.Metrics, convert.Logs}[seed%3]
		var plain, body []byte
		form := random.IntN(3)
		for i := range 1 + random.Uint64N(3) {
			request := otlptest.Workload(signal, seed+i, 1+random.IntN(4))
			switch one := otlptest.Protobuf(request); form {
			case 0:
				plain = append(plain, one...)
				body = protowire.AppendBytes(body, one)
			case 1:
				plain = append(plain, one...)
				body = plain
			default:
				plain = append(plain, otlptest.JSON(request)...)
				body = plain
			}
		}
		want, _ := inputtest.Items(t, r, message(plain, ""))
		var steps []string
		for range random.IntN(3) {
			w := nestable[random.IntN(len(nestable))]
			body, steps = w.wrap(body), append(steps, w.name)
		}
		// The header is absent, stale or true.
		encoding := []string{"", "deflate", "snappy"}[random.IntN(3)]
		if random.IntN(3) == 0 {
			w := byName[random.IntN(len(byName))]
			body, steps, encoding = w.wrap(body), append(steps, w.name), w.encoding
		}
		got, e := inputtest.Items(t, r, message(body, encoding))
		if e != nil || len(got) == 0 || !slices.Equal(got, want) {
			t.Errorf("seed %d, form %d, %v under %q: %d of %d items, %v", seed, form, steps, encoding, len(got), len(want), e)
		}
	}
}

func TestEachCompressionKeepsToLimitsAndTurns(t *testing.T) {
	r := inputtest.NewReader(input.OTLP)
	small := logs(2)
	large := bytes.Repeat(small, 2*input.SmallPayload/len(small))
	for _, w := range compressions {
		t.Run(w.name, func(t *testing.T) {
			bomb := w.wrap(make([]byte, inputtest.Limit+1))
			if e := r.Read(message(bomb, w.encoding)); e == nil || e.Reason != otlp.ReasonPayloadTooLarge {
				t.Errorf("past the limit: %v", e)
			}
			m := message(w.wrap(large), w.encoding)
			m.AwaitTurn = func() bool { return false }
			if e := r.Read(m); e == nil || e.Reason != otlp.ReasonInterrupted {
				t.Errorf("without a turn: %v", e)
			}
			if got, e := input.Decompress(m.Value, w.encoding, len(large)); !bytes.Equal(got, large) {
				t.Errorf("Decompress at the limit: %v", e)
			}
			if _, e := input.Decompress(m.Value, w.encoding, len(large)-1); e == nil || e.Reason != otlp.ReasonPayloadTooLarge {
				t.Errorf("Decompress past the limit: %v", e)
			}
			whole := w.wrap(small)
			for cut := 1; cut <= 12; cut++ {
				if r.Read(message(whole[:len(whole)-cut], w.encoding)) == nil {
					t.Errorf("read without its last %d bytes", cut)
				}
			}
			if r.Read(message(append(whole, "more"...), w.encoding)) == nil {
				t.Error("bytes after the end were dropped")
			}
		})
	}
}

type keeper struct{ documents []string }

func (k *keeper) Decode(_ *otlp.Payload, doc input.Document) *otlp.Error {
	k.documents = append(k.documents, string(doc.Bytes))
	return nil
}

func TestAFormatWithoutFramingsGetsItsBytesWhole(t *testing.T) {
	for _, body := range []string{"\x00\x00\x00\x01a", "x^2 is 4", "HK office", string(firehose(logs(1))), string(protowire.AppendBytes(nil, logs(1)))} {
		k := new(keeper)
		e := inputtest.NewReader(input.Format{Name: "any", New: func() input.Decoder { return k }}).Read(message([]byte(body), "deflate"))
		if e != nil || !slices.Equal(k.documents, []string{body}) {
			t.Errorf("%q became %q, %v", body, k.documents, e)
		}
	}
}

func TestRefusedTextIsNamed(t *testing.T) {
	for body, want := range map[string]string{
		base64.StdEncoding.EncodeToString(logs(1)): "base64",
		"// a log\n{}":            "comment",
		"the kiln is hot\n":       "plain text",
		"[INFO] the kiln is hot":  "plain text",
		"Unauthenticatedrequests": "plain text",
	} {
		e := inputtest.NewReader(input.OTLP).Read(message([]byte(body), ""))
		if e == nil || e.Reason != otlp.ReasonNotOTLP || !strings.Contains(e.Cause, want) || !strings.Contains(e.Cause, "OTELSINK_INPUT=logs") {
			t.Errorf("%q: %v", body, e)
		}
	}
}

func TestSharedBodies(t *testing.T) {
	shared := os.Getenv("OTELSINK_TEST_SHARED")
	if shared == "" {
		t.Skip("OTELSINK_TEST_SHARED is not set")
	}
	for name, want := range map[string]string{
		"deflate-zlib.bin": "hot", "lz4.bin": "hot", "snappy-framed.bin": "hot",
		"varint-delimited.bin": "queue.sent", "firehose-envelope.json": "queue.sent",
		"base64-body.txt": "is base64", "comment-first.json": "a comment",
	} {
		body, err := os.ReadFile(filepath.Join(shared, "inputs", "dialects", name))
		if err != nil {
			t.Fatal(err)
		}
		got, e := inputtest.Items(t, inputtest.NewReader(input.OTLP), message(body, ""))
		if e != nil {
			got = []string{e.Cause}
		}
		count := 1
		if name == "varint-delimited.bin" {
			count = 2
		}
		if len(got) != count || !strings.Contains(got[count-1], want) {
			t.Errorf("%s: %q", name, got)
		}
	}
}

// FuzzUnwrap checks that reading is repeatable, and that it agrees with Decompress.
func FuzzUnwrap(f *testing.F) {
	for _, w := range slices.Concat(nestable, byName) {
		f.Add(w.wrap(logs(1)), w.encoding)
		f.Add(w.wrap(protowire.AppendBytes(nil, logs(1))), w.encoding)
	}
	r := inputtest.NewReader(input.OTLP)
	f.Fuzz(func(t *testing.T, body []byte, encoding string) {
		_, _ = inputtest.Items(t, r, message(body, encoding))
		want, e := inputtest.Items(t, r, message(body, ""))
		if e != nil {
			return
		}
		plain, e := input.Decompress(body, "", inputtest.Limit)
		got, again := inputtest.Items(t, r, message(plain, ""))
		if e != nil || again != nil || !slices.Equal(got, want) {
			t.Errorf("%d items, but %d after Decompress: %v, %v", len(want), len(got), e, again)
		}
	})
}
