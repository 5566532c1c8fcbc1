package sdkexport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/ledger"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/registry"
)

// deliver tries a payload until it is acknowledged, refused or out of time.
// Each try sends only what is still missing.
func (c *Exporter) deliver(ctx context.Context, id string, e *Encoder) error {
	if e.items == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, c.writer.Timeout())
	defer cancel()
	var (
		messages      = []*delivery.Message{{ID: id, Value: e.b}}
		tally         ledger.Tally
		last, earlier *delivery.Result
		retrying      bool
	)
	c.writer.Deliver(ctx, ctx, messages, func(results []*delivery.Result) []*delivery.Message {
		last, earlier = results[0], last
		tally.Add(&last.Tally)
		retrying = last.Outcome == delivery.Failed && (ctx.Err() != nil || transient(last.Err))
		if retrying {
			return messages
		}
		return nil
	})
	err := last.Err
	if retrying {
		err = describeEnd(ctx, err, cmp.Or(earlier, new(delivery.Result)).Err)
	}
	return errors.Join(err, describeDropped(last.Rejection, tally.Dropped[delivery.ReasonItemTooLarge], e))
}

// describeEnd says why the tries ended, and keeps the cause of the one before
// where the last was only interrupted.
func describeEnd(ctx context.Context, last, earlier error) error {
	end := context.Cause(ctx)
	switch {
	case !errors.Is(last, end):
		return fmt.Errorf("%w: %w", end, last)
	case earlier != nil:
		return fmt.Errorf("%w; the try before: %w", last, earlier)
	}
	return last
}

func describeDropped(r *ledger.Rejection, tooLarge int, e *Encoder) error {
	switch {
	case r == nil:
		return nil
	case r.Reason == otlp.ReasonMalformed:
		return fmt.Errorf("%w items: %s", ErrDropped, r.Text)
	case tooLarge == 0:
		return fmt.Errorf("%w the whole export: %s", ErrDropped, r.Text)
	}
	return fmt.Errorf("%w %d of %d items as too large: %s; it is %v", ErrDropped, tooLarge, e.items, r.Text, label{e.item.kind, r.Item})
}

// transient reports whether another try could succeed with nobody's help.
func transient(err error) bool {
	if errors.Is(err, kafka.ErrTopicMissing) {
		return false
	}
	if answer, ok := errors.AsType[*kerr.Error](err); ok {
		// A batch that is refused for its size is halved for the next try.
		return answer.Retriable || answer == kerr.MessageTooLarge || answer == kerr.RecordListTooLarge
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op != "remote error" // a TLS alert
	}
	_, hungUp := errors.AsType[*kgo.ErrFirstReadEOF](err)
	return hungUp || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, kafka.ErrTooLarge) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, registry.ErrBusy)
}
