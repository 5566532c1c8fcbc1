package delivery

import (
	"errors"
	"fmt"

	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/ledger"
	"github.com/otelsink/otelsink/internal/otlp"
)

// writeOversize deals with a record that is over its topic's target, or that the
// broker has refused for its size.
func (p *pass) writeOversize(d *draft) {
	if d.Item() == nil {
		// It was packed under a target that has since fallen. If the broker refuses
		// it, the next try packs its items anew.
		p.send(d)
		return
	}
	r, refused := d.route, p.Refused(d.Covers())
	parts := d.Divide(kafka.Room(r.Kafka.Target(), d.keyBytes, p.headers) - len(r.Prefix))
	// The target says nothing of a record that the broker refused: cut it in
	// half, or as near to that as what each part repeats allows.
	for n, cut := d.valueBytes-len(r.Prefix), 2; refused && parts == nil && cut <= n; cut *= 2 {
		parts = d.Divide(n - n/cut)
	}
	switch {
	case parts != nil:
		for i := 0; i < len(parts) && p.err == nil; i++ {
			p.write(parts[i], r)
		}
	case d.size <= r.Kafka.Limit() && !refused:
		p.send(d) // It goes alone, and the broker decides.
	case !r.Reopened:
		// Nothing is set aside for a limit that has since been raised.
		r.Reopened = true
		r.Kafka.Expire()
		p.open(r)
		p.write(d.Record, r)
	case d.size > r.Kafka.Limit():
		p.rejectOversize(d)
	default:
		p.resend(d)
	}
}

// An answer is the outcome of a record, for a sender that waits for it.
type answer struct {
	given chan struct{}
	err   error
}

// Acknowledge implements kafka.Acknowledger.
func (a *answer) Acknowledge(err error) {
	a.err = err
	close(a.given)
}

// resend offers the broker a record that it refused for its size in an earlier
// try, since the limit may have been raised and cannot always be read. If the
// refusal stands, the item is set aside.
func (p *pass) resend(d *draft) {
	// A refusal that came after its try had ended counts, or a slow broker would be asked for ever.
	refusedAgain := p.UseSecondRefusal(d.Covers()[0])
	if refusedAgain {
		p.rejectOversize(d)
		return
	}
	e, a := p.finish(d), &answer{given: make(chan struct{})}
	e.Ack = a
	d.route.Kafka.ProduceInOrder([]*kafka.Record{&e.Record})
	answered := p.await(a.given)
	if answered && errors.Is(a.err, kafka.ErrTooLarge) {
		e.release()
		p.rejectOversize(d)
		return
	}
	p.Sent(e.covers)
	go func() {
		<-a.given
		e.Acknowledge(a.err)
	}()
}

var itemNames = map[otlp.Signal]string{otlp.Traces: "a span", otlp.Metrics: "a metric", otlp.Logs: "a log"}

func (p *pass) rejectOversize(d *draft) {
	it, r, limit := d.Item(), d.route, d.route.Kafka.Limit()
	why := ledger.Rejection{Reason: ReasonItemTooLarge}
	// Only a letter's first item is described.
	if p.aside.items == 0 || p.aside.Signal != r.Signal {
		service := "no named service"
		if name := it.ResourceAttribute("service.name"); name != "" {
			service = fmt.Sprintf("service %.100q", name)
		}
		verdict := fmt.Sprintf("over the limit of %d bytes for topic %q (max.message.bytes)", limit, r.Topic)
		switch {
		case d.size <= limit:
			verdict = fmt.Sprintf("which the broker refused as over the limit for topic %q (max.message.bytes)", r.Topic)
		case limit == p.writer.cfg.Kafka.RequestRoom():
			verdict = fmt.Sprintf("over the %d bytes that fit in a request (MAX_REQUEST_BYTES)", limit)
		case limit == p.writer.cfg.Kafka.MaxRecordBytes:
			verdict = fmt.Sprintf("over the %d bytes that the sink can hold (MAX_PAYLOAD_BYTES, which follows the container's memory)", limit)
		}
		why.Text = fmt.Sprintf("%s of %s makes a record of %d bytes, %s", itemNames[r.Signal], service, d.size, verdict)
		why.Item = fmt.Sprintf("%.100s", it.Name())
	}
	p.setAside(it, why, r.Key)
	p.endAside()
}
