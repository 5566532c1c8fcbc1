package numaflowtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"
)

// ErrRetriesExhausted is wrapped, beside [ErrFatal], when messages still fail
// after Options.MaxRetries.
var ErrRetriesExhausted = errors.New("retries ran out")

// Send tries a batch once, with retry_count 0, and returns the results in the
// messages' order. An empty batch is not sent. Like Numaflow it has no deadline
// but ctx's. After a fatal reply, or if ctx ends in mid-batch, the stream is
// closed and every later call fails.
func (c *Client) Send(ctx context.Context, batch []Message) ([]Result, error) {
	return c.deliver(ctx, batch, 0)
}

// Write is Send, and then resends the failed messages, in their first order and
// with a rising retry_count, until none fails. If the retries run out it returns
// the results too, with [ErrRetriesExhausted], and the stream stays usable.
// Fallback and Nack settle a message here; the caller sees them in its result.
func (c *Client) Write(ctx context.Context, batch []Message) ([]Result, error) {
	results, err := c.deliver(ctx, batch, c.opts.MaxRetries)
	if i := slices.IndexFunc(results, failed); i >= 0 {
		r := results[i]
		return results, fatalf("%w: message %q failed %d times: %s", ErrRetriesExhausted, r.ID, r.Retries+1, r.Err)
	}
	return results, err
}

func failed(r Result) bool { return r.Status == sinkpb.Status_FAILURE }

func (c *Client) deliver(ctx context.Context, batch []Message, maxRetries int) ([]Result, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := cmp.Or(c.broken, context.Cause(ctx)); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, c.abort)()

	results := make([]Result, len(batch))
	pending := make([]int, len(batch))
	for i := range pending {
		pending[i] = i
	}
	now := time.Now()
	for retries := 0; len(pending) > 0 && retries <= maxRetries; retries++ {
		if retries > 0 {
			if c.broken = sleep(ctx, c.opts.RetryInterval); c.broken != nil {
				return nil, c.broken
			}
		}
		if err := c.exchange(newTry(now, retries), batch, pending, results); err != nil {
			c.broken = cmp.Or(context.Cause(ctx), err)
			return nil, c.broken
		}
		pending = slices.DeleteFunc(pending, func(i int) bool { return !failed(results[i]) })
	}
	return results, nil
}

// exchange sends and receives at once, so that a sink that answers early cannot
// block it.
func (c *Client) exchange(t try, batch []Message, pending []int, results []Result) error {
	clear(c.index)
	for _, i := range pending {
		c.index[batch[i].ID] = i
	}
	sent := make(chan error, 1)
	go func() { sent <- c.send(t, batch, pending) }()
	err := c.receive(t, len(pending), results)
	if err != nil {
		c.abort()
	}
	return cmp.Or(<-sent, err)
}

func (c *Client) send(t try, batch []Message, pending []int) error {
	for _, i := range pending {
		err := c.stream.Send(t.request(&batch[i]))
		if errors.Is(err, io.EOF) {
			return nil // the stream has ended, and receive has the cause
		}
		if err != nil {
			return fatalf("sending message %q: %w", batch[i].ID, err)
		}
	}
	// This can only fail as the stream ends, which receive reports.
	_ = c.stream.Send(&sinkpb.SinkRequest{Status: &sinkpb.TransmissionStatus{Eot: true}})
	return nil
}

func (c *Client) receive(t try, want int, results []Result) error {
	got := 0
	for {
		reply, err := c.stream.Recv()
		if err != nil {
			return fatalf("the stream broke: %w", err)
		}
		if reply.GetStatus().GetEot() {
			break
		}
		for _, r := range reply.GetResults() {
			i, ok := c.index[r.GetId()]
			if !ok {
				return fatalf("a result has the unknown or repeated ID %q", r.GetId())
			}
			delete(c.index, r.GetId())
			status, err := c.accept(r.GetStatus())
			if err != nil {
				return fatalf("message %q: %w", r.GetId(), err)
			}
			results[i] = Result{ID: r.GetId(), Status: status, Err: r.GetErrMsg(), Retries: t.retries}
			got++
		}
	}
	if got != want {
		return fatalf("UDF_PARTIAL_RESPONSE: %d results for %d messages", got, want)
	}
	return nil
}

// accept gives the status as Numaflow reads it, or why the vertex cannot act on
// it.
func (c *Client) accept(status sinkpb.Status) (sinkpb.Status, error) {
	primary := c.opts.ContainerType == primarySink
	switch status {
	case sinkpb.Status_FAILURE, sinkpb.Status_NACK:
		return status, nil
	case sinkpb.Status_FALLBACK:
		if !primary {
			return 0, fmt.Errorf("a Fallback from a %s container", c.opts.ContainerType)
		}
		if !c.opts.HasFallback {
			return 0, errors.New("a Fallback with no fallback sink")
		}
		return status, nil
	case sinkpb.Status_SERVE:
		return 0, errors.New("a Serve with no serving store")
	case sinkpb.Status_ON_SUCCESS:
		if primary {
			return 0, errors.New("an OnSuccess with no on-success sink")
		}
	}
	// Success is also what an unknown status decodes to.
	return sinkpb.Status_SUCCESS, nil
}
