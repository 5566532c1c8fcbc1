package check

import (
	"context"
	"strings"

	"github.com/otelsink/otelsink/internal/delivery"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/registry"
)

const valueSubjectSetting = "SCHEMA_SUBJECT={topic}-value"

// checkSchemas reports on the schema of each signal.
func checkSchemas(ctx context.Context, cfg delivery.Config, destinations []delivery.Destination) ([]Result, error) {
	if layout := cfg.Output.WithDefaults().Layout; layout.Packed {
		return []Result{{OK, "schemas", "the layout " + layout.Name + " has none to register"}}, nil
	}
	if cfg.Registry.URL == "" {
		return []Result{{OK, "schemas", "no registry is set, and the format needs none"}}, nil
	}
	reg, err := registry.New(cfg.Registry)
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
			results = append(results, Result{Unknown, name, noDefault})
			continue
		}
		finding, err := reg.Preview(ctx, d.Topic, d.Signal.String(), d.Schema)
		if err != nil {
			results = append(results, Result{Failed, name, err.Error()})
			continue
		}
		result := Result{Unknown, name, finding.Text}
		if finding.Proved {
			result.Status = OK
		}
		if !strings.HasSuffix(reg.SubjectOf(d.Topic, d.Signal.String()), d.Topic+"-value") {
			result.Detail += "; Kafka Connect's converters and Redpanda's schema ID validation would need " + valueSubjectSetting
		}
		results = append(results, result)
	}
	return results, nil
}
