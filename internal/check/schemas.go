package check

import (
	"context"

	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/registry"
)

// checkSchemas reports on the schema of each signal.
func checkSchemas(ctx context.Context, cfg registry.Config, destinations []delivery.Destination) ([]Result, error) {
	if cfg.URL == "" {
		return []Result{{OK, "schemas", "no registry is set, and the format needs none"}}, nil
	}
	reg, err := registry.New(cfg)
	if err != nil {
		return nil, err
	}
	var results []Result
	for _, d := range destinations {
		if d.Signal == otlp.Auto {
			continue
		}
		name := "schema " + d.Signal.String()
		if d.Topic == "" {
			results = append(results, Result{Skipped, name, noDefault})
			continue
		}
		finding, err := reg.Preview(ctx, d.Topic, d.Signal.String(), d.Schema)
		if err != nil {
			results = append(results, Result{Failed, name, err.Error()})
			continue
		}
		results = append(results, Result{OK, name, finding})
	}
	return results, nil
}
