package main

import (
	"context"
	"errors"

	"github.com/open-telemetry/opentelemetry-collector-contrib/processor/filterprocessor"
	"github.com/open-telemetry/opentelemetry-collector-contrib/processor/probabilisticsamplerprocessor"
	"github.com/open-telemetry/opentelemetry-collector-contrib/processor/redactionprocessor"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/processortest"
)

// A step is a processor with its settings.
type step struct {
	factory  processor.Factory
	settings object
}

// These do what the benchmark's rules do, except that they mask the user's ID and
// the headers, which is cheaper than hashing and removing them.
var (
	filter = step{filterprocessor.NewFactory(), object{
		"error_mode": "ignore",
		"traces":     object{"span": []any{`attributes["url.path"] == "/healthz"`}},
		"logs":       object{"log_record": []any{`severity_number > 0 and severity_number < 9`}},
	}}
	sampler   = step{probabilisticsamplerprocessor.NewFactory(), object{"mode": "proportional", "sampling_percentage": 10}}
	redaction = step{redactionprocessor.NewFactory(), object{
		"allow_all_keys": true, "summary": "silent",
		"blocked_key_patterns": []any{`^http\.request\.header\.`, `^user\.id$`}, "blocked_values": []any{`[\w.+-]+@[\w.-]+`},
	}}
)

// before puts steps in front of next, the last one first, if the flag asks for rules.
// It adds them to the pipeline.
func before[Next any, Processor component.Component](
	ctx context.Context, next Next, pipeline *[]component.Component,
	create func(processor.Factory, context.Context, processor.Settings, component.Config, Next) (Processor, error), steps ...step,
) (_ Next, err error) {
	for i := len(steps) - 1; i >= 0 && *rules && err == nil; i-- {
		factory := steps[i].factory
		cfg := factory.CreateDefaultConfig()
		settingsErr := confmap.NewFromStringMap(steps[i].settings).Unmarshal(cfg)
		p, createErr := create(factory, ctx, processortest.NewNopSettings(factory.Type()), cfg, next)
		if err = errors.Join(settingsErr, createErr); err == nil {
			*pipeline, next = append(*pipeline, p), any(p).(Next)
		}
	}
	return next, err
}

func tracesThroughRules(ctx context.Context, next consumer.Traces, pipeline *[]component.Component) (consumer.Traces, error) {
	return before(ctx, next, pipeline, processor.Factory.CreateTraces, filter, sampler, redaction)
}

func logsThroughRules(ctx context.Context, next consumer.Logs, pipeline *[]component.Component) (consumer.Logs, error) {
	return before(ctx, next, pipeline, processor.Factory.CreateLogs, filter, redaction)
}
