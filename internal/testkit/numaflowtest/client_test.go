package numaflowtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"
	"github.com/numaproj/numaflow-go/pkg/info"
	sdk "github.com/numaproj/numaflow-go/pkg/sinker"
)

// each answers every message with what reply gives, last message first.
func each(reply func(sdk.Datum) sdk.Responses) sdk.SinkerFunc {
	return func(_ context.Context, in <-chan sdk.Datum) (out sdk.Responses) {
		for d := range in {
			out = append(reply(d), out...)
		}
		return out
	}
}

func always(reply func(id string) sdk.Response) sdk.SinkerFunc {
	return each(func(d sdk.Datum) sdk.Responses { return sdk.Responses{reply(d.ID())} })
}

func start(t *testing.T, sink sdk.Sinker, opts Options) *Client {
	t.Helper()
	dir, err := os.MkdirTemp("", "nf") // t.TempDir can be too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	prefix := strings.TrimSuffix(opts.ContainerType, "udsink")
	server := sdk.NewServer(sink, sdk.WithSockAddr(filepath.Join(dir, prefix+"sink.sock")),
		sdk.WithServerInfoFilePath(filepath.Join(dir, prefix+"sinker-server-info")))
	done := make(chan error, 1)
	go func() { done <- server.Start(t.Context()) }()
	c, err := Dial(t.Context(), dir, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(c.Close(), <-done, os.RemoveAll(dir)); err != nil {
			t.Error(err)
		}
	})
	return c
}

func TestWriteResendsOnlyFailures(t *testing.T) {
	seen := make(chan string, 16)
	c := start(t, each(func(d sdk.Datum) sdk.Responses {
		count := string(d.SystemMetadata().Value("sink", "retry_count"))
		seen <- d.ID() + count
		if count != string(d.Value()) {
			return sdk.Responses{sdk.ResponseFailure(d.ID(), "not yet")}
		}
		return sdk.Responses{sdk.ResponseOK(d.ID())}
	}), Options{MaxRetries: 2})

	got, err := c.Write(t.Context(), []Message{{ID: "a", Value: []byte("2")}, {ID: "b", Value: []byte("0")}, {ID: "c", Value: []byte("1")}})
	if want := []Result{{ID: "a", Retries: 2}, {ID: "b"}, {ID: "c", Retries: 1}}; err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %v, %v; want %v", got, err, want)
	}
	for _, want := range []string{"a0", "b0", "c0", "a1", "c1", "a2"} {
		if got := <-seen; got != want {
			t.Errorf("the sink saw %s, want %s", got, want)
		}
	}

	never := []Message{{ID: "d"}}
	got, err = c.Write(t.Context(), never)
	if !errors.Is(err, ErrRetriesExhausted) || !errors.Is(err, ErrFatal) || got[0].Retries != 2 {
		t.Errorf("Write gave %v, %v", got, err)
	}
	got, err = c.Send(t.Context(), never)
	if want := (Result{ID: "d", Status: sinkpb.Status_FAILURE, Err: "not yet"}); err != nil || got[0] != want {
		t.Errorf("Send gave %v, %v", got, err)
	}
}

func TestMessageArrivesWhole(t *testing.T) {
	c := start(t, each(func(d sdk.Datum) sdk.Responses {
		meta := d.SystemMetadata()
		return sdk.Responses{sdk.ResponseFailure(d.ID(), fmt.Sprintf("%s %v %v %d %s %s", d.Value(), d.Keys(), d.Headers(),
			d.EventTime().Unix(), meta.Value("tracing", "traceparent"), meta.Value("sink", "retry_count")))}
	}), Options{})
	got, err := c.Send(t.Context(), []Message{{
		ID: "a", Value: []byte("v"), Keys: []string{"k"}, Headers: map[string]string{"h": "1"}, EventTime: time.Unix(7, 0),
		SysMetadata: map[string]map[string][]byte{"tracing": {"traceparent": []byte("tp")}},
	}})
	if err != nil || got[0].Err != "v [k] map[h:1] 7 tp 0" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestReplies(t *testing.T) {
	onSuccess := always(func(id string) sdk.Response { return sdk.ResponseOnSuccess(id, sdk.Message{}) })
	for name, tc := range map[string]struct {
		sink   sdk.SinkerFunc
		opts   Options
		fatal  string
		status sinkpb.Status
	}{
		"missing":    {sink: each(func(sdk.Datum) sdk.Responses { return nil }), fatal: "UDF_PARTIAL_RESPONSE"},
		"unknown ID": {sink: always(func(string) sdk.Response { return sdk.ResponseOK("x") }), fatal: `ID "x"`},
		"repeated":   {sink: always(func(string) sdk.Response { return sdk.ResponseOK("a") }), fatal: `ID "a"`},
		"early":      {sink: func(_ context.Context, in <-chan sdk.Datum) sdk.Responses { <-in; return nil }, fatal: "0 results for 2"},
		"panic":      {sink: always(func(string) sdk.Response { panic("boom") }), fatal: "boom"},
		"serve":      {sink: always(func(id string) sdk.Response { return sdk.ResponseServe(id, nil) }), fatal: "serving store"},
		"on-success": {sink: onSuccess, fatal: "no on-success sink"},

		"on-success from a secondary": {sink: onSuccess, opts: Options{ContainerType: "ons-udsink"}},
		"fallback without a sink":     {sink: always(sdk.ResponseFallback), fatal: "no fallback sink"},
		"fallback":                    {sink: always(sdk.ResponseFallback), opts: Options{HasFallback: true}, status: sinkpb.Status_FALLBACK},
		"fallback from a fallback":    {sink: always(sdk.ResponseFallback), opts: Options{HasFallback: true, ContainerType: "fb-udsink"}, fatal: "fb-udsink"},
		"nack":                        {sink: always(func(id string) sdk.Response { return sdk.ResponseNack(id, nil) }), status: sinkpb.Status_NACK},
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t, tc.sink, tc.opts)
			for range 2 { // a fatal reply fails the next batch too
				got, err := c.Write(t.Context(), []Message{{ID: "a"}, {ID: "b"}})
				if tc.fatal == "" {
					if err != nil || got[1].Status != tc.status {
						t.Errorf("got %v, %v; want %v", got, err, tc.status)
					}
				} else if !errors.Is(err, ErrFatal) || !strings.Contains(err.Error(), tc.fatal) {
					t.Errorf("got %v, want a fatal error with %q", err, tc.fatal)
				}
			}
		})
	}
}

func TestOversizedMessageIsFatal(t *testing.T) {
	m := Message{ID: "big", Value: make([]byte, MaxMessageBytes)}
	if smaller := (Message{ID: "big", Value: m.Value[100:]}); m.Fits() || !smaller.Fits() {
		t.Errorf("Fits gave %v at the limit and %v below it", m.Fits(), smaller.Fits())
	}
	_, err := start(t, always(sdk.ResponseOK), Options{}).Send(t.Context(), []Message{m})
	if !errors.Is(err, ErrFatal) || !strings.Contains(err.Error(), `"big"`) {
		t.Errorf("got %v", err)
	}
}

func TestContextEndsAStuckBatch(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	c := start(t, sdk.SinkerFunc(func(stream context.Context, in <-chan sdk.Datum) sdk.Responses {
		<-in
		cancel()
		<-stream.Done()
		return nil
	}), Options{})
	if _, err := c.Send(ctx, []Message{{ID: "a"}}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestServerInfoIsChecked(t *testing.T) {
	for content, want := range map[string]string{
		`{"minimum_numaflow_version":"1.10.0-z"}` + info.END: "needs Numaflow",
		`{"version":"v0.0.0-20260101-abcdef"}` + info.END:    "oldest accepted",
		`{"version":"v0.9.0-rc1"}` + info.END:                "oldest accepted",
		`{` + info.END:                                       "server-info",
		`{}`:                                                 "no end marker",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "sinker-server-info"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Dial(t.Context(), dir, Options{}); !errors.Is(err, ErrFatal) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
	}
}
