package source

import (
	"context"
	"errors"

	"google.golang.org/grpc/mem"

	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/source/cut"
)

// messages returns the request as messages, which take over its body.
func (r *request) messages(ctx context.Context) ([]message, *Refusal) {
	if limit := r.source.cfg.MaxMessageBytes; limit > 0 && r.body.Len()+r.headers.Size() > limit {
		return r.cut(ctx)
	}
	whole := message{body: r.body, headers: r.headers}
	r.body = nil
	return []message{whole}, nil
}

// errCutStopped ends a cut for which there is a Refusal already.
var errCutStopped = errors.New("the cut was stopped")

// cut returns the request as messages that fit, without compression.
func (r *request) cut(ctx context.Context) (parts []message, refusal *Refusal) {
	body, refusal := r.plainBody()
	if refusal != nil {
		return nil, refusal
	}
	r.headers.Set(input.EncodingHeader, "")
	limit := r.source.cfg.MaxMessageBytes - r.headers.Size()
	if limit <= 0 {
		return nil, r.uncuttable("its headers alone are too large")
	}
	scratch := min(2*limit, len(body))
	if refusal := r.hold(scratch); refusal != nil {
		return nil, refusal
	}
	whole := cut.Request{Body: body, Format: r.headers.Get(input.FormatHeader), Signal: r.Signal}
	err := cut.Cut(whole, limit, func(part []byte) error {
		refusal = r.hold(cap(part) + r.headers.Size())
		if ctx.Err() != nil {
			refusal = errAbandoned
		}
		if refusal != nil {
			return errCutStopped
		}
		parts = append(parts, message{body: mem.BufferSlice{mem.SliceBuffer(part)}, headers: r.headers})
		return nil
	})
	switch {
	case refusal != nil:
		return nil, refusal
	case err != nil:
		return nil, r.uncuttable(err.Error())
	case len(parts) == 0:
		// The request is only white space, and still waits for an acknowledgement.
		parts = []message{{headers: r.headers}}
	}
	r.release(scratch + len(body))
	return parts, nil
}

// plainBody takes the body out of the request and removes its compression. It holds
// room for the result in place of the body's.
func (r *request) plainBody() ([]byte, *Refusal) {
	size := r.body.Len()
	if refusal := r.hold(size); refusal != nil {
		return nil, refusal
	}
	sent := r.body.Materialize()
	r.body.Free()
	r.body = nil
	r.release(size)

	// The size is not known beforehand, so the room grows in strides until it is enough.
	const stride = 8
	most, encoding := r.source.cfg.MaxRequestBytes, r.headers.Get(input.EncodingHeader)
	limit := size
	if encoding != "" {
		limit *= stride
	}
	for ; ; limit *= stride {
		limit = min(max(limit, 1), most)
		if refusal := r.hold(limit); refusal != nil {
			return nil, refusal
		}
		plain, e := input.Decompress(sent, encoding, limit)
		switch {
		case e == nil:
			r.release(size + limit - len(plain))
			return plain, nil
		case e.Reason != otlp.ReasonPayloadTooLarge:
			return nil, r.uncuttable("its compression is unreadable")
		case limit == most:
			return nil, tooLarge("the request must be cut, and is over %d bytes after decompression, the limit (OTLP_MAX_REQUEST_BYTES); send smaller batches", most)
		}
		r.release(limit)
	}
}

// hold reserves room for cutting. What would not fit an idle source is refused for good.
func (r *request) hold(bytes int) *Refusal {
	if r.reserved+int64(bytes) > r.source.room.limit {
		return r.uncuttable("that takes more memory than the source has; send smaller batches")
	}
	return r.reserve(bytes)
}

func (r *request) release(bytes int) {
	r.reserved -= int64(bytes)
	r.source.room.used.Add(-int64(bytes))
}

func (r *request) uncuttable(cause string) *Refusal {
	return tooLarge("the request cannot be cut into messages of %d bytes (OTLP_MAX_MESSAGE_BYTES): %s", r.source.cfg.MaxMessageBytes, cause)
}
