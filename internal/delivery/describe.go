package delivery

import (
	"strings"
	"time"

	"github.com/otelsink/otelsink/internal/deadletter"
	"github.com/otelsink/otelsink/pkg/convert"
)

// describeLetter returns what a dead letter says about its value.
func (s *sending) describeLetter(r rejected) *deadletter.Letter {
	// Whatever a sender controls is cut short, so that the headers always fit.
	const longestID, longestHeader = 1024, 256
	l := &deadletter.Letter{
		MessageID: s.message.ID[:min(len(s.message.ID), longestID)],
		ID:        deadletter.ContentID(r.value),
		Reason:    string(r.Reason), Error: r.Text, Time: time.Now(), Origin: s.writer.cfg.Origin, Topic: r.topic,
		Output:         deadletter.OutputOf(s.writer.cfg.Convert),
		MessageHeaders: map[string]string{},
	}
	if r.signal != convert.Auto {
		l.Signal = r.signal.String()
	}
	for _, name := range s.writer.cfg.CopyHeaders {
		// A replay copies it onto records, so it is kept whole or not at all.
		if value := s.message.header(name); len(value) <= longestHeader {
			l.MessageHeaders[strings.ToLower(name)] = value
		}
	}
	for _, name := range s.writer.routingHeaders {
		value := s.message.header(name)
		l.MessageHeaders[name] = value[:min(len(value), longestHeader)]
	}
	return l
}
