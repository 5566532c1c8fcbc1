package telemetry

import (
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Serve serves /metrics on addr until stop is called. A failure to listen is only
// logged, because one image may run twice in a pod, as sink and fallback.
func (m *catalog) Serve(addr string, log *slog.Logger) (stop func()) {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		log.Warn("metrics are not served; set METRICS_ADDR to a free port", "error", err.Error())
		return func() {}
	}
	log.Info("serving metrics", "addr", listener.Addr().String())
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.Registry, promhttp.HandlerOpts{}))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = server.Serve(listener) // it ends only through stop
	}()
	return func() {
		_ = server.Close()
		<-done
	}
}
