// Package zipkin reads Zipkin's v2 spans with the Collector's translator.
package zipkin

import (
	_ "github.com/open-telemetry/opentelemetry-collector-contrib/pkg/translator/zipkin/zipkinv2" // the translator
	_ "github.com/openzipkin/zipkin-go/reporter/http" // for tests
	_ "github.com/pierrec/lz4/v4" // for bodies
	_ "go.opentelemetry.io/collector/pdata/ptrace" // its result
)
