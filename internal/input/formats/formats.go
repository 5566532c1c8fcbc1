// Package formats lists the input formats. It stands apart from package input so
// that the exporters, which read only OTLP, link none of the others.
package formats

import (
	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/input/jaeger"
	"github.com/otelsink/otelsink/internal/input/logs"
	"github.com/otelsink/otelsink/internal/input/records"
	"github.com/otelsink/otelsink/internal/input/zipkin"
)

// All is every format that the sink reads. The first is the default.
var All = []input.Format{input.OTLP, logs.Format, zipkin.Format, jaeger.Format, records.Format}
