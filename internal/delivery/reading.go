package delivery

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/otelsink/otelsink/internal/header"
	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/otlp"
)

// This file is how a message is read, and what follows from the findings.

// EncodingHeader is the message header that names a payload's compression.
const EncodingHeader = "content-encoding"

// readingHeaders returns the headers that the reader is given.
func (m *Message) readingHeaders() map[string]string {
	if m.ReadAs != nil {
		return m.ReadAs
	}
	return m.Headers
}

func (m *Message) contentEncoding() string { return header.Get(m.readingHeaders(), EncodingHeader) }

// inputOf returns the name of the input format that is in force for a message.
func (w *Writer) inputOf(m *Message) string {
	named := strings.TrimSpace(header.Get(m.readingHeaders(), input.FormatHeader))
	name := cmp.Or(named, w.cfg.Input.Format)
	if name == "" && len(w.cfg.Input.Formats) > 0 {
		return w.cfg.Input.Formats[0].Name
	}
	return strings.ToLower(cmp.Or(name, input.OTLP.Name))
}

// checkBadItems refuses all of a payload that has a bad item if the policy is
// Fallback, since only a whole message can be handed back.
func (p *pass) checkBadItems(found *otlp.Findings) *otlp.Error {
	if len(found.BadItems) == 0 || p.writer.cfg.OnInvalid != Fallback {
		return nil
	}
	return found.BadItems[0].Err
}

// skipReplayed leaves out what an earlier replay delivered, if its positions still hold.
func (p *pass) skipReplayed(found *otlp.Findings) {
	moved := p.message.OldNumbering && (found.Renumbered || len(found.BadItems) > 0)
	if p.message.Only != nil && !moved {
		p.Narrow(p.message.Only)
	}
}

// rejectBadItems rejects each unreadable item by itself. They come after the good ones.
func (p *pass) rejectBadItems(items []otlp.BadItem) {
	for _, bad := range items {
		missing, ok := p.Next(bad.Extent)
		if !ok {
			continue
		}
		p.NoteDestination(bad.Err.Signal, "")
		r := p.unreadable(bad.Err, otlp.Set{missing})
		// A replay that can write no item makes no new letters.
		r.returned = p.message.Replay && (p.items == 0 || p.try.result.Outcome == Returned)
		if p.needsValue(r) {
			r.value = bytes.Clone(bad.Value) // The letter outlives the conversion and the message.
		}
		p.reject(r)
		if p.err != nil {
			return
		}
	}
}
