// Package jaeger reads Jaeger's protobuf spans with the Collector's translator.
package jaeger

import (
	_ "github.com/open-telemetry/opentelemetry-collector-contrib/pkg/translator/jaeger" // the translator
	_ "github.com/jaegertracing/jaeger-idl/model/v1" // its input
)
