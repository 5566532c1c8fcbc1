package delivery

import (
	"github.com/otelsink/otelsink/internal/kafka"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/registry"
)

// A Destination is a topic that the configuration writes to.
type Destination struct {
	// Topic is the default of a template, and empty if that has none.
	Topic     string
	Templated bool
	// Signal is Auto for dead letters, which have no Schema.
	Signal otlp.Signal
	Schema registry.Schema
}

// Destinations lists the topics of the signals that are written, and then the
// dead-letter topic unless the policy is Drop.
func (w *Writer) Destinations() []Destination {
	var all []Destination
	for _, signal := range otlp.Signals {
		if template := w.router.Templates[signal]; template != nil {
			all = append(all, Destination{template.Default(), !template.Fixed(), signal, w.router.Schema(signal)})
		}
	}
	if w.cfg.OnInvalid != Drop {
		all = append(all, Destination{Topic: w.router.DeadLetter})
	}
	return all
}

// Producer returns the Writer's producer, which closes with it.
func (w *Writer) Producer() *kafka.Producer { return w.producer }
