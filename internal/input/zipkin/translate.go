package zipkin

import (
	"maps"
	"slices"
	"strings"

	"github.com/open-telemetry/opentelemetry-collector-contrib/pkg/translator/zipkin/zipkinv2"
	"github.com/openzipkin/zipkin-go/model"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsink/otelsink/internal/input/translated"
	"github.com/otelsink/otelsink/internal/otlp"
)

// renamedTags are the keys that the translator also writes for an older tag. Where a
// span has both, map order would pick the value.
var renamedTags = []string{"http.response.status_code", "cloud.resource_id"}

// add translates one span. Given several, the translator reorders them, and gives
// all of a service's spans the resource tags, such as host.name, of the first.
func add(p *otlp.Payload, span *model.SpanModel) *otlp.Error {
	if hasTooManyAttributes(span) {
		return translated.TooManyAttributes()
	}
	traces, err := zipkinv2.ToTranslator{}.ToTraces([]*model.SpanModel{span})
	if err != nil {
		return otlp.Errorf(otlp.ReasonMalformed, "an annotation or otlp.link tag is divided by | but is not in the Collector's form")
	}
	resource := traces.ResourceSpans().At(0)
	result := resource.ScopeSpans().At(0).Spans().At(0)
	for _, attributes := range []pcommon.Map{resource.Resource().Attributes(), result.Attributes()} {
		for _, key := range renamedTags {
			own, tagged := span.Tags[key]
			if value, ok := attributes.Get(key); ok && tagged {
				value.SetStr(own)
			}
		}
		sortByKey(attributes)
	}
	for _, event := range result.Events().All() {
		sortByKey(event.Attributes())
	}
	for _, link := range result.Links().All() {
		sortByKey(link.Attributes())
	}
	return translated.Add(p, traces)
}

// sortByKey undoes the random order in which the translator reads its maps.
func sortByKey(attributes pcommon.Map) {
	if attributes.Len() < 2 {
		return
	}
	values := maps.Collect(attributes.All())
	sorted := pcommon.NewMap()
	sorted.EnsureCapacity(len(values))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		values[key].MoveTo(sorted.PutEmpty(key))
	}
	sorted.MoveTo(attributes)
}

func hasTooManyAttributes(span *model.SpanModel) bool {
	for key, value := range span.Tags {
		if strings.HasPrefix(key, "otlp.link.") && packsTooMany(value) {
			return true
		}
	}
	return len(span.Tags) > translated.MaxAttributes ||
		slices.ContainsFunc(span.Annotations, func(a model.Annotation) bool { return packsTooMany(a.Value) })
}

// packsTooMany bounds the JSON object that the translator reads from between two |.
func packsTooMany(value string) bool {
	return strings.Count(value, "|") >= 2 && strings.Count(value, ":") > translated.MaxAttributes
}
