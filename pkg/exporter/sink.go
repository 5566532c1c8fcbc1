package exporter

import (
	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/otlp"
)

// NewSinkTraceExporter returns an exporter that writes spans where and as a sink
// would, given the result of its sinker.Config's Delivery method. The sink's
// signal, limits on input and policy for invalid input do not apply. It has its
// own connections and does not touch the network. The caller, or the SDK, must
// call Shutdown.
func NewSinkTraceExporter(cfg delivery.Config) (*TraceExporter, error) {
	c, err := coreFor(otlp.Traces, ErrShutdown, cfg)
	if err != nil {
		return nil, err
	}
	return &TraceExporter{c}, nil
}
